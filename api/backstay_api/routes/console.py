"""The console's files. They are the same for everyone: its data comes from the public API."""

import hashlib
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from litestar import Response, get
from litestar.exceptions import NotFoundException
from litestar.params import FromPath

from backstay_api.requests import OPEN, ApiRequest
from backstay_core.errors import Misconfigured, Unavailable
from backstay_files.store import Blob, Validity

_MEDIA_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
# With Trusted Types and no policy, the browser refuses to parse any string as markup.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src {origins}; "
    "connect-src {origins}; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


@get(["/console", "/console/{name:path}"], opt=OPEN)
async def get_console(request: ApiRequest, name: FromPath[str] = "") -> Response[bytes]:
    # Every address is relative, because only the browser knows what prefix a gateway has added.
    if not name and request.scope["raw_path"].endswith(b"/"):
        return Response(b"", status_code=308, headers={"Location": "../console"})
    if (file := _files().get(name)) is None:
        raise NotFoundException
    # Preact's hooks import Preact by its npm name. A browser resolves such a name only through an
    # import map, which is an inline script that the policy forbids, so it gets a path instead.
    content = file.read_bytes().replace(b'from"preact"', b'from"./preact.mjs"')
    # Only the page's own policy decides what it may load.
    origins = "'self'" if name else await _origins(request)
    headers = _HEADERS | {
        "Content-Security-Policy": _POLICY.format(origins=origins),
        "ETag": f'"{hashlib.sha256(content).hexdigest()[:32]}"',
    }
    if request.headers.get("if-none-match") == headers["ETag"]:
        return Response(b"", status_code=304, headers=headers)
    return Response(content, media_type=_MEDIA_TYPES[file.suffix], headers=headers)


async def _origins(request: ApiRequest) -> str:
    """Return the console's own origin, and that of the file store, for previews and uploads.

    Only the store knows its address, so it is asked to sign a URL, which is never used.
    """
    now = datetime.now(UTC)
    try:
        url = await request.runtime.storage.store.sign_download(
            Blob("tenant", "file"), "file", "image/png", Validity(now, now + timedelta(seconds=1))
        )
    except (Misconfigured, Unavailable):
        return "'self'"  # The rest of the console works without files.
    scheme, host, *_ = urlsplit(url)
    return "'self'" if host == request.headers.get("host") else f"'self' {scheme}://{host}"


@cache
def _files() -> dict[str, Path]:
    """Map each path below `/console` to its file. No other file is ever served."""
    folder = Path(__file__).parents[1] / "console"
    assets = (file for file in folder.rglob("*") if file.suffix in (".js", ".mjs", ".css", ".svg"))
    named = {f"/{file.relative_to(folder).as_posix()}": file for file in assets}
    return named | {"": folder / "index.html"}
