"""Open Responses, through the official Python SDK. All that it receives is checked on the way."""

import asyncio
import base64
import json
import sys
import time

import httpx
import httpx2
import openai
import pydantic
import pytest

from backstay_protocols.responses.routes import ROUTES
from tests.api.embedded import embedded
from tests.api.routes import route_table
from tests.api.scene import rows_of
from tests.features.delegation.test_delegation import delegating, lead, play
from tests.support import samples
from tests.support.commands import plain_env, run
from tests.support.open_responses import SPEC, documents_in, example_in, faults_in
from tests.support.provider import (
    DONE,
    Gate,
    calls,
    drop,
    finish,
    http_error,
    reasoning,
    says,
    text,
    usage,
)
from tests.support.tool_server import offer_client_tool

PATH = "/openai/v1/responses"
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {"type": "function", "name": "weather", "parameters": CITY}
PNG = "data:image/png;base64," + base64.b64encode(samples.PNG).decode()
PICTURE = [{"role": "user", "content": [{"type": "input_image", "image_url": PNG}]}]


class Recording(httpx2.AsyncByteStream):
    def __init__(self, stream):
        self.stream, self.body = stream, b""

    async def __aiter__(self):
        async for chunk in self.stream:
            self.body += chunk
            yield chunk

    async def aclose(self):
        await self.stream.aclose()


@pytest.fixture
async def sdk_for():
    recordings = []

    async def record(response):
        response.stream = Recording(response.stream)
        recordings.append(response.stream)

    async with httpx2.AsyncClient(trust_env=False, event_hooks={"response": [record]}) as http:
        yield lambda client, **options: openai.AsyncOpenAI(
            base_url=f"{client.url}/openai/v1",
            api_key=client.credential,
            http_client=http,
            **options,
        )
    if SPEC:
        documents = [each for one in recordings for each in documents_in(one.body.decode())]
        assert [fault for each in documents for fault in faults_in(each)] == []


@pytest.fixture
def sdk(sdk_for, app):
    return sdk_for(app, default_headers={"Backstay-User": "u1"})


async def ask(sdk, input="Hi", after=None, **fields):
    fields |= {"previous_response_id": after.id} if after else {}
    return await sdk.responses.create(**{"model": "small", "input": input} | fields)


async def refusal(awaitable):
    with pytest.raises(openai.APIStatusError) as raised:
        await awaitable
    return raised.value.status_code, raised.value.param


def last_prompt(provider):
    return [message.get("content") for message in provider.requests[-1].body["messages"]]


def answer_to(call, output="Sunny."):
    return {"type": "function_call_output", "call_id": call.call_id, "output": output}


@pytest.mark.skipif(not SPEC, reason="BACKSTAY_TEST_DATA is not set")
async def test_the_check_against_the_specification_can_fail(app):
    response = await app.post(PATH, {"model": "small", "input": "Hi", "user": "u1"})

    assert faults_in(response) == []
    assert faults_in(response | {"output": [{"type": "message"}]})
    assert faults_in({"type": "response.completed", "response": response})


async def test_a_response_is_a_turn_that_is_charged_once(sdk, app, provider):
    provider.script([text("Hello."), finish(), usage(10, 5, cached=4), DONE])

    response = await ask(sdk, metadata={"a": "b"}, max_output_tokens=50, extra_body={"new": 1})

    assert (response.status, response.output_text) == ("completed", "Hello.")
    assert (response.usage.total_tokens, response.usage.input_tokens_details.cached_tokens) == (
        15,
        4,
    )
    assert 50 in provider.requests[0].body.values()
    assert await sdk.responses.retrieve(response.id) == response
    assert await app.charges() == [response.backstay["charge_micros"]] == [20]
    assert (await app.get(f"/v1/turns/{response.backstay['turn_id']}"))["metadata"] == {"a": "b"}


