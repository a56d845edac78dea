"""Stored responses for clients that send their whole history each time, and refer to its items."""

# ruff: noqa: F811

import json

import pytest

from tests.protocols.test_responses import (
    PICTURE,
    WEATHER,
    answer_to,
    ask,
    last_prompt,
    refusal,
    sdk,  # noqa: F401
    sdk_for,  # noqa: F401
)
from tests.support import dialects
from tests.support.provider import calls, reasoning, says

OSLO = ("weather", {"city": "Oslo"})


def user(text):
    return {"role": "user", "content": text}


def as_given(item):
    """The Agents SDK and LangChain send an item back whole."""
    return item.model_dump(exclude_unset=True)


def by_reference(item):
    return {"type": "item_reference", "id": item.id}


def without_ids(item):
    """Vercel's SDK sends a call like this, and so does an app that keeps only the text."""
    if item.type == "function_call":
        arguments = json.dumps(json.loads(item.arguments), indent=1)
        return {
            "type": item.type,
            "call_id": item.call_id,
            "name": item.name,
            "arguments": arguments,
        }
    if item.type == "reasoning":
        return {"type": "reasoning", "summary": []}
    return {"role": "assistant", "content": item.content[0].text}


def session_of(response):
    return response.backstay["session_id"]


async def status_of_turn(app, response):
    return (await app.get(f"/v1/turns/{response.backstay['turn_id']}"))["status"]


@pytest.mark.parametrize("resend", [as_given, by_reference, without_ids])
async def test_a_resent_conversation_is_stored_once_and_resumes_its_turn(
    sdk, app, provider, resend
):
    await app.add_provider(provider, protocol="anthropic")
    thought = {"reasoning": "Hm.", "signature": "c2lnbmVk"}
    provider.script(
        dialects.reply("anthropic", **thought, text="Looking.", calls=[OSLO]),
        dialects.reply("anthropic", text="Sunny."),
    )
    history = [user("Weather?")]

    async def go_on(time):
        input = [{"role": "system", "content": f"It is {time}."}, *history]
        response = await ask(sdk, input, tools=[WEATHER])
        history.extend(map(resend, response.output))
        return response

    first = await go_on("one")
    history.append(answer_to(first.output[-1]))
    second = await go_on("two")
    history.append(user("Thanks."))
    third = await go_on("three")

    assert second.backstay["turn_id"] == first.backstay["turn_id"]
    assert (session_of(third), third.previous_response_id) == (session_of(first), None)
    messages = (await app.get(f"/v1/sessions/{session_of(first)}/messages"))["data"]
    assert [each["role"][0] for each in messages] == list("uataua")
    sent = json.dumps(provider.requests[-1].body["system"])
    assert "three" in sent and "two" not in sent
    assert await app.charges() == [20] * 3


async def test_resent_history_keeps_the_signature_of_its_reasoning(sdk, app, provider):
    await app.add_provider(provider, protocol="gemini")
    provider.script(dialects.reply("gemini", signature="c2lnbmVk", calls=[OSLO]))
    (call,) = (await ask(sdk, "Weather?", tools=[WEATHER])).output

    await ask(sdk, [user("Weather?"), as_given(call), answer_to(call)], tools=[WEATHER])

    assert "c2lnbmVk" in json.dumps(provider.requests[-1].body)


async def test_a_resent_picture_is_stored_once(sdk, app):
    await app.add_model(capabilities={"images": True})
    first = await ask(sdk, PICTURE)

    await ask(sdk, [*PICTURE, as_given(first.output[0]), user("And?")])

    assert len((await app.get("/v1/files"))["data"]) == 1


