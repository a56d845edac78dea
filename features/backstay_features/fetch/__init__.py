"""The built-in tool `fetch_url`, which reads a public page."""

from collections.abc import Callable

from backstay_features.fetch.pages import fetch_page
from backstay_jobs.runtime import Runtime
from backstay_sessions.builtin_tools import OutsideTool, object_schema, string_schema
from backstay_sessions.citations.sources import HOW_TO_CITE
from backstay_sessions.features import Feature
from backstay_sessions.tools.runs import Outcome, ToolRun


async def _fetch_url(
    runtime: Runtime, tenant_id: str, run: ToolRun, seconds: float, on_start: Callable[[], None]
) -> Outcome:
    on_start()
    url = run.input["url"]
    page = await fetch_page(runtime.public_egress, url, seconds, tenant_id, run.user)
    return page if page.error else Outcome({"url": url, **page.output})


_TOOL = OutsideTool(
    name="fetch_url",
    description=(
        "Reads a public web page, PDF, office file or text file, and returns its text. "
        f"It runs no JavaScript. {HOW_TO_CITE}"
    ),
    input_schema=object_schema("url", url=string_schema("An https:// URL.", maxLength=2048)),
    run=_fetch_url,
    external=True,
    url_field="url",
    cites=True,
)

FEATURE = Feature(tools=[_TOOL])
