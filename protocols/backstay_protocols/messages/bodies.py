"""Reads the fields of a request that Backstay needs, whichever protocol the alias speaks."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from backstay_core.ids import Label
from backstay_protocols.chat_calls.files import RequestFiles
from backstay_protocols.chat_calls.requests import Json
from backstay_protocols.common.errors import convert_field, invalid
from backstay_protocols.messages.file_blocks import Block, BlockReader

MAX_MESSAGES = 20_000
MAX_TOOLS = 1024


class _Metadata(Struct):
    user_id: str | None = None


class _Message(Struct):
    role: Literal["user", "assistant", "system"]


class _Thinking(Struct):
    type: str | None = None
    budget_tokens: Annotated[int, Meta(ge=1, le=10**9)] | None = None


class _Fields(Struct):
    model: Label
    messages: Annotated[list[_Message], Meta(min_length=1, max_length=MAX_MESSAGES)]
    max_tokens: Annotated[int, Meta(ge=1, le=10**9)] | None = None
    stream: bool | None = None
    metadata: _Metadata | None = None
    thinking: _Thinking | None = None
    tools: Annotated[list[Json], Meta(max_length=MAX_TOOLS)] | None = None


class Body(Struct, frozen=True, kw_only=True):
    """A request, with a slot in the place of each of its files."""

    fields: Json  # This is the body as it came.
    model: str
    max_tokens: int | None
    streams: bool
    user: str | None
    system: str | list[Block]
    messages: list[Json]
    tools: list[Json]
    files: RequestFiles


def read_body(data: Json) -> Body:
    """Raise `FieldError` for a body that no provider could be sent."""
    known, blocks = convert_field(data, _Fields), BlockReader()
    messages = []
    for index, message in enumerate(data["messages"]):
        role, at = message["role"], f"messages[{index}].content"
        if "content" in message:
            content = blocks.read(message["content"], at, takes_files=role == "user")
            messages.append(message | {"content": content})
        elif role == "system":  # It may hold only settings.
            messages.append(message)
        else:
            raise invalid(at, "A message needs `content`: a text, or a list of blocks.")
    system = data.get("system")
    return Body(
        fields=data,
        model=known.model,
        max_tokens=known.max_tokens,
        streams=bool(known.stream),
        user=known.metadata.user_id if known.metadata else None,
        system="" if system is None else blocks.read(system, "system", takes_files=False),
        messages=messages,
        tools=known.tools or [],
        files=blocks.files,
    )
