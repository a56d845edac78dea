"""The table of how providers and models differ, beyond their wire format."""

import re
from functools import lru_cache
from urllib.parse import urlsplit

from msgspec import Struct, structs

from backstay_models.targets import Target

SAMPLING_OPTIONS = ("frequency_penalty", "presence_penalty", "seed", "top_k")
_WITHOUT_TOP_K = SAMPLING_OPTIONS[:3]


class Quirks(Struct, frozen=True):
    """What one model at one provider accepts (`takes_*`) and requires (`needs_*`).

    The defaults describe a typical server that imitates OpenAI's Chat Completions.
    """

    # This names the request field that limits the output tokens.
    output_cap: str = "max_tokens"
    cap_covers_reasoning: bool = True  # If not, reasoning is billed on top of the output cap.
    key_header: str | None = None  # With None, the key is sent as a bearer token.
    takes_stream_options: bool = True
    takes_sampling: bool = True
    takes_temperature_with_top_p: bool = False  # This is read only where Claude's rules apply.
    takes_options: tuple[str, ...] = SAMPLING_OPTIONS
    seed_field: str = "seed"
    most_stop_sequences: int = 4
    needs_visible_stops: bool = False  # A stop sequence may not be only white space.
    tool_names: str = r"[a-zA-Z0-9_-]{1,64}"  # A tool's name must match this.
    needs_portable_arguments: bool = False  # See `schemas.argument_names`.
    takes_forced_tools: bool = True
    takes_forced_tools_while_thinking: bool = True
    takes_unused_tools: bool = True  # A request can define tools, and forbid calls to them.
    takes_strict_tools: bool = True
    takes_references: bool = True  # A schema may refer to itself.
    takes_system_messages: bool = False  # They may stand anywhere in the history.
    takes_prefill: bool = False  # The model continues a final assistant message.
    # The provider can enforce an output schema.
    takes_schema: bool = True
    takes_schema_with_tools: bool = True
    # A request can mark the places up to which the prompt is cached.
    takes_cache_points: bool = False
    takes_cache_points_after_tools: bool = False
    # A tool's result can be marked as an error.
    takes_result_status: bool = False
    # A refusal comes with a category, which decides whether it is billed.
    explains_refusals: bool = False
    # The model may give an empty reply to tool results, if it wrote text earlier in the turn.
    may_end_after_results: bool = False
    # Reasoning is accepted back only if everything before it in the conversation is unchanged.
    binds_reasoning: bool = False
    takes_reasoning_back: bool = True  # An assistant message may have `reasoning_content`.
    needs_reasoning_back: bool = False  # Earlier reasoning must be sent back as plain text.
    # The first tool call of each message must carry a thought signature.
    needs_signed_calls: bool = False
    # Every object in an output schema must forbid additional properties.
    needs_closed_schema: bool = False
    # A schema may use only a few keywords, and must have a single type.
    needs_narrow_schemas: bool = False
    # The top of a tool's schema may have only `type`, `properties` and `required`.
    needs_bare_tool_schemas: bool = False
    needs_short_call_ids: bool = False
    # A request whose history has tool calls must also define tools.
    needs_tools_for_calls: bool = False
    # A user's message may not directly follow tool results.
    needs_assistant_after_results: bool = False
    # Each assistant message, and the new answer, must follow a user's message or tool results.
    needs_prompted_answers: bool = False


_OPENAI = Quirks(
    output_cap="max_completion_tokens", takes_options=_WITHOUT_TOP_K, takes_system_messages=True
)
_AZURE = structs.replace(_OPENAI, key_header="api-key")
_GEMINI_AS_OPENAI = Quirks(
    takes_options=(),
    takes_strict_tools=False,
    takes_references=False,
    takes_schema_with_tools=False,
    needs_signed_calls=True,
    needs_prompted_answers=True,
)
# Vertex serves open models here as well as Gemini, and they must not be sent its signatures.
_VERTEX_AS_OPENAI = structs.replace(_GEMINI_AS_OPENAI, needs_signed_calls=False)
_WITHOUT_EXTRAS = Quirks(takes_options=_WITHOUT_TOP_K, takes_reasoning_back=False)
_REASONER = Quirks(needs_reasoning_back=True, takes_schema=False)

