"""Responses with `store: false`, through the official SDK, onto models of every protocol."""

# ruff: noqa: F811

import json

import openai
import pytest

from tests.api.scene import rows_of
from tests.protocols.recordings import each_recording
from tests.protocols.test_responses import (
    CITY,
    PATH,
    PICTURE,
    PNG,
    WEATHER,
    answer_to,
    ask,
    refusal,
    sdk,  # noqa: F401
    sdk_for,  # noqa: F401
)
from tests.support import dialects
from tests.support.open_responses import documents_in
from tests.support.provider import Gate, delta, drop, event, http_error, says, text

HI = {"role": "user", "content": "Hi"}
BODY = {"model": "small", "input": "Hi", "user": "u1", "store": False}
TRANSLATED = [each for each in dialects.PROTOCOLS if each != "openai_responses"]


async def answer(sdk, input="Hi", *, streams=False, **fields):
    if not streams:
        return await ask(sdk, input, store=False, **fields)
    async with sdk.responses.stream(model="small", input=input, store=False, **fields) as stream:
        events = [each async for each in stream]
    assert [each.sequence_number for each in events] == list(range(len(events)))
    done = [each.item for each in events if each.type == "response.output_item.done"]
    response = events[-1].response
    assert said_in(done) == said_in(response.output)
    return response


def said_in(items):
    tokens = [item.encrypted_content for item in items if item.type == "reasoning"]
    return [item.id for item in items if item.type != "reasoning"], [*filter(None, tokens)]


@pytest.fixture
async def native(app, provider):
    await app.add_provider(provider, protocol="openai_responses")


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("protocol", TRANSLATED)
async def test_reasoning_and_a_call_come_back_to_their_model(sdk, app, provider, protocol, streams):
    await app.add_provider(provider, protocol=protocol)
    await app.add_model(
        parameters={"thinking": {"type": "adaptive"}} if protocol == "anthropic" else {}
    )
    asked = {"text": "Looking.", "calls": [("weather", {"city": "Oslo"})]}
    provider.script(dialects.reply(protocol, reasoning="Hm.", signature="c2lnbmVk", **asked))

    first = await answer(sdk, tools=[WEATHER], streams=streams)
    _, _, call = first.output
    output = [item.model_dump(exclude_none=True) for item in first.output]
    second = await answer(sdk, [HI, *output, answer_to(call)], tools=[WEATHER], streams=streams)

    assert (first.output[0].summary[0].text, first.output_text) == ("Hm.", "Looking.")
    assert (call.name, json.loads(call.arguments)) == ("weather", {"city": "Oslo"})
    assert (second.model, second.output_text, second.store) == ("small", "Hello there.", False)
    sent = json.dumps(provider.requests[-1].body)
    assert "c2lnbmVk" in sent and "Sunny." in sent and "c2lnbmVk" not in json.dumps(output)
    assert await app.charges() == [20, 20]


@pytest.mark.parametrize("streams", [False, True])
async def test_a_signature_with_no_reasoning_comes_before_the_answer(sdk, app, provider, streams):
    await app.add_provider(provider, protocol="gemini")
    provider.script(dialects.reply("gemini", text="Yes.", signature="c2lnbmVk"))

    signed, said = (await answer(sdk, streams=streams)).output

    assert (signed.summary, bool(signed.encrypted_content), said.type) == ([], True, "message")


async def test_nothing_of_it_is_stored(shared, sdk, app, provider):
    provider.script(says("Swordfish."))

    response = await answer(sdk, "Password?")

    rows = str(await rows_of(shared, app.tenant_id))
    assert "Swordfish" not in rows and "Password" not in rows
    assert await refusal(sdk.responses.retrieve(response.id)) == (404, None)
    assert (await app.get("/v1/sessions"))["data"] == []


async def test_one_key_makes_one_call(sdk, app, provider):
    keyed = sdk.with_options(default_headers={"Idempotency-Key": "k"})

    assert await answer(keyed) == await answer(keyed)
    assert (len(provider.requests), await app.charges()) == (1, [20])