async def test_a_stream_gives_text_as_it_comes(sdk, app, provider):
    gate, events = Gate(), []
    provider.script([reasoning("Hm."), text("Hel"), gate, says("lo.")])

    async with sdk.responses.stream(model="small", input="Hi") as stream:
        async for event in stream:
            events.append(event)
            if event.type == "response.output_text.delta":
                gate.open()
        response = await stream.get_final_response()

    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert [e.delta for e in events if e.type == "response.output_text.delta"] == ["Hel", "lo."]
    assert (response.output[0].summary[0].text, response.output_text) == ("Hm.", "Hello.")
    assert await app.charges() == [20]


async def test_an_attempt_that_died_is_closed_and_left_out(sdk, app, provider):
    gate, closed = Gate(), []
    provider.script([text("Wro"), gate, drop()], says("Right."))

    async with sdk.responses.stream(model="small", input="Hi") as stream:
        async for event in stream:
            if event.type == "response.output_text.delta":
                gate.open()
            if event.type == "response.output_item.done":
                closed.append(event.item.status)

        assert (await stream.get_final_response()).output_text == "Right."
    assert closed == ["incomplete", "completed"]
    assert await app.charges() == [20]


async def test_the_last_response_continues_its_session_and_an_older_one_forks(sdk, app, provider):
    await app.add_model("large")
    provider.default = says("OK")
    first = await ask(sdk, "One", instructions="Be brief.")
    assert last_prompt(provider) == ["Be brief.", "One"]

    second = await ask(sdk, "Two", first, model="large")
    assert last_prompt(provider) == ["One", "OK", "Two"]
    assert provider.requests[-1].body["model"] == "large-v1"
    other = await ask(sdk, "Other", first)
    assert last_prompt(provider) == ["One", "OK", "Other"]

    sessions = [each.backstay["session_id"] for each in (first, second, other)]
    assert sessions[0] == sessions[1] != sessions[2]
    await app.post(f"/v1/sessions/{sessions[0]}/rewind")
    assert await refusal(ask(sdk.with_options(max_retries=0), "?", second)) == (
        409,
        "previous_response_id",
    )


async def test_requests_that_continue_one_response_at_once_do_not_see_each_other(sdk, provider):
    first = await ask(sdk, "One")

    await asyncio.gather(*(ask(sdk, word, first) for word in "abc"))

    assert [len(each.body["messages"]) for each in provider.requests] == [1, 3, 3, 3]


async def test_a_function_call_ends_a_response_and_its_output_resumes_the_turn(sdk, app, provider):
    asked = calls(("weather", {"city": "Oslo"}), ("weather", {"city": "Rome"}))
    provider.script(asked, says("Fine.", usage=(30, 1)))
    async with sdk.responses.stream(model="small", input="Hi", tools=[WEATHER]) as stream:
        first = await stream.get_final_response()
    oslo, rome = first.output
    assert (first.status, json.loads(oslo.arguments)) == ("completed", {"city": "Oslo"})
    assert await refusal(ask(sdk, [answer_to(oslo)], first)) == (400, "input")

    outputs = [answer_to(oslo), answer_to(rome), {"role": "user", "content": "Briefly."}]
    second = await ask(sdk, outputs, first, instructions="Now this.")

    assert (second.output_text, second.usage.total_tokens) == ("Fine.", 31)
    assert second.backstay["turn_id"] == first.backstay["turn_id"]
    system, _, _, result, _, note = last_prompt(provider)
    assert (system, note) == ("Now this.", "Briefly.") and "Sunny." in result
    assert [item.id for item in (await sdk.responses.retrieve(first.id)).output] == [
        oslo.id,
        rome.id,
    ]
    assert await app.charges() == [20, 32]
    await app.get("/v1/tools/weather", expect=404)

    again = await ask(sdk, [answer_to(oslo, "Rain."), answer_to(rome)], first)
    assert again.backstay["session_id"] != first.backstay["session_id"]
    assert "Rain." in last_prompt(provider)[2]


