"""Chat Completions onto a provider of each protocol: options, tools and reasoning."""

import json

import pytest

from tests.models.vendors import validate
from tests.protocols.completions import (
    CITY,
    HI,
    PATH,
    WEATHER,
    body,
    calls_in,
    chunks_of,
    complete,
    refused,
    whole_and_streamed,
)
from tests.support.dialects import PROTOCOLS, reply
from tests.support.provider import Gate
from tests.support.samples import text_in

OSLO = ("weather", {"city": "Oslo"})
THINKING = {"thinking": {"type": "enabled", "budget_tokens": 1024}}


def called(id="call_1", arguments='{"city": "Oslo"}'):
    call = {"id": id, "type": "function", "function": {"name": "weather", "arguments": arguments}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def result(id="call_1", content="Sunny"):
    return {"role": "tool", "tool_call_id": id, "content": content}


@pytest.fixture
async def claude(app, provider):
    await app.add_provider(provider, protocol="anthropic")


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_a_tool_call_and_its_result_make_valid_requests(app, provider, protocol):
    await app.add_provider(provider, protocol=protocol)
    both = [OSLO, ("weather", {"city": "Rome"})]
    provider.script(reply(protocol, text="Let me see.", reasoning="Two cities.", calls=both))
    messages = [{"role": "system", "content": "Be brief."}, *HI]

    first = await complete(app, streams=True, messages=messages, tools=[WEATHER])
    message = first.choices[0].message
    plain = message.model_dump(include={"role", "content", "refusal", "annotations", "audio"})
    plain["tool_calls"] = [
        called(c.id, c.function.arguments)["tool_calls"][0] for c in message.tool_calls
    ]
    messages += [
        plain,
        *(result(call.id, f"{n}0 degrees") for n, call in enumerate(message.tool_calls, 1)),
    ]
    second = await complete(app, messages=messages, tools=[WEATHER])

    assert (message.content, message.reasoning_content) == ("Let me see.", "Two cities.")
    assert (calls_in(message), first.choices[0].finish_reason) == (both, "tool_calls")
    assert second.choices[0].message.content == "Hello there."
    sent = provider.requests[1].body
    validate(protocol, sent)
    assert all(words in text_in(sent) for words in ("Be brief.", "10 degrees", "20 degrees"))
    assert await app.charges() == [20, 20]


@whole_and_streamed
async def test_claudes_thinking_and_call_go_back_as_it_wrote_them(app, provider, claude, streams):
    await app.add_model(max_output_tokens=4000, parameters=THINKING)
    provider.script(reply("anthropic", reasoning="Ask.", signature="sig-1", calls=[OSLO]))

    message = (await complete(app, streams=streams, tools=[WEATHER])).choices[0].message
    history = [*HI, message.model_dump(), result(message.tool_calls[0].id)]
    await complete(app, messages=history, tools=[WEATHER])

    sent = provider.requests[1].body
    validate("anthropic", sent)
    thought, call = sent["messages"][1]["content"]
    assert thought == {"type": "thinking", "thinking": "Ask.", "signature": "sig-1"}
    assert sent["messages"][2]["content"][0]["tool_use_id"] == call["id"]
    assert sent["thinking"] == THINKING["thinking"]


async def test_claude_goes_on_without_thinking_if_its_reasoning_was_lost_or_altered(
    app, provider, claude
):
    await app.add_model(max_output_tokens=4000, parameters=THINKING)
    provider.script(reply("anthropic", reasoning="Ask.", signature="sig-1", calls=[OSLO]))
    (detail,) = (await complete(app, tools=[WEATHER])).choices[0].message.reasoning_details
    altered = {"reasoning_details": [detail | {"data": detail["data"][:-8] + "AAAAAAAA"}]}

    for message in (called(), called() | altered):
        await complete(app, messages=[*HI, message, result()], tools=[WEATHER])
        assert "thinking" not in json.dumps(provider.requests[-1].body)


async def test_a_bare_history_is_valid_on_gemini_3_and_on_responses(app, provider):
    for protocol, model in ("gemini", "gemini-3-pro"), ("openai_responses", "gpt-5"):
        await app.add_provider(provider, protocol=protocol)
        await app.add_model(model=model)
        await complete(app, messages=[*HI, called(), result()], tools=[WEATHER])

    gemini, responses = (each.body for each in provider.requests)
    assert gemini["contents"][1]["parts"][0]["thoughtSignature"]
    # An item with an id would be refused without the reasoning that came before it.
    assert [("id" in item, item["type"]) for item in responses["input"][1:]] == [
        (False, "function_call"),
        (False, "function_call_output"),
    ]


async def test_a_long_result_and_repeated_call_ids_reach_claude_whole(app, provider, claude):
    long = "word " * 20_000
    history = [*HI, called(), result(content=long), called(), result()]

    await complete(app, messages=history, tools=[WEATHER])

    _, first, answered, second, _ = (m["content"][0] for m in provider.requests[0].body["messages"])
    assert answered["content"] == long
    assert first["id"] != second["id"]


async def test_options_are_translated(app, provider, claude):
    choice = {"type": "function", "function": {"name": "weather"}}
    await complete(app, tools=[WEATHER], tool_choice=choice, parallel_tool_calls=False, stop="END")
    schema = {"type": "json_schema", "json_schema": {"name": "place", "schema": CITY}}
    await complete(app, response_format=schema, temperature=0.2, max_completion_tokens=77)
    await app.add_provider(provider, protocol="openai_responses")
    await app.add_model(model="gpt-5")
    await complete(app, reasoning_effort="high", response_format={"type": "json_object"})

    forced, shaped, thorough = (each.body for each in provider.requests)
    assert forced["tool_choice"] == {
        "type": "tool",
        "name": "weather",
        "disable_parallel_tool_use": True,
    }
    assert forced["stop_sequences"] == ["END"]
    assert shaped["output_config"]["format"]["schema"]["required"] == ["city"]
    assert (shaped["temperature"], shaped["max_tokens"]) == (0.2, 77)
    assert thorough["reasoning"]["effort"] == "high"
    assert thorough["text"]["format"] == {"type": "json_object"}


async def test_the_defaults_that_clients_send_are_accepted(app, provider, claude):
    nulls = dict.fromkeys(["refusal", "audio", "function_call", "tool_calls", "parsed"])
    answer = {"role": "assistant", "content": "Hello", "annotations": [], "name": "agent", **nulls}
    defaults = {
        "n": 1,
        "temperature": 1,
        "top_p": 1,
        "frequency_penalty": 0,
        "presence_penalty": 0.0,
        "logprobs": False,
        "logit_bias": {},
        "seed": None,
        "stop": [],
        "tools": [],
        "tool_choice": "auto",
        "parallel_tool_calls": True,
        "response_format": {"type": "text"},
        "store": False,
        "metadata": {"run": "1"},
        "service_tier": "auto",
        "modalities": ["text"],
        "stream": False,
        "stream_options": None,
        "prompt_cache_key": "k",
        "verbosity": "medium",
    }

    await app.post(PATH, body(messages=[*HI, answer, *HI], **defaults))

    assert set(provider.requests[0].body) == {"model", "messages", "max_tokens", "stream"}


async def test_what_cannot_be_translated_is_refused_by_its_name(app, provider, claude):
    low = {"type": "image_url", "image_url": {"url": "https://site.test/a.png", "detail": "low"}}
    cases = {
        "logprobs": {"logprobs": True},
        "logit_bias": {"logit_bias": {"1": 5}},
        "min_p": {"min_p": 0.1},
        "n": {"n": 2},
        "tool_choice": {"tool_choice": "required"},
        "tools[1].function.name": {"tools": [WEATHER, WEATHER]},
        "messages": {"messages": []},
        "messages[0].role": {"messages": [{"role": "narrator", "content": "Hi"}]},
        "messages[0].content": {"messages": [{"role": "user"}]},
        "messages[0].mood": {"messages": [HI[0] | {"mood": "calm"}]},
        "messages[0].content[0].image_url.detail": {"messages": [HI[0] | {"content": [low]}]},
        "seed": {"seed": 7},
        "temperature": {"temperature": 1.5},
        "top_p": {"temperature": 0.5, "top_p": 0.9},
        "messages[1].tool_calls[0]": {"messages": [*HI, called(), *HI]},
        "messages[1].tool_call_id": {"messages": [*HI, result()]},
        "max_tokens": {"max_tokens": 0},
        "model": {"model": "unknown"},
    }

    assert [(await refused(app, **fields))["param"] for fields in cases.values()] == [*cases]
    assert (await refused(app, top_p=0.9, reasoning_effort="high"))["param"] == "top_p"
    await app.add_model(model="claude-opus-4-7")
    assert (await refused(app, temperature=0.2))["param"] == "temperature"
    await app.add_provider(provider, protocol="bedrock")
    await app.add_model(model="meta.llama3-70b-instruct-v1:0")
    assert (await refused(app, reasoning_effort="high"))["param"] == "reasoning_effort"
    assert (provider.requests, await app.charges()) == ([], [])


async def test_a_history_that_is_too_long_is_refused_and_never_cut(app, provider, claude):
    await app.add_model(context_window=1000)

    error = await refused(app, messages=[{"role": "user", "content": "word " * 2000}])

    assert (error["code"], error["param"]) == ("context_overflow", "messages")
    assert provider.requests == []


async def test_a_request_past_a_limit_is_refused_at_once(app, provider, claude):
    parts = [HI[0] | {"content": [{"type": "text", "text": "a"}] * 20_001}]
    nested = called(arguments=json.dumps({"city": [[]] * 300_000}))

    many = await refused(app, messages=parts)
    large = await refused(app, 413, messages=[*HI, nested, result()])

    assert (many["param"], large["param"]) == ("messages", "messages[1].tool_calls[0]")


async def test_a_calls_arguments_arrive_while_the_model_writes_them(app, provider, claude):
    gate, steps = Gate(), reply("anthropic", calls=[OSLO])
    provider.script([*steps[:3], gate, *steps[3:]])

    async with app.http.stream(
        "POST",
        app.url + PATH,
        json=body(stream=True, tools=[WEATHER]),
        headers={"authorization": f"Bearer {app.credential}"},
    ) as response:
        async for line in response.aiter_lines():
            if "Oslo" in line:  # The model cannot finish until this has arrived.
                gate.open()

    assert await app.charges() == [20]


async def test_each_chunk_has_the_protocols_shape(app, provider, claude):
    provider.script(reply("anthropic", text="Cut sh", end="length"))

    chunks = await chunks_of(app, stream_options={"include_usage": True})

    *deltas, last = chunks
    assert {(each["id"], each["object"], each["model"]) for each in chunks} == {
        (last["id"], "chat.completion.chunk", "small")
    }
    assert deltas[0]["choices"][0]["delta"]["role"] == "assistant"
    assert [each["choices"][0]["finish_reason"] for each in deltas][-2:] == [None, "length"]
    assert (last["choices"], last["usage"]["total_tokens"]) == ([], 15)
