"""Reads `functions` and `function_call`, which came before `tools`, as the fields of today.

So no provider needs to know them. Only the answer is written in the older shape.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from backstay_protocols.chat_calls.requests import Json
from backstay_protocols.common.errors import convert_field, invalid

MAX_FUNCTIONS = 128


class _Named(Struct):
    name: str


class _Fields(Struct):
    functions: Annotated[list[Json], Meta(max_length=MAX_FUNCTIONS)] | None = None
    function_call: Literal["auto", "none"] | _Named | None = None


def fields_as_tools(document: Json) -> Json:
    """Return the body with `tools` and `tool_choice` in the place of the older fields."""
    older = convert_field(document, _Fields)
    functions, choice = older.functions or [], older.function_call
    fields = {name: document[name] for name in document if name not in _Fields.__struct_fields__}
    if isinstance(choice, _Named) and all(each.get("name") != choice.name for each in functions):
        raise invalid("function_call", "This must name one of `functions`.")
    if not functions:
        return fields
    if fields.get("tools"):
        raise invalid("functions", "Send `tools` or `functions`, and not both.")
    fields["tools"] = [{"type": "function", "function": each} for each in functions]
    fields["parallel_tool_calls"] = False  # The older answer has room for one call.
    if isinstance(choice, _Named):
        fields["tool_choice"] = {"type": "function", "function": {"name": choice.name}}
    elif choice:
        fields["tool_choice"] = choice
    return fields


def messages_as_tools(messages: list[Json]) -> list[Json]:
    """Give each `function_call` an id, by which the `function` message after it answers it."""
    rewritten, open_id = [], None
    for index, message in enumerate(messages):
        if message["role"] == "assistant" and (function := message.get("function_call")):
            open_id = f"call_function_{index}"
            call = {"id": open_id, "type": "function", "function": function}
            message = message | {"function_call": None, "tool_calls": [call]}
        elif message["role"] == "function":
            if open_id is None:
                detail = "No earlier `function_call` awaits this result. Add one before it."
                raise invalid(f"messages[{index}].role", detail)
            message = {"role": "tool", "tool_call_id": open_id, "content": message["content"] or ""}
            open_id = None
        rewritten.append(message)
    return rewritten
