"""Reading the text of a public page.

A model chooses the URL, so it has a guard of its own, which knows nothing of the ranges that were
opened for a tenant's services. A page goes to disk and from there to another process, so the
server holds only its text.
"""

import asyncio

from backstay_core.egress.guard import Egress
from backstay_core.errors import Unavailable
from backstay_files.downloads import DownloadFailed, from_url
from backstay_files.parser import PARSER_SLOTS, first_text
from backstay_files.passages import UnreadableDocument
from backstay_jobs.statuses import Failure
from backstay_sessions.tools.runs import Outcome

MAX_BYTES = 10 * 2**20
MAX_CHARACTERS = 50_000

_UNSUPPORTED = Failure(
    "unsupported_type", "The URL gives neither HTML, a PDF, an office file nor text."
)
_EMPTY = Failure(
    "no_text", "No text was found. The page may be a scan, need JavaScript or be huge."
)
_NO_ROOM = Failure("unavailable", "The server has no room to read a page now. Try again later.")


async def fetch_page(
    egress: Egress, url: str, seconds: float, tenant_id: str = "", user: str | None = None
) -> Outcome:
    """Return a page's text, or why it cannot be read.

    `tenant_id` and `user` say whose share of the parsers this uses.
    """
    try:
        async with (
            asyncio.timeout(seconds),
            from_url(egress, url, max_bytes=MAX_BYTES, seconds=seconds) as source,
            PARSER_SLOTS.take(tenant_id, user),
        ):
            # One character more than is kept shows whether the text was cut.
            title, text = await first_text(source, MAX_CHARACTERS + 1)
    except TimeoutError:
        late = f"The page was not read within {seconds:g} seconds."
        return Outcome(error=Failure("timeout", late))
    except DownloadFailed as error:
        return Outcome(error=Failure.of(error))
    except UnreadableDocument as error:
        is_unsupported = error.code == "unsupported_type"
        return Outcome(
            error=_UNSUPPORTED if is_unsupported else Failure("unreadable", error.detail)
        )
    except Unavailable:
        return Outcome(error=_NO_ROOM)
    if not text:
        return Outcome(error=_EMPTY)
    # A model is shown only the start of a long output, so the text comes last.
    output = {"truncated": len(text) > MAX_CHARACTERS, "text": text[:MAX_CHARACTERS]}
    return Outcome({"title": title, **output} if title else output)
