"""The wire format of Google's streamGenerateContent. See `wire.WireProtocol`."""

import json
from typing import Any
from urllib.parse import quote

from msgspec import Struct, structs
from msgspec.json import Decoder

from backstay_models.conversations import Conversation, Exchange, ModelMessage, TextBlock, Thought
from backstay_models.prompts.attachments import MB, FileLimits
from backstay_models.protocols.wire import SSE_HEADERS, Json, RequestSpec, section
from backstay_models.quirks import Quirks
from backstay_models.replies import FinishReason
from backstay_models.reply_layouts import LayoutItem
from backstay_models.streams.builder import ReplyBuilder
from backstay_models.streams.readers import StreamError, decode_event, token_count, value_at
from backstay_models.streams.sse import SseReader
from backstay_models.transcript import Attachment, Options
from backstay_models.usage import Usage

DEFAULT_URL = "https://generativelanguage.googleapis.com/v1beta"
HEADERS = SSE_HEADERS
# Google reads every field under two spellings.
RESERVED_PARAMETERS = frozenset(
    {"contents", "systemInstruction", "system_instruction", "tools", "model"}
    | {"cachedContent", "cached_content", "generation_config"}
)
FILE_LIMITS = FileLimits(
    image_types=("image/png", "image/jpeg", "image/webp", "image/heic", "image/heif"),
    image_bytes=14 * MB,
    pdf_bytes=14 * MB,
    request_bytes=14 * MB,
)
# Google accepts this in place of a signature, on a call that Gemini did not sign.
FOREIGN_SIGNATURE = "skip_thought_signature_validator"

_RESERVED_CONFIG = (
    *("candidateCount", "candidate_count", "max_output_tokens"),
    *("responseModalities", "response_modalities"),
)
_SAMPLING_NAMES = {
    "frequency_penalty": "frequencyPenalty",
    "presence_penalty": "presencePenalty",
    "seed": "seed",
    "top_k": "topK",
}
_LEAST_BUDGET = 512
_REFUSALS = (
    *("SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII"),
    *("IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION", "MODEL_ARMOR", "ESCALATION"),
)
# Any other reason, such as MALFORMED_FUNCTION_CALL, is a failure.
_FINISH_REASONS: dict[str, FinishReason] = {
    "STOP": "stop",
    "MAX_TOKENS": "length",
    "CONTINUATION": "length",
    **dict.fromkeys(_REFUSALS, "refusal"),
}


def prompt_fields(conversation: Conversation, quirks: Quirks) -> Json:
    contents: list[Json] = []
    for message in conversation.messages:
        if message.exchanges or message.original or message.files:
            parts = _parts(message)
        else:  # Plain text is most of a long history, so it has this faster path.
            parts = [{"text": message.text}]
        contents.append({"role": "user" if message.role == "user" else "model", "parts": parts})
        if message.exchanges:
            contents.append({"role": "user", "parts": list(map(_result, message.exchanges))})
    fields: Json = {"contents": contents}
    if conversation.instructions:
        fields["systemInstruction"] = {"parts": [{"text": conversation.instructions}]}
    if functions := [
        {"name": t.name, "description": t.description, "parametersJsonSchema": t.input_schema}
        for t in conversation.tools
    ]:
        fields["tools"] = [{"functionDeclarations": functions}]
    return fields


def request(spec: RequestSpec) -> tuple[str, Json]:
    body = spec.parameters(RESERVED_PARAMETERS, {"toolConfig", "tool_config"})
    config = section(body, "generationConfig")
    for name in _RESERVED_CONFIG:
        config.pop(name, None)
    config["maxOutputTokens"] = spec.max_output_tokens
    spec.sample(config, "topP")
    _add_options(body, config, spec)
    if schema := spec.conversation.output_schema:
        config |= {"responseMimeType": "application/json", "responseJsonSchema": schema}
    model = quote(spec.target.model.removeprefix("models/"), safe="@")
    url = spec.target.url(f"/models/{model}:streamGenerateContent", query="alt=sse")
    return url, body | spec.fields


def _add_options(body: Json, config: Json, spec: RequestSpec) -> None:
    options = spec.options
    spec.tune(config, _SAMPLING_NAMES)
    if stop := spec.stop:
        config.pop("stop_sequences", None)
        config["stopSequences"] = stop
    if options.json_object:
        config["responseMimeType"] = "application/json"
    if options.tool_choice != "auto":
        calling: Json = {"mode": "ANY" if options.forces_call else "NONE"}
        calling |= {"allowedFunctionNames": [options.tool_name]} if options.tool_name else {}
        body.pop("tool_config", None)
        section(body, "toolConfig")["functionCallingConfig"] = calling
    if options.effort or options.thinking:
        _add_thinking(config, options, spec.max_output_tokens)


