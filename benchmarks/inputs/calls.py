"""The largest chat calls: each protocol, with each history, to each kind of provider.

A provider that speaks the client's protocol is sent the body nearly as it came, and any other is
sent a translation. Those are different code, so every case goes to both kinds.
"""

import base64
import os
from collections.abc import Callable
from functools import partial
from io import BytesIO
from math import isqrt
from typing import Any

from msgspec import json
from PIL import Image

from backstay_core.large_json import MAX_CONTAINERS, MAX_VALUES
from backstay_protocols.chat_calls.attempts import MAX_BODY_BYTES
from backstay_protocols.chat_completions.bodies import MAX_MESSAGES, MAX_TOOLS
from backstay_protocols.messages.file_blocks import MAX_BLOCKS
from benchmarks.inputs.fillers import hard_text, repeated
from benchmarks.inputs.trials import MIB, MODEL, USER, Case, Trial
from benchmarks.inputs.upstream import claude_says, reply

Json = dict[str, Any]

CHAT = "/openai/v1/chat/completions"
MESSAGES = "/anthropic/v1/messages"
COUNT = f"{MESSAGES}/count_tokens"
RESPONSES = "/openai/v1/responses"

_HI = {"role": "user", "content": "Hi"}
_MESSAGES_BODY = {"model": "m", "max_tokens": 2000, "metadata": {"user_id": USER}}
CHAT_BODIES: dict[str, Json] = {
    CHAT: {"model": "m", "user": USER, "messages": [_HI]},
    MESSAGES: _MESSAGES_BODY | {"messages": [_HI]},
    COUNT: _MESSAGES_BODY | {"messages": [_HI]},
    RESPONSES: {"model": "m", "user": USER, "input": "Hi"},
}

_RESPONSES_BYTES = 5 * MIB
_RESPONSES_ITEMS = 10_000
_RESPONSES_TOOLS = 128


def _room(path: str, trial: Trial) -> int:
    """The bytes that a history's content may fill, with a tenth left for the JSON around it."""
    return trial.scaled(0.9 * (_RESPONSES_BYTES if path == RESPONSES else MAX_BODY_BYTES))


def _history(path: str, items: list[Json]) -> Json:
    return {"input" if path == RESPONSES else "messages": items}


