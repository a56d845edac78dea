"""Builds histories as a session would store them."""

import json
from itertools import count

from backstay_models.transcript import (
    Attachment,
    FilePart,
    Prompt,
    ReasoningPart,
    TextPart,
    ToolCallPart,
    ToolResultPart,
    ToolSpec,
    Utterance,
)
from tests.models.attempts import replay
from tests.support import dialects

TOOLS = [ToolSpec("f", "Does it.", {"properties": {"a": {"type": "integer"}}})]
FILES = {
    "png": Attachment("cat.png", "image/png", 4, b"\x89PNG"),
    "gif": Attachment("cat.gif", "image/gif", 3, b"GIF"),
    "pdf": Attachment("报告 (1).pdf", "application/pdf", 5, b"%PDF-"),
    "csv": Attachment("sums.csv", "text/csv", 3, b"a,b"),
}

_numbers = count()


def prompt_of(*history, instructions=None, tools=(), files=FILES, schema=None):
    return Prompt(instructions, list(history), list(tools), files, schema)


def user(text, *file_ids):
    return Utterance("user", [TextPart(text), *map(FilePart, file_ids)])


def stored(reply, target, output="done"):
    """The assistant message, then a result for each call. Run ids are too long for OpenAI."""
    calls = [
        ToolCallPart(f"run_{next(_numbers):039}", call.name, json.loads(call.arguments or "{}"))
        for call in reply.calls
    ]
    parts = [ReasoningPart(reply.reasoning)] if reply.reasoning else []
    parts += [TextPart(reply.text)] if reply.text else []
    opaque = json.loads(json.dumps(reply.opaque, sort_keys=True))
    results = [ToolResultPart(call.tool_run_id, output, output == "broke") for call in calls]
    said = Utterance("assistant", parts + calls, target.origin, opaque)
    return [said, *(Utterance("tool", [result]) for result in results)]


async def answer(prompt, target, output="done", **reply):
    """Call the target, and add its scripted reply to the prompt's history."""
    attempt = await replay(dialects.reply(target.protocol, **reply), target=target, prompt=prompt)
    prompt.history.extend(stored(attempt.reply, target, output))
    return json.loads(attempt.request.content)