@pytest.mark.parametrize("streams", [False, True])
async def test_an_answer_that_is_cut_off_is_incomplete(sdk, provider, streams):
    provider.script(dialects.reply("openai_chat", text="Hel", end="length"))

    response = await answer(sdk, max_output_tokens=16, streams=streams)

    assert (response.incomplete_details.reason, response.output[0].status) == (
        "max_output_tokens",
        "incomplete",
    )
    assert 16 in provider.requests[0].body.values()


async def test_a_stream_gives_text_as_it_comes_and_says_when_it_breaks(sdk, provider):
    provider.script([text("Hel"), gate := Gate(), drop()])

    with pytest.raises(openai.APIError) as raised:
        async for each in await ask(sdk, store=False, stream=True):
            if each.type == "response.output_text.delta":
                gate.open()

    assert (raised.value.code, len(provider.requests)) == ("provider_stream_broken", 1)


async def test_text_in_the_middle_of_a_call_leaves_the_call_whole(sdk, provider):
    def piece(**function):
        return delta(tool_calls=[{"index": 0, "id": "c", "function": function}])

    start = piece(name="weather", arguments='{"city":')
    provider.script([start, gate := Gate(), text("Wait."), piece(arguments='"Oslo"}'), says("")])

    async with sdk.responses.stream(**BODY, tools=[WEATHER]) as stream:
        async for each in stream:
            if each.type == "response.function_call_arguments.delta":
                gate.open()
        response = await stream.get_final_response()

    assert (response.output[0].arguments, response.output_text) == ('{"city":"Oslo"}', "Wait.")


async def test_settings_and_files_are_translated(sdk, app, provider):
    await app.add_model(capabilities={"images": True, "structured_output": True})
    shape = {"format": {"type": "json_schema", "name": "place", "schema": CITY}}
    input = [{"role": "developer", "content": "Rhyme."}, *PICTURE]

    response = await answer(sdk, input, instructions="Be brief.", temperature=0.5, text=shape)

    sent = provider.requests[0].body
    assert sent["messages"][0]["content"] == "Be brief.\n\nRhyme." and PNG in str(sent)
    assert sent["response_format"]["json_schema"]["schema"]["required"] == ["city"]
    assert sent["temperature"] == response.temperature == 0.5
    assert (await app.get("/v1/files"))["data"] == []


async def refused_fields(app, cases):
    return [
        (await app.post(PATH, BODY | fields, expect=400))["error"]["param"] for _, fields in cases
    ]


async def test_what_cannot_be_translated_is_refused_by_name(app, provider):
    output = {"type": "function_call_output", "call_id": "c", "output": "Sunny."}
    cases = [
        ("novelty", {"novelty": 1}),
        ("reasoning.context", {"reasoning": {"context": "all_turns"}}),
        ("truncation", {"truncation": "auto"}),
        ("top_logprobs", {"top_logprobs": 2}),
        ("tools[0].type", {"tools": [{"type": "custom", "name": "a"}]}),
        ("input[0].type", {"input": [{"type": "custom_tool_call"}]}),
        ("input[1].call_id", {"input": [HI, output]}),
        ("input[1]", {"input": [HI, {"role": "assistant", "content": "I"}]}),
        ("input", {"input": []}),
        ("model", {"model": None}),
    ]

    assert await refused_fields(app, cases) == [param for param, _ in cases]
    assert provider.requests == []


@pytest.mark.parametrize("streams", [False, True])
async def test_its_own_protocol_passes_what_is_unknown_both_ways(app, provider, native, streams):
    item = {"type": "novel_call", "id": "nc_1", "novelty": 2}
    usage = {"input_tokens": 10, "output_tokens": 5, "novel_tokens": 3, "cost": 0.1}
    response = {"id": "resp_theirs", "model": "small-v1", "novelty": 4}
    final = response | {"status": "completed", "output": [item], "usage": usage}
    provider.script(
        [
            event({"type": "response.created", "response": response}),
            event({"type": "response.novelty.delta", "delta": "x"}),
            event({"type": "response.output_item.done", "output_index": 0, "item": item}),
            event({"type": "response.completed", "response": final}),
        ]
    )
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "theirs"}
    fields = {
        "novelty": 1,
        "tools": [{"type": "custom", "name": "a"}],
        "input": [thought, item, {"type": "message", "id": "msg_1", **HI}],
    }

    answered = await app.request("POST", PATH, BODY | fields | {"stream": streams})

    sent = provider.requests[0].body
    assert {name: sent[name] for name in fields} == fields
    assert (sent["model"], sent["store"]) == ("small-v1", False)
    *events, last = documents_in(answered.text)
    shown = last.get("response", last)
    assert (shown["novelty"], shown["output"], shown["usage"]["novel_tokens"]) == (4, [item], 3)
    assert ("response.novelty.delta" in [each["type"] for each in events]) == streams
    assert not any(word in answered.text for word in ("small-v1", "resp_theirs", '"cost"'))
    assert await app.charges() == [20]


