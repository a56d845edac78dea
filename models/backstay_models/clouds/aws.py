"""Signing a request to Bedrock with a tenant's access key, by AWS Signature Version 4."""

import asyncio
from hashlib import sha256

from backstay_core.egress.urls import parse_url
from backstay_core.streamed_bodies import StreamedBody
from backstay_models.clouds.accounts import AwsKey

_QUICK_BYTES = 2**20  # A body up to this size is hashed in about a millisecond.


async def signed_headers(
    key: AwsKey, url: str, headers: dict[str, str], content: bytes | StreamedBody
) -> dict[str, str]:
    """Return `headers` with the signature of a POST. A streamed body is read once to hash it."""
    digest = sha256()
    if not isinstance(content, bytes):
        async for chunk in content:
            digest.update(chunk)
    elif len(content) <= _QUICK_BYTES:
        digest.update(content)
    else:
        await asyncio.to_thread(digest.update, content)
    # The first use imports botocore, which takes long enough to stall the event loop.
    return headers | await asyncio.to_thread(_sign, key, url, headers, digest.hexdigest())


def _sign(key: AwsKey, url: str, headers: dict[str, str], digest: str) -> dict[str, str]:
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    # A gateway may change or remove the tenant's other headers, so AWS's own alone are signed.
    signed = {n: v for n, v in headers.items() if n == "content-type" or n.startswith("x-amz")}
    signed["x-amz-content-sha256"] = digest  # With this, botocore does not need the body.
    sent = parse_url(url)
    request = AWSRequest("POST", sent.origin + sent.target, signed)
    credentials = Credentials(key.access_key_id, key.secret_access_key)
    SigV4Auth(credentials, "bedrock", key.region).add_auth(request)
    return {name.lower(): value for name, value in request.headers.items()}
