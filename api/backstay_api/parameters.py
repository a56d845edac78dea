"""Query parameters that several routes share."""

from typing import Annotated

from litestar.params import Parameter

PAGE_SIZE = 50

Limit = Annotated[int, Parameter(ge=1, le=200, description="How many items a page holds.")]
Cursor = Annotated[str | None, Parameter(description="The `next_cursor` of the page before.")]
Wait = Annotated[
    float,
    Parameter(
        ge=0, le=25, description="Seconds to wait for the work to end, or to wait on a person."
    ),
]
After = Annotated[int, Parameter(ge=0, le=2**53, description="The id of the last event seen.")]
