"""Refuses what would change a native call's price unseen, and sizes what can be held for.

An alias has one set of prices, and a hold is sized from the request. So whatever Anthropic bills at
another rate, or feeds to the model from its own side, needs a rule here.
"""

import re
from collections.abc import Iterator
from typing import Annotated, Any

from msgspec import Meta, Struct

from backstay_models.aliases import Route
from backstay_models.streams.readers import value_at
from backstay_protocols.chat_calls.priced_fields import refuse_priced_fields
from backstay_protocols.chat_calls.requests import SEARCH_TOKENS, Json
from backstay_protocols.common.errors import convert_field, invalid
from backstay_protocols.messages.bodies import Body
from backstay_protocols.messages.file_blocks import FileSlot

BETA_HEADER = "anthropic-beta"
MAX_SEARCHES = 20

_OTHER_MODEL = "It would bill another model at this alias's prices. Use the alias's `fallbacks`."
_HIDDEN_INPUT = (
    "It gives the model input that Backstay cannot see, so no credit can be held for it."
)
_SUMMARY = "Anthropic bills a summary apart from the answer, so it could not be charged."
_REFUSED_FIELDS = {
    "fallbacks": _OTHER_MODEL,
    "fallback_credit_token": _OTHER_MODEL,
    "billing_policy": "It would bill someone other than the provider's account.",
    "compaction": _SUMMARY,
    "container": _HIDDEN_INPUT,
    "mcp_servers": _HIDDEN_INPUT,
    "resumption": _HIDDEN_INPUT,
    "thread": _HIDDEN_INPUT,
}
# These betas switch on only what is refused here, so they are left out. Clients send some always.
_IDLE_BETAS = (
    *("advisor-tool-", "code-execution-", "fallback-credit-", "fast-mode-", "files-api-"),
    *("mcp-", "message-threads-", "oauth-", "resumption-", "server-side-fallback-", "skills-"),
    *("user-profiles-", "web-fetch-"),
)
_LONG_CONTEXT_BETA = "context-1m-"
_BETAS = re.compile(r"[\w.,\t -]{0,4096}", re.A)

# The client runs these tools, and Anthropic only describes them to the model.
_CLIENT_TOOLS = re.compile(
    r"(bash|browser_toolset|computer(_toolset)?|memory|text_editor|wait)_\d+"
)
_SEARCH = re.compile(r"web_search_\d+")
_PLAIN_SEARCH = "web_search_20250305"  # Later versions also run code, unless they are told not to.
# These are generous sizes of the text that Anthropic adds for tools.
_TOOL_USE_TOKENS = 800
_DEFINED_TOOL_TOKENS = 8000

# These hold the app's own data, in which any name may appear.
_DATA_FIELDS = frozenset({"input", "input_schema", "input_examples", "citations"})


class _Search(Struct):
    max_uses: Annotated[int, Meta(ge=1, le=MAX_SEARCHES)]


class _Edit(Struct):
    type: str


class _ContextManagement(Struct):
    edits: list[_Edit] = []


def refuse_hidden_costs(body: Body, route: Route) -> None:
    """Raise `FieldError` for the first field whose cost could not be held or charged."""
    fields = body.fields
    for name, reason in _REFUSED_FIELDS.items():
        if fields.get(name) not in (None, [], {"type": "disabled"}):
            raise invalid(name, f"This is not supported. {reason}")
    edits = fields.get("context_management") or {}
    for index, edit in enumerate(
        convert_field(edits, _ContextManagement, "context_management").edits
    ):
        if not edit.type.startswith("clear_"):
            detail = f"Only edits that clear content are supported. {_SUMMARY}"
            raise invalid(f"context_management.edits[{index}].type", detail)
    for tool, at in _tools(body):
        _check_tool(tool, at, route)
    _check_cache_mark(fields, "")
    refuse_priced_fields(fields, route)
    for name, part in ("system", body.system), ("tools", body.tools), ("messages", body.messages):
        _check_nested(part, name)


def most_searches(body: Body) -> int:
    """Return how many web searches the request allows. Only a sound request is ever held for."""
    limits = (tool.get("max_uses") for tool, _ in _tools(body) if _is(_SEARCH, tool))
    return sum(limit for limit in limits if type(limit) is int)