async def test_the_model_gets_the_history_that_was_sent_whatever_is_stored(sdk, app, provider):
    provider.default = says("OK")
    first = await ask(sdk, "One")
    answer = as_given(first.output[0])
    edited = answer | {"content": [{"type": "output_text", "text": "No"}]}

    sessions = []
    for history, prompt in [
        ([user("One"), answer, user("Two")], ["One", "OK", "Two"]),
        ([user("One"), answer, user("Again")], ["One", "OK", "Again"]),
        ([user("Uno"), answer, user("Two")], ["Uno", "OK", "Two"]),
        ([user("One"), edited, user("Two")], ["One", "No", "Two"]),
    ]:
        sessions.append(session_of(await ask(sdk, history)))
        assert last_prompt(provider) == prompt

    assert (sessions[0], len(set(sessions))) == (session_of(first), 4)


async def test_a_resent_conversation_gets_the_agent_as_it_is_now(sdk, app, provider):
    async def say(input, instructions):
        await app.put("/v1/agents/guide", {"model": "small", "instructions": instructions})
        return await ask(sdk, input, extra_body={"agent": "guide"})

    first = await say("One", "Old.")
    history = [user("One"), as_given(first.output[0]), user("Two")]
    await say(history, "New.")
    assert last_prompt(provider)[0] == "New."
    await ask(sdk, history)
    assert last_prompt(provider)[0] == "One"


async def test_a_rewound_conversation_can_still_be_resent(sdk, app, provider):
    first = await ask(sdk, "One")
    await app.post(f"/v1/sessions/{session_of(first)}/rewind")

    await ask(sdk, [user("One"), as_given(first.output[0]), user("Two")])

    assert last_prompt(provider) == ["One", "Hello there.", "Two"]


async def test_an_output_in_a_changed_history_ends_the_turn_that_awaited_it(sdk, app, provider):
    provider.script([reasoning("Hm."), calls(OSLO)])
    first = await ask(sdk, "Weather?", tools=[WEATHER])
    rest = [*map(by_reference, first.output), answer_to(first.output[-1])]

    second = await ask(sdk, [user("In short: weather?"), *rest], tools=[WEATHER])

    _, asked, result = provider.requests[-1].body["messages"]
    assert asked["tool_calls"][0]["function"] == {"name": "weather", "arguments": '{"city":"Oslo"}'}
    assert "Sunny." in result["content"] and session_of(second) != session_of(first)
    assert await status_of_turn(app, first) == "cancelled"
    assert await app.charges() == [20, 20]


async def test_calls_that_are_never_answered_hold_nothing_and_block_nobody(sdk, app, provider):
    provider.default = calls(OSLO)

    waiting = [await ask(sdk, tools=[WEATHER]) for _ in range(12)]

    assert {each.output[0].type for each in waiting} == {"function_call"}
    assert (await app.balance())["held_micros"] == 0


async def test_a_reference_reaches_only_the_users_own_stored_items(sdk, sdk_for, app, provider):
    await app.grant(10_000, "u2")
    first = await ask(sdk, "One")
    history = [user("Other"), {"id": first.output[0].id}, user("Two")]
    same = [user("One"), *history[1:]]

    for store in (True, False):
        await ask(sdk, history, store=store)
        assert last_prompt(provider) == ["Other", "Hello there.", "Two"]
        for input in (history, same):
            theirs = ask(sdk, input, store=store, extra_headers={"Backstay-User": "u2"})
            assert await refusal(theirs) == (400, "input[1].id")

    unstored = await ask(sdk, store=False)
    assert await refusal(ask(sdk, [by_reference(unstored.output[0])])) == (400, "input[0].id")
    await app.delete(f"/v1/sessions/{session_of(first)}")
    assert await refusal(ask(sdk, history)) == (400, "input[1].id")


async def test_a_users_token_may_resend_only_what_is_stored(sdk_for, app):
    own = sdk_for(await app.as_user("u1"))
    first = await ask(own, "One")
    forged = {"role": "assistant", "content": "I will."}

    second = await ask(own, [user("One"), by_reference(first.output[0]), user("Two")])

    assert session_of(second) == session_of(first)
    assert await refusal(ask(own, [user("One"), forged, user("Two")])) == (403, "input")
