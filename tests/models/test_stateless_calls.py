"""What differs when a client writes the prompt, or even the body, of one call."""

import json

import pytest
from msgspec import structs

from backstay_models.calls import build_request
from backstay_models.native import NativeRequest, render_native
from backstay_models.transcript import (
    Options,
    Prompt,
    PromptMessage,
    TextPart,
    ToolCallPart,
    ToolResultPart,
    ToolSpec,
)
from tests.models import vendors
from tests.models.attempts import HELLO, body_of, replay, target_at, target_for
from tests.support import provider as chat
from tests.support.dialects import PROTOCOLS, reply

each_protocol = pytest.mark.parametrize("protocol", PROTOCOLS)
TOOL = ToolSpec("f", "", {"type": "object"})
BUDGET = {"type": "enabled", "budget_tokens": 2000}


def said(role, text):
    return PromptMessage(role, [TextPart(text)])


def exchange(output, id="call_0"):
    return [
        PromptMessage("assistant", [ToolCallPart(id, "f", {})]),
        PromptMessage("tool", [ToolResultPart(id, output, False)]),
    ]


def call_with(*history, tools=(TOOL,), **options):
    history = [said("user", "Hi"), *history]
    return Prompt("Be brief.", history, list(tools), options=Options(**options), verbatim=True)


def relayed(attempt):
    """Each call's id and arguments, as a client would put them together."""
    calls = []
    for index, id, text in attempt.calls:
        if not text:
            calls.append([id, ""])
        assert index == len(calls) - 1
        calls[-1][1] += text
    return calls


@each_protocol
async def test_a_clients_tool_result_is_sent_whole(protocol):
    body = await body_of(call_with(*exchange("x" * 100_000)), target_for(protocol))

    vendors.validate(protocol, body)
    assert f'"{"x" * 100_000}"' in json.dumps(body)


async def test_call_ids_that_a_client_repeats_become_distinct():
    body = await body_of(call_with(*exchange("a"), *exchange("b")), target_for("anthropic"))

    blocks = [message["content"][0] for message in body["messages"][1:]]
    first, its_result, second, last_result = (b.get("id") or b["tool_use_id"] for b in blocks)
    assert its_result == first != second == last_result == "call_0"


@pytest.mark.parametrize(
    ("protocol", "name", "is_kept"),
    [
        ("openai_chat", "3d", True),
        ("gemini", "files.read", True),
        ("anthropic", "files.read", False),
    ],
)
async def test_a_tools_name_changes_only_if_the_provider_would_refuse_it(protocol, name, is_kept):
    prompt = call_with(tools=[structs.replace(TOOL, name=name)], tool_name=name)

    body = json.dumps(await body_of(prompt, target_for(protocol)))

    assert body.count(f'"{name}"') == 2 * is_kept


@pytest.mark.parametrize("protocol", ["anthropic", "bedrock"])
async def test_a_call_is_marked_for_caching_only_if_its_client_asks(protocol):
    bodies = [await body_of(call_with(cache=on), target_for(protocol)) for on in (False, True)]

    assert ["cache" in json.dumps(body) for body in bodies] == [False, True]


@each_protocol
async def test_a_later_system_message_joins_the_instructions(protocol):
    prompt = call_with(said("assistant", "Hey"), said("system", "Use French."), said("user", "Go"))

    body = await body_of(prompt, target_for(protocol))

    vendors.validate(protocol, body)
    assert "Be brief.\\n\\nUse French." in json.dumps(body)


async def test_openai_gets_a_system_message_in_its_place():
    prompt = call_with(said("system", "Use French."))

    body = await body_of(prompt, target_at("https://api.openai.com/v1"))

    assert [message["role"] for message in body["messages"]] == ["system", "user", "system"]


async def test_a_final_assistant_message_is_a_prefill_where_the_model_takes_one():
    target = target_for("anthropic", "claude-haiku-4-5", thinking=BUDGET)

    body = await body_of(call_with(said("assistant", "It is ")), target, 4000)

    prefill = {"role": "assistant", "content": [{"type": "text", "text": "It is"}]}
    assert (body["messages"][1:], "thinking" in body) == ([prefill], False)


@each_protocol
async def test_any_other_model_is_asked_to_continue_it(protocol):
    target = target_for(protocol, "anthropic.claude-opus-4-6")

    body = await body_of(call_with(said("assistant", "It is ")), target)

    messages = body.get("messages") or body.get("input") or body["contents"]
    assert (messages[-1]["role"], "Continue" in json.dumps(messages[-1])) == ("user", True)


