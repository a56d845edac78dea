"""OpenAI's Chat Completions, as spoken by the many providers that imitate it."""

import json
from base64 import b32encode
from hashlib import sha256
from typing import Any

from msgspec import Raw, Struct
from msgspec.json import Decoder

from backstay_models.conversations import Conversation, Exchange, Message
from backstay_models.protocols.drafts import Draft
from backstay_models.protocols.sse import EventSplitter
from backstay_models.protocols.think_tags import ThinkSplitter
from backstay_models.protocols.wire import Reader, Reported, decode_event
from backstay_models.quirks import Quirks
from backstay_models.replies import FinishReason
from backstay_models.targets import Target
from backstay_models.unicode import encode_json
from backstay_models.usage import Usage

RESERVED_PARAMETERS = frozenset(
    {"messages", "tools", "functions", "function_call", "stream", "stream_options"}
    # These would change the model that was priced, or the output that credit was held for.
    | {"model", "models", "n", "best_of", "modalities", "audio", "prediction"}
    | {"max_tokens", "max_completion_tokens", "max_output_tokens", "max_new_tokens", "n_predict"}
)
_NEED_TOOLS = {"tool_choice", "parallel_tool_calls"}  # refused in a request without tools

_FINISH_REASONS: dict[str, FinishReason] = {
    "length": "length",
    "max_tokens": "length",
    "model_length": "length",
    "content_filter": "refusal",
    "refusal": "refusal",
}
_FAILED_FINISHES = {"error", "abort", "network_error", "insufficient_system_resource"}
_MAX_TOKEN_COUNT = 10**9  # anything above is nonsense, and must not reach the ledger


def prompt_fields(conversation: Conversation, quirks: Quirks) -> dict[str, Any]:
    messages: list[dict[str, Any]] = []
    if conversation.instructions:
        messages.append({"role": "system", "content": conversation.instructions})
    for message in conversation.messages:
        if message.role == "assistant":
            messages += _assistant_messages(message, quirks)
            continue
        if quirks.needs_assistant_after_results and messages and messages[-1]["role"] == "tool":
            messages.append({"role": "assistant", "content": "(interrupted)"})
        messages.append({"role": "user", "content": message.text})
    tools = [
        _function(name=tool.name, description=tool.description, parameters=tool.input_schema)
        for tool in conversation.tools
    ]
    return {"messages": messages, "tools": tools} if tools else {"messages": messages}


def request(
    target: Target, quirks: Quirks, prompt: dict[str, Raw], max_output_tokens: int
) -> tuple[str, dict[str, Any]]:
    unwanted = RESERVED_PARAMETERS if "tools" in prompt else RESERVED_PARAMETERS | _NEED_TOOLS
    body = {name: value for name, value in target.parameters.items() if name not in unwanted}
    body |= {"model": target.model, "stream": True, quirks.output_cap: max_output_tokens, **prompt}
    if quirks.takes_stream_options:
        body["stream_options"] = {"include_usage": True}
    return target.url("/chat/completions"), body


def headers(api_key: str | None, quirks: Quirks) -> dict[str, str]:
    accept = {"accept": "text/event-stream, application/json"}
    if not api_key:
        return accept
    if quirks.key_header:
        return accept | {quirks.key_header: api_key}
    return accept | {"authorization": f"Bearer {api_key}"}


def reader(draft: Draft) -> Reader:
    return _ChunkReader(draft)


def _assistant_messages(message: Message, quirks: Quirks) -> list[dict[str, Any]]:
    said: dict[str, Any] = {"role": "assistant", "content": message.text or None}
    if quirks.needs_reasoning_back:
        said["reasoning_content"] = message.reasoning  # required even where it is empty
    messages = [said]
    for exchange in message.exchanges:
        call_id = _call_id(exchange, quirks)
        call = _function(name=exchange.name, arguments=encode_json(exchange.input).decode())
        said.setdefault("tool_calls", []).append({"id": call_id, **call})
        messages.append({"role": "tool", "tool_call_id": call_id, "content": exchange.output})
    return messages


def _function(**fields: Any) -> dict[str, Any]:
    return {"type": "function", "function": fields}


def _call_id(exchange: Exchange, quirks: Quirks) -> str:
    if quirks.needs_short_call_ids:
        return b32encode(sha256(exchange.id.encode()).digest()).decode()[:9]
    return exchange.id


class _Function(Struct, frozen=True):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class _CallFragment(Struct, frozen=True):
    index: int | None = None
    id: str | int | None = None
    function: _Function | None = None


class _Block(Struct, frozen=True):
    text: str | None = None
    thinking: "str | list[_Block] | None" = None


class _Delta(Struct, frozen=True):
    content: str | list[_Block] | None = None
    reasoning_content: str | None = None
    reasoning: Any = None
    refusal: str | None = None
    tool_calls: list[_CallFragment] | None = None


