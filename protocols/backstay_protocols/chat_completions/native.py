"""Builds the body for a provider that speaks Chat Completions itself.

The client's fields go as they are, unless the provider would bill for more than the hold covers.
"""

from base64 import b32encode
from hashlib import sha256
from typing import Any

from backstay_models.aliases import Route
from backstay_models.protocols.gemini import FOREIGN_SIGNATURE
from backstay_models.quirks import Quirks, quirks_of
from backstay_models.streams.readers import value_at
from backstay_protocols.chat_calls.reasoning import is_token
from backstay_protocols.chat_calls.requests import Json, ShowFile
from backstay_protocols.chat_completions.file_parts import FileSlot, filled
from backstay_protocols.common.errors import invalid

_ON_AN_ALIAS = "Make an alias with that price, and set it in the alias's `parameters`."
_USE_OURS = "Use `max_completion_tokens` and `n`."
_LEAVE_OUT = "Leave it out."
_SEARCH_FEE = "web_search"

# These fields are refused, and the text says what to do instead.
_PRICED = {
    **dict.fromkeys(("service_tier", "speed", "inference_geo"), _ON_AN_ALIAS),
    **dict.fromkeys(("provider", "providerOptions", "route", "preset", "plugins"), _ON_AN_ALIAS),
    **dict.fromkeys(("models", "fallbacks"), "Set the alias's `fallbacks`."),
    **dict.fromkeys(("max_output_tokens", "max_new_tokens", "n_predict", "num_predict"), _USE_OURS),
    **dict.fromkeys(("best_of", "n_cmpl", "num_return_sequences", "use_beam_search"), _USE_OURS),
    **dict.fromkeys(("functions", "function_call"), "Use `tools` and `tool_choice`."),
    **dict.fromkeys(("audio", "modalities", "image_config", "prediction"), _LEAVE_OUT),
    **dict.fromkeys(("mcp_servers", "compound_custom", "enable_code_interpreter"), _LEAVE_OUT),
}
_SEARCHES = ("web_search_options", "search_parameters", "enable_search", "plugins")
# With these values, the fields above ask for nothing.
_HARMLESS: dict[str, tuple[Any, ...]] = {
    "service_tier": ("auto", "default"),
    "modalities": (["text"],),
    "best_of": (1,),
    "search_parameters": ({"mode": "off"},),
}
_CACHE_MARKS = ("cache_control", "prompt_cache_breakpoint", "prompt_cache_options")
_DEFAULT_LIFETIMES = (None, "5m", "30m")  # A cache that is kept for longer costs more to write.
# An SDK adds these to an answer that it sends back. Strict providers refuse even a null.
_ECHOED = ("refusal", "annotations", "audio", "function_call", "tool_calls", "reasoning_details")
_SHORT_ID_LENGTH = 9


def build(
    fields: Json,
    messages: list[Json],
    tools: list[Json],
    route: Route,
    show_file: ShowFile,
) -> Json:
    """Return the body to send on `route`. See `NativeBody.build`."""
    _check_fields(fields, route)
    for index, tool in enumerate(tools):
        _check_cache_marks(tool, f"tools[{index}].")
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


def searches_in(fields: Json) -> dict[str, int]:
    """Return the web search that this request is sure to cause, as a count of uses."""
    is_sure = "web_search_options" in fields or _is_web_plugin(fields.get("plugins"))
    return {_SEARCH_FEE: 1} if is_sure else {}


def _check_fields(fields: Json, route: Route) -> None:
    _check_cache_marks(fields, "")
    if fields.get("store"):
        raise invalid("store", f"This route stores nothing, here or at the provider. {_LEAVE_OUT}")
    if value_at(fields, "extra_body", "google", "cached_content"):
        raise invalid("extra_body", f"Cached content is input that cannot be counted. {_LEAVE_OUT}")
    for name, value in fields.items():
        if value in (False, [], *_HARMLESS.get(name, ())):
            continue
        if name in _SEARCHES and (name != "plugins" or _is_web_plugin(value)):
            if _SEARCH_FEE not in route.model.pricing.fees:
                detail = f"A search has a fee. Add `{_SEARCH_FEE}` to the alias's `price.fees`."
                raise invalid(name, f"`{name}` would change the call's price. {detail}")
        elif name in _PRICED:
            raise invalid(name, f"`{name}` would change the call's price. {_PRICED[name]}")


def _is_web_plugin(plugins: object) -> bool:
    return isinstance(plugins, list) and [value_at(each, "id") for each in plugins] == ["web"]


def _check_cache_marks(fields: Json, within: str) -> None:
    for name in _CACHE_MARKS:
        if name in fields and value_at(fields, name, "ttl") not in _DEFAULT_LIFETIMES:
            raise invalid(within + name, f"This `ttl` would change the call's price. {_LEAVE_OUT}")


def _message(message: Json, quirks: Quirks, show_file: ShowFile, within: str) -> Json:
    _check_cache_marks(message, within)
    if isinstance(content := message.get("content"), list):
        parts: list[Json] = []
        for index, part in enumerate(content):
            is_file = isinstance(part, FileSlot)
            _check_cache_marks(part.others if is_file else part, f"{within}content[{index}].")
            parts += filled(part, show_file) if is_file else [part]
        message = message | {"content": parts}
    if message.get("role") == "assistant":
        if message.get("audio"):
            raise invalid(f"{within}audio", f"Audio is not supported. {_LEAVE_OUT}")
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
