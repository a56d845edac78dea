"""Anthropic's Messages through its own SDK: credentials, errors, counting and models."""

import anthropic
import pytest

from tests.protocols.anthropic_client import (
    HI,
    PATH,
    WEATHER,
    after_its_calls,
    asking,
    body,
    calls_in,
    create,
    inline,
    refused,
    sdk_for,
    text_in,
    whole_and_streamed,
)
from tests.support import samples
from tests.support.dialects import PROTOCOLS, reply
from tests.support.provider import drop, http_error, says, text


@whole_and_streamed
async def test_a_tool_call_and_a_second_message_work_on_every_protocol(app, provider, streams):
    oslo = [("weather", {"city": "Oslo"}), ("weather", {"city": "Bergen"})]
    asked = {
        "streams": streams,
        "tools": [WEATHER],
        "system": [{"type": "text", "text": "Be kind"}],
    }
    for protocol in PROTOCOLS:
        await app.add_provider(provider, protocol=protocol)
        provider.script(
            reply(protocol, text="Looking.", calls=oslo),
            reply(protocol, text="It is sunny.", usage=(20, 4, 7)),
        )

        first = await create(app, **asked)
        second = await create(app, messages=after_its_calls(first), **asked)

        assert (text_in(first), calls_in(first), first.stop_reason) == (
            "Looking.",
            oslo,
            "tool_use",
        )
        assert (second.content[0].text, second.stop_reason) == ("It is sunny.", "end_turn")
        usage = second.usage
        assert (usage.input_tokens, usage.cache_read_input_tokens, usage.output_tokens) == (
            20,
            7,
            4,
        )
        sent = str(provider.requests[-1].body)
        assert "Be kind" in sent
        assert sent.count("Sunny") == 2
    assert sorted(await app.charges()) == [20] * 5 + [35] * 5


async def test_the_key_may_be_a_bearer_and_the_header_names_the_user_before_the_body(app):
    await app.grant(100_000, "u2")

    async with sdk_for(app, auth_token=app.credential) as sdk:
        answer = await sdk.beta.messages.with_raw_response.create(
            **body(), extra_headers={"Backstay-User": "u2"}
        )

    call = await app.get(f"/v1/calls/{answer.headers['backstay-call']}")
    assert (call["user"], call["status"], call["charge_micros"]) == ("u2", "completed", 20)
    assert answer.request_id.startswith("req_")
    assert await app.charges() == []


async def test_a_repeated_idempotency_key_replays_the_stream_at_no_charge(app, provider):
    first, second = [await app.request("POST", PATH, body(stream=True), key="k") for _ in range(2)]

    assert first.text == second.text
    assert first.text.endswith('{"type":"message_stop"}\n\n')
    assert (len(provider.requests), await app.charges()) == (1, [20])


async def test_errors_have_the_types_that_the_sdk_knows(app, provider):
    provider.script(http_error(401, "Bad key sk-test."), http_error(400, "No such thing."))

    async def failure(sdk=None, **fields):
        with pytest.raises(anthropic.APIStatusError) as caught:
            async with sdk or sdk_for(app) as client:
                await client.messages.create(**body(**fields))
        error = caught.value
        assert error.request_id == error.body["request_id"]
        assert "sk-test" not in error.message
        return error.status_code, error.body["error"]["type"]

    assert await failure(sdk_for(app, api_key="wrong")) == (401, "authentication_error")
    assert await failure(metadata={"user_id": "penniless"}) == (402, "billing_error")
    assert await failure() == (502, "api_error")
    assert await failure() == (400, "invalid_request_error")
    assert await refused(app, model="absent") == "model"
    missing = await app.post("/anthropic/v1/messages/batches", {}, expect=404)
    assert (missing["type"], missing["error"]["type"]) == ("error", "not_found_error")


async def test_an_overloaded_provider_is_a_529(app, provider):
    provider.script(http_error(529, "Overloaded", {"retry-after": "30"}))

    answer = await app.post(PATH, body(), expect=529)

    assert answer["error"]["type"] == "overloaded_error"


async def test_an_error_in_mid_stream_is_raised_by_the_sdk(app, provider):
    provider.script([text("Hel"), drop()])

    with pytest.raises(anthropic.APIStatusError) as caught:
        await create(app, streams=True)

    assert caught.value.status_code == 200
    assert caught.value.body["error"]["type"] == "api_error"
    assert await app.charges() == []


async def test_a_400_names_the_field(app):
    orphan = {"type": "tool_result", "tool_use_id": "toolu_1"}
    cases = {
        "max_tokens": {"max_tokens": None},
        "messages": {"messages": []},
        "messages[0].role": {"messages": [{"role": "robot", "content": "Hi"}]},
        "messages[0].content": {"messages": [{"role": "user"}]},
        "messages[0].content[0].text": {"messages": asking({"type": "text"})},
        "messages[0].content[0].tool_use_id": {"messages": asking(orphan)},
        "messages[0].content[0].source": {"messages": asking({"type": "image"})},
        "system": {"system": [{"type": "text", "text": "A"}] * 25_001},
        "metadata.user_id": {"metadata": {"user_id": "a/b"}},
        "system[0]": {"system": [inline("image", samples.PNG, "image/png")]},
        "temperature": {"temperature": 1.5},
        "tool_choice.name": {"tools": [WEATHER], "tool_choice": {"type": "tool", "name": "other"}},
        "tools[0].input_schema": {"tools": [{"name": "weather"}]},
    }
    assert [await refused(app, **fields) for fields in cases.values()] == [*cases]


async def test_counting_is_free_and_never_reaches_the_provider(app, provider):
    long = [{"role": "user", "content": "word " * 4000}]
    picture = asking(inline("image", samples.PNG, "image/png"))
    search = {"type": "bash_20250124", "name": "bash"}
    async with sdk_for(app) as sdk:

        async def count(messages, **fields):
            counted = await sdk.messages.count_tokens(model="small", messages=messages, **fields)
            return counted.input_tokens

        for protocol in ("openai_chat", "anthropic"):
            await app.add_provider(provider, protocol=protocol)
            assert 0 < await count(HI) < await count(HI, tools=[WEATHER]) < await count(long)
            assert 4000 < await count(long) < 6000
            assert await count(picture) > 0
        assert await count(HI, tools=[search]) > await count(HI)

    assert (provider.requests, (await app.get("/v1/calls"))["data"]) == ([], [])


async def test_the_sdk_pages_through_the_models_and_sees_no_real_name(app):
    for alias in ("medium", "large"):
        await app.add_model(alias)

    async with sdk_for(app) as sdk:
        forward = [model.id async for model in sdk.models.list(limit=2)]
        backward = [model.id async for model in sdk.models.list(limit=1, before_id="small")]
        small = await sdk.models.retrieve("small")
        with pytest.raises(anthropic.NotFoundError):
            await sdk.models.retrieve("absent")

    assert (forward, backward) == (["large", "medium", "small"], ["medium", "large"])
    assert (small.max_input_tokens, small.max_tokens) == (100_000, 1000)
    assert "small-v1" not in small.to_json()


async def test_a_fallback_of_another_protocol_answers_under_its_own_alias(app, provider):
    await app.add_provider(provider, "claude", protocol="anthropic")
    await app.add_model("large", provider="claude", fallbacks=["small"])
    provider.script(http_error(529, "Overloaded"), says("From the fallback."))

    message = await create(app, model="large", streams=True)

    assert (message.model, text_in(message)) == ("small", "From the fallback.")
