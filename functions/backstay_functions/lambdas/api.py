"""The `api` function: API Gateway's REST events, answered in one piece."""

from typing import Any, cast

from mangum import Mangum
from mangum.adapter import DEFAULT_TEXT_MIME_TYPES
from mangum.types import ASGI

from backstay_api.app import create_app
from backstay_functions.lambdas.environment import logger, runtime

_adapter = Mangum(
    cast(ASGI, create_app(runtime)),
    lifespan="off",
    text_mime_types=[*DEFAULT_TEXT_MIME_TYPES, "application/problem+json"],
)


@logger.inject_lambda_context(log_event=False)
def handler(event: dict[str, Any], context: Any) -> dict[str, Any]:
    return _adapter(event, context)