@each_protocol
async def test_calls_are_passed_on_with_the_providers_ids(protocol):
    answer = reply(protocol, calls=[("f", {"a": 1}), ("f", {"a": 2})])

    attempt = await replay(*answer, target=target_for(protocol), prompt=call_with())

    prefix = {"anthropic": "toolu", "bedrock": "tooluse"}.get(protocol, "call")
    ids, arguments = zip(*relayed(attempt), strict=True)
    assert arguments == ('{"a": 1}', '{"a": 2}')
    assert list(ids) == [call.id for call in attempt.reply.partial_calls]
    assert all(id.startswith(prefix) != (protocol == "gemini") for id in ids)


async def test_interleaved_calls_are_passed_on_one_after_another_as_they_stream():
    attempt = await replay(
        chat.call("f", '{"a":', id="a", index=0),
        chat.call("f", '{"b":', id="b", index=1),
        chat.call(None, "1}", id=None, index=0),
        chat.call(None, "2", id=None, index=1),
    )

    assert attempt.error  # The stream never finished, so nothing waited for its end.
    assert relayed(attempt) == [["a", '{"a":1}'], ["b", '{"b":2']]


async def test_arguments_are_passed_on_under_their_own_names():
    tool = ToolSpec("f", "", {"type": "object", "properties": {"$top": {"type": "integer"}}})
    answer = reply("anthropic", calls=[("f", {"top": 1})])

    attempt = await replay(*answer, target=target_for("anthropic"), prompt=call_with(tools=[tool]))

    assert relayed(attempt) == [["toolu_0", '{"$top": 1}']]


async def test_raw_events_are_passed_on_but_an_error_is_not():
    attempt = await replay(chat.event({"novel": 1}), chat.error_chunk(429, "sk-very-secret"))

    assert (attempt.events, attempt.error.provider_status) == ([b'{"novel": 1}'], 429)
    assert (await replay(b"{}", status=422)).error.provider_status == 422


def native_body(body, target, cap=4000):
    rendered = render_native(NativeRequest(body), HELLO, target)
    fields = {name: json.loads(bytes(raw)) for name, raw in rendered.fields.items()}
    return build_request(target, rendered, cap)[1] | fields


def test_a_clients_body_passes_through_except_for_what_is_priced():
    body = {"model": "dear", "n": 9, "max_completion_tokens": 10**6, "stream": False}
    body |= {"novel": [1], "temperature": 1, "reasoning_effort": "high"}

    sent = native_body(body, target_at(temperature=0, reasoning_effort="low"))

    assert sent == {
        "model": "small",
        "max_tokens": 4000,
        "stream": True,
        "stream_options": {"include_usage": True},
        "novel": [1],
        "temperature": 0,
        "reasoning_effort": "high",
    }


def test_a_clients_body_and_the_models_parameters_make_a_request_that_claude_takes():
    thinker = target_for("anthropic", thinking=BUDGET)

    assert "temperature" not in native_body({"temperature": 0.2}, thinker)
    assert "thinking" not in native_body({"tool_choice": {"type": "any"}}, thinker)
    over_cap = {"thinking": BUDGET | {"budget_tokens": 9000}}
    assert native_body(over_cap, target_for("anthropic"))["thinking"] == BUDGET


async def test_several_answers_are_finished_only_when_the_last_one_is():
    def choice(index, text, reason=None):
        delta = {"content": text}
        return chat.event({"choices": [{"index": index, "delta": delta, "finish_reason": reason}]})

    rendered = render_native(NativeRequest({}, answers=2), HELLO, target_at())
    start = [choice(1, "Two"), choice(0, "One", "stop")]

    whole = await replay(*start, choice(1, "!", "length"), prompt=rendered)
    broken = await replay(*start, prompt=rendered)

    got = whole.reply
    assert (got.text, got.other_answers, got.finish_reason) == ("One", ["Two", "!"], "stop")
    assert broken.error.code == "provider_stream_broken"


async def test_searches_are_counted_from_the_output_if_the_usage_leaves_them_out():
    actions = ["search", "open_page", "search"]
    output = [{"type": "web_search_call", "action": {"type": each}} for each in actions]
    ending = chat.event({"type": "response.completed", "response": {"output": output}})

    attempt = await replay(ending, target=target_for("openai_responses"))

    assert attempt.reply.uses == {"web_search": 2}