_BY_DOMAIN = {
    "openai.com": _OPENAI,
    "openai.azure.com": _AZURE,
    "openai.azure.us": _AZURE,
    "cognitiveservices.azure.com": _AZURE,
    "services.ai.azure.com": _AZURE,
    "api.cognitive.microsoft.com": _AZURE,
    # Mistral reports usage without being asked, and refuses fields it does not know.
    "mistral.ai": Quirks(
        takes_stream_options=False,
        takes_options=_WITHOUT_TOP_K,
        seed_field="random_seed",
        takes_reasoning_back=False,
        needs_short_call_ids=True,
        needs_assistant_after_results=True,
        needs_prompted_answers=True,
    ),
    "x.ai": Quirks(cap_covers_reasoning=False, takes_references=False, most_stop_sequences=0),
    "groq.com": _WITHOUT_EXTRAS,
    "cerebras.ai": _WITHOUT_EXTRAS,
    "deepseek.com": _REASONER,
    "moonshot.ai": _REASONER,
    "moonshot.cn": _REASONER,
    "openrouter.ai": Quirks(binds_reasoning=True),  # It may serve Claude, which does.
    "generativelanguage.googleapis.com": _GEMINI_AS_OPENAI,
}

_CLAUDE = Quirks(
    key_header="x-api-key",
    takes_options=("top_k",),
    most_stop_sequences=64,
    needs_visible_stops=True,
    tool_names=r"[a-zA-Z0-9_-]{1,128}",
    needs_portable_arguments=True,
    takes_prefill=True,
    takes_forced_tools_while_thinking=False,
    takes_cache_points=True,
    takes_cache_points_after_tools=True,
    takes_result_status=True,
    binds_reasoning=True,
    may_end_after_results=True,
    needs_closed_schema=True,
    needs_tools_for_calls=True,
    needs_prompted_answers=True,
)
_GEMINI = Quirks(
    key_header="x-goog-api-key",
    most_stop_sequences=5,
    tool_names=r"[a-zA-Z_][a-zA-Z0-9_.:-]{0,63}",
    takes_strict_tools=False,
    needs_narrow_schemas=True,
    needs_prompted_answers=True,
)
# A model may be given by an ARN that does not name it, so these must suit any Bedrock model.
_BEDROCK = Quirks(
    takes_options=(),
    most_stop_sequences=0,
    needs_portable_arguments=True,
    takes_unused_tools=False,
    takes_references=False,
    takes_schema=False,
    binds_reasoning=True,
    needs_bare_tool_schemas=True,
    needs_tools_for_calls=True,
    needs_assistant_after_results=True,
    needs_prompted_answers=True,
)
_BEDROCK_NOVA = structs.replace(_BEDROCK, takes_cache_points=True, takes_result_status=True)
_BEDROCK_CLAUDE = structs.replace(
    _CLAUDE,
    key_header=None,
    takes_schema=False,
    takes_unused_tools=False,
    most_stop_sequences=4,
    tool_names=_BEDROCK.tool_names,
)
# Bedrock refuses an output schema for newer models as well as for older ones.
_CLAUDE_WITH_SCHEMAS_ON_BEDROCK = r"anthropic\.claude-[a-z]+-4-[56]\b"

_CLAUDE_VERSION = re.compile(r"claude-(?:[a-z]+-|v)?(\d)(?:[-.](\d))?\b")
_OPENAI_REASONERS = re.compile(r"(^|/)(o[134]\b|gpt-[5-9])")
_NARROW_MODELS = re.compile(r"gemini|gemma|kimi|moonshot", re.I)
_NOVA = re.compile(r"amazon[./]nova", re.I)
_GROK = re.compile(r"\bgrok-", re.I)
_GROK_PLAIN = re.compile(r"non-reasoning", re.I)

