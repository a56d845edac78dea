"""Turns the JSON text of a tool call's arguments into the object that a `tool_use` block holds."""

from contextlib import suppress

from backstay_core.errors import InvalidRequest
from backstay_core.json_input import parse_json
from backstay_models.unicode import fix_surrogates
from backstay_protocols.chat_calls.requests import Json


def input_of(arguments: str) -> Json:
    """Return the arguments, or wrap them if the model wrote them wrongly or was cut off.

    An empty object in their place would have the app run the tool with its defaults.
    """
    with suppress(InvalidRequest):
        if isinstance(parsed := parse_json(fix_surrogates(arguments).strip() or "{}"), dict):
            return parsed
    return {"INVALID_JSON": arguments}