def unseen_tokens(body: Body) -> int:
    """Return how much input Anthropic may add to the request, for its tools and their results."""
    tools = [tool for tool, _ in _tools(body)]
    defined = sum(tool.get("type") not in (None, "custom") for tool in tools)
    described = _TOOL_USE_TOKENS * bool(tools) + _DEFINED_TOOL_TOKENS * defined
    return described + SEARCH_TOKENS * most_searches(body)


def read_betas(headers: list[str]) -> list[str]:
    """Return the names in a request's `anthropic-beta` headers."""
    if not _BETAS.fullmatch(text := ",".join(headers)):
        raise invalid(BETA_HEADER, "The header must be a list of names, parted by commas.")
    return list(dict.fromkeys(text.lower().replace(",", " ").split()))


def beta_headers(betas: list[str], route: Route) -> dict[str, str]:
    """Return the header with the betas that this route may be sent."""
    # Without this beta, a model that bills a long input at a higher rate refuses the input.
    idle = _IDLE_BETAS if route.model.pricing.tiers else (*_IDLE_BETAS, _LONG_CONTEXT_BETA)
    kept = [beta for beta in betas if not beta.startswith(idle)]
    return {BETA_HEADER: ",".join(kept)} if kept else {}


def _tools(body: Body) -> Iterator[tuple[Json, str]]:
    """Yield each tool with its field. A `tool_addition` block can define one later on."""
    for index, tool in enumerate(body.tools):
        yield tool, f"tools[{index}]"
    for index, message in enumerate(body.messages):
        content = message.get("content")
        for place, block in enumerate(content if isinstance(content, list) else ()):
            if isinstance(tool := value_at(block, "tool", "definition"), dict):
                yield tool, f"messages[{index}].content[{place}].tool.definition"


def _is(kinds: re.Pattern[str], tool: Json) -> bool:
    return isinstance(kind := tool.get("type"), str) and bool(kinds.fullmatch(kind))


def _check_tool(tool: Json, at: str, route: Route) -> None:
    if tool.get("type") in (None, "custom") or _is(_CLIENT_TOOLS, tool):
        return
    if not _is(_SEARCH, tool):
        raise invalid(
            f"{at}.type",
            "Of the tools that Anthropic runs itself, only web search is supported. The others "
            "have no bound on their cost. Define the tool yourself, and run it in your app.",
        )
    if "web_search" not in route.model.pricing.fees:
        detail = "Web search has a fee. Add `web_search` to `price.fees` of this model."
        raise invalid(f"{at}.type", detail)
    if tool.get("max_uses") is None:
        detail = f"Credit is held for each search, so give a limit of at most {MAX_SEARCHES}."
        raise invalid(f"{at}.max_uses", detail)
    convert_field(tool, _Search, at)
    if tool["type"] != _PLAIN_SEARCH and tool.get("allowed_callers") != ["direct"]:
        detail = 'This version runs code, with no bound on its cost. Set this to ["direct"].'
        raise invalid(f"{at}.allowed_callers", detail)


def _check_nested(value: Any, at: str) -> None:
    """Look through blocks of every type, since one that we do not know may hold one that we do."""
    if isinstance(value, FileSlot):
        value = value.block
    if isinstance(value, list):
        for index, item in enumerate(value):
            _check_nested(item, f"{at}[{index}]")
    elif isinstance(value, dict):
        _check_cache_mark(value, f"{at}.")
        if value.get("file_id") is not None:
            detail = "Only an image or a document can name a file, by its id from POST /v1/files."
            raise invalid(f"{at}.file_id", detail)
        if value_at(value, "source", "type") == "url":
            raise invalid(f"{at}.source", f"A URL is not supported in this block. {_HIDDEN_INPUT}")
        for name, inner in value.items():
            if not isinstance(inner, str) and name not in _DATA_FIELDS:
                _check_nested(inner, f"{at}.{name}")


def _check_cache_mark(fields: Json, prefix: str) -> None:
    if value_at(fields, "cache_control", "ttl") not in (None, "5m"):
        raise invalid(
            f"{prefix}cache_control.ttl",
            "A longer cache costs more than the model's `cache_write` price. Leave this out.",
        )
