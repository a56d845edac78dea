"""Apps that were written for OpenAI or Anthropic run with nothing changed but their URL and key."""

import asyncio
import json
import sys
from pathlib import Path

import pytest

from tests.peers.node import HERE, MODULES
from tests.support import dialects

pytestmark = pytest.mark.peers

INTERPRETERS = {".py": Path(sys.prefix, "apps/bin/python"), ".mjs": MODULES / "node/bin/node"}
# This is how many apps each program holds, one for each protocol that it speaks.
PROGRAMS = {
    "vendor_sdks.py": 3,
    "langchain_agents.py": 3,
    "openai_agents.py": 2,
    "openai_sdk.mjs": 1,
    "vercel_ai.mjs": 3,
}
NO_TRACING = {
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
}
ANSWERS = ["It is sunny.", "You are welcome."]


def forecaster(body):
    """Answer as a reasoning model would, and only if the request holds all that was said before."""
    protocol, said = protocol_of(body), json.dumps(body, ensure_ascii=False)
    thought = {"reasoning": "Let me see.", "signature": "c2lnbmVk"}
    assert "You are brief." in said and "weather in Oslo" in said
    if "Sunny in Oslo, 21 °C." not in said:
        return dialects.reply(protocol, **thought, calls=[("weather", {"city": "Oslo"})])
    is_second = "Thanks!" in said and ANSWERS[0] in said
    return dialects.reply(protocol, **thought, text=ANSWERS[is_second])


def protocol_of(body):
    """Each alias's model is named for its protocol. Two protocols put that name in the URL."""
    return body.get("model") or ("gemini" if "contents" in body else "bedrock")


@pytest.mark.parametrize("program", PROGRAMS)
async def test_an_app_calls_a_tool_and_goes_on_whole_and_streamed(app, provider, program):
    await app.grant(1_000_000, "default")
    for protocol in dialects.PROTOCOLS:
        await app.add_provider(provider, protocol, protocol=protocol)
        await app.add_model(protocol, provider=protocol, model=protocol)
    conversations = PROGRAMS[program] * len(dialects.PROTOCOLS) * 2
    provider.script(*[forecaster] * conversations * 3)
    script = HERE / "apps" / program
    # Vercel's provider takes Anthropic's URL with the version, and Anthropic's own SDK without it.
    version = "/v1" if script.suffix == ".mjs" else ""
    settings = {
        "OPENAI_BASE_URL": f"{app.url}/openai/v1",
        "OPENAI_API_KEY": app.credential,
        "ANTHROPIC_BASE_URL": f"{app.url}/anthropic{version}",
        "ANTHROPIC_API_KEY": app.credential,
    }

    process = await asyncio.create_subprocess_exec(
        *(INTERPRETERS[script.suffix], script, *dialects.PROTOCOLS),
        env=settings | NO_TRACING,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    printed, complaints = await process.communicate()

    assert process.returncode == 0, complaints.decode()
    answers = json.loads(printed.splitlines()[-1])
    assert answers == dict.fromkeys(answers, ANSWERS)
    assert len(answers) == conversations
    assert len(provider.requests) == conversations * 3
    assert await app.charges("default") == [20] * conversations * 3
    assert (await app.balance("default"))["held_micros"] == 0
