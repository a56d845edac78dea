"""Access tokens for Vertex AI, from a tenant's service account.

google-auth signs the assertion. The request for a token goes through the egress guard, because the
key file names its URL and comes from a tenant.
"""

import asyncio
import time
from collections import OrderedDict
from hashlib import sha256
from typing import Annotated, Any
from urllib.parse import urlencode
from weakref import WeakValueDictionary

import msgspec
from cryptography.exceptions import UnsupportedAlgorithm
from msgspec import Meta, Struct

from backstay_core.egress.guard import Egress
from backstay_core.errors import InvalidRequest
from backstay_models.clouds.accounts import GoogleKey
from backstay_models.replies import ProviderError

_TOKEN_URL = "https://oauth2.googleapis.com/token"
_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
_GRANT = "urn:ietf:params:oauth:grant-type:jwt-bearer"
_LIFETIME_SECONDS = 3600
_RENEWAL_SECONDS = 300  # A token is replaced this long before it expires.
_MAX_ANSWER_BYTES = 64 * 1024
_MAX_TOKENS = 4096


class _KeyFile(Struct, frozen=True):
    client_email: Annotated[str, Meta(min_length=1, max_length=320)]
    # This fits a key of 4,096 bits. Checking a much longer one would take a thread for seconds.
    private_key: Annotated[str, Meta(max_length=3500)]
    private_key_id: Annotated[str, Meta(max_length=128)] | None = None
    token_uri: Annotated[str, Meta(max_length=2048)] = _TOKEN_URL


class _Answer(Struct, frozen=True):
    access_token: Annotated[str, Meta(pattern=r"^[!-~]*$(?!\n)", max_length=8192)] = ""
    expires_in: float = _LIFETIME_SECONDS
    error: Any = None


# Both are keyed by a digest of the whole key, so only a holder of that key can get its token.
_tokens: OrderedDict[bytes, tuple[str, float]] = OrderedDict()
_locks: WeakValueDictionary[bytes, asyncio.Lock] = WeakValueDictionary()


async def read_key_file(given: dict[str, Any] | str, egress: Egress) -> GoogleKey:
    """Check a service account's key file, or raise `InvalidRequest` without quoting it."""
    try:
        fields = msgspec.json.decode(given.lstrip("\ufeff")) if isinstance(given, str) else given
    except (ValueError, RecursionError):
        raise InvalidRequest(
            "`google.service_account` is not JSON. Give the content of the account's key file."
        ) from None
    # The other types name a file to read, a command to run or a URL to ask for credentials.
    if not isinstance(fields, dict) or fields.get("type") != "service_account":
        raise InvalidRequest(
            "`google.service_account` must be a key file whose `type` is `service_account`."
        )
    try:
        file = msgspec.convert(fields, _KeyFile)
    except ValueError as error:
        raise InvalidRequest(f"`google.service_account` is not a key file: {error}.") from None
    egress.check_url(file.token_uri)
    key = GoogleKey(file.client_email, file.private_key, file.private_key_id, file.token_uri)
    try:
        await asyncio.to_thread(_assertion, key)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise InvalidRequest(
            "`google.service_account` has a `private_key` that is not an RSA key in PEM. "
            "Give the key file unchanged."
        ) from None
    return key


async def access_token(egress: Egress, key: GoogleKey) -> str:
    """Return a token for the account. Calls that come together share one request for it."""
    name = _name_of(key)
    async with _locks.setdefault(name, asyncio.Lock()):
        # The monotonic clock may stand still while Lambda freezes a process.
        token, good_until = _tokens.get(name, ("", 0))
        if time.time() >= good_until:
            answer = await _request_token(egress, key)
            token, seconds = answer.access_token, min(answer.expires_in, _LIFETIME_SECONDS)
            _tokens[name] = token, time.time() + seconds - _RENEWAL_SECONDS
            if len(_tokens) > _MAX_TOKENS:
                _tokens.popitem(last=False)
        return token


def forget_token(key: GoogleKey) -> None:
    """Drop a token that Vertex has refused, so that the next call gets a new one."""
    _tokens.pop(_name_of(key), None)


def cached_token(key: GoogleKey) -> str:
    """Return the account's latest token, if any, so that it can be redacted from an error."""
    return _tokens.get(_name_of(key), ("", 0))[0]


async def _request_token(egress: Egress, key: GoogleKey) -> _Answer:
    form = {"grant_type": _GRANT, "assertion": await asyncio.to_thread(_assertion, key)}
    async with egress.stream(
        "POST",
        key.token_uri,
        headers={"content-type": "application/x-www-form-urlencoded"},
        content=urlencode(form).encode(),
        max_bytes=_MAX_ANSWER_BYTES,
        follow_redirects=False,
    ) as response:
        body = b"".join([data async for data in response])
    try:
        answer = msgspec.json.decode(body, type=_Answer)
    except (ValueError, RecursionError):
        answer = _Answer()
    if response.status == 200 and answer.access_token:
        return answer
    if response.status == 429 or response.status >= 500:
        detail = f"Google could not give a token (HTTP {response.status}). Try again later."
        raise ProviderError("provider_overloaded", detail, retryable=True)
    is_code = isinstance(answer.error, str) and answer.error[:40].isidentifier()
    labels = f"HTTP {response.status}" + (f", {answer.error[:40]}" if is_code else "")
    raise ProviderError(
        "provider_auth_failed",
        f"Google refused the service account ({labels}). Check that its key is still active.",
    )


def _assertion(key: GoogleKey) -> str:
    """Sign the account's claim to a token. Loading an RSA key is too slow for the event loop."""
    from google.auth import crypt, jwt

    now = int(time.time())
    claims: dict[str, Any] = {"iss": key.client_email, "scope": _SCOPE, "aud": _TOKEN_URL}
    claims |= {"iat": now, "exp": now + _LIFETIME_SECONDS}
    signer = crypt.RSASigner.from_string(key.private_key, key.private_key_id)  # type: ignore[no-untyped-call]
    assertion: bytes = jwt.encode(signer, claims)  # type: ignore[no-untyped-call]
    return assertion.decode()


def _name_of(key: GoogleKey) -> bytes:
    return sha256(msgspec.json.encode(key)).digest()
