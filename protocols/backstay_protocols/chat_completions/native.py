"""Builds the body for a provider that speaks Chat Completions itself.

The client's fields go as they are, unless the provider would bill for more than the hold covers.
"""

from base64 import b32encode
from functools import partial
from hashlib import sha256

from backstay_models.aliases import Route
from backstay_models.protocols.gemini import FOREIGN_SIGNATURE
from backstay_models.quirks import Quirks, quirks_of
from backstay_models.streams.readers import value_at
from backstay_protocols.chat_calls.priced_fields import (
    asks_for_something,
    refuse_long_cache,
    refuse_priced_fields,
)
from backstay_protocols.chat_calls.reasoning import is_token
from backstay_protocols.chat_calls.requests import SEARCH_TOKENS, Json, NativeBody, ShowFile
from backstay_protocols.chat_completions.file_parts import FileSlot, filled
from backstay_protocols.common.errors import invalid

_SEARCH_FEE = "web_search"

_SEARCHES = ("web_search_options", "search_parameters", "enable_search")
# An SDK adds these to an answer that it sends back. Strict providers refuse even a null.
_ECHOED = ("refusal", "annotations", "audio", "function_call", "tool_calls", "reasoning_details")
_SHORT_ID_LENGTH = 9


def native_body(fields: Json, messages: list[Json], tools: list[Json]) -> NativeBody:
    is_sure_to_search = "web_search_options" in fields or _is_web_plugin(fields.get("plugins"))
    return NativeBody(
        "openai_chat",
        partial(_build, fields, messages, tools),
        unseen_tokens=SEARCH_TOKENS if _searches_in(fields) else 0,
        least_uses={_SEARCH_FEE: 1} if is_sure_to_search else {},
    )


def _build(
    fields: Json,
    messages: list[Json],
    tools: list[Json],
    route: Route,
    show_file: ShowFile,
) -> Json:
    """Return the body to send on `route`. See `NativeBody.build`."""
    _check_fields(fields, route)
    for index, tool in enumerate(tools):
        refuse_long_cache(tool, f"tools[{index}].")
        if tool.get("type") != "function":
            detail = "Only a tool of the type `function` is supported. Leave this one out."
            raise invalid(f"tools[{index}].type", detail)
    quirks = quirks_of(route.target)
    body = fields | {
        "messages": [
            _message(message, quirks, show_file, f"messages[{index}].")
            for index, message in enumerate(messages)
        ]
    }
    if tools:
        body["tools"] = tools
    return body


def _check_fields(fields: Json, route: Route) -> None:
    searches = _searches_in(fields)
    if searches and _SEARCH_FEE not in route.model.pricing.fees:
        detail = f"A search has a fee. Add `{_SEARCH_FEE}` to the alias's `price.fees`."
        raise invalid(searches[0], f"`{searches[0]}` would change the call's price. {detail}")
    refuse_priced_fields({name: fields[name] for name in fields if name not in searches}, route)
    if "max_output_tokens" in fields:
        raise invalid("max_output_tokens", "Use `max_completion_tokens` for the cap on output.")


def _searches_in(fields: Json) -> list[str]:
    """Return the fields that let the provider search the web."""
    names = [name for name in _SEARCHES if asks_for_something(name, fields.get(name))]
    return [*names, "plugins"] if _is_web_plugin(fields.get("plugins")) else names


def _is_web_plugin(plugins: object) -> bool:
    return isinstance(plugins, list) and [value_at(each, "id") for each in plugins] == ["web"]


def _message(message: Json, quirks: Quirks, show_file: ShowFile, within: str) -> Json:
    refuse_long_cache(message, within)
    if isinstance(content := message.get("content"), list):
        parts: list[Json] = []
        for index, part in enumerate(content):
            is_file = isinstance(part, FileSlot)
            refuse_long_cache(part.others if is_file else part, f"{within}content[{index}].")
            parts += filled(part, show_file) if is_file else [part]
        message = message | {"content": parts}
    if message.get("role") == "assistant":
        if message.get("audio"):
            raise invalid(f"{within}audio", "Audio is not supported. Leave it out.")
        return _answer(message, quirks)
    if quirks.needs_short_call_ids and "tool_call_id" in message:
        return message | {"tool_call_id": _short_id(message["tool_call_id"])}
    return message


def _answer(given: Json, quirks: Quirks) -> Json:
    """Make an earlier answer valid for this provider, though another may have written it."""
    message = {name: value for name, value in given.items() if name != "parsed"}
    if isinstance(details := message.get("reasoning_details"), list):
        others = [each for each in details if not is_token(value_at(each, "data"))]
        message["reasoning_details"] = others
    for name in _ECHOED:
        if not message.get(name):
            message.pop(name, None)
    if quirks.needs_reasoning_back:
        message["reasoning_content"] = message.get("reasoning_content") or ""
    elif not quirks.takes_reasoning_back:
        message.pop("reasoning_content", None)
    if isinstance(calls := message.get("tool_calls"), list):
        message["tool_calls"] = [
            _call(call, quirks, is_first=place == 0) if isinstance(call, dict) else call
            for place, call in enumerate(calls)
        ]
    return message


def _call(call: Json, quirks: Quirks, *, is_first: bool) -> Json:
    if quirks.needs_short_call_ids:
        call = call | {"id": _short_id(call.get("id"))}
    if quirks.needs_signed_calls and is_first and not call.get("extra_content"):
        call = call | {"extra_content": {"google": {"thought_signature": FOREIGN_SIGNATURE}}}
    return call


def _short_id(id: object) -> str:
    text = str(id)
    if len(text) == _SHORT_ID_LENGTH and text.isascii() and text.isalnum():
        return text
    return b32encode(sha256(text.encode()).digest()).decode()[:_SHORT_ID_LENGTH]
