"""The wire format of OpenAI's Responses API. See `wire.WireProtocol`.

Nothing is stored at the provider, so reasoning comes back encrypted and is sent again each time.
"""

from typing import Any

import msgspec
from msgspec import Struct
from msgspec.json import Decoder

from backstay_models.conversations import Block, Conversation, Exchange, TextBlock, Thought
from backstay_models.prompts.attachments import PDF
from backstay_models.protocols import openai
from backstay_models.protocols.wire import SSE_HEADERS, Json, RequestSpec, section
from backstay_models.quirks import Quirks
from backstay_models.replies import FinishReason, PartialCall
from backstay_models.reply_layouts import LayoutItem
from backstay_models.streams.builder import ReplyBuilder
from backstay_models.streams.readers import StreamError, decode_event, token_count, value_at
from backstay_models.streams.sse import SseReader
from backstay_models.transcript import Attachment, Options, ToolSpec
from backstay_models.unicode import encode_json

DEFAULT_URL = openai.URL
HEADERS = SSE_HEADERS
RESERVED_PARAMETERS = frozenset(
    {"input", "instructions", "tools", "stream", "model", "models"}
    | {"max_output_tokens", "max_tokens", "n_predict"}
    # These would keep the conversation, or a part of it, at the provider.
    | {"store", "background", "conversation", "previous_response_id", "prompt"}
    | {"context_management"}
)
FILE_LIMITS = openai.LIMITS

ENCRYPTED_REASONING = "reasoning.encrypted_content"
_LEAST_OUTPUT_TOKENS = 16


def prompt_fields(conversation: Conversation, quirks: Quirks) -> Json:
    items: list[Json] = []
    if conversation.options.json_object:  # OpenAI looks for the word "JSON" in the input alone.
        items.append({"type": "message", "role": "user", "content": "(Answer in JSON.)"})
    for message in conversation.messages:
        if message.exchanges or message.original:
            items += map(_item, message.blocks)
            items += map(_result, message.exchanges)
        elif message.files:
            text = {"type": "input_text", "text": message.text}
            content = [*map(file_part, message.attachments), text]
            items.append({"type": "message", "role": "user", "content": content})
        else:
            # OpenAI can do without the type, and llama.cpp cannot.
            items.append({"type": "message", "role": message.role, "content": message.text})
    fields: Json = {"input": items}
    if conversation.instructions:
        fields["instructions"] = conversation.instructions
    if conversation.tools:
        fields["tools"] = list(map(_tool, conversation.tools))
    return fields


def request(spec: RequestSpec) -> tuple[str, Json]:
    body = spec.parameters(RESERVED_PARAMETERS, openai.NEED_TOOLS)
    spec.sample(body)
    _add_options(body, spec.options)
    cap = max(spec.max_output_tokens, _LEAST_OUTPUT_TOKENS)
    body |= {"model": spec.target.model, "stream": True, "store": False, "max_output_tokens": cap}
    # OpenAI always sends encrypted reasoning. Other providers must be asked for it, but a model
    # that cannot reason may refuse the request.
    if "reasoning" in body:
        body.setdefault("include", [ENCRYPTED_REASONING])
    if schema := spec.conversation.output_schema:
        described = openai.schema_format(schema, verbatim=spec.conversation.verbatim)
        section(body, "text")["format"] = {"type": "json_schema", **described}
    return spec.target.url("/responses"), body | spec.fields


def _add_options(body: Json, options: Options) -> None:
    body |= openai.tool_fields(options, {"type": "function", "name": options.tool_name})
    if options.json_object:
        section(body, "text")["format"] = {"type": "json_object"}
    if options.verbosity:
        section(body, "text")["verbosity"] = options.verbosity
    if effort := openai.effort_of(options):
        section(body, "reasoning")["effort"] = effort
    if options.thinking:  # A client that asks for thinking expects to be shown it.
        section(body, "reasoning").setdefault("summary", "auto")


