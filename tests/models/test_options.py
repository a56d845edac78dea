"""A prompt's options in each wire format, and the providers' rules about them."""

import json

import pytest
from msgspec import structs

from backstay_models.requests import render
from backstay_models.streams.readers import value_at
from backstay_models.transcript import Options, Sampling, ToolSpec
from tests.models import vendors
from tests.models.attempts import HELLO, body_of, replay, target_at, target_for
from tests.support import provider as chat
from tests.support.dialects import PROTOCOLS, framed, reply

each_protocol = pytest.mark.parametrize("protocol", PROTOCOLS)
CITY = {
    "type": "object",
    "properties": {"city": {"type": "string"}},
    "required": ["city"],
    "additionalProperties": False,
}
WEATHER = ToolSpec("weather", "Forecasts.", CITY)
NODE = {
    "type": "object",
    "properties": {"children": {"type": "array", "items": {"$ref": "#/$defs/Node"}}},
    "required": ["children"],
    "additionalProperties": False,
}
TREE = {"$defs": {"Node": NODE}, "$ref": "#/$defs/Node"}  # Pydantic writes this form.
BUDGET = {"type": "enabled", "budget_tokens": 2000}


def asking(tools=(WEATHER,), verbatim=True, schema=None, **options):
    return structs.replace(
        HELLO,
        tools=list(tools),
        options=Options(**options),
        verbatim=verbatim,
        output_schema=schema,
    )


async def sent(prompt, protocol, model=None, cap=64_000, **parameters):
    """The request's body, once the vendor's own types have accepted it."""
    body = await body_of(prompt, target_for(protocol, model, **parameters), cap)
    # Anthropic's SDK has dropped sampling, which only older models take.
    older = {"top_k", "temperature"} if protocol == "anthropic" else set()
    vendors.validate(protocol, {name: body[name] for name in body.keys() - older})
    return body


@pytest.mark.parametrize(
    ("protocol", "path", "none", "required", "named"),
    [
        ("openai_chat", ["tool_choice"], "none", "required",
         {"type": "function", "function": {"name": "weather"}}),
        ("openai_responses", ["tool_choice"], "none", "required",
         {"type": "function", "name": "weather"}),
        ("anthropic", ["tool_choice"], {"type": "none"}, {"type": "any"},
         {"type": "tool", "name": "weather"}),
        ("gemini", ["toolConfig", "functionCallingConfig"], {"mode": "NONE"}, {"mode": "ANY"},
         {"mode": "ANY", "allowedFunctionNames": ["weather"]}),
        ("bedrock", ["toolConfig", "toolChoice"], None, {"any": {}}, {"tool": {"name": "weather"}}),
    ],
)  # fmt: skip
async def test_a_tool_can_be_forbidden_required_or_named(protocol, path, none, required, named):
    choices = [{}, {"tool_choice": "none"}, {"tool_choice": "required"}, {"tool_name": "weather"}]
    bodies = [await sent(asking(**choice), protocol) for choice in choices]

    assert [value_at(body, *path) for body in bodies] == [None, none, required, named]
    assert ("Forecasts." in json.dumps(bodies[1])) == (protocol != "bedrock")


@each_protocol
async def test_with_parallel_calls_off_a_reply_has_one_call(protocol):
    calls = [("weather", {"city": "Oslo"}), ("weather", {"city": "Rome"})]
    prompt = asking(parallel_tool_calls=False)

    attempt = await replay(reply(protocol, calls=calls), target=target_for(protocol), prompt=prompt)

    assert [json.loads(call.arguments) for call in attempt.reply.calls] == [{"city": "Oslo"}]
    assert {index for index, _, _ in attempt.calls} == {0}
    is_told = "parallel_tool" in json.dumps(await sent(prompt, protocol))
    assert is_told == (protocol not in ("gemini", "bedrock"))


@pytest.mark.parametrize(
    ("protocol", "path"),
    [
        ("openai_chat", ["stop"]),
        ("anthropic", ["stop_sequences"]),
        ("gemini", ["generationConfig", "stopSequences"]),
        ("bedrock", ["inferenceConfig", "stopSequences"]),
    ],
)
async def test_stop_sequences_go_to_a_provider_that_takes_them(protocol, path):
    assert value_at(await sent(asking(stop=["END", ""]), protocol), *path) == ["END"]


@pytest.mark.parametrize(
    ("protocol", "event"),
    [
        ("openai_chat", {"choices": [{"finish_reason": "stop", "stop_reason": "B"}]}),
        ("anthropic", {"delta": {"stop_reason": "stop_sequence", "stop_sequence": "B"}}),
        ("bedrock", {"messageStop": {"stopReason": "stop_sequence",
                                     "additionalModelResponseFields": {"stop_sequence": "B"}}}),
    ],
)  # fmt: skip
async def test_a_reply_names_the_sequence_that_the_provider_met(protocol, event):
    prompt, target = asking(stop=["A", "B"]), target_for(protocol)

    got = (await replay(framed(protocol, event), target=target, prompt=prompt)).reply

    assert (got.finish_reason, got.stop_sequence, got.lacks_answer) == ("stop", "B", False)


