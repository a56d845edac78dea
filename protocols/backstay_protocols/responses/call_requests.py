"""Reads a request with `store: false` into the form that the chat protocols share."""

from itertools import groupby
from typing import Annotated, Any

from msgspec import Meta, Struct, structs

from backstay_core.ids import Name
from backstay_models.streams.readers import value_at
from backstay_models.transcript import FilePart, Part, Prompt, TextPart
from backstay_protocols.chat_calls.files import RequestFiles
from backstay_protocols.chat_calls.history import HistoryBuilder
from backstay_protocols.chat_calls.reasoning import ReasoningTokens
from backstay_protocols.chat_calls.requests import ChatRequest
from backstay_protocols.common.errors import FieldError, convert_field, invalid
from backstay_protocols.responses import passthrough
from backstay_protocols.responses.bodies import (
    UNTRANSLATED,
    Input,
    OutputCap,
    RequestFields,
    Unsupported,
    read_body,
    refuse_changes,
)
from backstay_protocols.responses.items import (
    Call,
    CallOutput,
    Compaction,
    Content,
    Item,
    Message,
    Reasoning,
    is_from_model,
    parts_of,
    read_item,
    text_of,
)
from backstay_protocols.responses.output import Json

_NEEDS_STORE = "It needs a stored response, so leave out `store: false`."
_SEND_HISTORY = "Send the whole history as `input`."
# No route takes these, not even one that passes the body through. See `bodies.refuse_changes`.
_NEVER: Unsupported = {
    "previous_response_id": ([], f"{_SEND_HISTORY} Or leave out `store: false`."),
    "conversation": ([], _SEND_HISTORY),
    "prompt": ([], "Use `instructions`."),
    "background": ([False], _NEEDS_STORE),
    "agent": ([], _NEEDS_STORE),
}
_ONLY_NATIVE = "Leave it out, or use a model whose provider speaks `openai_responses`."
_ONLY_AT_DEFAULT: Unsupported = {
    "truncation": (["disabled"], _ONLY_NATIVE),
    "service_tier": (["auto", "default"], _ONLY_NATIVE),
}
# Besides the fields that are translated, these are accepted. They do not change the answer.
_HINTS = {"stream_options", "prompt_cache_retention", "prompt_cache_options"}
_FIELD_NAMES = {
    "history": "input",
    "output_schema": "text.format",
    "json_object": "text.format",
    "tool_name": "tool_choice",
    "effort": "reasoning.effort",
}


class CallFields(Struct, frozen=True):
    """The fields that Backstay reads even if the rest pass through."""

    model: Name
    input: Input
    max_output_tokens: OutputCap | None = None
    stream: bool | None = None
    safety_identifier: str | None = None
    user: str | None = None


class _FileContent(Struct):
    file_id: str | None = None
    filename: Annotated[str, Meta(max_length=255)] | None = None
    image_url: str | None = None
    file_url: str | None = None
    file_data: str | None = None
    detail: str | None = None


def read_call_fields(document: Json) -> CallFields:
    refuse_changes(document, _NEVER)
    return convert_field(document, CallFields)


def read_chat(
    document: Json, fields: CallFields, items: list[Json], tokens: ReasoningTokens
) -> tuple[ChatRequest, Json]:
    """Return the request, and the fields that its response repeats.

    `items` is its input, with references resolved.
    """
    files = RequestFiles()
    items = [_with_files_taken(item, f"input[{n}]", files) for n, item in enumerate(items)]
    chat = ChatRequest(
        model=fields.model,
        prompt=Prompt(None, [], [], verbatim=True),
        files=files,
        max_output_tokens=fields.max_output_tokens,
        native=passthrough.native_body(document, items),
        field_names=_FIELD_NAMES,
    )
    try:
        body = _read_translatable(document)
        return structs.replace(chat, prompt=_prompt_of(body, items, tokens)), body.echo
    except FieldError as error:
        return structs.replace(chat, untranslatable=error), RequestFields().echo


def _with_files_taken(item: Json, at: str, files: RequestFiles) -> Json:
    """Move the item's files to `files`, and leave in each one's part its `file_id` there."""
    taken = dict(item)
    for field in passthrough.FIELDS_WITH_PARTS:
        if isinstance(parts := item.get(field), list):
            taken[field] = [
                _take_file(part, f"{at}.{field}[{index}]", files)
                if passthrough.is_file(part)
                else part
                for index, part in enumerate(parts)
            ]
    return taken


