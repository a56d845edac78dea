"""The provider-neutral form of a conversation."""

from typing import Any, Literal

from msgspec import Struct

Role = Literal["user", "assistant", "tool"]


class TextPart(Struct, frozen=True, tag="text", forbid_unknown_fields=True):
    text: str


class ReasoningPart(Struct, frozen=True, tag="reasoning"):
    text: str


class ToolCallPart(Struct, frozen=True, tag="tool_call"):
    tool_run_id: str
    name: str
    input: dict[str, Any]


class ToolResultPart(Struct, frozen=True, tag="tool_result"):
    tool_run_id: str
    output: Any
    is_error: bool


Part = TextPart | ReasoningPart | ToolCallPart | ToolResultPart


class Utterance(Struct, frozen=True):
    """A message, reduced to what a model needs of it."""

    role: Role
    parts: list[Part]
    origin: str | None = None  # the `Target.origin` that produced an assistant message


class ToolSpec(Struct, frozen=True):
    name: str
    description: str
    input_schema: dict[str, Any]


class Prompt(Struct, frozen=True):
    instructions: str | None
    history: list[Utterance]
    tools: list[ToolSpec]