@each_protocol
@pytest.mark.parametrize(
    ("text", "kept", "met"), [("One <end> two", "One ", "<end>"), ("One <en", "One <en", None)]
)
async def test_sequences_that_a_provider_would_refuse_are_found_here(protocol, text, kept, met):
    prompt = asking(stop=["<end>", "\n", *"wxyz".upper()])
    answer = reply(protocol, text=text, calls=[("weather", {})], usage=(10, 7))

    attempt = await replay(answer, target=target_for(protocol), prompt=prompt)

    got = attempt.reply
    assert (got.text, got.stop_sequence, got.usage.output_tokens) == (kept, met, 7)
    assert len(got.calls) == (met is None)
    assert b"<end>" not in attempt.request.content


async def test_a_stop_sequence_is_found_however_the_text_is_split():
    answer = chat.says(*"a<<en<end>b")

    attempt = await replay(*answer, target=target_at(model="o3"), prompt=asking(stop=["<end>"]))

    assert (attempt.reply.text, attempt.reply.stop_sequence) == ("a<<en", "<end>")


@pytest.mark.parametrize(
    ("protocol", "path", "value"),
    [
        ("openai_chat", ["response_format", "type"], "json_object"),
        ("openai_responses", ["text", "format", "type"], "json_object"),
        ("gemini", ["generationConfig", "responseMimeType"], "application/json"),
        ("anthropic", ["output_config"], None),
        ("bedrock", ["outputConfig"], None),
    ],
)
async def test_any_model_can_be_asked_for_a_json_object(protocol, path, value):
    body = await sent(asking(json_object=True), protocol)

    assert (value_at(body, *path), "one JSON object" in json.dumps(body)) == (value, True)


@each_protocol
async def test_a_strict_tool_is_enforced_where_the_provider_can(protocol):
    strict = structs.replace(WEATHER, strict=True)
    open_ended = ToolSpec("any", "", {"type": "object", "additionalProperties": True}, True)

    body = await sent(asking([strict, open_ended]), protocol)

    assert json.dumps(body).count('"strict": true') == (protocol != "gemini")


async def test_claude_gets_no_more_strict_tools_than_it_takes():
    tools = [ToolSpec(f"t{number}", "", CITY, strict=True) for number in range(25)]

    body = await sent(asking(tools), "anthropic")

    assert sum("strict" in tool for tool in body["tools"]) == 20


@each_protocol
async def test_a_recursive_schema_keeps_its_references_where_they_are_followed(protocol):
    as_tool = json.dumps(await sent(asking([ToolSpec("plant", "", TREE, True)]), protocol))
    as_output = json.dumps(await sent(asking([], schema=TREE), protocol))

    assert ('"$ref"' in as_tool) == (protocol != "gemini")
    assert ('"$ref"' in as_output) == protocol.startswith("openai")
    assert ('"strict": true' in as_tool + as_output) == protocol.startswith("openai")
    assert "children" in as_tool and "children" in as_output


async def test_a_calls_output_schema_stays_strict_with_its_bounds():
    bounded = CITY | {"properties": {"city": {"type": "string", "maxLength": 9}}}

    body = await sent(asking([], schema=bounded), "openai_chat")

    described = body["response_format"]["json_schema"]
    assert (described["schema"], described["strict"]) == (bounded, True)


async def test_gemini_follows_a_cycle_that_can_be_left_out():
    tree = {"type": "object", "properties": {"next": {"$ref": "#"}}}

    body = await sent(asking([], schema=tree), "gemini")

    assert body["generationConfig"]["responseJsonSchema"] == tree


THINKING = ["generationConfig", "thinkingConfig"]


