"""Reads a request's body into a `ChatRequest`."""

from typing import Annotated

from msgspec import Meta, Struct

from backstay_core.ids import Name
from backstay_models.transcript import Prompt
from backstay_protocols.chat_calls.files import RequestFiles
from backstay_protocols.chat_calls.reasoning import ReasoningTokens
from backstay_protocols.chat_calls.requests import ChatRequest, Json
from backstay_protocols.chat_completions.file_parts import with_file_slots
from backstay_protocols.chat_completions.native import native_body
from backstay_protocols.chat_completions.older_functions import fields_as_tools, messages_as_tools
from backstay_protocols.chat_completions.options import FIELD_NAMES, translate
from backstay_protocols.common.errors import FieldError, convert_field, invalid

MAX_MESSAGES = 20_000
MAX_PARTS = 20_000  # This counts the parts and the tool calls of all the messages.
MAX_TOOLS = 1024
MAX_ANSWERS = 128

_Cap = Annotated[int, Meta(ge=1, le=2**31)]


class _StreamOptions(Struct, frozen=True):
    include_usage: bool | None = None


class Body(Struct, frozen=True):
    """The fields that Backstay acts on itself, whichever protocol the provider speaks."""

    model: Name
    messages: Annotated[list[Json], Meta(min_length=1, max_length=MAX_MESSAGES)]
    tools: Annotated[list[Json], Meta(max_length=MAX_TOOLS)] | None = None
    n: Annotated[int, Meta(ge=1, le=MAX_ANSWERS)] | None = None
    max_completion_tokens: _Cap | None = None
    max_tokens: _Cap | None = None
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    safety_identifier: str | None = None
    user: str | None = None
    functions: list[Json] | None = None  # With these, a call is answered as a `function_call`.

    @property
    def includes_usage(self) -> bool:
        return bool(self.stream_options and self.stream_options.include_usage)


def read_body(document: Json, tokens: ReasoningTokens) -> tuple[Body, ChatRequest]:
    """Raise `FieldError` for what no provider could be sent. The rest depends on the route."""
    body, files = convert_field(document, Body), RequestFiles()
    _check_messages(body.messages)
    document = fields_as_tools(document)
    tools = document.get("tools") or []
    # Nothing is stored, here or at the provider, and OpenAI takes `metadata` only for what is.
    unsent = {*Body.__struct_fields__, "store", *(["metadata"] if document.get("store") else [])}
    fields = {
        name: value for name, value in document.items() if name not in unsent and value is not None
    }
    messages = [
        with_file_slots(message, files, f"messages[{index}]")
        for index, message in enumerate(messages_as_tools(body.messages))
    ]
    prompt, untranslatable = Prompt(None, [], []), None
    try:
        prompt = translate(fields, messages, tools, tokens)
    except FieldError as error:
        untranslatable = error
    return body, ChatRequest(
        model=body.model,
        prompt=prompt,
        files=files,
        max_output_tokens=body.max_completion_tokens or body.max_tokens,
        answers=body.n or 1,
        native=native_body(fields, messages, tools),
        untranslatable=untranslatable,
        field_names=FIELD_NAMES,
    )


def _check_messages(messages: list[Json]) -> None:
    for index, message in enumerate(messages):
        if not isinstance(role := message.get("role"), str):
            raise invalid(f"messages[{index}].role", "A message needs a `role`, such as `user`.")
        if role != "assistant" and "content" not in message:
            raise invalid(f"messages[{index}].content", "This message needs `content`.")
    lists = (message.get(name) for message in messages for name in ("content", "tool_calls"))
    if sum(len(each) for each in lists if isinstance(each, list)) > MAX_PARTS:
        raise invalid("messages", f"A request takes {MAX_PARTS:,} parts and calls. Send fewer.")
