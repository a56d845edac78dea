"""The fields of a request's body: which of them Backstay takes, and which it refuses.

The items of `input` are read by `items`.
"""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from backstay_core.ids import Name
from backstay_models.streams.readers import value_at
from backstay_models.transcript import Effort, Options, Sampling, ToolSpec
from backstay_protocols.common.errors import convert_field, invalid
from backstay_protocols.responses.output import Json
from backstay_sessions.overrides import Overrides
from backstay_sessions.tools.toolbox import MAX_TOOLS

FunctionName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]+$(?!\n)", max_length=64)]

Input = str | Annotated[list[Json], Meta(max_length=10_000)]
OutputCap = Annotated[int, Meta(ge=16, le=2**31)]
# This maps a field to the values that ask for nothing, and to what the caller can do instead.
Unsupported = dict[str, tuple[list[object], str]]

_ON_THE_ALIAS = "Set it in the `parameters` of the model's alias."
_LEAVE_OUT = "Leave it out."
# These fields would change the answer, and only a body that passes through can have them.
UNTRANSLATED: Unsupported = {
    "presence_penalty": ([0], _ON_THE_ALIAS),
    "frequency_penalty": ([0], _ON_THE_ALIAS),
    "top_logprobs": ([0], _LEAVE_OUT),
    "max_tool_calls": ([], "Set the agent's `max_steps`."),
    "conversation": ([], "Use `previous_response_id`."),
    "prompt": ([], "Use `instructions`, or name an `agent`."),
}


class FunctionTool(Struct, frozen=True):
    type: Literal["function"]
    name: FunctionName
    description: str | None = None
    parameters: Json | None = None
    strict: bool | None = None

    @property
    def spec(self) -> ToolSpec:
        schema = self.parameters or {"type": "object", "properties": {}}
        return ToolSpec(self.name, self.description or self.name, schema, bool(self.strict))


class TextFormat(Struct, frozen=True):
    type: Literal["text", "json_object", "json_schema"] = "text"
    name: str = "answer"
    description: str | None = None
    schema: Json | None = None
    strict: bool | None = None


class TextOptions(Struct, frozen=True):
    format: TextFormat | None = None


class ReasoningOptions(Struct, frozen=True):
    effort: Effort | None = None


class OneFunction(Struct, frozen=True, tag="function"):
    name: FunctionName


class AllowedTools(Struct, frozen=True, tag="allowed_tools"):
    tools: Annotated[list[OneFunction], Meta(min_length=1, max_length=MAX_TOOLS)]
    mode: Literal["auto", "none", "required"] = "auto"


class RequestFields(Struct, frozen=True):
    """The fields that Backstay reads. Unknown ones are ignored."""

    model: Name | None = None
    agent: Name | None = None
    input: Input | None = None
    previous_response_id: str | None = None
    instructions: str | None = None
    tools: Annotated[list[FunctionTool], Meta(max_length=MAX_TOOLS)] | None = None
    tool_choice: Literal["auto", "none", "required"] | OneFunction | AllowedTools | None = None
    parallel_tool_calls: bool | None = None
    reasoning: ReasoningOptions | None = None
    text: TextOptions | None = None
    max_output_tokens: OutputCap | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    top_p: Annotated[float, Meta(ge=0, le=1)] | None = None
    include: list[str] | None = None
    store: bool | None = None
    stream: bool | None = None
    background: bool | None = None
    metadata: dict[str, str] | None = None
    safety_identifier: str | None = None
    user: str | None = None
    prompt_cache_key: str | None = None

    @property
    def format(self) -> TextFormat:
        return (self.text and self.text.format) or TextFormat()

    @property
    def effort(self) -> Effort | None:
        return self.reasoning.effort if self.reasoning else None

    @property
    def chosen_names(self) -> set[str]:
        """The functions that `tool_choice` forces or allows."""
        choice = self.tool_choice
        if isinstance(choice, AllowedTools):
            return {function.name for function in choice.tools}
        return {choice.name} if isinstance(choice, OneFunction) else set()

    @property
    def overrides(self) -> Overrides:
        """What this request changes of the agent's settings, for its own turn."""
        schema = self.format.schema if self.format.type == "json_schema" else None
        if schema is not None and self.format.description:
            schema = {"description": self.format.description, **schema}
        functions, choice = [function.spec for function in self.tools or []], self.tool_choice
        if isinstance(choice, AllowedTools):
            allowed = self.chosen_names
            functions, choice = [each for each in functions if each.name in allowed], choice.mode
        # 1 is the protocol's default. It is not passed on, since many models refuse any value.
        sampling = Sampling(*(None if n == 1 else n for n in (self.temperature, self.top_p)))
        options = Options(
            tool_choice=choice if isinstance(choice, str) else "auto",
            tool_name=choice.name if isinstance(choice, OneFunction) else None,
            parallel_tool_calls=self.parallel_tool_calls is not False,
            json_object=self.format.type == "json_object",
            effort=self.effort,
        )
        cap = self.max_output_tokens
        return Overrides(self.instructions, schema, cap, functions, sampling, options=options)

    @property
    def echo(self) -> Json:
        """The fields of the request that its response repeats."""
        shown: Json = {"type": self.format.type}
        # The protocol allows only null for `schema` in a response.
        if self.format.type == "json_schema":
            shown = msgspec.to_builtins(self.format)
            shown |= {"schema": None, "strict": bool(self.format.strict)}
        return {
            "previous_response_id": self.previous_response_id,
            "instructions": self.instructions,
            "tools": msgspec.to_builtins(self.tools or []),
            "tool_choice": msgspec.to_builtins(self.tool_choice or "auto"),
            "parallel_tool_calls": self.parallel_tool_calls is not False,
            "reasoning": self.effort and {"effort": self.effort, "summary": None},
            "text": {"format": shown},
            "max_output_tokens": self.max_output_tokens,
            "temperature": 1 if self.temperature is None else self.temperature,
            "top_p": 1 if self.top_p is None else self.top_p,
            "background": bool(self.background),
            "metadata": self.metadata or {},
            "safety_identifier": self.safety_identifier,
            "prompt_cache_key": self.prompt_cache_key,
        }


def read_body(document: Json) -> RequestFields:
    """Validate a request's body. Raise `FieldError` for a field that is wrong or unsupported."""
    refuse_changes(document, UNTRANSLATED)
    body = convert_field(document, RequestFields)
    if "message.output_text.logprobs" in (body.include or []):
        raise invalid("include", f"Log probabilities are not supported. {_LEAVE_OUT}")
    if body.format.type == "json_schema" and body.format.schema is None:
        raise invalid("text.format.schema", "A format of type `json_schema` needs a `schema`.")
    names: set[str] = set()
    for index, function in enumerate(body.tools or []):
        if function.name in names:
            raise invalid(f"tools[{index}].name", f"{function.name!r} is taken. Choose another.")
        names.add(function.name)
    if unknown := body.chosen_names - names:
        raise invalid("tool_choice", f"There is no function {min(unknown)!r} in `tools`. Add it.")
    return body


def refuse_changes(document: Json, fields: Unsupported) -> None:
    """Raise `FieldError` for the first of `fields` whose value asks for something."""
    for field, (neutral, remedy) in fields.items():
        if value_at(document, *field.split(".")) not in (None, *neutral):
            raise invalid(field, f"This value of `{field}` is not supported. {remedy}")
