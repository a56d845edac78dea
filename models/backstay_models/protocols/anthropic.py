"""The wire format of Anthropic's Messages API. See `wire.WireProtocol`."""

import json
from typing import Any
from urllib.parse import quote, urlsplit

from msgspec import Struct
from msgspec.json import Decoder

from backstay_models.conversations import Block, Conversation, Exchange, TextBlock, Thought
from backstay_models.prompts.attachments import MB, PDF, FileLimits
from backstay_models.protocols import claude
from backstay_models.protocols.wire import SSE_HEADERS, Json, RequestSpec, section
from backstay_models.quirks import Quirks
from backstay_models.replies import FinishReason
from backstay_models.reply_layouts import LayoutItem
from backstay_models.streams import blocks
from backstay_models.streams.builder import ReplyBuilder
from backstay_models.streams.readers import StreamError, decode_event, token_count
from backstay_models.streams.sse import SseReader
from backstay_models.transcript import Attachment, Options, ToolSpec
from backstay_models.usage import Usage

DEFAULT_URL = "https://api.anthropic.com/v1"
HEADERS = SSE_HEADERS | {"anthropic-version": "2023-06-01"}
RESERVED_PARAMETERS = frozenset(
    {"messages", "system", "tools", "stream", "cache_control", "model", "fallbacks", "max_tokens"}
)
FILE_LIMITS = FileLimits(image_bytes=3_750_000, pdf_bytes=22 * MB, request_bytes=22 * MB)

_FINISH_REASONS: dict[str, FinishReason] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
}
_COUNTS = (  # These are in the order of the fields of `Usage`.
    ("input_tokens",),
    ("cache_read_input_tokens",),
    ("cache_creation_input_tokens",),
    ("output_tokens",),
    ("output_tokens_details", "thinking_tokens"),
)


def prompt_fields(conversation: Conversation, quirks: Quirks) -> Json:
    messages: list[Json] = []
    for message in conversation.messages:
        if message.exchanges or message.original or message.files:
            content = [*map(_file, message.attachments), *map(_block, message.blocks)]
        else:  # Plain text is most of a long history, so it has this faster path.
            content = [{"type": "text", "text": message.text}]
        messages.append({"role": message.role, "content": content})
        if message.exchanges:
            messages.append({"role": "user", "content": list(map(_result, message.exchanges))})
    instructions = conversation.instructions
    system: list[Json] = [{"type": "text", "text": instructions}] if instructions else []
    tools = list(map(_tool, conversation.tools))
    for cached in (system or tools, *(m["content"] for m in claude.cached_messages(messages))):
        if cached and conversation.is_cached:
            cached[-1]["cache_control"] = {"type": "ephemeral"}
    fields = {"system": system, "tools": tools, "messages": messages}
    return {name: value for name, value in fields.items() if value}


def request(spec: RequestSpec) -> tuple[str, Json]:
    target = spec.target
    body = spec.parameters(RESERVED_PARAMETERS, {"tool_choice"})
    claude.ask_for_thinking(body, spec)
    body |= claude.sampling(spec, body) | claude.top_k(spec, body) | _tool_choice(spec.options)
    if stop := spec.stop:
        body["stop_sequences"] = stop
    claude.fit_thinking(body, spec)
    body |= {"model": target.model, "stream": True, "max_tokens": spec.max_output_tokens}
    if schema := spec.conversation.output_schema:
        section(body, "output_config")["format"] = {"type": "json_schema", "schema": schema}
    if target.is_vertex:  # The model is named in the path, and the version in the body.
        body.setdefault("anthropic_version", "vertex-2023-10-16")
        path = f"/models/{quote(body.pop('model'), safe='@')}:streamRawPredict"
        return target.url(path), body | spec.fields
    # Anthropic's SDKs take a base URL without the version, so providers publish it both ways.
    has_version = urlsplit(target.base_url).path.rstrip("/").endswith("/v1")
    return target.url("/messages" if has_version else "/v1/messages"), body | spec.fields


def _tool_choice(options: Options) -> Json:
    if options.tool_choice == "none":
        return {"tool_choice": {"type": "none"}}
    choice: Json = {"type": "any" if options.forces_call else "auto"}
    if options.tool_name:
        choice = {"type": "tool", "name": options.tool_name}
    if not options.parallel_tool_calls:
        choice["disable_parallel_tool_use"] = True
    return {} if choice == {"type": "auto"} else {"tool_choice": choice}


