"""Strict tools for Claude, which limits how much it enforces in one request."""

from msgspec import structs

from backstay_models.schemas.dialects import Schema
from backstay_models.schemas.outputs import closed, is_simple_enough_for_claude
from backstay_models.transcript import ToolSpec

_MAX_STRICT_TOOLS = 20


def within_claudes_limits(tools: list[ToolSpec], output_schema: Schema | None) -> list[ToolSpec]:
    """Close the schemas of as many strict tools as Claude takes. The rest are not strict."""
    enforced = [output_schema] if output_schema else []
    fitted = []
    for tool in tools:
        if tool.strict:
            schema = closed(tool.input_schema) if len(enforced) < _MAX_STRICT_TOOLS else None
            if schema and is_simple_enough_for_claude([*enforced, schema]):
                enforced.append(schema)
                tool = structs.replace(tool, input_schema=schema)
            else:
                tool = structs.replace(tool, strict=False)
        fitted.append(tool)
    return fitted
