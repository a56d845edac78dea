"""The body of a call whose provider speaks Responses too, and so gets what the client sent.

Two things do not pass: what would change the price or the hold unseen, and what names something
that is stored in the tenant's account at the provider, which all of the tenant's users share.
"""

from functools import partial
from typing import Annotated

from msgspec import Meta, Struct

from backstay_models.aliases import Route
from backstay_models.protocols.openai_responses import file_part
from backstay_protocols.chat_calls.priced_fields import refuse_priced_fields
from backstay_protocols.chat_calls.reasoning import is_token
from backstay_protocols.chat_calls.requests import SEARCH_TOKENS, NativeBody, ShowFile
from backstay_protocols.common.errors import convert_field, invalid
from backstay_protocols.responses.bodies import Unsupported, refuse_changes
from backstay_protocols.responses.items import type_of
from backstay_protocols.responses.output import Json

# A message has its parts in the first of these, and a tool's output in the second.
FIELDS_WITH_PARTS = ("content", "output")

_OWN_PRICE = "It has a price of its own. Set it in the `parameters` of an alias with that price."
_UNSEEN: Unsupported = {
    "reasoning.mode": (["standard"], _OWN_PRICE),
    "prompt_cache_options.comparison_response_id": ([], "It names a stored response."),
    "context_management": ([[]], "The provider's summaries would not be covered by the hold."),
    "max_tokens": ([], "Use `max_output_tokens`."),
}
# The client runs these tools, so they cost only their tokens.
_CLIENT_TOOLS = (
    *("function", "custom", "namespace", "tool_search", "local_shell", "apply_patch"),
    *("computer", "computer_use_preview"),
)
# These name what the provider stores, or make it fetch or hear what was not counted for the hold.
_UNSEEN_KEYS = ("file_id", "file_ids", "file_url", "container_id", "input_audio", "video_url")
_SEARCH_FEE = "web_search"
_DEFAULT_SEARCHES = 5


class _Tools(Struct):
    tools: list[Json] | None = None
    max_tool_calls: Annotated[int, Meta(ge=1, le=1000)] | None = None


def is_file(part: object) -> bool:
    return isinstance(part, dict) and part.get("type") in ("input_image", "input_file")


def native_body(document: Json, items: list[Json]) -> NativeBody:
    """`items` takes the place of the document's `input`. Each file in it is only a `file_id`."""
    tools, searches = convert_field(document, _Tools), 0
    if any(map(_is_search, tools.tools or [])):
        # The hold must cover every search, so there is always a limit.
        searches = tools.max_tool_calls or _DEFAULT_SEARCHES
        document = document | {"max_tool_calls": searches}
    return NativeBody(
        "openai_responses",
        partial(_build, document, items),
        unseen_tokens=searches * SEARCH_TOKENS,
        uses={_SEARCH_FEE: searches} if searches else {},
    )


def _build(document: Json, items: list[Json], route: Route, show_file: ShowFile) -> Json:
    refuse_changes(document, _UNSEEN)
    refuse_priced_fields(document, route)
    for index, tool in enumerate(document.get("tools") or []):
        if not _is_search(tool):
            _check_tool(tool, f"tools[{index}]")
        elif _SEARCH_FEE not in (route.model.price.fees or {}):
            detail = f"The model {route.model.alias!r} has no fee for searching the web."
            raise invalid(f"tools[{index}].type", f"{detail} Add `web_search` to its `price.fees`.")
    # A provider ties an item's id to the reasoning before it. Without that, an id could only make
    # it look for an item that it has stored.
    keeps_ids = any(_is_providers_reasoning(item) for item in items)
    input = []
    for index, item in enumerate(items):
        if type_of(item) == "reasoning" and not _is_providers_reasoning(item):
            if not item.get("content"):
                continue
            item = {key: item[key] for key in item if key not in ("id", "encrypted_content")}
        _check_item(item, f"input[{index}]")
        sent = {"type": type_of(item)} | {key: item[key] for key in item if key != "type"}
        if not keeps_ids and sent["type"] in ("message", "function_call"):
            sent.pop("id", None)
        for field in FIELDS_WITH_PARTS:
            if isinstance(parts := item.get(field), list):
                sent[field] = [shown for part in parts for shown in _shown(part, show_file)]
        input.append(sent)
    # "auto" would take the tier from the provider's own settings, in place of the alias's.
    return {key: document[key] for key in document if key != "service_tier"} | {"input": input}


def _is_providers_reasoning(item: Json) -> bool:
    encrypted = item.get("encrypted_content")
    return type_of(item) == "reasoning" and bool(encrypted) and not is_token(encrypted)


def _is_search(tool: Json) -> bool:
    return str(tool.get("type")).startswith("web_search")


def _check_tool(tool: Json, at: str) -> None:
    kind = str(tool.get("type"))
    if not (kind in _CLIENT_TOOLS or _is_local_shell(tool)):
        detail = f"The provider would run the tool {kind[:100]!r}, at a price that is not seen."
        raise invalid(f"{at}.type", f"{detail} Offer a function instead.")
    _check_tools_in(tool, at)


def _check_tools_in(holder: Json, at: str) -> None:
    for index, tool in enumerate(convert_field(holder, _Tools, at).tools or []):
        _check_tool(tool, f"{at}.tools[{index}]")


def _is_local_shell(tool: Json) -> bool:
    environment = tool.get("environment")
    is_local = isinstance(environment, dict) and environment.get("type") == "local"
    return tool.get("type") == "shell" and (is_local or environment is None)


def _check_item(item: Json, at: str) -> None:
    kind = type_of(item)
    if not any(item[key] is not None for key in item if key not in ("type", "id", "status")):
        raise invalid(at, "This item has no content, so the provider would look for its own.")
    if kind == "compaction" and str(item.get("encrypted_content")).startswith("resp_"):
        raise invalid(at, "This `compaction` names a stored response. Leave out `store: false`.")
    if kind == "image_generation_call" and not item.get("result"):
        raise invalid(f"{at}.result", "Send the image itself, since none is stored.")
    if kind in ("additional_tools", "tool_search_output"):
        _check_tools_in(item, at)
    _check_keys(item, at)
    for field in FIELDS_WITH_PARTS:
        value = item.get(field)
        for index, part in enumerate(value if isinstance(value, list) else []):
            if not is_file(part):
                _check_keys(part, f"{at}.{field}[{index}]")
        _check_keys(value, f"{at}.{field}")


def _check_keys(value: object, at: str) -> None:
    if not isinstance(value, dict):
        return
    for key in (*_UNSEEN_KEYS, "image_url"):
        if value.get(key) and not str(value[key]).startswith("data:image/"):
            detail = "Only an `input_image` or an `input_file` can name a file. Send one of those."
            raise invalid(f"{at}.{key}", detail)


def _shown(part: Json, show_file: ShowFile) -> list[Json]:
    if not is_file(part):
        return [part]
    others = {key: part[key] for key in part if key not in ("type", "file_id")}
    return [
        {"type": "input_text", "text": piece}
        if isinstance(piece, str)
        else file_part(piece) | others
        for piece in show_file(part["file_id"])
    ]
