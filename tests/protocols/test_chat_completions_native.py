"""Chat Completions onto a provider that speaks it too."""

import json

import httpx

from backstay_core.egress.guard import Egress
from tests.api.embedded import embedded
from tests.protocols.completions import (
    HI,
    PATH,
    WEATHER,
    body,
    calls_in,
    complete,
    refused,
    whole_and_streamed,
)
from tests.support.provider import DONE, delta, event, finish, http_error, says, text, usage


def choice(index, finish_reason=None, **delta):
    return event({"choices": [{"index": index, "delta": delta, "finish_reason": finish_reason}]})


def logprob(token):
    return {"token": token, "logprob": -0.5, "bytes": None, "top_logprobs": []}


async def test_messages_and_unknown_fields_reach_the_provider_as_they_are(app, provider):
    messages = [
        {"role": "developer", "content": [{"type": "text", "text": "Be brief.\0"}]},
        {"role": "user", "content": "Hi", "name": "Ann"},
        {"role": "system", "content": "Now in French."},
        {"role": "assistant", "content": "Bon", "prefix": True},
    ]
    known = {"seed": 7, "logit_bias": {"1": 5}, "tools": [WEATHER], "reasoning_effort": "xhigh"}

    await complete(
        app, messages=messages, max_completion_tokens=50, extra_body={"top_k": 3}, **known
    )

    assert provider.requests[0].body == {
        "model": "small-v1",
        "messages": messages,
        "max_tokens": 50,
        "top_k": 3,
        **known,
        "stream": True,
        "stream_options": {"include_usage": True},
    }


@whole_and_streamed
async def test_unknown_fields_come_back_without_the_real_model_or_its_cost(app, provider, streams):
    def chunk(word):
        choice = {"index": 0, "delta": {"content": word, "mood": word}}
        choice["logprobs"] = {"content": [logprob(word)], "refusal": None}
        return event({"model": "secret-2026", "provider": "Secret Cloud", "choices": [choice]})

    counts = {"prompt_tokens": 10, "completion_tokens": 5, "queue_time": 0.5, "cost": 0.123}
    vendor = {
        "citations": ["https://a.test"],
        "routing": {"to": "secret-2026", "total_cost": 0.123},
    }
    provider.script(
        [chunk("Hel"), chunk("lo"), event(vendor), finish(), event({"usage": counts}), DONE]
    )

    completion = await complete(app, streams=streams, logprobs=True)

    (answer,) = completion.choices
    assert (answer.message.content, answer.message.mood) == ("Hello", "Hello")
    assert [each.token for each in answer.logprobs.content] == ["Hel", "lo"]
    assert completion.usage.queue_time == 0.5
    # The SDK keeps only the first chunk's own fields, so a stream's are not seen here.
    assert streams or (completion.citations, completion.routing) == (
        ["https://a.test"],
        {"to": "small"},
    )
    assert [word for word in ("ecret", "0.123") if word in completion.to_json()] == []