# The first pattern that is found in the model's name applies.
_BY_MODEL = {
    "anthropic": {
        _CLAUDE_WITH_SCHEMAS_ON_BEDROCK: _CLAUDE,
        # This matches Bedrock's names for Claude.
        r"anthropic\.claude": structs.replace(_CLAUDE, takes_schema=False),
        "": _CLAUDE,
    },
    "gemini": {
        r"gemini-[12]\.": structs.replace(_GEMINI, takes_schema_with_tools=False),
        "": _GEMINI,
    },
    "bedrock": {
        r"claude-(v2|instant|3-(haiku|sonnet|opus|5-sonnet))": _BEDROCK,
        _CLAUDE_WITH_SCHEMAS_ON_BEDROCK: structs.replace(_BEDROCK_CLAUDE, takes_schema=True),
        r"anthropic\.claude": _BEDROCK_CLAUDE,
        r"amazon\.nova": _BEDROCK_NOVA,
        "": _BEDROCK,
    },
}


def quirks_of(target: Target) -> Quirks:
    """Return the quirks that the target's protocol, host and model name imply."""
    return _look_up(target.protocol, target.base_url, target.model)


def claude_version(model: str) -> tuple[int, int] | None:
    """Return the version in a name such as `claude-opus-4-6`, or None for any other model."""
    found = _CLAUDE_VERSION.search(model)
    return (int(found[1]), int(found[2] or 0)) if found else None


@lru_cache(maxsize=1024)
def _look_up(protocol: str, base_url: str, model: str) -> Quirks:
    quirks = _of_protocol(protocol, base_url, model)
    # The cap means the same to xAI's models under every protocol, and behind every gateway.
    if _GROK.search(model) or not _of_host(base_url).cap_covers_reasoning:
        quirks = structs.replace(quirks, cap_covers_reasoning=bool(_GROK_PLAIN.search(model)))
    if protocol in ("anthropic", "bedrock"):
        version = claude_version(model)
        may_be_claude = protocol == "anthropic" or model.startswith("arn:") or "claude" in model
        takes_both = version < (4, 1) if version else not may_be_claude
        quirks = structs.replace(quirks, takes_temperature_with_top_p=takes_both)
        quirks = _of_claude_version(quirks, version)
    if _OPENAI_REASONERS.search(model):
        quirks = structs.replace(quirks, most_stop_sequences=0)
    # A gateway passes a schema on to the model's own provider.
    if _NARROW_MODELS.search(model):
        is_direct = protocol == "gemini"
        quirks = structs.replace(quirks, needs_narrow_schemas=True, takes_references=is_direct)
    if _NOVA.search(model):
        quirks = structs.replace(quirks, needs_bare_tool_schemas=True, takes_references=False)
    if "claude" in model:
        quirks = structs.replace(quirks, needs_portable_arguments=True)
    return quirks


def _of_claude_version(quirks: Quirks, version: tuple[int, int] | None) -> Quirks:
    is_strict = quirks.takes_schema and (version is None or version >= (4, 5))
    quirks = structs.replace(quirks, takes_strict_tools=is_strict)
    if version and version >= (4, 6):
        quirks = structs.replace(quirks, takes_prefill=False)
    if version and version >= (4, 7):
        quirks = structs.replace(
            quirks, takes_sampling=False, takes_options=(), explains_refusals=True
        )
    if version == (5, 0):  # It thinks unless it is told not to, and still takes a forced tool.
        quirks = structs.replace(quirks, takes_forced_tools_while_thinking=True)
    if version and version >= (5, 1):
        quirks = structs.replace(quirks, takes_forced_tools=False)
    return quirks


def _of_protocol(protocol: str, base_url: str, model: str) -> Quirks:
    if by_model := _BY_MODEL.get(protocol):
        return next(quirks for pattern, quirks in by_model.items() if re.search(pattern, model))
    quirks = _of_host(base_url)
    if protocol == "openai_chat":
        return _GEMINI_AS_OPENAI if quirks is _VERTEX_AS_OPENAI and "gemini" in model else quirks
    # llama.cpp's Responses cannot join two assistant messages in a row.
    return Quirks(
        key_header=quirks.key_header,
        takes_options=(),
        most_stop_sequences=0,
        takes_references=quirks.takes_references,
        takes_system_messages=quirks.takes_system_messages,
        needs_prompted_answers=True,
    )


def _of_host(base_url: str) -> Quirks:
    host = f".{urlsplit(base_url).hostname}"
    if "aiplatform." in host and host.endswith(".googleapis.com"):
        return _VERTEX_AS_OPENAI
    matches = (quirks for domain, quirks in _BY_DOMAIN.items() if host.endswith(f".{domain}"))
    return next(matches, Quirks())