def _item(block: Block) -> Json:
    match block:
        case Thought():
            return block.kept
        case TextBlock():
            item = {"type": "message", "role": "assistant", "content": block.text, **block.kept}
            if "id" not in item:
                return item
            content = [{"type": "output_text", "text": block.text, "annotations": []}]
            return item | {"status": "completed", "content": content}
        case Exchange():
            arguments = encode_json(block.input).decode()
            call = {"call_id": block.id, "name": block.name, "arguments": arguments}
            return {"type": "function_call", **call, **block.kept}


def _result(exchange: Exchange) -> Json:
    return {"type": "function_call_output", "call_id": exchange.id, "output": exchange.output}


def file_part(file: Attachment) -> Json:
    url = openai.data_url(file)
    if file.media_type == PDF:
        detail = {"detail": file.detail} if file.detail else {}
        return {"type": "input_file", "filename": file.name, "file_data": url, **detail}
    return {"type": "input_image", "image_url": url, "detail": file.detail or "auto"}


def _tool(tool: ToolSpec) -> Json:
    return {
        "type": "function",
        "name": tool.name,
        "description": tool.description,
        "parameters": tool.input_schema,
        "strict": tool.strict,  # The default would make every optional argument required.
    }


class _Content(Struct, frozen=True, omit_defaults=True):
    type: str = ""
    text: str | None = None
    refusal: str | None = None


class _Item(Struct, frozen=True):
    type: str = ""
    id: str | None = None
    phase: str | None = None
    content: list[_Content] | None = None
    summary: list[_Content] | None = None
    encrypted_content: str | None = None
    call_id: str | None = None
    name: str | None = None
    arguments: str | None = None
    status: str | None = None
    action: Any = None

    @property
    def text(self) -> str:
        return "".join(part.text or part.refusal or "" for part in self.content or ())


class _Details(Struct, frozen=True):
    reason: str | None = None


class _Event(Struct, frozen=True):
    """An event, or a whole response that is inside an event or sent in place of a stream."""

    type: str = ""
    output_index: int | None = None
    summary_index: int | None = None
    delta: Any = None
    item: _Item | None = None
    response: "_Event | None" = None
    status: str | None = None
    output: list[_Item] | None = None
    incomplete_details: _Details | None = None
    usage: Any = None
    tool_usage: Any = None
    error: Any = None
    code: Any = None
    message: Any = None


_EVENT = Decoder(_Event)
_TERMINAL = {"response.completed", "response.incomplete", "response.failed"}


