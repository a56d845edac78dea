"""Thinking that an app sends back, to the model that wrote it or to another."""

import pytest

from tests.protocols.anthropic_client import (
    HI,
    OTHER_PROTOCOLS,
    WEATHER,
    after_its_calls,
    asking,
    create,
    inline,
    whole_and_streamed,
)
from tests.support import samples
from tests.support.dialects import PROTOCOLS, reply
from tests.support.files import upload

OSLO = [("weather", {"city": "Oslo"})]
SIGNATURE = "c2lnbmVkLWJ5LXRoZS1tb2RlbA=="
THINKS = {"thinking": {"type": "enabled", "budget_tokens": 1024}, "max_tokens": 2000}
FROM_ANTHROPIC = [
    {"type": "thinking", "thinking": "Hm.", "signature": SIGNATURE},
    {"type": "redacted_thinking", "data": "hidden"},
    {"type": "tool_use", "id": "toolu_1", "name": "weather", "input": {"city": "Oslo"}},
]
RESULT = asking({"type": "tool_result", "tool_use_id": "toolu_1", "content": "Sunny"})


@pytest.fixture(autouse=True)
async def room_to_think(app):
    await app.add_model(max_output_tokens=4000)


def thinking_call(protocol, text=""):
    return reply(protocol, reasoning="Hm.", signature=SIGNATURE, text=text, calls=OSLO)


@whole_and_streamed
@pytest.mark.parametrize("text", [pytest.param("", marks=pytest.mark.slow), "Looking."])
async def test_thinking_goes_back_signed_to_the_model_that_wrote_it(app, provider, streams, text):
    for protocol in PROTOCOLS:
        await app.add_provider(provider, protocol=protocol)
        provider.script(thinking_call(protocol, text))

        first = await create(app, streams=streams, tools=[WEATHER])
        await create(app, tools=[WEATHER], messages=after_its_calls(first))

        assert (first.content[0].thinking, first.content[-1].type) == ("Hm.", "tool_use")
        assert first.content[0].signature
        sent = str(provider.requests[-1].body)
        assert SIGNATURE in sent
        assert "backstay1_" not in sent


async def test_a_client_that_streams_its_tools_inputs_still_gets_the_signature(app, provider):
    await app.add_provider(provider, protocol="bedrock")
    provider.script(thinking_call("bedrock"))
    tools = [WEATHER | {"eager_input_streaming": True}]

    first = await create(app, streams=True, tools=tools)
    await create(app, tools=tools, messages=after_its_calls(first))

    assert [block.type for block in first.content] == ["thinking", "tool_use", "thinking"]
    assert SIGNATURE in str(provider.requests[-1].body)


@pytest.mark.parametrize("writer", ["anthropic", "gemini"])
async def test_no_other_model_is_sent_a_signature(app, provider, writer):
    await app.add_provider(provider, protocol=writer)
    provider.script(thinking_call(writer))
    history = after_its_calls(await create(app, streams=True, tools=[WEATHER]))
    await app.add_model(model="another-v1", max_output_tokens=4000)

    for protocol in PROTOCOLS:
        await app.add_provider(provider, protocol=protocol)
        await create(app, tools=[WEATHER], messages=history)

        sent = str(provider.requests[-1].body)
        assert (SIGNATURE in sent, "backstay1_" in sent, "Sunny" in sent) == (False, False, True)


async def test_claude_does_not_start_to_think_in_a_loop_that_another_model_began(app, provider):
    provider.script(thinking_call("openai_chat"))
    history = after_its_calls(await create(app, tools=[WEATHER]))
    await app.add_provider(provider, protocol="anthropic")

    await create(app, tools=[WEATHER], messages=history, **THINKS)
    history += [{"role": "assistant", "content": "It is sunny."}, *HI]
    await create(app, tools=[WEATHER], messages=history, **THINKS)

    in_the_loop, after_it = (each.body for each in provider.requests[1:])
    assert [block["type"] for block in in_the_loop["messages"][1]["content"]] == ["tool_use"]
    assert ("thinking" in in_the_loop, after_it["thinking"]) == (False, THINKS["thinking"])


async def test_a_history_that_began_at_anthropic_works_on_every_protocol(app, provider):
    history = [*HI, {"role": "assistant", "content": FROM_ANTHROPIC}, *RESULT]
    await app.add_provider(provider, protocol="anthropic")

    await create(app, tools=[WEATHER], messages=history, **THINKS)

    sent = provider.requests[-1].body
    assert (sent["messages"], sent["thinking"]) == (history, THINKS["thinking"])
    for protocol in OTHER_PROTOCOLS:
        await app.add_provider(provider, protocol=protocol)
        await create(app, tools=[WEATHER], messages=history)
        assert SIGNATURE not in str(provider.requests[-1].body)


async def test_thinking_from_anthropic_is_left_out_after_a_file_that_is_now_sent_inline(
    app, provider
):
    await app.add_provider(provider, protocol="anthropic")
    file_id = await upload(app, "flag.png", "image/png", samples.PNG)
    stored = {"type": "image", "source": {"type": "file", "file_id": file_id}}

    for image in inline("image", samples.PNG, "image/png"), stored:
        history = [*asking(image), {"role": "assistant", "content": FROM_ANTHROPIC}, *RESULT]
        await create(app, tools=[WEATHER], messages=history)

    assert [SIGNATURE in str(each.body) for each in provider.requests] == [True, False]


@whole_and_streamed
async def test_an_answer_has_no_empty_thinking_that_it_does_not_need(app, provider, streams):
    await app.add_provider(provider, protocol="gemini")
    provider.script(reply("gemini", text="Hello.", signature=SIGNATURE))

    message = await create(app, streams=streams)

    assert [block.type for block in message.content] == ["text"]


@whole_and_streamed
async def test_thinking_is_asked_for_and_can_be_omitted(app, provider, streams):
    await app.add_provider(provider, protocol="gemini")
    await app.add_model(model="gemini-2.5-flash", max_output_tokens=4000)
    provider.script(reply("gemini", reasoning="Hm.", text="Hello."))
    thinking = THINKS["thinking"] | {"display": "omitted"}

    message = await create(app, streams=streams, thinking=thinking, max_tokens=4000)

    assert (message.content[0].thinking, message.content[1].text) == ("", "Hello.")
    assert provider.requests[0].body["generationConfig"]["thinkingConfig"]["thinkingBudget"] == 1024