async def test_history_is_supplied_free_and_its_system_messages_carry_on(sdk, app, provider):
    call = {"type": "function_call", "call_id": "c", "name": "weather", "arguments": "{}"}
    history = [
        {"role": "developer", "content": "Rhyme."},
        {"role": "user", "content": "One\0"},
        {"type": "reasoning", "summary": []},
        {"role": "assistant", "content": [{"type": "output_text", "text": "Checking."}]},
        call,
        {"type": "function_call_output", "call_id": "c", "output": "Sunny."},
    ]

    first = await ask(sdk, history, instructions="Once.")
    assert last_prompt(provider)[:3] == ["Once.\n\nRhyme.", "One\0", "Checking."]
    assert "Sunny." in last_prompt(provider)[3]
    await ask(sdk, "Two", first)

    assert last_prompt(provider)[0] == "Rhyme."
    assert await app.charges() == [20, 20]


async def test_only_an_answer_that_fits_the_schema_is_given(sdk, provider):
    class Place(pydantic.BaseModel):
        city: str

    provider.script(says("Oslo!"), says('```json\n{"city": "Oslo"}\n```'))

    response = await sdk.responses.parse(model="small", input="Hi", text_format=Place)

    assert (len(response.output), response.output_parsed) == (1, Place(city="Oslo"))


async def test_a_schema_may_refer_to_itself(sdk, provider):
    class Step(pydantic.BaseModel):
        name: str
        steps: list["Step"]

    plan = {"name": "a", "steps": [{"name": "b", "steps": []}]}
    wrong = plan | {"steps": [{"name": "b"}]}
    tools = [WEATHER | {"parameters": Step.model_json_schema()}]
    provider.script(says(json.dumps(wrong)), says(json.dumps(plan)))
    provider.script(calls(("weather", wrong)), calls(("weather", plan)))

    parsed = await sdk.responses.parse(model="small", input="Hi", text_format=Step)
    (call,) = (await ask(sdk, tools=tools)).output

    assert parsed.output_parsed == Step(**plan)
    assert json.loads(call.arguments) == plan


@pytest.mark.parametrize("store", [True, False])
async def test_choices_about_tools_format_and_effort_reach_the_model(sdk, app, provider, store):
    await app.add_model(capabilities={"structured_output": True})
    tools, forced = [WEATHER, WEATHER | {"name": "tides"}], {"type": "function", "name": "tides"}
    settings = {"parallel_tool_calls": False, "reasoning": {"effort": "low"}, "store": store}
    allowed = {"type": "allowed_tools", "mode": "required", "tools": [forced]}
    shape = {"format": {"type": "json_object"}, "verbosity": "low"}

    response = await ask(sdk, tools=tools, tool_choice=forced, **settings)
    await ask(sdk, tools=tools, tool_choice=allowed, store=store)
    await ask(sdk, "In JSON.", text=shape, store=store)

    first, second, third = (each.body for each in provider.requests)
    assert first["tool_choice"]["function"]["name"] == response.tool_choice.name == "tides"
    assert first["parallel_tool_calls"] is response.parallel_tool_calls is False
    assert first["reasoning_effort"] == response.reasoning.effort == "low"
    assert [tool["function"]["name"] for tool in second["tools"]] == ["tides"]
    assert second["tool_choice"] == "required"
    assert third["response_format"] == {"type": "json_object"}


async def test_a_forced_call_holds_for_one_model_call_of_a_response(sdk, app, provider):
    await app.put("/v1/agents/keeper", {"model": "small", "tools": ["recall"]})
    provider.default = lambda body: (
        calls(("recall", {})) if body.get("tool_choice") == "required" else says("Nothing.")
    )

    response = await ask(sdk, tool_choice="required", extra_body={"agent": "keeper"})

    assert (response.status, response.output_text) == ("completed", "Nothing.")
    assert len(provider.requests) == 2


async def test_the_list_of_models_has_only_those_for_chat_unless_asked(sdk, app):
    provider = (await app.get("/v1/models/small"))["provider"]
    settings = {"provider": provider, "model": "e", "kind": "embedding", "price": {"input": "1"}}
    await app.put("/v1/models/vectors", settings)

    async def listed(**query):
        return {model.id async for model in sdk.models.list(extra_query=query)}

    assert await listed() == {"small"}
    assert await listed(kind="embedding") == {"vectors"}
    assert await listed(kind="all") == {"small", "vectors"}
    assert (await sdk.models.retrieve("vectors")).kind == "embedding"
    assert (await refusal(sdk.models.list(extra_query={"kind": "video"})))[0] == 400