class _EventReader(SseReader):
    """Streams the deltas, but takes the final calls and the layout from the finished items.

    Ids and indexes do not reliably link a delta to its item.
    """

    def __init__(self, builder: ReplyBuilder) -> None:
        super().__init__(builder)
        self._items: list[_Item] = []
        self._summary_at: tuple[int | None, int | None] | None = None
        self._refused = False

    def complete(self) -> list[LayoutItem]:
        builder, reply = self._builder, self._builder.reply
        builder.release_text()
        builder.flush()
        if not reply.reasoning:
            thoughts = filter(None, map(_thought, self._items_of("reasoning")))
            builder.write("reasoning", "\n\n".join(thoughts))
        text = "".join(item.text for item in self._items_of("message"))
        if text.startswith(reply.text):
            builder.write("text", text.removeprefix(reply.text))
        if calls := self._items_of("function_call"):
            builder.replace_calls(list(map(_call, calls)))
        parts = (part for item in self._items_of("message") for part in item.content or ())
        if self._refused or any(part.refusal for part in parts):
            builder.finish("refusal")
        return _layout_of(self._items)

    def _items_of(self, kind: str) -> list[_Item]:
        return [item for item in self._items if item.type == kind]

    def _searches(self) -> int:
        """Count the finished searches. Opening a page, or looking in one, has no fee."""
        return sum(
            item.status != "failed" and value_at(item.action, "type") in (None, "search")
            for item in self._items_of("web_search_call")
        )

    def read_data(self, data: bytes) -> None:
        event = decode_event(data, _EVENT)
        if event.type in _TERMINAL or (self._events.is_document and event.status):
            self._read_ending(event.response or event, event.type.removeprefix("response."))
        elif event.error or event.type == "error":
            raise StreamError({"error": event.error, "code": event.code, "message": event.message})
        elif isinstance(event.delta, str):
            self._read_delta(event, event.delta)
        elif event.item:
            self._read_item(event, event.item)

    def _read_delta(self, event: _Event, delta: str) -> None:
        match event.type:
            case "response.output_text.delta":
                self._builder.write("text", delta)
            case "response.refusal.delta":
                self._refused = True
                self._builder.write("text", delta)
            case "response.reasoning_text.delta" | "response.reasoning.delta":
                self._builder.write("reasoning", delta)
            case "response.reasoning_summary_text.delta":
                at = (event.output_index, event.summary_index)
                gap = "" if self._summary_at in (None, at) else "\n\n"
                self._summary_at = at
                self._builder.write("reasoning", gap + delta)
            case "response.function_call_arguments.delta":
                self._builder.write_call(event.output_index, "", "", delta)

    def _read_item(self, event: _Event, item: _Item) -> None:
        self._builder.note_progress()
        if item.type == "reasoning":
            self._builder.begin_reasoning()
        if event.type == "response.output_item.done":
            self._items.append(item)
        elif item.type == "function_call":
            self._builder.write_call(event.output_index, item.call_id or "", item.name or "", "")

    def _read_ending(self, response: _Event, status: str) -> None:
        status = response.status or status
        usage = openai.read_usage(response.usage, "input_tokens", "output_tokens")
        self._builder.report_usage(usage)
        self._builder.report_charges(response.usage)
        if len(output := response.output or []) > len(self._items):
            self._items = output
        counted = token_count(response.tool_usage, "web_search", "num_requests")
        if searches := counted or self._builder.reply.uses.get("web_search") or self._searches():
            self._builder.reply.uses["web_search"] = searches
        if response.error or status not in ("completed", "incomplete"):
            raise StreamError(response.error or {"code": status})
        reason: FinishReason = "stop"
        if status == "incomplete":
            details = response.incomplete_details or _Details()
            reason = "refusal" if details.reason == "content_filter" else "length"
        self._builder.finish(reason)
        self._builder.ended = True


def _call(item: _Item) -> PartialCall:
    return PartialCall(item.name or "", [item.arguments or ""], item.call_id or "")


def _thought(item: _Item) -> str:
    return "\n\n".join(part.text or "" for part in item.summary or ()) or item.text


def _layout_of(items: list[_Item]) -> list[LayoutItem]:
    """Return the layout of the finished items.

    An item's id ties it to the reasoning before it, so ids are kept only if all the reasoning can
    be sent back.
    """
    thoughts = [item for item in items if item.type == "reasoning"]
    is_whole = bool(thoughts) and all(item.encrypted_content for item in thoughts)
    layout = []
    for item in items:
        kept: Json = {"id": item.id} if is_whole and item.id else {}
        if item.type == "message":
            kept |= {"phase": item.phase} if item.phase else {}
            layout.append(LayoutItem("text", kept, len(item.text)))
        elif item.type == "function_call":
            layout.append(LayoutItem("call", kept))
        elif item.type == "reasoning" and is_whole:
            kept |= {"type": item.type, "encrypted_content": item.encrypted_content}
            kept["summary"] = msgspec.to_builtins(item.summary or [])
            kept |= {"content": msgspec.to_builtins(item.content)} if item.content else {}
            layout.append(LayoutItem("reasoning", kept))
    return layout


reader = _EventReader  # This is `WireProtocol.reader`.