async def test_what_changes_the_price_or_reaches_the_providers_store_does_not_pass(
    app, provider, native
):
    def said(part):
        return {"input": [{"role": "user", "content": [part]}]}

    screenshot = {"type": "computer_call_output", "call_id": "c", "output": {"file_id": "file-1"}}
    hosted = [{"type": "file_search", "vector_store_ids": ["vs_1"]}]
    cases = [
        ("service_tier", {"service_tier": "priority"}),
        ("reasoning.mode", {"reasoning": {"mode": "pro"}}),
        ("models", {"models": ["dearer"]}),
        ("previous_response_id", {"previous_response_id": "resp_1"}),
        ("conversation", {"conversation": "conv_1"}),
        ("prompt", {"prompt": {"id": "pmpt_1"}}),
        ("background", {"background": True}),
        ("tools[0].type", {"tools": [{"type": "web_search"}]}),
        ("tools[0].type", {"tools": hosted}),
        (
            "tools[0].type",
            {"tools": [{"type": "shell", "environment": {"type": "container_auto"}}]},
        ),
        ("input[0].tools[0].type", {"input": [{"type": "additional_tools", "tools": hosted}]}),
        ("input[0].id", {"input": [{"type": "item_reference", "id": "msg_1"}]}),
        ("input[0]", {"input": [{"type": "web_search_call", "id": "ws_1"}]}),
        ("input[0].output.file_id", {"input": [screenshot]}),
        ("input[0].content[0].file_id", said({"type": "input_file", "file_id": "file-1"})),
        ("input[0].content[0].file_id", said({"type": "input_video", "file_id": "file-1"})),
    ]

    assert await refused_fields(app, cases) == [param for param, _ in cases]
    assert provider.requests == []


async def test_its_own_protocol_gets_files_and_no_id_to_look_up(app, provider, native):
    await app.add_model(capabilities={"images": True})
    answer = {"type": "message", "role": "assistant", "content": "Yes?"}
    history = [HI, {"type": "reasoning", "id": "rs_1", "summary": []}, answer | {"id": "msg_1"}]

    await app.post(PATH, BODY | {"input": [*history, *PICTURE]})

    _, said, shown = provider.requests[0].body["input"]
    assert (said, shown["content"][-1]["image_url"]) == (answer, PNG)


async def test_a_search_that_has_a_fee_is_passed_on_and_charged(app, provider, native):
    await app.add_model(price={"input": "1", "output": "2", "fees": {"web_search": "0.01"}})
    *start, _ = dialects.reply("openai_responses", text="Found.")
    usage = {"input_tokens": 10, "output_tokens": 5}
    searches = {"web_search": {"num_requests": 2}}
    final = {"status": "completed", "usage": usage, "tool_usage": searches}
    provider.script([start, event({"type": "response.completed", "response": final})])

    await app.post(PATH, BODY | {"tools": [{"type": "web_search"}]})

    sent = provider.requests[0].body
    assert (sent["tools"], sent["max_tool_calls"]) == ([{"type": "web_search"}], 5)
    assert await app.charges() == [20_020]


async def test_a_stream_that_fails_before_any_output_falls_back(sdk, app, provider):
    await app.add_provider(provider, "other", protocol="openai_responses")
    await app.add_model("spare")
    await app.add_model(provider="other", fallbacks=["spare"])
    failed = {"status": "failed", "error": {"code": "server_error", "message": "Down."}}
    opened = event({"type": "response.created", "response": {"status": "in_progress"}})
    provider.script([opened, event({"type": "response.failed", "response": failed})])

    response = await answer(sdk, streams=True)

    assert (response.model, response.output_text) == ("spare", "Hello there.")