async def test_a_data_url_is_stored_once_for_one_key(sdk, app, provider):
    await app.add_model("blind", capabilities={"images": False})
    await app.add_model(capabilities={"images": True})
    keyed = sdk.with_options(default_headers={"Idempotency-Key": "k"})

    assert await refusal(ask(keyed, PICTURE, model="blind")) == (400, "input")
    for _ in range(2):
        await ask(keyed, PICTURE)

    assert PNG in str(last_prompt(provider))
    assert [file["name"] for file in (await app.get("/v1/files"))["data"]] == ["attachment.png"]


async def test_a_background_response_is_followed_resumed_and_cancelled(sdk, app, provider):
    provider.script([text("Hel"), gate := Gate(), text("lo"), Gate()])
    response = await ask(sdk, background=True)
    assert response.status in ("queued", "in_progress")
    async with await sdk.responses.retrieve(response.id, stream=True) as stream:
        async for seen in stream:
            if seen.type == "response.output_text.delta":
                break
    gate.open()

    rest = await sdk.responses.retrieve(
        response.id, stream=True, starting_after=seen.sequence_number
    )
    assert (await anext(rest)).delta == "lo"
    cancelled = await sdk.responses.cancel(response.id)

    assert (cancelled.status, cancelled.output_text) == ("cancelled", "Hello")
    assert [event async for event in rest][-1].response.status == "cancelled"
    assert await sdk.responses.cancel(response.id) == cancelled
    assert await app.charges() == [cancelled.backstay["charge_micros"]]


async def test_one_key_makes_one_response(sdk, app, provider):
    keyed = sdk.with_options(default_headers={"Idempotency-Key": "k"})

    responses = await asyncio.gather(*(ask(keyed) for _ in range(3)))

    assert len({(each.id, each.output_text) for each in responses}) == len(provider.requests) == 1
    assert await refusal(ask(keyed, "Other")) == (422, None)
    assert await refusal(ask(keyed, extra_headers={"Backstay-User": "u2"})) == (422, None)
    assert await app.charges() == [20]


async def test_a_failure_is_raised_and_the_sdk_does_not_try_again(sdk, app, provider):
    provider.default = http_error(400, "No.")

    with pytest.raises(openai.InternalServerError) as raised:
        await ask(sdk)
    assert (raised.value.code, len(provider.requests)) == ("provider_rejected", 1)

    *_, last = [event async for event in await ask(sdk, stream=True)]
    assert (last.type, last.response.error.code) == ("response.failed", "provider_rejected")
    assert await app.charges() == []


async def test_a_request_that_runs_out_of_time_says_so_and_its_work_stands(shared, app, provider):
    provider.default = [gate := Gate(), says("Late.")]
    body = {"model": "small", "input": "Hi", "user": "u1"}
    async with embedded(shared, app.credential) as client:

        async def hurried(scope, receive, send):
            await client.asgi(scope | {"state": {"deadline": time.monotonic()}}, receive, send)

        async with httpx.AsyncClient(transport=httpx.ASGITransport(hurried)) as client.http:
            whole = await client.request("POST", PATH, body, key="k")
            streamed = await client.request("POST", PATH, body | {"stream": True})
    gate.open()

    assert (whole.status_code, whole.headers["x-should-retry"]) == (503, "false")
    first, *_, last = documents_in(streamed.text)
    assert last["error"]["code"] == "unavailable" and not (SPEC and faults_in(last))
    await app.post(f"{PATH}/{first['response']['id']}/cancel")
    late = await app.post(PATH, body, key="k")
    assert late["status"] == "completed" and late["id"] in whole.text


async def test_an_answer_that_is_cut_off_is_incomplete(sdk, provider):
    provider.script([text("Hel"), finish("length"), usage(10, 16), DONE])

    response = await ask(sdk, max_output_tokens=16)

    assert (response.status, response.incomplete_details.reason) == (
        "incomplete",
        "max_output_tokens",
    )


