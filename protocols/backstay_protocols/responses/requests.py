"""A validated request for a response, and the check that its caller may make it."""

from typing import Any

from msgspec import Struct

from backstay_core.errors import Forbidden
from backstay_core.ids import Metadata
from backstay_core.json_schemas import check_schema
from backstay_models.transcript import FilePart, PromptMessage, ToolResultPart
from backstay_protocols.common.errors import FieldError, for_field
from backstay_sessions.overrides import Overrides


class NewResponse(Struct, frozen=True, kw_only=True):
    """What a request asks for, in Backstay's terms."""

    user: str
    previous_id: str | None
    # The input repeated the previous response's conversation, and with it any directions to keep.
    is_resent: bool
    input_digest: str | None  # This is set if the input is a whole conversation. See `resent`.
    agent: str | None
    model: str | None
    overrides: Overrides
    # These instructions, unlike those in `overrides`, pass on to later responses.
    directions: list[str]
    results: list[ToolResultPart]  # These answer the previous response's function calls.
    # These follow `results`. Each call among them has its result among them too.
    messages: list[PromptMessage]
    only_compacts: bool
    metadata: Metadata
    echo: dict[str, Any]

    @property
    def file_ids(self) -> list[str]:
        return [
            part.file_id for each in self.messages for part in each.parts if type(part) is FilePart
        ]


def check_request(new: NewResponse, *, by_user: bool) -> None:
    """Raise `FieldError` for a tool or schema that is invalid, or a field that a user may not set.

    It compiles every schema, which can take long enough to be worth a thread.
    """
    overrides, options = new.overrides, new.overrides.options
    is_history = new.directions or [each.role for each in new.messages] not in ([], ["user"])
    privileged = {
        "instructions": overrides.instructions is not None,
        "tools": overrides.functions,
        # A schema counts, because it can be added to the instructions.
        "text.format": overrides.output_schema is not None or options.json_object,
        "tool_choice": options.tool_choice != "auto",
        "parallel_tool_calls": not options.parallel_tool_calls,
        "input": is_history,
    }
    for field, is_used in privileged.items():
        if by_user and is_used:
            detail = (
                "A user's token cannot set instructions, tools or a schema, or supply history. "
                "Name an `agent`, and send one message with `previous_response_id`."
            )
            raise FieldError(field, Forbidden(detail))

    for index, function in enumerate(overrides.functions):
        with for_field(f"tools[{index}].parameters"):
            check_schema("parameters", function.input_schema)
    if overrides.output_schema is not None:
        with for_field("text.format.schema"):
            check_schema("schema", overrides.output_schema)