@pytest.mark.parametrize("streams", [False, True])
async def test_events_as_sparse_as_llama_cpps_are_made_whole(sdk, provider, native, streams):
    part = {"type": "output_text", "text": "Looking."}
    said = {"type": "message", "id": "msg_1", "role": "assistant", "content": [part]}
    call = {"type": "function_call", "call_id": "fc_1", "name": "weather", "arguments": "{}"}
    sent = [
        ("created", {"response": {"id": "resp_1", "status": "in_progress"}}),
        ("output_item.added", {"item": said | {"content": []}}),
        ("content_part.added", {"item_id": "msg_1", "part": part | {"text": ""}}),
        ("output_text.delta", {"item_id": "msg_1", "delta": "Looking."}),
        ("output_item.added", {"item": call | {"arguments": ""}}),
        ("function_call_arguments.delta", {"item_id": "fc_1", "delta": "{}"}),
        ("output_text.done", {"item_id": "msg_1", "text": "Looking."}),
        ("content_part.done", {"item_id": "msg_1", "part": part}),
        ("output_item.done", {"item": said}),
        ("output_item.done", {"item": call}),
        ("completed", {"response": {"status": "completed", "output": [said, call]}}),
    ]
    provider.script([event({"type": f"response.{type}", **fields}) for type, fields in sent])

    response = await answer(sdk, tools=[WEATHER], streams=streams)

    assert (response.output_text, response.output[1].id) == ("Looking.", "fc_1")


async def test_text_with_no_part_announced_is_read_by_the_sdk(unchecked, native):
    assert (await answer(unchecked, streams=True)).output_text == "Hello there."


async def test_an_answer_that_its_provider_sends_whole_is_still_streamed(sdk, provider, native):
    said = {"type": "message", "content": [{"type": "output_text", "text": "Whole."}]}
    provider.script([json.dumps({"status": "completed", "output": [said]}).encode()])

    events = [each async for each in await ask(sdk, store=False, stream=True)]

    assert [e.delta for e in events if e.type == "response.output_text.delta"] == ["Whole."]


async def test_a_providers_refusal_keeps_its_class(sdk, app, provider):
    provider.default = http_error(400, "No.")

    assert (await refusal(answer(sdk)))[0] == 400
    assert await app.charges() == []


@pytest.mark.slow
@each_recording
async def test_a_recording_comes_out_the_same(sdk, app, provider, recording, unchecked):
    await recording.serve(app, provider, times=10)
    # What a provider sends in this protocol passes as it is, whatever the specification says.
    client = unchecked if recording.protocol == "openai_responses" else sdk

    async def streamed():
        events = [each async for each in await ask(client, store=False, stream=True)]
        deltas = [each.delta for each in events if each.type == "response.output_text.delta"]
        assert "".join(deltas) == recording.expected.get("text", "".join(deltas))
        return events[-1].response

    for read in (lambda: answer(client), streamed):
        if recording.error:
            with pytest.raises(openai.APIError):
                await read()
            continue
        response = await read()
        calls = (item for item in response.output if item.type == "function_call")
        usage, details = response.usage, response.usage.input_tokens_details
        recording.check(
            text=response.output_text,
            calls=[(call.name, json.loads(call.arguments)) for call in calls],
            input_tokens=usage.input_tokens - details.cached_tokens - details.cache_write_tokens,
            cache_read_tokens=details.cached_tokens,
            cache_write_tokens=details.cache_write_tokens,
            output_tokens=usage.output_tokens,
        )
    if recording.error:
        assert await app.charges() == []
    else:  # Anthropic bills nothing for a refusal that comes before any output.
        charge = 0 if recording.name == "anthropic/refusal.jsonl" else recording.charge
        assert await app.charges() == [charge] * 2


@pytest.fixture
async def unchecked(app):
    """A client whose answers are not checked against the specification."""
    options = {"api_key": app.credential, "default_headers": {"Backstay-User": "u1"}}
    async with openai.AsyncOpenAI(base_url=f"{app.url}/openai/v1", **options) as client:
        yield client