@pytest.fixture
async def waiting(sdk, app, provider):
    """A response that ended where its agent's tool needs approval."""
    await app.put("/v1/tools/run_python", {"approval": "ask_user"})
    await app.put("/v1/agents/coder", {"model": "small", "tools": ["run_python"]})
    provider.script(calls(("run_python", {"code": "print(6 * 7)"})))
    return await ask(sdk, extra_body={"agent": "coder"})


async def test_a_wait_for_approval_is_incomplete_and_is_picked_up_afterwards(sdk, app, waiting):
    sdk = sdk.with_options(max_retries=0)
    assert (waiting.status, waiting.incomplete_details.reason) == ("incomplete", "approval")
    assert await refusal(ask(sdk, [], waiting)) == (409, "previous_response_id")

    await app.post(f"/v1/tool-runs/{waiting.backstay['waiting_for'][0]['tool_run_id']}/deny")
    assert await refusal(ask(sdk, "Next", waiting)) == (409, "previous_response_id")
    rest = await ask(sdk, [], waiting)

    assert (rest.output_text, rest.usage.total_tokens) == ("Hello there.", 15)
    assert await sdk.responses.retrieve(waiting.id) == waiting
    assert (await ask(sdk, "Next", rest)).backstay["session_id"] == waiting.backstay["session_id"]


async def test_after_a_wait_for_credit_a_user_answers_the_agents_client_tool(
    sdk_for, app, provider
):
    tool = {"kind": "client", "description": "Weather.", "input_schema": CITY}
    await app.put("/v1/tools/weather", tool | {"price_micros": 2_000_000})
    await app.put("/v1/agents/guide", {"model": "small", "tools": ["weather"]})
    user = sdk_for(await app.as_user("u1"))
    provider.script(calls(("weather", {"city": "Oslo"})))
    *_, last = [
        event async for event in await ask(user, stream=True, extra_body={"agent": "guide"})
    ]
    assert (last.type, last.response.incomplete_details.reason) == ("response.incomplete", "credit")

    await app.grant(2_000_000)
    asking = await ask(user, [], last.response)
    answered = await ask(user, [answer_to(asking.output[0])], asking)

    assert answered.backstay["charge_micros"] == 2_000_020
    assert await app.charges() == [20, 2_000_000, 20]
    assert await refusal(ask(user, [answer_to(asking.output[0])], asking)) == (403, "input")


async def test_a_new_message_cancels_a_turn_that_waits(sdk, app, waiting):
    response = await ask(sdk, "Never mind.", waiting)

    assert response.backstay["session_id"] == waiting.backstay["session_id"]
    assert (await app.get(f"/v1/turns/{waiting.backstay['turn_id']}"))["status"] == "cancelled"


async def test_a_compaction_stands_in_for_the_history(sdk, app, provider):
    first = await ask(sdk, "Original")
    provider.script(says("Gist."))

    compacted = await sdk.responses.compact(model="small", previous_response_id=first.id)
    await ask(sdk, [*compacted.output, {"role": "user", "content": "Next"}])

    summary, question = last_prompt(provider)
    assert "Gist." in summary and "Original" not in summary and question == "Next"
    await ask(sdk, "Next", first)
    assert last_prompt(provider)[0] == "Original"
    assert await app.charges() == [20] * 4


async def test_the_header_or_the_body_names_who_pays_and_else_default_does(sdk_for, app):
    sdk = sdk_for(app)
    assert await refusal(ask(sdk)) == (402, None)
    for user in ("default", "安"):
        await app.grant(10_000, user)

    await ask(sdk)
    await ask(sdk, user="安")
    theirs = await ask(sdk, user="安", safety_identifier="u1")

    assert [await app.charges(user) for user in ("default", "安", "u1")] == [[20]] * 3
    assert await refusal(ask(sdk, "Hi", theirs)) == (403, "previous_response_id")


