"""Translates a request's tools and options for a provider of another protocol."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, structs

from backstay_core.ids import Label
from backstay_models.streams.readers import value_at
from backstay_models.transcript import Effort, Options, Prompt, Sampling, ToolSpec
from backstay_protocols.chat_calls.reasoning import ReasoningTokens
from backstay_protocols.chat_calls.requests import Json
from backstay_protocols.chat_completions.messages import refuse_others, translate_messages
from backstay_protocols.common.errors import convert_field, invalid

FIELD_NAMES = {
    "history": "messages",
    "answers": "n",
    "tool_name": "tool_choice",
    "json_object": "response_format",
    "effort": "reasoning_effort",
}

# With one of these values a field asks for nothing, and clients send it unasked. Many models refuse
# any temperature, so even that is not passed on.
_DEFAULTS: dict[str, tuple[Any, ...]] = {
    "temperature": (1,),
    "top_p": (1,),
    "frequency_penalty": (0,),
    "presence_penalty": (0,),
    "logprobs": (False,),
    "top_logprobs": (0,),
    "service_tier": ("auto", "default"),
    "modalities": (["text"],),
    "verbosity": ("medium",),
}
# These change neither the answer nor its price.
_HINTS = {"metadata", "prompt_cache_key", "prompt_cache_options", "prompt_cache_retention"}

_Penalty = Annotated[float, Meta(ge=-2, le=2)]


class _Function(Struct, frozen=True):
    name: Label
    description: str | None = None
    parameters: Json | None = None
    strict: bool | None = None


class _Tool(Struct, frozen=True):
    type: Literal["function"]
    function: _Function


class _AllowedTools(Struct, frozen=True):
    mode: Literal["auto", "required"]
    tools: list[_Tool]


class _ToolChoice(Struct, frozen=True):
    type: Literal["function", "allowed_tools"]
    function: _Function | None = None
    allowed_tools: _AllowedTools | None = None


class _NamedSchema(Struct, frozen=True):
    schema: Json
    description: str | None = None


class _Format(Struct, frozen=True):
    type: Literal["text", "json_object", "json_schema"] = "text"
    json_schema: _NamedSchema | None = None


class _Fields(Struct, frozen=True):
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    top_p: Annotated[float, Meta(ge=0, le=1)] | None = None
    top_k: Annotated[int, Meta(ge=0, le=2**31)] | None = None
    frequency_penalty: _Penalty | None = None
    presence_penalty: _Penalty | None = None
    seed: int | None = None
    verbosity: Literal["low", "high"] | None = None
    stop: str | Annotated[list[str], Meta(max_length=64)] = []
    reasoning_effort: Effort | None = None
    response_format: _Format = _Format()
    tool_choice: Literal["auto", "none", "required"] | _ToolChoice = "auto"
    parallel_tool_calls: bool = True


_KNOWN = {*_Fields.__struct_fields__, *_HINTS}


def translate(
    given: Json, messages: list[Json], tools: list[Json], tokens: ReasoningTokens
) -> Prompt:
    """Return the request as a prompt, or raise `FieldError` for a field that it cannot hold."""
    asked = {name: value for name, value in given.items() if value not in _DEFAULTS.get(name, ())}
    if "web_search_options" in asked:  # It asks for a search even when it is empty.
        asked["web_search_options"] = True
    refuse_others(asked, _KNOWN, "")
    fields = convert_field(asked, _Fields)
    options = Options(
        parallel_tool_calls=fields.parallel_tool_calls or not tools,
        stop=list(filter(None, [fields.stop] if isinstance(fields.stop, str) else fields.stop)),
        json_object=fields.response_format.type == "json_object",
        effort=fields.reasoning_effort,
        frequency_penalty=fields.frequency_penalty,
        presence_penalty=fields.presence_penalty,
        seed=fields.seed,
        top_k=fields.top_k,
        verbosity=fields.verbosity,
        cache=any(map(_is_worth_caching, messages)),
    )
    specs, options = _choose_tools(_read_tools(tools), fields.tool_choice, options)
    instructions, history = translate_messages(messages, tokens)
    return Prompt(
        instructions,
        history,
        specs,
        output_schema=_schema_of(fields.response_format),
        sampling=Sampling(fields.temperature, fields.top_p),
        options=options,
    )


def _is_worth_caching(message: Json) -> bool:
    """Say whether the message is marked for caching, or shows that a chat is under way.

    This protocol's clients count on caching that they need not ask for. But writing a cache has a
    price, which is wasted on a prompt that is sent only once.
    """
    parts = content if isinstance(content := message.get("content"), list) else []
    is_marked = any(value_at(each, "cache_control") for each in (message, *parts))
    return is_marked or message.get("role") == "assistant"


def _read_tools(tools: list[Json]) -> dict[str, ToolSpec]:
    specs = {}
    for index, tool in enumerate(tools):
        function = convert_field(tool, _Tool, f"tools[{index}]").function
        if function.name in specs:
            detail = f"Two tools have the name {function.name!r}. Give each its own."
            raise invalid(f"tools[{index}].function.name", detail)
        schema = function.parameters or {"type": "object", "properties": {}}
        description = function.description or function.name
        specs[function.name] = ToolSpec(function.name, description, schema, bool(function.strict))
    return specs


def _choose_tools(
    specs: dict[str, ToolSpec],
    choice: Literal["auto", "none", "required"] | _ToolChoice,
    options: Options,
) -> tuple[list[ToolSpec], Options]:
    """Return the tools to offer, and the options with the choice among them."""
    offered, named = list(specs.values()), []
    if isinstance(choice, str):
        options = structs.replace(options, tool_choice=choice)
    elif choice.type == "function" and choice.function:
        named = [choice.function.name]
        options = structs.replace(options, tool_name=choice.function.name)
    elif choice.type == "allowed_tools" and choice.allowed_tools:
        named = [tool.function.name for tool in choice.allowed_tools.tools]
        offered = [specs[name] for name in dict.fromkeys(named) if name in specs]
        options = structs.replace(options, tool_choice=choice.allowed_tools.mode)
    else:
        raise invalid(f"tool_choice.{choice.type}", f"This `tool_choice` needs `{choice.type}`.")
    if any(name not in specs for name in named) or (options.forces_call and not offered):
        raise invalid("tool_choice", "`tool_choice` asks for a tool that is not in `tools`.")
    return offered, options


def _schema_of(asked: _Format) -> Json | None:
    if asked.type != "json_schema":
        return None
    if asked.json_schema is None:
        raise invalid("response_format.json_schema", "This format needs its `json_schema`.")
    schema, description = asked.json_schema.schema, asked.json_schema.description
    return {"description": description, **schema} if description else schema