@pytest.mark.parametrize(
    ("protocol", "model", "asked", "path", "value"),
    [
        ("openai_chat", "qwen", {"effort": "xhigh"}, ["reasoning_effort"], "xhigh"),
        ("openai_chat", "o3", {"effort": "none"}, ["reasoning_effort"], "low"),
        ("openai_chat", "gpt-5-mini", {"effort": "xhigh"}, ["reasoning_effort"], "high"),
        ("openai_chat", "gpt-4o", {"effort": "none"}, ["reasoning_effort"], None),
        ("openai_responses", "gpt-5.2", {"thinking": 4000}, ["reasoning"],
         {"effort": "medium", "summary": "auto"}),
        ("anthropic", "claude-haiku-4-5", {"effort": "low"}, ["thinking", "budget_tokens"], 2048),
        ("anthropic", "claude-opus-4-6", {"thinking": 3000}, ["thinking", "budget_tokens"], 3000),
        ("anthropic", "claude-opus-4-7", {"thinking": 30_000}, ["output_config", "effort"], "high"),
        ("anthropic", "claude-opus-4-7", {"effort": "minimal"}, ["thinking", "type"], "adaptive"),
        ("anthropic", "claude-opus-5", {"effort": "none"}, ["thinking", "type"], "disabled"),
        ("anthropic", "claude-opus-5-5", {"effort": "none"}, ["output_config", "effort"], "low"),
        ("bedrock", None, {"effort": "high"}, ["additionalModelRequestFields"],
         {"thinking": {"type": "adaptive"}, "output_config": {"effort": "high"}}),
        ("gemini", "gemini-2.5-flash", {"effort": "none"}, THINKING, {"thinkingBudget": 0}),
        ("gemini", "gemini-2.5-flash", {"thinking": 99_000}, THINKING,
         {"thinkingBudget": 24_576, "includeThoughts": True}),
        ("gemini", "gemini-3-pro", {"effort": "medium"}, THINKING, {"thinkingLevel": "HIGH"}),
    ],
)  # fmt: skip
async def test_a_model_gets_the_nearest_effort_that_it_takes(protocol, model, asked, path, value):
    assert value_at(await sent(asking(**asked), protocol, model), *path) == value
    assert not render(asking(**asked), target_for(protocol, model)).unsupported


@pytest.mark.parametrize(
    ("protocol", "model", "asked", "name"),
    [
        ("openai_chat", "gpt-4o", {"effort": "low"}, "effort"),
        ("gemini", "gemini-2.0-flash", {"thinking": 2000}, "thinking"),
        ("bedrock", "meta.llama3", {"effort": "high"}, "effort"),
        ("openai_responses", None, {"stop": ["x" * 1001]}, "stop"),
        ("anthropic", None, {"seed": 0}, "seed"),
        ("anthropic", "claude-opus-4-7", {"top_k": 5}, "top_k"),
        ("openai_responses", None, {"presence_penalty": 0.5}, "presence_penalty"),
        ("openai_chat", None, {"tool_name": "missing"}, "tool_choice"),
        ("anthropic", "claude-opus-5-5", {"tool_choice": "required"}, "tool_choice"),
    ],
)
async def test_an_option_that_a_model_lacks_is_named_and_left_out(protocol, model, asked, name):
    assert render(asking(**asked), target_for(protocol, model)).unsupported.keys() == {name}
    assert await sent(asking(**asked), protocol, model) == await sent(asking(), protocol, model)


async def test_penalties_seed_and_top_k_go_where_they_are_taken():
    prompt = asking(frequency_penalty=0.5, presence_penalty=0, seed=7, top_k=5)
    mistral = await body_of(prompt, target_at("https://api.mistral.ai/v1"))
    gemini = await sent(prompt, "gemini", generationConfig={"topK": 9})

    assert (mistral["random_seed"], mistral["frequency_penalty"]) == (7, 0.5)
    assert gemini["generationConfig"].items() >= {"seed": 7, "topK": 9}.items()
    assert (await sent(prompt, "anthropic"))["top_k"] == 5
    assert not render(asking(presence_penalty=0), target_for("anthropic")).unsupported


async def test_claude_is_never_forced_to_call_a_tool_while_it_thinks():
    by_tenant = await sent(asking(tool_name="weather"), "anthropic", thinking=BUDGET)
    in_a_turn = await sent(asking(tool_name="weather", effort="low", verbatim=False), "anthropic")
    in_a_call = render(asking(tool_name="weather", effort="low"), target_for("anthropic"))

    for body in (by_tenant, in_a_turn):
        assert ("thinking" in body, body["tool_choice"]["name"]) == (False, "weather")
    assert "while it reasons" in in_a_call.unsupported["tool_choice"]


async def test_claude_gets_no_sampling_while_it_thinks_and_keeps_room_to_answer():
    prompt = structs.replace(asking(effort="high", top_k=5), sampling=Sampling(temperature=0.2))

    body = await sent(prompt, "anthropic", cap=4000, temperature=0.5)

    assert (body["thinking"], body.keys() & {"temperature", "top_k"}) == (BUDGET, set())


async def test_a_turn_goes_on_without_an_effort_that_its_provider_refuses(app, provider):
    provider.script(chat.http_error(400, '"small" does not support thinking'))
    session = await app.new_session()
    await app.patch(f"/v1/sessions/{session}", {"effort": "high"})

    turn = await app.ask(session, "Hi")

    assert turn["output_text"] == "Hello there."
    assert [each.body.get("reasoning_effort") for each in provider.requests] == ["high", None]
