"""The query parameters that several routes share, and the check that refuses unknown ones."""

from typing import Annotated, Any

from litestar.connection import ASGIConnection
from litestar.handlers import BaseRouteHandler
from litestar.params import QueryParameter

from backstay_core.errors import InvalidRequest

PAGE_SIZE = 50
# The clients of these protocols send parameters that we do not know, so they are not checked.
_PROTOCOLS = ("/v1/chat", "/openai/", "/anthropic/")

Limit = Annotated[int, QueryParameter(ge=1, le=200, description="How many items a page holds.")]
Cursor = Annotated[str | None, QueryParameter(description="The `next_cursor` of the page before.")]
Wait = Annotated[
    float,
    QueryParameter(
        ge=0, le=25, description="Seconds to wait for the work to end, or to wait on a person."
    ),
]
After = Annotated[int, QueryParameter(ge=0, le=2**53, description="The id of the last event seen.")]


def refuse_ignored_parameters(
    connection: ASGIConnection[Any, Any, Any, Any], handler: BaseRouteHandler
) -> None:
    """Raise `InvalidRequest` for a query parameter that is unknown or wrongly repeated.

    Otherwise a mistyped filter would list everything, and a repeated one would keep only one of its
    values.
    """
    if not connection.scope["query_string"] or connection.scope["path"].startswith(_PROTOCOLS):
        return
    known = {
        field.kwarg_definition.name or field.name: field
        for field in handler.parsed_fn_signature.parameters.values()
        if isinstance(field.kwarg_definition, QueryParameter)
    }
    for name in connection.query_params:
        if name not in known:
            taken = ", ".join(f"`{each}`" for each in known) or "none"
            raise InvalidRequest(
                f"The query parameter `{name[:100]}` is unknown. This route takes {taken}."
            )
        if len(connection.query_params.getall(name)) > 1 and not known[name].is_non_string_sequence:
            raise InvalidRequest(
                f"The query parameter `{name}` is given more than once. It takes one value, "
                "so make a request for each."
            )