def _take_file(part: Json, at: str, files: RequestFiles) -> Json:
    content = convert_field(part, _FileContent, at)
    name, data = content.filename, content.file_data
    if content.file_id:
        file = files.stored(content.file_id, f"{at}.file_id")
    elif content.image_url:
        file = files.url(content.image_url, f"{at}.image_url", name)
    elif content.file_url:
        file = files.url(content.file_url, f"{at}.file_url", name)
    elif data and data.startswith("data:"):
        file = files.url(data, f"{at}.file_data", name)
    elif data:
        file = files.base64(data, None, f"{at}.file_data", name)
    else:
        raise invalid(at, "Give the file as a URL, a data URL, or `file_id` from POST /v1/files.")
    file = files.in_detail(file, content.detail, f"{at}.detail")
    others = {key: part[key] for key in part if key not in _FileContent.__struct_fields__}
    return others | {"file_id": file.file_id}


def _read_translatable(document: Json) -> RequestFields:
    body = read_body(document)
    known = {*RequestFields.__struct_fields__, *UNTRANSLATED, *_NEVER, *_HINTS, *_ONLY_AT_DEFAULT}
    unknown: list[Any] = [name for name in document if name not in known]
    reasoning = document.get("reasoning") or {}
    unknown += [f"reasoning.{name}" for name in reasoning if name not in ("effort", "summary")]
    for field in unknown:
        if value_at(document, *field.split(".", 1)) is not None:
            raise invalid(field[:200], f"`{field[:200]}` cannot be translated. {_ONLY_NATIVE}")
    refuse_changes(document, _ONLY_AT_DEFAULT)
    return body


def _prompt_of(body: RequestFields, given: list[Json], tokens: ReasoningTokens) -> Prompt:
    history, instructions = HistoryBuilder(), [body.instructions]
    items = [(f"input[{n}]", read_item(item, f"input[{n}]")) for n, item in enumerate(given)]
    # The directions that come first are instructions. Later ones keep their place.
    for at, item in items:
        if not (isinstance(item, Message) and item.is_direction):
            break
        instructions.append(text_of(item.content, f"{at}.content"))
    del items[: len(instructions) - 1]
    for is_answer, group in groupby(items, lambda placed: is_from_model(placed[1])):
        if is_answer:
            _add_answer(history, list(group), tokens)
            continue
        for at, item in group:
            match item:
                case Message() if item.is_direction:
                    history.system(text_of(item.content, f"{at}.content"))
                case Message():
                    history.user(_parts(item.content, f"{at}.content"))
                case CallOutput():
                    parts = _parts(item.output, f"{at}.output")
                    text = "\n\n".join(part.text for part in parts if isinstance(part, TextPart))
                    shown = [part for part in parts if isinstance(part, FilePart)]
                    history.result(item.call_id, text, shown, f"{at}.call_id")
                case Compaction():
                    raise invalid(at, f"A `compaction` cannot be used here. {_NEEDS_STORE}")
    if not (messages := history.finish()):
        raise invalid("input", "`input` has no message of the user. Give one.")
    asked = body.overrides
    return Prompt(
        instructions="\n\n".join(filter(None, instructions)) or None,
        history=messages,
        tools=asked.functions,
        output_schema=asked.output_schema,
        sampling=asked.sampling,
        options=asked.options,
        verbatim=True,
    )


def _add_answer(
    history: HistoryBuilder, items: list[tuple[str, Item]], tokens: ReasoningTokens
) -> None:
    """Add the items of one reply as one message."""
    texts, calls, carried = [], [], None
    for at, item in items:
        match item:
            case Message():
                texts.append(text_of(item.content, f"{at}.content"))
            case Call():
                calls.append(history.call(item.call_id, item.name, item.arguments, at))
            case Reasoning():
                carried = tokens.read(item.encrypted_content) or carried
    # A token describes the reply's text as the model wrote it, which a stream may have split.
    text = ("" if carried else "\n\n").join(filter(None, texts))
    parts: list[Part] = [TextPart(text), *calls] if text else [*calls]
    if parts:
        history.assistant(parts, carried, items[-1][0])


def _parts(content: str | list[Content], at: str) -> list[Part]:
    return [
        FilePart(part.file_id or "") if part.is_file else TextPart(part.text_at(f"{at}[{index}]"))
        for index, part in enumerate(parts_of(content))
    ]