def _add_thinking(config: Json, options: Options, cap: int) -> None:
    """Replace the tenant's budget or level, since Gemini refuses a request that has both."""
    own = config.pop("thinking_config", None) or config.get("thinkingConfig")
    is_shown = value_at(own, "includeThoughts") or value_at(own, "include_thoughts")
    is_shown = is_shown or (options.thinking and not options.effort)
    thinking = config["thinkingConfig"] = Json()
    if options.effort == "none":
        thinking["thinkingBudget"] = 0
        return
    if isinstance(options.thinking, int):
        # Thoughts count against the cap, so they must leave room for the answer.
        thinking["thinkingBudget"] = min(options.thinking, max(cap // 2, _LEAST_BUDGET))
    elif options.effort:
        thinking["thinkingLevel"] = options.effort.upper()
    if is_shown or options.thinking == "adaptive":
        thinking["includeThoughts"] = True


def _parts(message: ModelMessage) -> list[Json]:
    parts = list(map(_file, message.attachments))
    for block in message.blocks:
        match block:
            case Thought():
                parts.append(block.kept)
            case TextBlock():
                parts.append({"text": block.text, **block.kept})
            case Exchange():
                part: Json = {"functionCall": _call_identity(block) | {"args": block.input}}
                # Of parallel calls, only the first is signed.
                fallback = FOREIGN_SIGNATURE if block is message.exchanges[0] else None
                if signature := block.kept.get("thoughtSignature", fallback):
                    part["thoughtSignature"] = signature
                parts.append(part)
    return parts


def _result(exchange: Exchange) -> Json:
    response = {"error" if exchange.is_error else "output": exchange.output}
    return {"functionResponse": _call_identity(exchange) | {"response": response}}


def _call_identity(exchange: Exchange) -> Json:
    """Return the fields that match a result to its call. There is an id only if Gemini gave one."""
    call_id = exchange.kept.get("id")
    return {"id": call_id, "name": exchange.name} if call_id else {"name": exchange.name}


def _file(file: Attachment) -> Json:
    return {"inlineData": {"mimeType": file.media_type, "data": file.data}}


class _Call(Struct, frozen=True):
    id: str | None = None
    name: str | None = None
    args: Any = None


class _Part(Struct, frozen=True, rename="camel"):
    text: str | None = None
    thought: bool | None = None
    thought_signature: str | None = None
    function_call: _Call | None = None


class _Content(Struct, frozen=True):
    parts: list[_Part] | None = None


class _Candidate(Struct, frozen=True, rename="camel"):
    content: _Content = _Content()
    finish_reason: str | None = None
    finish_message: str | None = None
    grounding_metadata: Any = None


class _Feedback(Struct, frozen=True, rename="camel"):
    block_reason: str | None = None


class _Chunk(Struct, frozen=True, rename="camel"):
    candidates: list[_Candidate] | None = None
    prompt_feedback: _Feedback | None = None
    usage_metadata: Any = None
    error: Any = None


_CHUNK = Decoder(_Chunk)


class _ChunkReader(SseReader):
    def __init__(self, builder: ReplyBuilder) -> None:
        super().__init__(builder)
        self._layout: list[LayoutItem] = []

    def complete(self) -> list[LayoutItem]:
        return self._layout

    def read_data(self, data: bytes) -> None:
        chunk = decode_event(data, _CHUNK)
        if chunk.error:
            raise StreamError({"error": chunk.error})
        self._builder.report_usage(_usage(chunk.usage_metadata))
        if chunk.prompt_feedback and chunk.prompt_feedback.block_reason:
            self._builder.finish("refusal")
        if chunk.candidates:
            self._read_candidate(chunk.candidates[0])

    def _read_candidate(self, candidate: _Candidate) -> None:
        for part in candidate.content.parts or ():
            self._read_part(part)
        queries = value_at(candidate.grounding_metadata, "webSearchQueries")
        if isinstance(queries, list) and (searches := sum(map(bool, queries))):
            self._builder.reply.uses["web_search"] = searches
        reason = candidate.finish_reason
        if reason in _FINISH_REASONS:
            self._builder.finish(_FINISH_REASONS[reason])
        elif reason and reason != "FINISH_REASON_UNSPECIFIED":
            raise StreamError({"code": reason, "message": candidate.finish_message})

    def _read_part(self, part: _Part) -> None:
        text, signed = part.text or "", bool(part.thought_signature)
        kept: Json = {"thoughtSignature": part.thought_signature} if signed else {}
        if call := part.function_call:
            arguments = json.dumps(call.args or {}, ensure_ascii=False)
            name = call.name or "unnamed"
            self._builder.write_call(len(self._layout), call.id or "", name, arguments)
            kept |= {"id": call.id} if call.id else {}
            self._layout.append(LayoutItem("call", kept, signed=signed))
        elif part.thought:
            self._builder.write("reasoning", text)
            if signed:
                block = {"text": text, "thought": True, **kept}
                self._layout.append(LayoutItem("reasoning", block))
        elif text or signed:
            self._builder.write("text", text)
            self._add_text_item(LayoutItem("text", kept, len(text), signed))

    def _add_text_item(self, item: LayoutItem) -> None:
        """Add a part of text to the layout, joined to the text before it if possible.

        A text arrives in many parts. Its signature is on the first or the last, which is often
        empty.
        """
        last = self._layout[-1] if self._layout else None
        if last and last.kind == "text" and not (last.signed and item.signed):
            length = last.length + item.length
            self._layout[-1] = structs.replace(last if last.signed else item, length=length)
        else:
            self._layout.append(item)


def _usage(reported: Any) -> Usage:
    prompt = token_count(reported, "promptTokenCount")
    read = min(token_count(reported, "cachedContentTokenCount"), prompt)
    thoughts = token_count(reported, "thoughtsTokenCount")
    return Usage(
        input_tokens=prompt - read + token_count(reported, "toolUsePromptTokenCount"),
        cache_read_tokens=read,
        output_tokens=token_count(reported, "candidatesTokenCount") + thoughts,
        reasoning_tokens=thoughts,
    )


reader = _ChunkReader  # This is `WireProtocol.reader`.
