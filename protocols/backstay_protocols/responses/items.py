"""The items of a request's `input`, as far as Backstay can translate them for any model."""

from typing import Literal

from msgspec import Struct

from backstay_core.ids import Label
from backstay_protocols.common.errors import convert_field, invalid
from backstay_protocols.responses.bodies import FunctionName
from backstay_protocols.responses.output import Json


class Content(Struct, omit_defaults=True):
    type: Literal["input_text", "output_text", "refusal", "input_image", "input_file"]
    text: str | None = None
    refusal: str | None = None
    image_url: str | None = None
    detail: Literal["auto"] | None = None
    filename: Label | None = None
    file_data: str | None = None
    file_id: Label | None = None

    @property
    def is_file(self) -> bool:
        return self.type in ("input_image", "input_file")

    def text_at(self, at: str) -> str:
        text = self.refusal if self.type == "refusal" else self.text
        if text is None:
            raise invalid(f"{at}.text", f"A part of type `{self.type}` needs its text.")
        return text


class Message(Struct):
    role: Literal["user", "assistant", "system", "developer"]
    content: str | list[Content]

    @property
    def is_direction(self) -> bool:
        """Whether it belongs with the instructions, and not in the history."""
        return self.role in ("system", "developer")


class Call(Struct):
    call_id: Label
    name: FunctionName
    arguments: str


class CallOutput(Struct):
    call_id: Label
    output: str | list[Content]


class Reasoning(Struct):
    encrypted_content: str | None = None


class Compaction(Struct):
    encrypted_content: Label


class Reference(Struct):
    id: Label


Item = Message | Call | CallOutput | Reasoning | Compaction | Reference

_TYPES: dict[str, type[Item]] = {
    "message": Message,
    "function_call": Call,
    "function_call_output": CallOutput,
    "reasoning": Reasoning,
    "compaction": Compaction,
    "item_reference": Reference,
}


def listed_input(given: str | list[Json] | None) -> list[Json]:
    return [{"role": "user", "content": given}] if isinstance(given, str) else given or []


def type_of(item: Json) -> object:
    """A message and a reference may both leave out their `type`."""
    is_only_an_id = "id" in item and not ("role" in item or "content" in item)
    return item.get("type") or ("item_reference" if is_only_an_id else "message")


def read_item(item: Json, at: str) -> Item:
    """Validate the item that is at the field `at`, or raise `FieldError`."""
    shape = _TYPES.get(str(type_of(item)))
    if shape is None:
        detail = f"`{at}.type` is not supported. The types are {', '.join(_TYPES)}."
        raise invalid(f"{at}.type", detail)
    return convert_field(item, shape, at)


def is_from_model(item: Item) -> bool:
    """Say whether a response could have had this item in its output."""
    if isinstance(item, Message):
        return item.role == "assistant"
    return isinstance(item, Call | Reasoning | Reference)


def parts_of(content: str | list[Content]) -> list[Content]:
    return [Content("input_text", content)] if isinstance(content, str) else content


def text_of(content: str | list[Content], at: str) -> str:
    """Join the texts of content that may hold no file."""
    parts = parts_of(content)
    if any(part.is_file for part in parts):
        raise invalid(at, "An image or a file cannot be here. Move it to a user's message.")
    return "\n\n".join(part.text_at(f"{at}[{index}]") for index, part in enumerate(parts))
