"""Bedrock and Vertex AI on loopback. Each checks credentials without its vendor's library."""

import hmac
import json
import re
from functools import cache
from hashlib import sha256
from urllib.parse import quote

import jwt
from aiohttp import web
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support import dialects
from tests.support.loopback import Loopback

AWS = {"region": "eu-west-1", "access_key_id": "AKIDOFTHETENANT", "secret_access_key": "aws/secret"}
EMAIL = "app@my-project.iam.example.com"

_SIGNATURE = re.compile(
    r"AWS4-HMAC-SHA256 Credential=(\w+)/(\S+), SignedHeaders=(\S+), Signature=(\w+)"
)
_VERTEX_PATHS = {
    r"publishers/google/models/[^/]+:streamGenerateContent": "gemini",
    r"publishers/anthropic/models/[^/]+:streamRawPredict": "anthropic",
    r"endpoints/openapi/chat/completions": "openai_chat",
}


@cache
def _private_key():
    return rsa.generate_private_key(65537, 2048)


def key_file(token_uri, **changes):
    pem = _private_key().private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return {
        "type": "service_account",
        "project_id": "my-project",
        "private_key_id": "key-1",
        "private_key": pem.decode(),
        "client_email": EMAIL,
        "token_uri": token_uri,
    } | changes


def _answer(protocol):
    return web.Response(body=b"".join(dialects.reply(protocol, text="Signed.")))


class FakeBedrock(Loopback):
    def __init__(self):
        self.bodies = []  # These were rightly signed.

    def settings(self, **changes):
        return {"protocol": "bedrock", "base_url": self.url, "aws": AWS | changes}

    async def serve(self, request):
        body = await request.read()
        key_id, scope, names, signature = _SIGNATURE.fullmatch(
            request.headers["authorization"]
        ).groups()
        canonical = "\n".join(
            [
                request.method,
                quote(request.rel_url.raw_path),  # AWS encodes the path a second time.
                request.rel_url.raw_query_string,
                "".join(f"{name}:{request.headers[name]}\n" for name in names.split(";")),
                names,
                sha256(body).hexdigest(),
            ]
        )
        moment = request.headers["x-amz-date"]
        lines = ["AWS4-HMAC-SHA256", moment, scope, sha256(canonical.encode()).hexdigest()]
        key = f"AWS4{AWS['secret_access_key']}".encode()
        for part in (moment[:8], AWS["region"], "bedrock", "aws4_request", "\n".join(lines)):
            key = hmac.digest(key, part.encode(), "sha256")
        if (key_id, signature) != (AWS["access_key_id"], key.hex()) or "host" not in names:
            return web.json_response({"message": f"Wrong signature for {key_id}."}, status=403)
        self.bodies.append(json.loads(body))
        return _answer("bedrock")


class FakeVertex(Loopback):
    def __init__(self):
        self.requests = []  # These are the paths and bodies that came with a valid token.
        self.issued = 0
        self.valid = set()
        self.expires_in = 3600
        self.token_failures = []

    def settings(self, protocol="gemini", **changes):
        account = key_file(f"{self.url}/token")
        google = {"project": "my-project", "location": "us-east5", "service_account": account}
        return {"protocol": protocol, "base_url": self.url, "google": google | changes}

    async def serve(self, request):
        if request.path == "/token":
            return self._issue(await request.post())
        if request.headers["authorization"].removeprefix("Bearer ") not in self.valid:
            return web.json_response({"error": {"status": "UNAUTHENTICATED"}}, status=401)
        path = request.path.removeprefix("/v1/projects/my-project/locations/us-east5/")
        [protocol] = (name for form, name in _VERTEX_PATHS.items() if re.fullmatch(form, path))
        self.requests.append((path, await request.json()))
        return _answer(protocol)

    def _issue(self, form):
        if self.token_failures:
            return self.token_failures.pop(0)
        assert form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer"
        claims = jwt.decode(
            form["assertion"],
            _private_key().public_key(),
            ["RS256"],
            audience="https://oauth2.googleapis.com/token",
            issuer=EMAIL,
        )
        assert claims["scope"] == "https://www.googleapis.com/auth/cloud-platform"
        self.issued += 1
        self.valid.add(token := f"ya29.{self.issued}")
        return web.json_response({"access_token": token, "expires_in": self.expires_in})