def _block(block: Block) -> Json:
    match block:
        case Thought():
            return block.kept
        case TextBlock():
            return {"type": "text", "text": block.text}
        case Exchange():
            call_id = claude.call_id(block)
            return {"type": "tool_use", "id": call_id, "name": block.name, "input": block.input}


def _result(exchange: Exchange) -> Json:
    return {
        "type": "tool_result",
        "tool_use_id": claude.call_id(exchange),
        "content": exchange.output,
        "is_error": exchange.is_error,
    }


def _file(file: Attachment) -> Json:
    source = {"type": "base64", "media_type": file.media_type, "data": file.data}
    return {"type": "document" if file.media_type == PDF else "image", "source": source}


def _tool(tool: ToolSpec) -> Json:
    spec = {"name": tool.name, "description": tool.description, "input_schema": tool.input_schema}
    return spec | {"strict": True} if tool.strict else spec


class _Content(Struct, frozen=True):
    """The start of a block, or a delta of one. The two use the same field names."""

    type: str = ""
    text: str | None = None
    thinking: str | None = None
    signature: str | None = None
    data: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    partial_json: str | None = None
    stop_reason: str | None = None
    stop_sequence: str | None = None
    stop_details: Any = None


class _Event(Struct, frozen=True):
    """An event, or a whole message that is inside `message_start` or sent in place of a stream."""

    type: str = ""
    index: int = 0
    message: "_Event | str | None" = None
    content: list[_Content] | None = None
    content_block: _Content | None = None
    delta: _Content | None = None
    stop_reason: str | None = None
    stop_sequence: str | None = None
    stop_details: Any = None
    usage: Any = None
    error: Any = None


_EVENT = Decoder(_Event)


class _EventReader(SseReader):
    def __init__(self, builder: ReplyBuilder) -> None:
        super().__init__(builder)
        self._blocks = blocks.BlockCollector(builder)
        self._counts = [0] * len(_COUNTS)
        # A call's input may come whole at the start of its block. It is used if no deltas follow.
        self._whole_inputs: dict[int, Any] = {}
        self._stop_details: Any = None

    def complete(self) -> list[LayoutItem]:
        for index, input in self._whole_inputs.items():
            if not self._blocks.has_arguments(index):
                self._blocks.write_arguments(index, json.dumps(input, ensure_ascii=False))
        layout = self._blocks.layout(_thinking_block)
        reply = self._builder.reply
        reply.unbilled = claude.is_unbilled(reply, layout, self._stop_details)
        return layout

    def read_data(self, data: bytes) -> None:
        event = decode_event(data, _EVENT)
        if event.error or isinstance(event.message, str):
            raise StreamError({"error": event.error or str(event.message)})
        if event.type == "message_stop":
            self._builder.finish("stop")
            self._builder.ended = True
        else:
            self._read_event(event.message or event)

    def _read_event(self, event: _Event) -> None:
        for index, content in enumerate(event.content or ()):
            self._read_content(index, content)
        if changed := event.content_block or event.delta:
            self._read_content(event.index, changed)
        if event.usage:
            # Counts are cumulative, and a later report leaves out those that have not changed.
            reported = (token_count(event.usage, *path) for path in _COUNTS)
            self._counts = [new or old for new, old in zip(reported, self._counts, strict=True)]
            self._builder.report_usage(Usage(*self._counts))
            self._builder.report_charges(event.usage)
        ending = event.delta or event
        if ending.stop_reason == claude.SCHEMA_FAILED:
            raise StreamError({"code": ending.stop_reason})
        if reason := ending.stop_reason:
            self._stop_details = ending.stop_details
            self._builder.reply.stop_sequence = ending.stop_sequence
            self._builder.finish(_FINISH_REASONS.get(reason, "stop"))

    def _read_content(self, index: int, content: _Content) -> None:
        if content.type in ("thinking", "redacted_thinking"):
            self._builder.begin_reasoning()
        if content.type == "tool_use":
            self._blocks.begin_call(index, content.id or "", content.name or "")
            self._whole_inputs[index] = content.input or {}
        self._blocks.write_text(index, content.text)
        self._blocks.write_reasoning(index, content.thinking, content.signature, content.data)
        self._blocks.write_arguments(index, content.partial_json)


def _thinking_block(block: blocks.StreamedBlock) -> Json:
    if block.redacted:
        return {"type": "redacted_thinking", "data": "".join(block.redacted)}
    return {"type": "thinking", "thinking": block.text, "signature": block.signature}


reader = _EventReader  # This is `WireProtocol.reader`.