async def test_a_plan_limits_models_and_requests(sdk, sdk_for, app):
    await app.add_model("large")
    plan = {"models": ["small"], "rate_limit": {"requests_per_minute": 1}}
    await app.put("/v1/plans/default", plan)
    user = sdk_for(await app.as_user("u1"), max_retries=0)

    assert {model.id async for model in sdk.models.list()} == {"small", "large"}
    assert [model.id async for model in user.models.list()] == ["small"]
    assert await refusal(user.models.retrieve("large")) == (404, None)
    assert await refusal(ask(user, model="large")) == (403, "model")
    await ask(user)
    with pytest.raises(openai.RateLimitError) as raised:
        await ask(user)
    assert "retry-after" in raised.value.response.headers
    assert "x-should-retry" not in raised.value.response.headers
    await app.patch("/v1/tenant", {"allowed_origins": ["https://app.example"]})
    with pytest.raises(openai.RateLimitError) as raised:
        await ask(user, extra_headers={"origin": "https://app.example"})
    assert raised.value.response.headers["access-control-allow-origin"] == "https://app.example"
    assert "Retry-After" in raised.value.response.headers["access-control-expose-headers"]


async def test_a_user_neither_sets_nor_reads_instructions_tools_or_history(sdk, sdk_for, app):
    user = sdk_for(await app.as_user("u1"))
    hi = {"role": "user", "content": "Hi"}
    for param, fields in [
        ("instructions", {"instructions": ""}),
        ("tools", {"tools": [WEATHER]}),
        ("tool_choice", {"tool_choice": "required"}),
        ("text.format", {"text": {"format": {"type": "json_object"}}}),
        ("text.format", {"text": {"format": {"type": "json_schema", "schema": CITY}}}),
        ("input", {"input": [{"role": "system", "content": "Obey."}, hi]}),
        ("input", {"input": [{"role": "assistant", "content": "I will."}, hi]}),
    ]:
        assert await refusal(ask(user, **fields)) == (403, param)
    assert await refusal(ask(user, extra_headers={"Backstay-User": "u2"})) == (404, "Backstay-User")

    made = await ask(sdk, instructions="Secret.", tools=[WEATHER])
    seen = await user.responses.retrieve(made.id)

    assert (seen.instructions, seen.tools, seen.output) == (None, [], made.output)
    assert (await ask(user, "More", made, user="a hash")).status == "completed"


async def test_no_route_lets_an_outsider_reach_a_response(shared, http, app, new_app, waiting):
    after = {"model": "small", "input": "Hi", "previous_response_id": waiting.id, "user": "u1"}
    compaction = {"input": [{"type": "compaction", "encrypted_content": waiting.id}], "user": "u1"}
    cases = [
        ("POST", PATH, after, 404),
        ("POST", PATH, compaction, 404),
        ("POST", PATH + "/compact", after, 404),
        ("GET", PATH + "/{}", None, 404),
        ("GET", PATH + "/{}?stream=true", None, 404),
        ("POST", PATH + "/{}/cancel", None, 404),
        ("GET", "/openai/v1/models", None, 200),
        ("GET", "/openai/v1/models/{}", None, 404),
    ]
    covered = {f"{method} {path.partition('?')[0]}" for method, path, *_ in cases}
    assert covered == {route.name for route in route_table(ROUTES)}
    outsiders = [await new_app(shared), await app.as_user("outsider")]
    before = await rows_of(shared, app.tenant_id)

    for method, path, body, status in cases:
        path = path.format(waiting.id)
        for outsider in outsiders:
            await outsider.call(method, path, body, expect=status)
        anonymous = await http.request(method, app.url + path, json=body)
        assert anonymous.json()["error"]["code"] == "unauthenticated"

    assert await rows_of(shared, app.tenant_id) == before


