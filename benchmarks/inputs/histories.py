"""The largest histories that are appended or imported, and the costliest variables."""

from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec import json

from backstay_features.memories.imports import MAX_BATCH
from backstay_sessions import appending
from backstay_sessions.imports import bodies as imports
from backstay_sessions.variables import MAX_VARIABLES
from benchmarks.inputs.fillers import distinct_words, hard_text, repeated
from benchmarks.inputs.trials import MIB, USER, Case, Trial

Json = dict[str, Any]

_TEXT_BYTES = 4.5 * MIB  # This leaves room for the JSON around the texts.


def _texts(text_of: Callable[[int], str], most: int, trial: Trial) -> list[Json]:
    parts = [{"type": "text", "text": text_of(int(_TEXT_BYTES / most))}]
    roles = ["user", "assistant"] * (trial.scaled(most) // 2)
    return [{"role": role, "parts": parts} for role in roles]


def _tool_calls(most: int, trial: Trial) -> list[Json]:
    """Each step makes nearly as many calls as a message may have, and each result is a message."""
    messages: list[Json] = [{"role": "user", "parts": [{"type": "text", "text": "Hi"}]}]
    output = {"type": "tool_result", "output": [0] * 200, "is_error": False}
    for step in range(most // appending.MAX_PARTS):
        count = trial.scaled(appending.MAX_PARTS - 10)
        ids = [{"tool_run_id": f"r{step}_{number}"} for number in range(count)]
        calls = [id | {"type": "tool_call", "name": "f", "input": {}} for id in ids]
        messages.append({"role": "assistant", "parts": calls})
        messages += [{"role": "tool", "parts": [id | output]} for id in reversed(ids)]
    return messages


async def _append(messages_of: Callable[[int, Trial], list[Json]], trial: Trial) -> None:
    messages = messages_of(appending.MAX_MESSAGES, trial)
    named = [each | {"external_id": f"m{number}"} for number, each in enumerate(messages)]
    session, body = await trial.new_session(), json.encode({"messages": named})
    for label in ("appending", "repeating"):
        async with trial.measured(label):
            await trial.call("POST", f"/v1/sessions/{session}/messages", body)


async def _import(
    messages_of: Callable[[int, Trial], list[Json]], most_sessions: int, trial: Trial
) -> None:
    messages = [
        each | {"id": f"m{number}", "turn_id": f"t{number // 2}"}
        for number, each in enumerate(messages_of(imports.MAX_MESSAGES, trial))
    ]
    length = imports.MAX_MESSAGES // most_sessions
    sessions = [
        {"id": f"s{start}", "user": USER, "messages": messages[start : start + length]}
        for start in range(0, len(messages), length)
    ]
    body = json.encode({"model": "m", "sessions": sessions})
    for label in ("importing", "repeating"):
        async with trial.measured(label):
            await trial.call("POST", "/v1/imports/sessions", body)


async def _import_memories(trial: Trial) -> None:
    memory = {"user": USER, "content": hard_text(4000)}
    memories = [memory | {"name": f"m{number}"} for number in range(trial.scaled(MAX_BATCH))]
    async with trial.measured():
        await trial.call("POST", "/v1/imports/memories", {"memories": memories})


async def _variables(unit: str, trial: Trial) -> None:
    variables = {f"v{number}": "x" for number in range(MAX_VARIABLES)}
    instructions = repeated(unit, trial.scaled(MIB - 10_000))
    async with trial.measured():
        await trial.ask(await trial.new_session(instructions=instructions, variables=variables))


HISTORY_CASES: dict[str, Case] = {
    "history: appended words": partial(_append, partial(_texts, distinct_words)),
    "history: appended hard text": partial(_append, partial(_texts, hard_text)),
    "history: appended tool calls": partial(_append, _tool_calls),
    "history: one imported session": partial(_import, partial(_texts, hard_text), 1),
    "history: many imported sessions": partial(
        _import, partial(_texts, distinct_words), imports.MAX_SESSIONS
    ),
    "history: imported tool calls": partial(_import, _tool_calls, 1),
    "history: imported memories": _import_memories,
    "variables: one in every place": partial(_variables, "{{v1}}"),
    "variables: places that never close": partial(_variables, "{{" + "v" * 64),
}
