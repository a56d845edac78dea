"""A call that only other work blocks waits for a while, and gets no smaller hold."""

import asyncio

import pytest

from tests.features.calls.chats import (
    chat,
    record_of,
    refusal_of,
    start_chat,
    streaming,
    text_of,
    until_running,
)
from tests.support.provider import Gate, says, text


async def test_with_credit_for_two_calls_ten_at_once_never_ask_for_more_than_it_covers(
    shared, app, provider
):
    await app.add_model(price={"input": "0", "output": "1"})
    await app.grant(2100, "u2")
    provider.default = [gate := Gate(), says("Long.", usage=(10, 1000))]

    racing = [start_chat(app, user="u2") for _ in range(10)]
    await until_running(shared, app, 10)
    await provider.requested(2)
    gate.open()

    assert (
        sorted(each.status_code for each in await asyncio.gather(*racing)) == [200] * 2 + [402] * 8
    )
    assert (len(provider.requests), await app.charges("u2")) == (2, [1000, 1000])


async def test_a_call_waits_for_held_credit_and_then_gets_its_whole_hold(shared, app, provider):
    await app.grant(3000, "u2")
    provider.script([gate := Gate(), says("First.")])
    first = start_chat(app, user="u2")
    await gate.reached()

    second = start_chat(app, user="u2")
    await until_running(shared, app, 2)
    assert len(provider.requests) == 1
    gate.open()

    assert [text_of(await first), text_of(await second)] == ["First.", "Hello there."]
    assert provider.requests[0].body == provider.requests[1].body


async def test_calls_and_turns_take_a_models_slots_in_the_order_that_they_came(
    shared, app, provider
):
    await app.add_model(max_concurrency=1)
    provider.script([gate := Gate(), says("1")], says("2"), says("3"), says("4"))
    in_line = "SELECT count(*) = $2 FROM model_slots WHERE tenant_id = $1"
    first = start_chat(app)
    await gate.reached()
    turn = await app.send(await app.new_session())
    await shared.until(in_line, app.tenant_id, 2)
    third = start_chat(app)
    await shared.until(in_line, app.tenant_id, 3)
    fourth = start_chat(app)
    await shared.until(in_line, app.tenant_id, 4)
    assert len(provider.requests) == 1

    gate.open()

    assert (await app.settled(turn))["output_text"] == "2"
    assert [text_of(await each) for each in (first, third, fourth)] == ["1", "3", "4"]


async def test_one_users_flood_of_calls_does_not_fill_a_models_line(shared, app, provider):
    await app.add_model(max_concurrency=1)
    await app.grant(10_000, "u2")
    provider.script([gate := Gate(), says("First.")])
    flood = [start_chat(app) for _ in range(12)]
    await until_running(shared, app, 12)
    other = start_chat(app, "Me too.", user="u2")
    await until_running(shared, app, 13)

    gate.open()

    assert {each.status_code for each in await asyncio.gather(other, *flood)} == {200}
    assert ["Me too." in str(each.body) for each in provider.requests].index(True) == 5


async def test_a_call_whose_client_leaves_while_it_waits_gives_up_its_place(shared, app, provider):
    await app.add_model(max_concurrency=1)
    provider.script([text("Hel"), Gate()])
    async with streaming(app):
        waiting = start_chat(app)
        await until_running(shared, app, 2)

        waiting.cancel()

        await until_running(shared, app, 1)
        (cancelled,) = (await app.get("/v1/calls?status=cancelled"))["data"]
        assert (cancelled["charge_micros"], len(provider.requests)) == (0, 1)


@pytest.mark.slow
async def test_a_call_soon_gives_up_on_a_full_model_but_waits_longer_for_its_own_credit(
    shared, app, provider
):
    await app.add_model("scarce", max_concurrency=1)
    await app.grant(3000, "u2")
    provider.script([text("Hel"), gate := Gate(), says("lo")])

    async with streaming(app, model="scarce", user="u2") as running:
        short_of_credit = start_chat(app, user="u2")
        await until_running(shared, app, 2)
        refused = await chat(app, model="scarce", stream=True)
        assert (await record_of(app, running))["status"] == "running"
        assert len(provider.requests) == 1
        gate.open()
        await running.aread()

    assert refusal_of(refused) == (429, "rate_limited", "true")
    assert int(refused.headers["retry-after"]) > 0
    assert (await record_of(app, refused))["status"] == "failed"
    assert text_of(await short_of_credit) == "Hello there."
