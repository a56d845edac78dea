"""The `api` function: API Gateway's REST events, answered in one piece."""

from typing import Any, cast

from mangum import Mangum
from mangum.adapter import DEFAULT_TEXT_MIME_TYPES
from mangum.types import ASGI, Receive, Scope, Send

from backstay_api.app import create_app
from backstay_functions.lambdas.environment import logger, runtime

_app = cast(ASGI, create_app(runtime, runs_turns=False))  # its timeout is too short for a turn


async def _with_raw_path(scope: Scope, receive: Receive, send: Send) -> None:
    """Mangum gives only the decoded path, in which an escaped slash looks like any other."""
    await _app({**scope, "raw_path": scope["aws.event"]["path"].encode()}, receive, send)


_adapter = Mangum(
    _with_raw_path,
    lifespan="off",
    text_mime_types=[*DEFAULT_TEXT_MIME_TYPES, "application/problem+json"],
)


@logger.inject_lambda_context(log_event=False)
def handler(event: dict[str, Any], context: Any) -> dict[str, Any]:
    return _adapter(event, context)
