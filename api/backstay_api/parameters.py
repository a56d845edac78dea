"""Query parameters that several routes share."""

from typing import Annotated

from litestar.params import QueryParameter

PAGE_SIZE = 50

Limit = Annotated[int, QueryParameter(ge=1, le=200, description="How many items a page holds.")]
Cursor = Annotated[str | None, QueryParameter(description="The `next_cursor` of the page before.")]
Wait = Annotated[
    float,
    QueryParameter(
        ge=0, le=25, description="Seconds to wait for the work to end, or to wait on a person."
    ),
]
After = Annotated[int, QueryParameter(ge=0, le=2**53, description="The id of the last event seen.")]