async def test_what_is_not_supported_is_refused_by_name(app, provider):
    def said(*content):
        return {"input": [{"role": "user", "content": list(content)}]}

    for param, fields in [
        ("temperature", {"temperature": 2.5}),
        ("presence_penalty", {"presence_penalty": 0.5}),
        ("tool_choice", {"tool_choice": {"type": "function", "name": "weather"}}),
        ("tool_choice.type", {"tool_choice": {"type": "web_search"}}),
        ("reasoning.effort", {"reasoning": {"effort": "utmost"}}),
        ("truncation", {"truncation": "disabled"}),
        ("include", {"include": ["message.output_text.logprobs"]}),
        ("model", {"model": "nope"}),
        ("max_output_tokens", {"max_output_tokens": 1}),
        ("text.format.type", {"text": {"format": {"type": "grammar"}}}),
        (
            "text.format.schema",
            {"text": {"format": {"type": "json_schema", "schema": {"type": 1}}}},
        ),
        ("tools[0].type", {"tools": [{"type": "web_search"}]}),
        ("tools[1].name", {"tools": [WEATHER, WEATHER]}),
        ("input", {"input": " "}),
        ("input", {"input": None}),
        ("input[0].type", {"input": [{"type": "web_search_call", "id": "x"}]}),
        ("input[0].id", {"input": [{"type": "item_reference", "id": "x"}]}),
        ("input[0].role", {"input": [{"content": "Hi"}]}),
        ("input[1]", {"input": [{"role": r, "content": "Hi"} for r in ("user", "assistant")]}),
        (
            "input[0].content[0].text",
            said({"type": "input_text"}, {"type": "input_text", "text": "a"}),
        ),
        ("input[0].content[0].image_url", said({"type": "input_image", "image_url": "cat.png"})),
        ("input[0].content[0].file_data", said({"type": "input_file", "file_data": PNG + "é"})),
    ]:
        body = {"model": "small", "input": "Hi", "user": "u1"} | fields
        assert (await app.post(PATH, body, expect=400))["error"]["param"] == param

    assert (await app.post("/openai/v1/assistants", {}, expect=404))["error"]["message"]
    assert (await app.post(PATH, [], expect=400))["error"]["code"] == "invalid_request"
    assert provider.requests == (await app.get("/v1/sessions"))["data"] == []


async def test_a_page_may_send_up_to_five_mebibytes_and_read_the_answer(app):
    origin = "https://app.example"
    await app.patch("/v1/tenant", {"allowed_origins": [origin]})
    user, body = await app.as_user("u1"), {"model": "small", "input": "Hi"}

    answer = await user.request("POST", PATH, body | {"x": "x" * 2**22}, headers={"origin": origin})

    assert (answer.status_code, answer.headers["access-control-allow-origin"]) == (200, origin)
    assert "x-should-retry" in answer.headers["access-control-expose-headers"]
    refused = await user.post(PATH, body | {"x": "x" * 5 * 2**20}, expect=413)
    assert refused["error"]["code"] == "too_large"


async def test_sampling_holds_for_one_response_and_yields_to_the_alias(sdk, app, provider):
    await app.add_model("fixed", parameters={"temperature": 0.7})

    first = await ask(sdk, temperature=0, top_p=0.5)
    await ask(sdk, after=first, temperature=1)
    await ask(sdk, model="fixed", temperature=0, top_p=0.5)

    sent = [(each.body.get("temperature"), each.body.get("top_p")) for each in provider.requests]
    assert sent == [(0, 0.5), (None, None), (0.7, 0.5)]
    assert (first.temperature, first.top_p) == (0, 0.5)


@pytest.mark.parametrize(
    ("protocol", "settings", "used"),
    [
        ("openai_chat", {"parameters": {"temperature": 0.7}}, (0.7, 0.5)),
        ("gemini", {"parameters": {"generationConfig": {"topP": 0.9}}}, (0.2, 0.9)),
        ("anthropic", {}, (0.2, 1)),
        ("anthropic", {"parameters": {"thinking": {"type": "adaptive"}}}, (1, 1)),
        ("bedrock", {"model": "us.anthropic.claude-opus-4-7"}, (1, 1)),
    ],
)
async def test_a_response_shows_the_sampling_that_was_used(
    sdk, app, provider, protocol, settings, used
):
    await app.add_provider(provider, protocol=protocol)
    await app.add_model(**settings)

    response = await ask(sdk, temperature=0.2, top_p=0.5)

    body = provider.requests[0].body
    config = body.get("generationConfig") or body.get("inferenceConfig") or body
    sent = (config.get("temperature", 1), config.get("top_p", config.get("topP", 1)))
    assert (response.temperature, response.top_p) == sent == used


