"""Translates a request into a prompt, for a provider of another protocol."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from backstay_models.transcript import Options, Prompt, Sampling, ToolSpec
from backstay_models.unicode import encode_json
from backstay_protocols.chat_calls.reasoning import ReasoningTokens
from backstay_protocols.chat_calls.requests import Json
from backstay_protocols.common.errors import convert_field, invalid
from backstay_protocols.messages.bodies import Body
from backstay_protocols.messages.errors import refuse_others, untranslatable
from backstay_protocols.messages.history import translate_history

# An error about one of the prompt's options names this field of the request.
FIELD_NAMES = {
    "history": "messages",
    "max_output_tokens": "max_tokens",
    "tool_name": "tool_choice",
    "parallel_tool_calls": "tool_choice.disable_parallel_tool_use",
    "stop": "stop_sequences",
    "effort": "output_config.effort",
    "output_schema": "output_config.format",
}

# These values are billed at the usual rates.
_USUAL_RATES = {
    "service_tier": ("auto", "standard_only"),
    "speed": ("standard",),
    "inference_geo": ("global",),
}
_READ_ELSEWHERE = {"model", "max_tokens", "stream", "metadata", "system", "messages", "tools"}
# These change neither what the model is sent, nor what it may answer.
_HINTS = {"cache_control", "diagnostics", *_USUAL_RATES}
_TOOL_HINTS = {"type", "cache_control", "eager_input_streaming"}

_Fraction = Annotated[float, Meta(ge=0, le=1)]
_Stop = Annotated[str, Meta(min_length=1, max_length=1024)]


class _Tool(Struct):
    name: Annotated[str, Meta(min_length=1, max_length=128)]
    input_schema: Json
    description: str | None = None
    strict: bool | None = None
    input_examples: list[Json] | None = None
    defer_loading: bool | None = None
    allowed_callers: list[Literal["direct"]] | None = None


class _ToolChoice(Struct):
    type: Literal["auto", "any", "tool", "none"]
    name: str | None = None
    disable_parallel_tool_use: bool | None = None


class _Thinking(Struct):
    type: Literal["enabled", "adaptive", "disabled"]
    budget_tokens: int | None = None
    display: Literal["summarized", "omitted"] | None = None


class _Format(Struct):
    type: Literal["json_schema"]
    schema: Json


class _OutputConfig(Struct):
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None
    format: _Format | None = None


class _Edit(Struct):
    # Providers leave out the thinking of earlier turns as they see fit, so this asks for little.
    type: Literal["clear_thinking_20251015"]


class _ContextManagement(Struct):
    edits: list[_Edit] = []


class _Settings(Struct):
    temperature: _Fraction | None = None
    top_p: _Fraction | None = None
    top_k: Annotated[int, Meta(ge=0, le=10**9)] | None = None
    stop_sequences: Annotated[list[_Stop], Meta(max_length=64)] | None = None
    tool_choice: _ToolChoice | None = None
    thinking: _Thinking | None = None
    output_config: _OutputConfig | None = None
    output_format: _Format | None = None  # This is the older name of `output_config.format`.
    context_management: _ContextManagement | None = None


def translate(body: Body, tokens: ReasoningTokens) -> Prompt:
    """Raise `FieldError` for anything that only Anthropic's own protocol can carry."""
    settings = _read_settings(body.fields)
    tools = [_read_tool(tool, f"tools[{index}]") for index, tool in enumerate(body.tools)]
    if len({tool.name for tool in tools}) < len(tools):
        raise invalid("tools", "Two tools have the same name. Give each its own.")
    output = settings.output_config or _OutputConfig()
    shape = output.format or settings.output_format
    choice = settings.tool_choice or _ToolChoice("auto")
    if choice.type == "tool" and not any(tool.name == choice.name for tool in tools):
        raise invalid("tool_choice.name", "This must be the name of one of `tools`.")
    if choice.type == "any" and not tools:
        raise invalid("tool_choice", "A call cannot be required without `tools`. Add one.")
    options = Options(
        tool_choice="required" if choice.type == "any" or choice.type == "tool" else choice.type,
        tool_name=choice.name if choice.type == "tool" else None,
        parallel_tool_calls=not choice.disable_parallel_tool_use,
        stop=settings.stop_sequences or [],
        effort=output.effort,
        thinking=_thinking_of(settings.thinking),
        top_k=settings.top_k,
        cache=_has_cache_mark(body),
    )
    # 1 is the default. It is not passed on, since it would take the place of the other setting.
    sampling = (None if each == 1 else each for each in (settings.temperature, settings.top_p))
    instructions, history = translate_history(body, tokens)
    return Prompt(
        instructions,
        history,
        tools,
        output_schema=shape.schema if shape else None,
        sampling=Sampling(*sampling),
        options=options,
        verbatim=True,
    )


def _read_settings(fields: Json) -> _Settings:
    refuse_others(fields, {*_READ_ELSEWHERE, *_HINTS, *_Settings.__struct_fields__})
    for name, usual in _USUAL_RATES.items():
        if fields.get(name) not in (None, *usual):
            raise untranslatable(name)
    settings = convert_field(fields, _Settings)
    for name in ("tool_choice", "thinking", "output_config"):
        if known := getattr(settings, name):
            refuse_others(fields[name], set(known.__struct_fields__), name)
    return settings


def _read_tool(fields: Json, at: str) -> ToolSpec:
    if fields.get("type") not in (None, "custom"):
        raise untranslatable(f"{at}.type")
    refuse_others(fields, {*_TOOL_HINTS, *_Tool.__struct_fields__}, at)
    tool = convert_field(fields, _Tool, at)
    if tool.defer_loading:
        raise untranslatable(f"{at}.defer_loading")
    description = tool.description or ""
    if tool.input_examples:
        description += f"\n\nExamples of input: {encode_json(tool.input_examples).decode()}"
    return ToolSpec(tool.name, description, tool.input_schema, strict=bool(tool.strict))


def _thinking_of(thinking: _Thinking | None) -> int | Literal["adaptive"] | None:
    # `disabled` is Anthropic's default. A model that never reasons would refuse to be told not to.
    if thinking is None or thinking.type == "disabled":
        return None
    if thinking.type == "adaptive":
        return "adaptive"
    if thinking.budget_tokens is None:
        raise invalid("thinking.budget_tokens", "Thinking that is `enabled` needs a budget.")
    return thinking.budget_tokens


def _has_cache_mark(body: Body) -> bool:
    """Say whether the client asks for caching anywhere. Backstay chooses the places itself."""
    contents = (message.get("content") for message in body.fields["messages"])
    lists = [body.tools, body.fields.get("system"), *contents]
    blocks = (block for each in lists if isinstance(each, list) for block in each)
    return any(holder.get("cache_control") for holder in (body.fields, *blocks))
