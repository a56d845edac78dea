"""`if_busy: steer`."""

import asyncio
import json

from tests.billing.test_credit import OUTPUT_ONLY
from tests.support.provider import Gate, calls, http_error, says

STEER = {"if_busy": "steer"}


def said(request):
    return [(each["role"], each.get("content")) for each in request.body["messages"]]


async def test_a_message_joins_the_turn_after_its_tools_results(app, provider):
    provider.script([gate := Gate(), calls(("run_python", {"code": "1"}))])
    session = await app.new_session(tools=["run_python"])
    turn = await app.send(session)
    await gate.reached()

    joined = [await app.send(session, "In French.", key="k", **STEER) for _ in range(2)]
    gate.open()

    assert {each["id"] for each in joined} == {turn["id"]}
    assert (await app.settled(turn))["status"] == "completed"
    assert [role for role, _ in said(provider.requests[1])] == ["user", "assistant", "tool", "user"]
    assert said(provider.requests[1])[-1] == ("user", "In French.")


async def test_a_message_during_the_last_answer_gets_another_in_the_same_stream(app, provider):
    provider.script([gate := Gate(), says("Hello.")], says("Bonjour."))
    session = await app.new_session()
    turn = await app.send(session)
    await gate.reached()

    async with app.stream(session, "In French.", **STEER) as stream:
        gate.open()
        ended = (await stream.to_end())[-1]["turn"]

    assert (ended["id"], ended["output_text"], ended["charge_micros"]) == (
        turn["id"],
        "Bonjour.",
        40,
    )


async def test_a_message_that_the_turn_cannot_take_gets_a_turn_of_its_own(app, provider):
    await app.put("/v1/agents/brief", {"model": "small", "max_steps": 1})
    for ending in (says("Hello."), http_error(400, "No."), None):
        provider.script([gate := Gate(), ending or []])
        session = await app.new_session(agent="brief")
        turn = await app.send(session)
        await gate.reached()
        await app.send(session, "In French.", **STEER)

        await app.cancel(turn) if ending is None else gate.open()

        await app.settled(turn)
        newest, _ = (await app.get(f"/v1/sessions/{session}/turns"))["data"]
        assert (await app.settled(newest))["status"] == "completed"
        assert json.dumps(provider.requests[-1].body).count("In French.") == 1


async def test_a_message_that_the_turn_cannot_afford_gets_a_turn_of_its_own(app, provider):
    await app.add_model(price=OUTPUT_ONLY)
    provider.script([gate := Gate(), says("Hello.", usage=(10, 200))], says("Bonjour."))
    session = await app.new_session()
    turn = await app.send(session, max_charge_micros=300)
    await gate.reached()
    await app.send(session, "In French.", **STEER)
    gate.open()

    assert (await app.settled(turn))["finish_reason"] == "stop"
    newest, _ = (await app.get(f"/v1/sessions/{session}/turns"))["data"]
    assert (await app.settled(newest))["output_text"] == "Bonjour."


async def test_unread_messages_cannot_grow_the_queue_without_end(app, provider):
    provider.default = [Gate()]
    session = await app.new_session()
    turn = await app.send(session)
    await provider.requested(1)
    for _ in range(10):
        await app.send(session)
        await app.send(session, **STEER)
    await app.cancel(turn)
    await provider.requested(2)

    await app.send(session, **STEER)
    refusal = await app.send(session, expect=409, **STEER)

    assert refusal["code"] == "session_busy"
    await app.delete(f"/v1/sessions/{session}")


async def test_a_message_just_as_the_turn_ends_is_seen_exactly_once(app, provider):
    async def race(number):
        session = await app.new_session()
        await app.send(session, f"first-{number}.")
        await asyncio.sleep(number / 400)
        await app.settled(await app.send(session, f"second-{number}.", **STEER))
        return await app.messages(session)

    for number in range(12):
        messages = await race(number)

        assert json.dumps(messages).count(f"second-{number}.") == 1
        assert messages[-1]["role"] == "assistant"
        assert json.dumps(provider.requests[-1].body).count(f"second-{number}.") == 1


async def test_deleting_a_session_starts_no_turn_for_a_message_that_it_had_not_read(app, provider):
    provider.script([gate := Gate()])
    session = await app.new_session()
    await app.send(session)
    await gate.reached()
    await app.send(session, "In French.", **STEER)

    await app.delete(f"/v1/sessions/{session}")

    assert len(provider.requests) == 1
