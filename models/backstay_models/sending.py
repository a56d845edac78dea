"""Sending one request to a provider, with whichever credentials the tenant gave it."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager

from backstay_core.egress.guard import Egress, Response
from backstay_core.streamed_bodies import StreamedBody
from backstay_models.clouds import aws, google
from backstay_models.quirks import quirks_of
from backstay_models.targets import Credentials, Target

_BETAS = "anthropic-beta"  # This header is a list, to which a client may add.


@asynccontextmanager
async def post_to_provider(
    egress: Egress,
    target: Target,
    credentials: Credentials,
    url: str,
    *,
    headers: Mapping[str, str],
    content: bytes | StreamedBody,
    max_bytes: int,
    on_sent: Callable[[], None] | None = None,
) -> AsyncIterator[Response]:
    """Post `content` with the provider's key, signature or token, and yield the response.

    The names in `headers` are in lower case. This raises what `Egress.stream` does, and
    `ProviderError` if Google gives no token. The caller checks the status, and limits the time.
    """
    own = credentials.as_headers(quirks_of(target).key_header)
    if _BETAS in own and _BETAS in headers:
        own[_BETAS] += f",{headers[_BETAS]}"
    headers = {**headers, **own}
    if credentials.aws:
        headers = await aws.signed_headers(credentials.aws, url, headers, content)
    elif credentials.google:
        headers["authorization"] = f"Bearer {await google.access_token(egress, credentials.google)}"
    async with egress.stream(
        "POST", url, headers=headers, content=content, max_bytes=max_bytes, on_sent=on_sent
    ) as response:
        if credentials.google and response.status == 401:
            google.forget_token(credentials.google)
        yield response