async def test_a_field_that_would_change_the_price_unseen_is_refused(app, provider):
    sound = {"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}}
    kept = {"type": "text", "text": "Hi", "cache_control": {"type": "ephemeral", "ttl": "1h"}}
    cases = {
        "service_tier": {"service_tier": "priority"},
        "models": {"models": ["dearer"]},
        "provider": {"provider": {"sort": "throughput"}},
        "n_predict": {"n_predict": 100_000},
        "best_of": {"best_of": 9},
        "modalities": {"modalities": ["text", "audio"]},
        "prediction": {"prediction": {"type": "content", "content": "Hi"}},
        "web_search_options": {"web_search_options": {}},
        "plugins": {"plugins": [{"id": "web"}]},
        "tools[0].type": {"tools": [{"type": "code_interpreter"}]},
        "messages[0].content[0].type": {"messages": [HI[0] | {"content": [sound]}]},
        "messages[0].content[0].cache_control": {"messages": [HI[0] | {"content": [kept]}]},
    }

    assert [(await refused(app, **fields))["param"] for fields in cases.values()] == [*cases]
    assert provider.requests == []


async def test_a_web_search_is_charged_its_fee_even_if_the_provider_does_not_count_it(
    app, provider
):
    await app.add_model(price={"input": "1", "output": "2", "fees": {"web_search": "0.01"}})

    await complete(app, web_search_options={})

    assert provider.requests[0].body["web_search_options"] == {}
    assert await app.charges() == [10_020]


@whole_and_streamed
async def test_several_answers_are_kept_apart(app, provider, streams):
    call = {"index": 0, "id": "call_b", "function": {"name": "weather", "arguments": "{}"}}
    steps = [choice(1, content="B"), choice(0, content="A"), choice(0, "length")]
    steps += [choice(2, tool_calls=[call]), choice(1, "stop", content="b"), choice(2, "tool_calls")]
    provider.script([*steps, usage(10, 30), DONE])

    completion = await complete(app, streams=streams, n=3, tools=[WEATHER])

    assert [
        (each.index, each.message.content or None, calls_in(each.message), each.finish_reason)
        for each in completion.choices
    ] == [(0, "A", [], "length"), (1, "Bb", [], "stop"), (2, None, [("weather", {})], "tool_calls")]
    assert (provider.requests[0].body["n"], await app.charges()) == (3, [70])


@whole_and_streamed
async def test_a_providers_habits_are_evened_out(app, provider, streams):
    signed = {"google": {"thought_signature": "sig"}}
    call = {"function": {"name": "weather", "arguments": {"city": "Oslo"}}, "extra_content": signed}
    provider.script(
        [text("<think>Hm.</think>", "Yes."), delta(tool_calls=[call]), finish("stop"), DONE],
        [delta(refusal="I cannot."), finish(), DONE],
    )

    (answer,) = (await complete(app, streams=streams, tools=[WEATHER])).choices
    (refusal,) = (await complete(app, streams=streams)).choices

    assert (answer.message.reasoning_content, answer.message.content) == ("Hm.", "Yes.")
    assert (calls_in(answer.message), answer.finish_reason) == (
        [("weather", {"city": "Oslo"})],
        "tool_calls",
    )
    assert answer.message.tool_calls[0].id
    assert answer.message.tool_calls[0].extra_content == signed
    assert (refusal.message.refusal, refusal.message.content or None) == ("I cannot.", None)


async def test_a_history_from_any_client_is_made_valid_for_a_strict_provider(app, provider, shared):
    sent = []

    async def resolve(host):
        return ["93.184.216.34"]

    async def answer(request):
        sent.append(json.loads(await request.aread())["messages"][1:])
        return httpx.Response(200, stream=httpx.ByteStream(b"".join(says("Sunny."))))

    call = {"id": "call_from_elsewhere", "type": "function"}
    call["function"] = {"name": "weather", "arguments": "{}"}
    bare = {"role": "assistant", "content": None, "tool_calls": [call]}
    echoed = bare | {"refusal": None, "annotations": [], "reasoning_content": "Hm."}
    echoed["reasoning_details"] = [{"type": "reasoning.encrypted", "data": "backstay1_AAAA"}]
    result = {"role": "tool", "tool_call_id": call["id"], "content": "Sunny"}
    hosts = {"api.deepseek.com": bare, "generativelanguage.googleapis.com": bare}
    # This transport answers in memory, so no host is dialled.
    egress = Egress(resolver=resolve, transport=httpx.MockTransport(answer))
    async with embedded(shared, app.credential) as client:
        client.asgi.state.runtime.egress = egress
        for host, message in (hosts | {"api.mistral.ai": echoed}).items():
            await client.add_provider(provider, base_url=f"https://{host}/v1")
            await client.post(PATH, body(messages=[*HI, message, result], tools=[WEATHER]))

    (deepseek, _), (gemini, _), (mistral, mistrals_result) = sent
    assert deepseek == bare | {"reasoning_content": ""}
    assert gemini["tool_calls"][0]["extra_content"]["google"]["thought_signature"]
    assert mistral.keys() == bare.keys()
    assert mistral["tool_calls"][0]["id"] == mistrals_result["tool_call_id"]
    assert len(mistrals_result["tool_call_id"]) == 9


async def test_a_fallback_of_another_protocol_is_sent_a_translation(app, provider):
    await app.add_provider(provider, name="other", protocol="anthropic")
    await app.add_model("spare", provider="other")
    await app.add_model(fallbacks=["spare"])
    provider.default = http_error(503, "Busy.", {"retry-after": "0"})

    completion = await complete(app, stop="END")

    assert (completion.model, provider.requests[-1].body["stop_sequences"]) == ("spare", ["END"])
