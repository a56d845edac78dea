"""The wire format of Amazon Bedrock's ConverseStream. See `wire.WireProtocol`."""

from base64 import b64decode, b64encode
from collections.abc import Iterator
from itertools import count
from typing import Any
from urllib.parse import quote

from msgspec import Struct
from msgspec.json import Decoder

from backstay_models.conversations import Block, Conversation, Exchange, TextBlock, Thought
from backstay_models.prompts.attachments import MB, PDF, FileLimits
from backstay_models.protocols import claude
from backstay_models.protocols.wire import Json, RequestSpec, section
from backstay_models.quirks import Quirks
from backstay_models.replies import FinishReason
from backstay_models.reply_layouts import LayoutItem
from backstay_models.streams import blocks
from backstay_models.streams.builder import ReplyBuilder
from backstay_models.streams.frames import FrameSplitter
from backstay_models.streams.readers import StreamError, decode_event, token_count, value_at
from backstay_models.transcript import Attachment, ToolSpec
from backstay_models.unicode import encode_json
from backstay_models.usage import Usage

DEFAULT_URL = "https://bedrock-runtime.us-east-1.amazonaws.com"
HEADERS = {"accept": "application/vnd.amazon.eventstream"}
RESERVED_PARAMETERS = frozenset({"messages", "system", "toolConfig", "promptVariables", "modelId"})
FILE_LIMITS = FileLimits(
    image_bytes=3_750_000, pdf_bytes=4_500_000, request_bytes=14 * MB, images=20, pdfs=5
)

_CACHE_POINT = {"cachePoint": {"type": "default"}}
_MODEL_FIELDS = "additionalModelRequestFields"
_FINISH_REASONS: dict[str, FinishReason] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "guardrail_intervened": "refusal",
    "content_filtered": "refusal",
    "refusal": "refusal",
}
_FAILED_FINISHES = {"malformed_model_output", "malformed_tool_use", claude.SCHEMA_FAILED}
_COUNTS = ("inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens", "outputTokens")


def prompt_fields(conversation: Conversation, quirks: Quirks) -> Json:
    messages = _messages(conversation, quirks)
    system: list[Json] = [{"text": conversation.instructions}] if conversation.instructions else []
    tools = list(map(_tool, conversation.tools))
    if quirks.takes_cache_points and conversation.is_cached:
        for cached in (system or tools, *(m["content"] for m in claude.cached_messages(messages))):
            if cached and ("text" in cached[-1] or quirks.takes_cache_points_after_tools):
                cached.append(_CACHE_POINT)
    tool_config: Json = {"tools": tools} if tools else {}
    if conversation.options.forces_call:
        name = conversation.options.tool_name
        tool_config["toolChoice"] = {"tool": {"name": name}} if name else {"any": {}}
    fields = {"system": system, "toolConfig": tool_config, "messages": messages}
    return {name: value for name, value in fields.items() if value}


def request(spec: RequestSpec) -> tuple[str, Json]:
    body = spec.parameters(RESERVED_PARAMETERS)
    config, model_fields = section(body, "inferenceConfig"), section(body, _MODEL_FIELDS)
    config["maxTokens"] = spec.max_output_tokens
    model_fields.pop("max_tokens", None)
    # Claude's rules apply to every model, because a model that is given by ARN may be Claude.
    claude.ask_for_thinking(model_fields, spec)
    if spec.options.wants_reasoning:
        claude.remove_sampling(config)
    config |= claude.sampling(spec, config | model_fields, "topP")
    model_fields |= claude.top_k(spec, model_fields)
    claude.fit_thinking(model_fields, spec)
    if not model_fields and _MODEL_FIELDS not in spec.target.parameters:
        del body[_MODEL_FIELDS]
    paths = ["/delta/stop_details"] if spec.quirks.explains_refusals else []
    if stop := spec.stop:
        config["stopSequences"] = stop
        paths += ["/stop_sequence", "/delta/stop_sequence"]
    if paths:  # Bedrock ignores a path that the model's answer lacks.
        body.setdefault("additionalModelResponseFieldPaths", paths)
    if schema := spec.conversation.output_schema:
        structure = {"jsonSchema": {"name": "answer", "schema": encode_json(schema).decode()}}
        text_format = {"type": "json_schema", "structure": structure}
        section(body, "outputConfig")["textFormat"] = text_format
    path = f"/model/{quote(spec.target.model, safe='')}/converse-stream"
    return spec.target.url(path), body | spec.fields


def _messages(conversation: Conversation, quirks: Quirks) -> list[Json]:
    """Encode the messages. Roles must alternate, so neighbours with one role are joined."""
    messages: list[Json] = []
    numbers, role = count(1), ""
    for message in conversation.messages:
        if message.exchanges or message.original or message.files:
            files = [_file(file, numbers) for file in message.attachments]
            content = [*files, *map(_block, message.blocks)]
        else:  # Plain text is most of a long history, so it has this faster path.
            content = [{"text": message.text}]
        if message.role == role:
            messages[-1]["content"] += content
        else:
            role = message.role
            messages.append({"role": role, "content": content})
        if message.exchanges:
            role = "user"
            results = [_result(exchange, quirks) for exchange in message.exchanges]
            messages.append({"role": role, "content": results})
    return messages


