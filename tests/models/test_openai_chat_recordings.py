import json
import os
import random
from pathlib import Path

import pytest

from tests.models.attempts import replay, split
from tests.support.provider import DONE

DATA = os.environ.get("BACKSTAY_TEST_DATA")
if not DATA:
    pytest.skip("BACKSTAY_TEST_DATA is not set", allow_module_level=True)

RECORDINGS = Path(DATA, "recordings")
EXPECTED = json.loads((RECORDINGS / "expected.json").read_bytes())


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize("name", [name for name in EXPECTED if name.startswith("openai_chat/")])
async def test_a_recording_reads_as_expected_wherever_its_bytes_are_split(name, newline):
    lines = (RECORDINGS / name).read_bytes().splitlines()
    stream = b"".join(b"data: " + line + newline * 2 for line in lines if line) + DONE
    expected, chance = EXPECTED[name], random.Random(name)
    reasonings = set()
    for cuts in (0, 3, 30, len(stream) // 10):
        reply = (await replay(*split(stream, chance.sample(range(len(stream)), cuts)))).reply
        calls = [{"name": call.name, "input": json.loads(call.arguments)} for call in reply.calls]
        assert reply.finish_reason == "stop"
        assert reply.text == expected["text"]
        assert calls == expected["tool_calls"]
        assert {key: getattr(reply.usage, key) for key in expected["usage"]} == expected["usage"]
        reasonings.add(reply.reasoning)
    assert len(reasonings) == 1
    assert "reasoning" not in name or reply.reasoning
