"""The pieces of an answer that are the same whichever protocol its provider speaks."""

from backstay_models.unicode import encode_json
from backstay_models.usage import Usage
from backstay_protocols.chat_calls.requests import Json
from backstay_protocols.chat_calls.writers import Answer, Opening

PING = b'event: ping\ndata: {"type":"ping"}\n\n'


def encode_event(event: Json) -> bytes:
    """Write one server-sent event. The SDKs skip an event that is not also named by its type."""
    return b"event: %b\ndata: %b\n\n" % (event["type"].encode(), encode_json(event))


def block_start(index: int, block: Json) -> Json:
    return {"type": "content_block_start", "index": index, "content_block": block}


def block_delta(index: int, kind: str, **fields: str) -> Json:
    return {"type": "content_block_delta", "index": index, "delta": {"type": kind, **fields}}


def block_stop(index: int) -> Json:
    return {"type": "content_block_stop", "index": index}


def empty_message(opening: Opening) -> Json:
    """Return the message as it is before any output. Its count of input is an estimate."""
    return {
        "id": f"msg_{opening.call_id.removeprefix('call_')}",
        "type": "message",
        "role": "assistant",
        "model": opening.route.model.alias,
        "content": [],
        "stop_reason": None,
        "stop_sequence": None,
        "usage": counts_of(Usage(input_tokens=opening.input_tokens)),
    }


def counts_of(usage: Usage) -> Json:
    """Return Anthropic's counts, whose `input_tokens` leaves out what is cached, as ours does."""
    counts: Json = {
        "input_tokens": usage.input_tokens,
        "cache_creation_input_tokens": usage.cache_write_tokens,
        "cache_read_input_tokens": usage.cache_read_tokens,
        "output_tokens": usage.output_tokens,
    }
    if usage.reasoning_tokens:
        counts["output_tokens_details"] = {"thinking_tokens": usage.reasoning_tokens}
    return counts


def stop_reason_of(answer: Answer) -> str:
    usual = "tool_use" if answer.calls else "end_turn"
    return {"length": "max_tokens", "refusal": "refusal"}.get(answer.finish_reason, usual)