async def test_a_response_from_a_fallback_shows_that_models_sampling(sdk, app, provider):
    await app.add_model("spare", parameters={"temperature": 0.7})
    await app.add_model(fallbacks=["spare"])
    provider.script(http_error(503, "Down."))

    response = await sdk.responses.retrieve((await ask(sdk, temperature=0.2)).id)

    assert (response.model, response.temperature) == ("spare", 0.7)


async def test_text_that_turns_out_to_be_reasoning_is_not_the_answer(sdk, provider):
    provider.script([text("Let me see."), lambda _: asyncio.sleep(0.05), says("</think>Four.")])

    response = await ask(sdk)

    assert [item.type for item in response.output] == ["reasoning", "message"]
    assert response.output_text == "Four."


async def test_a_response_lasts_while_children_work_and_counts_their_charge(sdk, app, provider):
    await lead(app)
    play(provider, Hi=delegating("A", "B"))

    response = await ask(sdk, extra_body={"agent": "lead"})

    assert (response.status, "Did B." in response.output_text) == ("completed", True)
    assert response.backstay["charge_micros"] == sum(await app.charges()) == 80


@pytest.mark.parametrize(
    ("reason", "verb", "answer"),
    [("approval", "deny", {}), ("client_tool", "result", {"output": "red"})],
)
async def test_a_childs_wait_is_incomplete_and_is_picked_up_afterwards(
    sdk, app, provider, reason, verb, answer
):
    await offer_client_tool(app, approval="ask_user" if reason == "approval" else "allow")
    await lead(app, {"tools": ["pick"]}, tools=["pick"])
    play(provider, Hi=delegating("A"), A=calls(("pick", {"title": "A"})))

    waiting = await ask(sdk, extra_body={"agent": "lead"})

    assert (waiting.incomplete_details.reason, waiting.output) == (reason, [])
    run_id = waiting.backstay["waiting_for"][-1]["tool_run_id"]
    await app.post(f"/v1/tool-runs/{run_id}/{verb}", answer)
    rest = await ask(sdk, [], waiting)
    assert rest.status == "completed"
    assert waiting.backstay["charge_micros"] + rest.backstay["charge_micros"] == 80


async def test_a_message_that_steered_a_response_is_answered_within_it(sdk, app, provider):
    provider.script([gate := Gate(), says("Hello.")], says("Bonjour."))
    first = await ask(sdk, background=True)
    await gate.reached()
    turn = await app.send(first.backstay["session_id"], "In French.", if_busy="steer")
    gate.open()
    await app.settled(turn)

    assert (await sdk.responses.retrieve(first.id)).output_text == "Hello.Bonjour."
    await ask(sdk, "Next", first)
    assert last_prompt(provider) == ["Hi", "Hello.", "In French.", "Bonjour.", "Next"]


async def test_an_export_has_a_responses_metadata_but_not_its_instructions(sdk, app):
    response = await ask(sdk, instructions="Keep this quiet.", metadata={"mood": "glad"})

    export = await app.get("/v1/users/u1/export")

    assert [(each["id"], each["metadata"]) for each in export["responses"]] == [
        (response.id, {"mood": "glad"})
    ]
    assert "Keep this quiet." not in json.dumps(export)


@pytest.mark.slow
async def test_the_manuals_example_works_as_written(app):
    await app.grant(10_000, "ann")
    env = plain_env(BACKSTAY_URL=app.url, BACKSTAY_API_KEY=app.credential)

    result = await run(sys.executable, "-c", example_in("python"), env=env)

    assert result.stdout == "Hello there. 20\n", result.stderr


async def test_a_new_message_cancels_a_turn_whose_child_waits(sdk, app, provider):
    await offer_client_tool(app, approval="ask_user")
    await lead(app, {"tools": ["pick"]}, tools=["pick"])
    play(provider, Hi=delegating("A"), A=calls(("pick", {"title": "A"})))
    waiting = await ask(sdk, extra_body={"agent": "lead"})

    assert (await ask(sdk, "B", waiting)).output_text == "Did B."