class _Choice(Struct, frozen=True):
    delta: _Delta | None = None
    message: _Delta | None = None
    finish_reason: str | None = None
    error: Any = None


class _Chunk(Struct, frozen=True):
    choices: list[_Choice] | None = None
    usage: Any = None  # read leniently: odd usage is estimated, and does not fail the answer
    error: Any = None
    message: Any = None  # with `code` and `type`, an error that has no envelope
    code: Any = None
    type: Any = None


_CHUNK = Decoder(_Chunk)


class _ChunkReader:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._events = EventSplitter()
        self._content = ThinkSplitter(draft.write)
        self._has_content = False
        self._refused = False
        self._whole: _Delta | None = None  # the full message, which may repeat the deltas

    def feed(self, data: bytes) -> None:
        self._read_events(self._events.feed(data))

    def feed_eof(self) -> None:
        self._read_events(self._events.feed_eof())
        if self._events.is_document and self._whole:
            self._draft.finish("stop")

    def complete(self) -> None:
        if whole := self._whole:
            self._draft.flush()
            reply = self._draft.reply
            if not reply.reasoning:
                self._read_reasoning(whole)
            if not self._has_content:
                self._read_content(whole)
            if not reply.partial_calls:
                for index, call in enumerate(whole.tool_calls or ()):
                    self._read_call(call, index)
        self._content.close()
        if self._refused:
            self._draft.finish("refusal")

    def _read_events(self, events: list[bytes]) -> None:
        for data in events:
            if data == b"[DONE]":
                self._draft.finish("stop")
                self._draft.ended = True
                return
            chunk = decode_event(data, _CHUNK)
            if chunk.usage and (usage := _usage(chunk.usage)):
                self._draft.report_usage(usage)
            if chunk.error or (chunk.message and not chunk.choices):
                raise Reported(
                    {name: getattr(chunk, name) for name in ("error", "message", "code", "type")}
                )
            if chunk.choices:
                self._read_choice(chunk.choices[0])

    def _read_choice(self, choice: _Choice) -> None:
        if delta := choice.delta:
            self._read_reasoning(delta)
            self._read_content(delta)
            for call in delta.tool_calls or ():
                self._read_call(call, call.index)
        self._whole = choice.message or self._whole
        if choice.error or choice.finish_reason in _FAILED_FINISHES:
            raise Reported(choice.error or {"code": choice.finish_reason})
        if choice.finish_reason:
            self._draft.finish(_FINISH_REASONS.get(choice.finish_reason, "stop"))

    def _read_reasoning(self, delta: _Delta) -> None:
        # Some providers send the same text under both names.
        if isinstance(reasoning := delta.reasoning_content or delta.reasoning, str):
            self._draft.write("reasoning", reasoning)

    def _read_content(self, delta: _Delta) -> None:
        if delta.refusal:
            self._has_content = self._refused = True
            self._draft.write("text", delta.refusal)
        if not delta.content:
            return
        self._has_content = True
        if isinstance(delta.content, str):
            self._content.feed(delta.content)
            return
        for block in delta.content:
            self._draft.write("reasoning", _text_of(block.thinking))
            self._content.feed(block.text or "")

    def _read_call(self, call: _CallFragment, index: int | None) -> None:
        function = call.function or _Function()
        arguments = function.arguments
        if isinstance(arguments, dict):
            arguments = json.dumps(arguments, ensure_ascii=False)
        self._draft.write_call(index, str(call.id or ""), function.name or "", arguments or "")


def _text_of(blocks: str | list[_Block] | None) -> str:
    return blocks if isinstance(blocks, str) else "".join(b.text or "" for b in blocks or ())


def _usage(reported: Any) -> Usage | None:
    prompt, completion = _count(reported, "prompt_tokens"), _count(reported, "completion_tokens")
    if not (prompt or completion):
        return None  # a placeholder, which must not read as a free call
    cached = (
        _count(reported, "prompt_tokens_details", "cached_tokens")
        or _count(reported, "prompt_cache_hit_tokens")
        or _count(reported, "cached_tokens")
    )
    read = min(cached, prompt)
    written = min(_count(reported, "prompt_tokens_details", "cache_write_tokens"), prompt - read)
    # xAI leaves reasoning out of completion_tokens, which only its total shows.
    output = max(completion, _count(reported, "total_tokens") - prompt) if prompt else completion
    reasoning = _count(reported, "completion_tokens_details", "reasoning_tokens")
    return Usage(prompt - read - written, read, written, output, min(reasoning, output))


def _count(value: Any, *path: str) -> int:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return int(value) if type(value) in (int, float) and 0 <= value <= _MAX_TOKEN_COUNT else 0