def _many_messages(path: str, trial: Trial) -> Json:
    count = trial.scaled(_RESPONSES_ITEMS if path == RESPONSES else MAX_MESSAGES)
    roles = ["user", "assistant"] * (count // 2 - 1) + ["user"]
    text = repeated("word ", _room(path, trial) // count // 4)
    return _history(path, [{"role": role, "content": text} for role in roles])


def _one_text(path: str, trial: Trial) -> Json:
    return _history(path, [{"role": "user", "content": hard_text(_room(path, trial))}])


def _many_tool_calls(path: str, trial: Trial) -> Json:
    """One step makes all of the calls, so that matching a result to its call has most to search."""
    ids = [f"call_{number}" for number in range(trial.scaled(MAX_BLOCKS // 2 - 10))]
    function = {"name": "f", "arguments": '{"a":1}'}
    items: list[Json]
    if path == CHAT:
        made = [{"id": id, "type": "function", "function": function} for id in ids]
        items = [{"role": "assistant", "tool_calls": made}]
        items += [{"role": "tool", "tool_call_id": id, "content": "1"} for id in reversed(ids)]
    elif path == RESPONSES:
        ids = ids[: trial.scaled(_RESPONSES_ITEMS // 2 - 10)]
        items = [function | {"type": "function_call", "call_id": id} for id in ids]
        items += [{"type": "function_call_output", "call_id": id, "output": "1"} for id in ids]
    else:
        uses = [{"type": "tool_use", "id": id, "name": "f", "input": {"a": 1}} for id in ids]
        results = [{"type": "tool_result", "tool_use_id": id, "content": "1"} for id in ids[::-1]]
        items = [{"role": "assistant", "content": uses}, {"role": "user", "content": results}]
    return _history(path, [_HI, *items])


def _values_in_arguments(path: str, trial: Trial) -> Json:
    """Arguments are JSON inside a string, so the limit on a body's values does not count theirs."""
    arguments = '{"a":[' + repeated("[],", _room(path, trial)) + "[]]}"
    function = {"name": "f", "arguments": arguments}
    items: list[Json] = [
        {
            "role": "assistant",
            "tool_calls": [{"id": "c", "type": "function", "function": function}],
        },
        {"role": "tool", "tool_call_id": "c", "content": "1"},
    ]
    if path == RESPONSES:
        items = [
            function | {"type": "function_call", "call_id": "c"},
            {"type": "function_call_output", "call_id": "c", "output": "1"},
        ]
    return _history(path, [_HI, *items])


def _many_tools(path: str, trial: Trial) -> Json:
    most = _RESPONSES_TOOLS if path == RESPONSES else MAX_TOOLS
    fields = min(MAX_CONTAINERS, MAX_VALUES // 6) // most - 6
    field = {"type": "string", "description": "A field."}
    schema = {"type": "object", "properties": {f"p{number}": field for number in range(fields)}}
    names = [f"f{number}" for number in range(trial.scaled(most))]
    if path in (MESSAGES, COUNT):
        return {"tools": [{"name": name, "input_schema": schema} for name in names]}
    functions: list[Json] = [{"name": name, "parameters": schema} for name in names]
    if path == CHAT:
        functions = [{"function": each} for each in functions]
    return {"tools": [each | {"type": "function"} for each in functions]}


def _files(path: str, count: int, size: int) -> Json:
    """Images of noise, which is new each time, since the server remembers what it has inspected."""
    parts: list[Json] = []
    side = isqrt(size // count // 4)  # A pixel takes four bytes in base64.
    for _ in range(count):
        Image.frombytes("RGB", (side, side), os.urandom(3 * side**2)).save(png := BytesIO(), "PNG")
        data = base64.b64encode(png.getvalue()).decode()
        url = f"data:image/png;base64,{data}"
        source = {"type": "base64", "media_type": "image/png", "data": data}
        by_path: dict[str, Json] = {
            CHAT: {"type": "image_url", "image_url": {"url": url}},
            RESPONSES: {"type": "input_image", "image_url": url},
        }
        parts.append(by_path.get(path, {"type": "image", "source": source}))
    return _history(path, [{"role": "user", "content": parts}])


def _one_file(path: str, trial: Trial) -> Json:
    return _files(path, 1, _room(path, trial))


def _many_files(path: str, trial: Trial) -> Json:
    """A call may have more, but Claude takes no more than this many images."""
    return _files(path, trial.scaled(100), _room(path, trial))


async def _add_models(trial: Trial) -> None:
    """Give `m` room for any body, and add `claude`, which is the same on Anthropic's protocol."""
    provider = {"protocol": "anthropic", "base_url": trial.site.upstream.url, "api_key": "unused"}
    model = MODEL | {"context_window": 100_000_000}
    await trial.call("PUT", "/v1/providers/anthropic", provider)
    await trial.call("PUT", "/v1/models/m", model)
    await trial.call("PUT", "/v1/models/claude", model | {"provider": "anthropic"})


async def _send_to_both(path: str, fields: Json, trial: Trial) -> None:
    """A body may be refused as too large, but any other refusal means that the case is wrong."""
    unstored = {"store": False} if path == RESPONSES else {}
    for alias in ("m", "claude"):
        body = json.encode(CHAT_BODIES[path] | unstored | fields | {"model": alias})
        async with trial.measured(alias):
            status, answer = await trial.send("POST", path, body)
        if status not in (200, 413) and b"more than this model takes" not in answer:
            raise RuntimeError(f"{alias} answered {status}: {answer[:300]!r}")


async def _large_request(path: str, fields_of: Callable[[str, Trial], Json], trial: Trial) -> None:
    await _add_models(trial)
    await _send_to_both(path, fields_of(path, trial), trial)


async def _signed_thinking(trial: Trial) -> None:
    """Each signature is one that the server gave out, so it has to decrypt them all."""
    await _add_models(trial)
    answer = await trial.call("POST", MESSAGES, CHAT_BODIES[MESSAGES] | {"model": "claude"})
    thinking, text = answer["content"]
    blocks = [thinking] * trial.scaled(MAX_BLOCKS - 10) + [text]
    messages = [_HI, {"role": "assistant", "content": blocks}, _HI]
    await _send_to_both(MESSAGES, {"messages": messages}, trial)


async def _long_answer(path: str, trial: Trial) -> None:
    """The provider sends 100,000 tokens at once, each in an event of its own."""
    await _add_models(trial)
    words = ["word "] * trial.scaled(100_000)
    for streams in (False, True):
        trial.site.upstream.replies += [reply({"content": w} for w in words), claude_says(words)]
        cap = {"max_output_tokens" if path == RESPONSES else "max_tokens": 200_000}
        await _send_to_both(path, cap | {"stream": streams}, trial)


_NAMES = {CHAT: "chat completions", MESSAGES: "messages", COUNT: "count", RESPONSES: "unstored"}
_HISTORIES = {
    "many messages": _many_messages,
    "one text": _one_text,
    "many tool calls": _many_tool_calls,
    "many tools": _many_tools,
    "one file": _one_file,
    "many files": _many_files,
}
CALL_CASES: dict[str, Case] = {
    **{
        f"call, {name}: {history}": partial(_large_request, path, fields_of)
        for path, name in _NAMES.items()
        for history, fields_of in _HISTORIES.items()
    },
    **{
        f"call, {_NAMES[path]}: values in arguments": partial(
            _large_request, path, _values_in_arguments
        )
        for path in (CHAT, RESPONSES)
    },
    "call, messages: signed thinking": _signed_thinking,
    **{
        f"call, {_NAMES[path]}: a long answer": partial(_long_answer, path)
        for path in (CHAT, MESSAGES, RESPONSES)
    },
}
