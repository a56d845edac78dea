"""Cutting a large tool result down to what a model sees of it, once, as its message is stored."""

from collections.abc import Container

import msgspec
from msgspec import structs

from backstay_core.database import to_json
from backstay_models.transcript import MAX_RESULT_BYTES, Part, ToolResultPart


def abridged_columns(
    parts: list[Part], for_model: list[Part], keep_whole: Container[str]
) -> dict[str, object]:
    """Return the message's `abridged_parts` and `omitted_bytes`, or nothing if it is sent as it is.

    `for_model` is `parts` with any other change that a model is to see. `keep_whole` has the ids of
    runs whose results must not be cut.
    """
    match for_model:
        case [ToolResultPart(output=output) as result] if result.tool_run_id not in keep_whole:
            encoded = output.encode() if isinstance(output, str) else msgspec.json.encode(output)
            if len(encoded) > MAX_RESULT_BYTES:
                start = encoded[:MAX_RESULT_BYTES].decode(errors="ignore")
                return {
                    "abridged_parts": to_json([structs.replace(result, output=start)]),
                    "omitted_bytes": len(encoded) - len(start.encode()),
                }
    return {} if for_model == parts else {"abridged_parts": to_json(for_model)}
