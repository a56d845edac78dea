"""The recorded provider streams, for tests that send each one out through a protocol's route.

@each_recording
async def test_a_recording_comes_out_the_same(app, provider, recording):
    await recording.serve(app, provider)  # The model `small` now gives it to every request.
    ...
    recording.check(text=..., calls=[(name, arguments)], input_tokens=..., ...)
"""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.dialects import framed
from tests.support.provider import DONE

_DATA = os.environ.get("BACKSTAY_TEST_DATA")
_FOLDER = Path(_DATA or "", "recordings")
_EXPECTED = json.loads((_FOLDER / "expected.json").read_bytes()) if _DATA else {}


@dataclass
class Recording:
    name: str
    expected: dict

    @property
    def protocol(self):
        return self.name.partition("/")[0]

    @property
    def error(self):
        """Words of the provider's error, if the recording is of one."""
        return self.expected.get("error")

    @property
    def steps(self):
        lines = [line for line in (_FOLDER / self.name).read_bytes().splitlines() if line]
        events = [framed(self.protocol, json.loads(line)) for line in lines]
        events += [DONE] * (self.protocol == "openai_chat")
        # A few sends keep the test quick, and still part the stream's start from its end.
        return [b"".join(part) for part in (events[:2], events[2:-2], events[2:][-2:]) if part]

    async def serve(self, app, provider, times=2):
        """Point the model `small` at the recording's protocol, and queue the recording."""
        await app.add_provider(provider, protocol=self.protocol)
        provider.script(*[self.steps] * times)

    def check(self, *, text, calls, **usage):
        """Compare what an SDK read. `usage` has the disjoint counts that the protocol can show."""
        assert text == self.expected.get("text", text)
        assert [{"name": name, "input": input} for name, input in calls] == self.expected[
            "tool_calls"
        ]
        assert {"input_tokens", "output_tokens"} <= usage.keys()
        assert usage == {name: self.expected["usage"][name] for name in usage}

    @property
    def charge(self):
        """What one call costs at the prices of the model `small`."""
        usage = self.expected["usage"]
        inputs = usage["input_tokens"] + usage["cache_read_tokens"] + usage["cache_write_tokens"]
        return inputs + 2 * usage["output_tokens"]


def _cases():
    """Every recording is slow, but for each protocol's first that has a tool call."""
    sampled = set()
    for name, expected in _EXPECTED.items():
        recording, marks = Recording(name, expected), [pytest.mark.slow]
        if expected.get("tool_calls") and recording.protocol not in sampled:
            sampled.add(recording.protocol)
            marks = []
        yield pytest.param(recording, id=name, marks=marks)


each_recording = pytest.mark.parametrize("recording", list(_cases()))
