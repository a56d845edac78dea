"""Fetches a public URL to disk, as a document to read.

Users and models choose these URLs. So pass the guard for public addresses, which knows nothing of
the ranges that were opened for a tenant's services.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from email.message import Message
from typing import IO
from urllib.parse import unquote, urlsplit

from backstay_core.egress.guard import (
    MAX_REDIRECTS,
    Egress,
    EgressRefused,
    ResponseTooLarge,
    Unreachable,
)
from backstay_core.egress.urls import parse_url
from backstay_core.errors import BackstayError
from backstay_files.sources import Source, no_room_as_unavailable, scratch_file

_ACCEPT = {"accept": "text/html, application/pdf, text/*;q=0.9, */*;q=0.1"}
_NEVER_DOCUMENTS = ("audio", "video", "font")
# The guard's own words would name a redirect's host, and tell an internal name from an unknown one.
_REFUSED = (
    f"Only public https:// addresses can be read, through at most {MAX_REDIRECTS} redirects. "
    "This URL, or one that it leads to, is plain HTTP or has a host that is unknown or private."
)


class DownloadFailed(BackstayError):
    """The URL gave no document. If `may_pass`, the same request may succeed later."""

    status = 400

    def __init__(self, code: str, detail: str, *, may_pass: bool = False) -> None:
        super().__init__(detail)
        self.code = code
        self.may_pass = may_pass


@asynccontextmanager
async def from_url(
    egress: Egress, url: str, *, max_bytes: int, seconds: float
) -> AsyncIterator[Source]:
    """Fetch the URL, or raise `DownloadFailed`. `seconds` covers only the download."""
    try:
        parse_url(url)
    except EgressRefused as error:
        raise DownloadFailed("invalid_input", error.detail) from None
    with scratch_file() as file:
        try:
            async with asyncio.timeout(seconds):
                source = await _download(egress, url, file, max_bytes)
        except TimeoutError:
            late = f"The page was not read within {seconds:g} seconds."
            raise DownloadFailed("timeout", late, may_pass=True) from None
        except ResponseTooLarge:
            large = f"The page is over {max_bytes // 2**20} MiB."
            raise DownloadFailed("too_large", large) from None
        except EgressRefused:
            raise DownloadFailed("url_refused", _REFUSED) from None
        except Unreachable:
            failed = "The connection to the site failed. Try again later."
            raise DownloadFailed("unreachable", failed, may_pass=True) from None
        yield source


async def _download(egress: Egress, url: str, file: IO[bytes], max_bytes: int) -> Source:
    async with egress.stream(
        "GET", url, headers=_ACCEPT, content=None, max_bytes=max_bytes
    ) as response:
        if not 200 <= (status := response.status) < 300:
            detail = f"The site answered with HTTP {status}."
            raise DownloadFailed("http_error", detail, may_pass=status >= 500 or status == 429)
        header = Message()
        header["content-type"] = response.headers.get("content-type", "application/octet-stream")
        if header.get_content_maintype() in _NEVER_DOCUMENTS:
            raise DownloadFailed("unsupported_type", "The URL gives no document or text.")
        async for chunk in response:
            with no_room_as_unavailable():
                file.write(chunk)
                file.flush()
    name = unquote(urlsplit(url).path.rpartition("/")[2])[-255:]
    charset = header.get_content_charset()
    return Source(file, header.get_content_type(), name, charset, is_web_page=True)