def _block(block: Block) -> Json:
    match block:
        case Thought():
            return {"reasoningContent": block.kept}
        case TextBlock():
            return {"text": block.text}
        case Exchange():
            call = {"toolUseId": claude.call_id(block), "name": block.name, "input": block.input}
            return {"toolUse": call}


def _result(exchange: Exchange, quirks: Quirks) -> Json:
    result = {"toolUseId": claude.call_id(exchange), "content": [{"text": exchange.output}]}
    if exchange.is_error and quirks.takes_result_status:
        result["status"] = "error"
    return {"toolResult": result}


def _file(file: Attachment, numbers: Iterator[int]) -> Json:
    media_type, source = file.media_type, {"bytes": file.data}
    if media_type != PDF:
        return {"image": {"format": media_type.removeprefix("image/"), "source": source}}
    # Names must be unique in a request, and allow too few characters to use the file's own.
    return {"document": {"format": "pdf", "name": f"Document {next(numbers)}", "source": source}}


def _tool(tool: ToolSpec) -> Json:
    spec: Json = {"name": tool.name, "inputSchema": {"json": tool.input_schema}}
    spec |= {"strict": True} if tool.strict else {}
    return {"toolSpec": spec | {"description": tool.description} if tool.description else spec}


class _ToolUse(Struct, frozen=True, rename="camel"):
    tool_use_id: str = ""
    name: str = ""
    input: str | None = None
    type: str | None = None


class _Reasoning(Struct, frozen=True, rename="camel"):
    text: str | None = None
    signature: str | None = None
    redacted_content: bytes = b""


class _Content(Struct, frozen=True, rename="camel"):
    text: str | None = None
    tool_use: _ToolUse | None = None
    reasoning_content: _Reasoning | None = None


class _Event(Struct, frozen=True, rename="camel"):
    content_block_index: int = 0
    start: _Content | None = None
    delta: _Content | None = None
    stop_reason: str | None = None
    additional_model_response_fields: Any = None
    usage: Any = None
    message: Any = None


_EVENT = Decoder(_Event)


class _FrameReader:
    def __init__(self, builder: ReplyBuilder) -> None:
        self._builder = builder
        self._frames = FrameSplitter()
        self._blocks = blocks.BlockCollector(builder)
        self._stop_details: Any = None

    def feed(self, data: bytes) -> None:
        for headers, payload in self._frames.feed(data):
            self._read_event(_event_of(headers, payload))
            # There is no end marker, and the usage comes before or after the stop reason.
            if self._builder.reply.finish_reason and self._builder.reply.usage:
                self._builder.ended = True
                return

    def feed_eof(self) -> None:
        """Do nothing, because a frame that was cut off cannot be read."""

    def complete(self) -> list[LayoutItem]:
        reply, layout = self._builder.reply, self._blocks.layout(_reasoning_content)
        reply.unbilled = claude.is_unbilled(reply, layout, self._stop_details)
        return layout

    def _read_event(self, event: _Event) -> None:
        index = event.content_block_index
        if event.start and (call := event.start.tool_use) and call.type != "server_tool_use":
            self._blocks.begin_call(index, call.tool_use_id, call.name)
        if delta := event.delta:
            self._blocks.write_text(index, delta.text)
            self._blocks.write_arguments(index, delta.tool_use.input if delta.tool_use else None)
            if thought := delta.reasoning_content:
                self._builder.begin_reasoning()
                redacted = b64encode(thought.redacted_content).decode()
                self._blocks.write_reasoning(index, thought.text, thought.signature, redacted)
        if event.usage:
            self._builder.report_usage(Usage(*(token_count(event.usage, name) for name in _COUNTS)))
        if event.stop_reason in _FAILED_FINISHES:
            raise StreamError({"code": event.stop_reason})
        if event.stop_reason:
            fields = event.additional_model_response_fields
            self._stop_details = value_at(fields, "delta", "stop_details")
            met = value_at(fields, "stop_sequence") or value_at(fields, "delta", "stop_sequence")
            self._builder.reply.stop_sequence = met if isinstance(met, str) else None
            self._builder.finish(_FINISH_REASONS.get(event.stop_reason, "stop"))


def _event_of(headers: dict[str, str], payload: bytes) -> _Event:
    if code := headers.get(":error-code"):
        raise StreamError({"code": code, "message": headers.get(":error-message")})
    event = decode_event(payload or b"{}", _EVENT)
    if code := headers.get(":exception-type"):
        raise StreamError({"code": code, "message": event.message})
    return event


def _reasoning_content(block: blocks.StreamedBlock) -> Json:
    if block.redacted:
        return {"redactedContent": b64encode(b"".join(map(b64decode, block.redacted))).decode()}
    return {"reasoningText": {"text": block.text, "signature": block.signature}}


reader = _FrameReader  # This is `WireProtocol.reader`.
