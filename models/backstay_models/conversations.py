"""Reduces a transcript to what every provider accepts, before a protocol gives it a shape."""

import re
from collections import Counter
from hashlib import sha256
from typing import Any

from msgspec import Struct, structs

from backstay_models.transcript import (
    Prompt,
    ReasoningPart,
    TextPart,
    ToolCallPart,
    ToolResultPart,
    ToolSpec,
    Utterance,
)
from backstay_models.unicode import encode_json, mend

MAX_RESULT_BYTES = 32 * 1024

_PORTABLE_NAME = re.compile(r"[a-zA-Z_][a-zA-Z0-9_-]{0,63}")
_PORTABLE_ID = re.compile(r"[a-zA-Z0-9_-]{1,40}")
_UNPORTABLE = re.compile(r"[^a-zA-Z0-9_-]")


class Exchange(Struct, frozen=True):
    """A call together with its result, so that neither can be sent without the other."""

    id: str
    name: str
    input: dict[str, Any]
    output: str
    is_error: bool


class Message(Struct, frozen=True):
    """Never empty: it has text or an exchange."""

    role: str
    text: str
    reasoning: str
    exchanges: list[Exchange]


class Conversation(Struct, frozen=True):
    instructions: str | None
    messages: list[Message]
    tools: list[ToolSpec]


def prepare(prompt: Prompt, *, reasoning_of: str | None) -> tuple[Conversation, Counter[str]]:
    """Also counts the parts left out. Only the origin `reasoning_of` keeps its reasoning."""
    results = {
        part.tool_run_id: part
        for utterance in prompt.history
        for part in utterance.parts
        if type(part) is ToolResultPart
    }
    dropped: Counter[str] = Counter()
    messages = [
        message
        for utterance in prompt.history
        if (message := _message(utterance, results, reasoning_of, dropped))
    ]
    dropped["tool_result"] = len(results)
    tools = [structs.replace(tool, name=portable_name(tool.name)) for tool in prompt.tools]
    return Conversation(prompt.instructions, messages, tools), +dropped


def portable_name(name: str) -> str:
    """Also for names that a model made up, which would otherwise spoil every later request."""
    if _PORTABLE_NAME.fullmatch(name):
        return name
    return f"_{_UNPORTABLE.sub('_', name)[:50]}_{_digest(name)[:12]}"


def _message(
    utterance: Utterance,
    results: dict[str, ToolResultPart],
    reasoning_of: str | None,
    dropped: Counter[str],
) -> Message | None:
    """Takes the results of the utterance's calls out of `results`."""
    texts, thoughts, exchanges = [], [], []
    for part in utterance.parts:
        if type(part) is TextPart:
            texts.append(part.text)
        elif type(part) is ReasoningPart:
            thoughts.append(part.text)
        elif type(part) is ToolCallPart:
            if result := results.pop(part.tool_run_id, None):
                exchanges.append(_exchange(part, result))
            else:
                dropped["tool_call"] += 1
    text = "\n\n".join(texts)
    is_assistant = utterance.role == "assistant"
    if is_assistant and text.isspace():
        text = ""
    is_empty = not (text or exchanges)
    if thoughts and (is_empty or reasoning_of is None or utterance.origin != reasoning_of):
        dropped["reasoning"] += len(thoughts)
        thoughts = []
    if is_empty:
        return None
    return Message("assistant" if is_assistant else "user", text, "".join(thoughts), exchanges)


def _exchange(call: ToolCallPart, result: ToolResultPart) -> Exchange:
    run_id = call.tool_run_id
    call_id = run_id if _PORTABLE_ID.fullmatch(run_id) else _digest(run_id)[:40]
    output = _output_text(result.output)
    return Exchange(call_id, portable_name(call.name), call.input, output, result.is_error)


def _output_text(output: Any) -> str:
    encoded = mend(output).encode() if isinstance(output, str) else encode_json(output)
    if len(encoded) <= MAX_RESULT_BYTES:
        return encoded.decode()
    kept = encoded[:MAX_RESULT_BYTES].decode(errors="ignore")
    left_out = len(encoded) - len(kept.encode())
    return f"{kept}\n[The tool ran. The last {left_out} bytes of its output are left out.]"


def _digest(text: str) -> str:
    return sha256(text.encode(errors="surrogatepass")).hexdigest()
