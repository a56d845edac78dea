import json
import os
import random
from pathlib import Path

import pytest

from tests.models.attempts import body_of, replay, split, target_for
from tests.models.transcripts import TOOLS, prompt_of, stored, user
from tests.models.vendors import validate
from tests.support.dialects import framed
from tests.support.provider import DONE

DATA = os.environ.get("BACKSTAY_TEST_DATA")
if not DATA:
    pytest.skip("BACKSTAY_TEST_DATA is not set", allow_module_level=True)

RECORDINGS = Path(DATA, "recordings")
EXPECTED = json.loads((RECORDINGS / "expected.json").read_bytes())
SIGNED = [
    *("anthropic/thinking.jsonl", "bedrock/reasoning.jsonl"),
    "openai_responses/openai-encrypted-reasoning-1.jsonl",
    *(name for name in EXPECTED if name.startswith("gemini/")),
]


def recorded(name, newline=b"\n"):
    protocol = name.partition("/")[0]
    lines = [line for line in (RECORDINGS / name).read_bytes().splitlines() if line]
    if protocol == "bedrock":
        stream = b"".join(framed(protocol, json.loads(line)) for line in lines)
    else:
        stream = b"".join(b"data: " + line + newline * 2 for line in lines)
    return target_for(protocol), stream + (DONE if protocol == "openai_chat" else b"")


@pytest.mark.parametrize("name", EXPECTED)
async def test_a_recording_reads_as_expected_wherever_its_bytes_are_split(name):
    expected, chance, readings = EXPECTED[name], random.Random(name), []
    for cuts, newline in [(0, b"\n"), (3, b"\r\n"), (30, b"\n"), (400, b"\r\n")]:
        target, stream = recorded(name, newline)
        reads = split(stream, chance.sample(range(len(stream)), cuts))
        attempt = await replay(*reads, target=target)
        if "error" in expected:
            assert expected["error"] in attempt.error.detail
            assert not attempt.error.retryable
            continue
        reply = attempt.reply
        calls = [{"name": c.name, "input": json.loads(c.arguments or "{}")} for c in reply.calls]
        assert reply.finish_reason == ("refusal" if "refusal" in name else "stop")
        assert reply.text == expected.get("text", reply.text)
        assert calls == expected["tool_calls"]
        assert {key: getattr(reply.usage, key) for key in expected["usage"]} == expected["usage"]
        readings.append((reply.text, reply.reasoning, reply.opaque))
        assert readings[-1] == readings[0]
        assert not (name.startswith("openai_chat") and "reasoning" in name) or reply.reasoning


@pytest.mark.parametrize("name", [*SIGNED, "openai_responses/openai-phase.jsonl"])
async def test_what_a_recording_needs_back_returns_in_a_valid_request(name):
    target, stream = recorded(name)
    first = prompt_of(user("Hi"), tools=TOOLS)
    reply = (await replay(stream, target=target, prompt=first)).reply
    history = [*first.history, *stored(reply, target), user("Go on")]
    body = await body_of(prompt_of(*history, tools=TOOLS), target)
    validate(target.protocol, body)
    needed = ("signature", "thoughtSignature", "encrypted_content", "phase")
    sent = list(values_of(body, needed))
    lines = (RECORDINGS / name).read_bytes().splitlines()
    assert sent
    assert set(sent) <= set(values_of([json.loads(line) for line in lines if line], needed))


def values_of(value, keys):
    if isinstance(value, dict):
        yield from (value[key] for key in keys if key in value)
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from values_of(item, keys)
