"""Replies in the wire format of each protocol, as steps for `FakeProvider`."""

import json
import struct
from zlib import crc32

PROTOCOLS = ["openai_chat", "openai_responses", "anthropic", "gemini", "bedrock"]


def reply(protocol, *, text="", reasoning="", signature=None, calls=(), usage=(10, 5), end="stop"):
    """Build a whole answer. A call is (name, arguments), and `end` is stop, length or refusal.

    `usage` is uncached input and output, and optionally cached input.
    """
    build = _BUILDERS[protocol]
    events = build(text, reasoning, signature, calls, (*usage, 0)[:3], end)
    return [framed(protocol, event) for event in events]


def framed(protocol, event):
    if protocol != "bedrock":
        return b"data: " + json.dumps(event, ensure_ascii=False).encode() + b"\n\n"
    [(name, payload)] = event.items()
    kind = "exception" if name.endswith("Exception") else "event"
    return frame({":message-type": kind, f":{kind}-type": name}, json.dumps(payload).encode())


def frame(headers, payload):
    """Encode one message of an AWS event stream."""
    packed = b"".join(
        struct.pack(f">B{len(name)}sBH", len(name), name.encode(), 7, len(value)) + value.encode()
        for name, value in headers.items()
    )
    lengths = struct.pack(">II", len(packed) + len(payload) + 16, len(packed))
    message = lengths + crc32(lengths).to_bytes(4) + packed + payload
    return message + crc32(message).to_bytes(4)


def _openai_chat(text, reasoning, signature, calls, usage, end):
    def chunk(finish_reason=None, **delta):
        return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}

    details = [{"type": "reasoning.encrypted", "data": signature}] if signature else None
    yield chunk(reasoning_content=reasoning, reasoning_details=details)
    yield chunk(content=text)
    for index, (name, arguments) in enumerate(calls):
        function = {"name": name, "arguments": json.dumps(arguments)}
        yield chunk(tool_calls=[{"index": index, "id": f"call_{index}", "function": function}])
    counts = _openai_usage("prompt_tokens", "completion_tokens", *usage)
    yield chunk("content_filter" if end == "refusal" else end) | {"usage": counts}


def _openai_responses(text, reasoning, signature, calls, usage, end):
    items = []
    if reasoning or signature:
        summary = [{"type": "summary_text", "text": reasoning}] if reasoning else []
        item = {"type": "reasoning", "summary": summary, "encrypted_content": signature}
        items.append((item, "reasoning_summary_text", reasoning))
    if text:
        part = {"type": "output_text", "text": text, "annotations": []}
        item = {"type": "message", "role": "assistant", "status": "completed", "content": [part]}
        items.append((item, "output_text", text))
    for index, (name, arguments) in enumerate(calls):
        item = {"type": "function_call", "name": name, "arguments": json.dumps(arguments)}
        item |= {"call_id": f"call_{index}", "status": "completed"}
        items.append((item, "function_call_arguments", item["arguments"]))
    for index, (item, stream, delta) in enumerate(items):
        item["id"], at = f"item_{index}", {"output_index": index}
        empty = {"summary": [], "content": [], "arguments": "", "encrypted_content": None}
        begun = {key: empty.get(key, value) for key, value in item.items()}
        place = {"item_id": item["id"], "content_index": 0, "summary_index": 0, **at}
        yield {"type": "response.output_item.added", "item": begun, **at}
        yield {"type": f"response.{stream}.delta", "delta": delta, **place}
        yield {"type": "response.output_item.done", "item": item, **at}
    reason = {"length": "max_output_tokens", "refusal": "content_filter"}.get(end)
    response = {
        "status": "incomplete" if reason else "completed",
        "incomplete_details": reason and {"reason": reason},
        "output": [item for item, _, _ in items],
        "usage": _openai_usage("input_tokens", "output_tokens", *usage),
    }
    yield {"type": f"response.{response['status']}", "response": response}


def _openai_usage(input_name, output_name, uncached, output, cached):
    details = {f"{input_name}_details": {"cached_tokens": cached}}
    return {input_name: uncached + cached, output_name: output, **details}


def _anthropic(text, reasoning, signature, calls, usage, end):
    blocks = []
    if reasoning or signature:
        thinking = {"type": "thinking_delta", "thinking": reasoning}
        signed = {"type": "signature_delta", "signature": signature or ""}
        blocks.append([{"type": "thinking", "thinking": ""}, thinking, signed])
    if text:
        blocks.append([{"type": "text", "text": ""}, {"type": "text_delta", "text": text}])
    for index, (name, arguments) in enumerate(calls):
        call = {"type": "tool_use", "id": f"toolu_{index}", "name": name, "input": {}}
        blocks.append([call, {"type": "input_json_delta", "partial_json": json.dumps(arguments)}])
    counts = {"input_tokens": usage[0], "output_tokens": 1, "cache_read_input_tokens": usage[2]}
    yield {"type": "message_start", "message": {"content": [], "usage": counts}}
    for index, (start, *deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    reason = {"stop": "tool_use" if calls else "end_turn", "length": "max_tokens"}.get(end, end)
    counts = {"output_tokens": usage[1]}
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": counts}
    yield {"type": "message_stop"}


def _gemini(text, reasoning, signature, calls, usage, end):
    parts = [{"functionCall": {"name": name, "args": arguments}} for name, arguments in calls]
    parts = parts or [{"text": ""}]
    if signature:
        parts[0]["thoughtSignature"] = signature
    for part in [{"text": reasoning, "thought": True}, {"text": text}, *parts]:
        yield {"candidates": [{"content": {"role": "model", "parts": [part]}}]}
    uncached, output, cached = usage
    reason = {"stop": "STOP", "length": "MAX_TOKENS", "refusal": "SAFETY"}[end]
    yield {
        "candidates": [{"finishReason": reason}],
        "usageMetadata": {
            "promptTokenCount": uncached + cached,
            "cachedContentTokenCount": cached,
            "candidatesTokenCount": output,
        },
    }


def _bedrock(text, reasoning, signature, calls, usage, end):
    def delta(index, **delta):
        return {"contentBlockDelta": {"contentBlockIndex": index, "delta": delta}}

    yield {"messageStart": {"role": "assistant"}}
    if reasoning:
        yield delta(0, reasoningContent={"text": reasoning})
    if signature:
        yield delta(0, reasoningContent={"signature": signature})
    if text:
        yield delta(1, text=text)
    for index, (name, arguments) in enumerate(calls, 2):
        start = {"toolUse": {"toolUseId": f"tooluse_{index}", "name": name}}
        yield {"contentBlockStart": {"contentBlockIndex": index, "start": start}}
        yield delta(index, toolUse={"input": json.dumps(arguments)})
    reasons = {"length": "max_tokens", "refusal": "content_filtered"}
    yield {"messageStop": {"stopReason": reasons.get(end, "tool_use" if calls else "end_turn")}}
    names = ("inputTokens", "outputTokens", "cacheReadInputTokens")
    yield {"metadata": {"usage": dict(zip(names, usage, strict=True))}}


_BUILDERS = {
    "openai_chat": _openai_chat,
    "openai_responses": _openai_responses,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "bedrock": _bedrock,
}
