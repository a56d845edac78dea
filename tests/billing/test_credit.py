"""Grants, holds, and what happens when the credit runs out."""

import asyncio
from datetime import UTC, datetime, timedelta

from tests.conftest import CREDIT
from tests.support.client import types
from tests.support.provider import DONE, Gate, calls, finish, says, text, usage

OUTPUT_ONLY = {"input": "0", "output": "1"}


def uses_its_whole_cap(body):
    return [text("Long."), finish("length"), usage(10, body["max_tokens"]), DONE]


def hours_from_now(hours):
    return (datetime.now(UTC) + timedelta(hours=hours)).isoformat()


async def test_without_credit_a_turn_is_refused_and_its_key_stays_free(app, provider):
    session = await app.new_session("u2")

    for route in ("turns", "stream"):
        refusal = await app.post(
            f"/v1/sessions/{session}/{route}", {"input": "Hi"}, key="k", expect=402
        )
        assert refusal["code"] == "insufficient_credit"
    assert (await app.events(session), provider.requests) == ([], [])

    await app.grant(CREDIT, "u2")
    assert (await app.ask(session, key="k"))["status"] == "completed"


async def test_a_refused_interrupt_leaves_the_active_turn_running(app, provider):
    await app.add_model("dear", price={"input": "1000000", "output": "1000000"})
    provider.script([gate := Gate(), says("Done.")])
    session = await app.new_session()
    active = await app.send(session)
    await gate.reached()
    await app.put(f"/v1/sessions/{session}/model", {"model": "dear"})

    await app.send(session, if_busy="interrupt", expect=402)
    gate.open()

    assert (await app.settled(active))["status"] == "completed"


async def test_credit_is_held_during_a_call_and_the_rest_comes_back(app, provider):
    await app.add_model(price=OUTPUT_ONLY)
    provider.script([gate := Gate(), says("Done.")])
    turn = await app.send(await app.new_session())
    await gate.reached()

    during = await app.balance()
    gate.open()
    await app.settled(turn)
    after = await app.balance()

    assert (during["held_micros"], during["available_micros"]) == (1000, CREDIT - 1000)
    assert (after["held_micros"], after["available_micros"]) == (0, CREDIT - 5)


async def test_the_output_cap_is_lowered_to_what_the_credit_covers_down_to_256(app, provider):
    await app.add_model(price=OUTPUT_ONLY)
    provider.default = uses_its_whole_cap
    await app.grant(255, "u2")
    session = await app.new_session("u2")
    await app.send(session, expect=402)
    await app.grant(1, "u2")

    turn = await app.ask(session)

    assert provider.requests[0].body["max_tokens"] == 256
    assert (turn["finish_reason"], turn["charge_micros"]) == ("credit_limit", 256)
    assert (await app.ask(await app.new_session("u1")))["finish_reason"] == "length"


async def test_turns_held_up_only_by_other_holds_wait_and_keep_their_full_cap(app, provider):
    await app.add_model(price=OUTPUT_ONLY)
    await app.grant(1500, "u2")
    provider.script([gate := Gate(), says("First.")])
    await app.send(await app.new_session("u2"))
    await gate.reached()

    async with app.stream(await app.new_session("u2")) as stream:
        waiting = await stream.until("turn.waiting")
        gate.open()
        events = await stream.to_end()

    assert waiting["turn"]["waiting_for"] == [{"reason": "capacity"}]
    assert events[-1]["type"] == "turn.completed"
    assert [request.body["max_tokens"] for request in provider.requests] == [1000, 1000]


async def test_ten_turns_in_two_processes_never_ask_for_more_than_the_credit_covers(
    own, new_app, provider
):
    servers = await asyncio.gather(own.serve(), own.serve())
    app = await new_app(own, servers[0])
    await app.add_model(price=OUTPUT_ONLY)
    await app.grant(2000, "u2")
    gate = Gate()
    provider.default = lambda body: [gate, uses_its_whole_cap(body)]
    sessions = [await app.new_session("u2") for _ in range(10)]

    turns = await asyncio.gather(
        *(app.via(servers[n % 2]).send(session) for n, session in enumerate(sessions))
    )
    await provider.requested(2)
    gate.open()
    turns = await asyncio.gather(*map(app.settled, turns))

    assert sum(request.body["max_tokens"] for request in provider.requests) == 2000
    assert sorted(turn["status"] for turn in turns) == ["completed"] * 2 + ["waiting"] * 8
    assert (await app.balance("u2"))["balance_micros"] == 0


async def test_a_turn_that_runs_out_waits_for_credit_and_goes_on_after_a_grant(app, provider):
    await app.add_model(price=OUTPUT_ONLY)
    await app.grant(300, "u2")
    provider.script(calls(("run_python", {"code": "6 * 7"}), usage=(10, 100)), says("42."))
    session = await app.new_session("u2", tools=["run_python"])

    async with app.stream(session) as stream:
        turn = (await stream.to_end())[-1]["turn"]
    assert (turn["status"], turn["waiting_for"]) == ("waiting", [{"reason": "credit"}])

    await app.grant(1, "u2")
    assert (await app.settled(turn))["status"] == "waiting"
    await app.grant(1000, "u2")
    assert (await app.settled(turn))["output_text"] == "42."
    story = [kind for kind in types(await app.events(session)) if kind.startswith("turn.")]
    assert story[2:] == ["turn.waiting", "turn.resumed", "turn.completed"]


async def test_a_grant_that_races_the_wait_is_never_missed(app, provider):
    await app.add_model(price=OUTPUT_ONLY)
    gate = Gate()
    provider.default = lambda body: (
        says("Done.") if len(body["messages"]) > 1 else [gate, calls(("x", {}), usage=(1, 300))]
    )
    users, turns = [f"racer-{number}" for number in range(20)], []
    for user in users:
        await app.grant(300, user)
        turns.append(await app.send(await app.new_session(user)))
    await provider.requested(len(users))

    gate.open()
    await asyncio.gather(*(app.grant(1000, user) for user in users))

    assert {(await app.settled(turn))["status"] for turn in turns} == {"completed"}


async def test_a_wake_up_that_the_outbox_could_not_deliver_is_made_up_by_the_sweep(
    own, new_app, provider
):
    server = await own.serve()
    app = await new_app(own)
    await app.add_model(price=OUTPUT_ONLY)
    await app.grant(300, "u2")
    provider.script(calls(("x", {}), usage=(1, 300)))
    session = await app.new_session("u2")
    assert (await app.ask(session))["status"] == "waiting"

    await own.sql("REVOKE DELETE ON outbox FROM backstay_app")
    await app.grant(1000, "u2")
    await server.logged("CreditFreed will be retried")
    await own.sql("GRANT DELETE ON outbox TO backstay_app")

    await app.until_event(session, "turn.completed")


async def test_a_wait_for_credit_expires_after_a_day(own, new_app, provider):
    await own.serve()
    app = await new_app(own)
    await app.add_model(price=OUTPUT_ONLY)
    await app.grant(300, "u2")
    provider.script(calls(("x", {}), usage=(1, 300)))
    session = await app.new_session("u2")
    turn = await app.ask(session)

    await own.move_clock(hours=23)
    await app.grant(1, "u2")  # wakes it, but does not restart the clock
    assert (await app.settled(turn))["status"] == "waiting"
    await own.move_clock(hours=2)

    failed = await app.until_event(session, "turn.failed")
    assert failed["turn"]["error"]["code"] == "wait_expired"


async def test_credit_that_expires_soonest_is_spent_first_and_the_rest_lapses(own, new_app):
    await own.serve()
    app = await new_app(own)
    later = await app.grant(5000, expires_at=hours_from_now(48))
    sooner = await app.grant(5000, expires_at=hours_from_now(24))
    await app.ask(await app.new_session())

    left = [(grant["id"], grant["remaining_micros"]) for grant in (await app.balance())["grants"]]
    assert left[:2] == [(sooner["id"], 4980), (later["id"], 5000)]

    await own.move_clock(hours=25)
    assert [entry["amount_micros"] for entry in await app.ledger("expiry")] == [-4980]
    assert sum(entry["amount_micros"] for entry in await app.ledger()) == CREDIT + 5000
    assert (await app.balance())["balance_micros"] == CREDIT + 5000


async def test_a_grant_that_expires_mid_call_still_pays_for_that_call(own, new_app, provider):
    await own.serve(BACKSTAY_LEASE_SECONDS="3600")
    app = await new_app(own)
    await app.add_model(price=OUTPUT_ONLY)
    await app.grant(5000, "u2", expires_at=hours_from_now(0.25))
    provider.script([gate := Gate(), says("Done.")])
    turn = await app.send(await app.new_session("u2"))
    await gate.reached()

    await own.move_clock(minutes=30)
    assert (await app.balance("u2"))["available_micros"] == 0
    gate.open()

    assert (await app.settled(turn))["charge_micros"] == 5
    assert sorted(each["amount_micros"] for each in await app.ledger("expiry", "u2")) == [
        -4000,
        -995,
    ]
    assert (await app.balance("u2"))["balance_micros"] == 0


async def test_one_payment_delivered_many_times_to_a_new_user_is_one_user_and_one_grant(app):
    grants = await asyncio.gather(*(app.grant(700, "new", external_id="pay-1") for _ in range(8)))
    grants.append(await app.grant(700, "new", external_id="pay-1", reason="again"))

    assert len({grant["id"] for grant in grants}) == 1
    assert (await app.balance("new"))["balance_micros"] == 700
    assert [user["id"] for user in (await app.get("/v1/users"))["data"]] == ["new", "u1"]


async def test_a_payment_cannot_be_granted_to_a_second_user_even_in_a_race(app):
    body = {"amount_micros": 700, "external_id": "pay-1"}

    answers = await asyncio.gather(
        *(app.request("POST", f"/v1/users/payer-{n}/grants", body) for n in range(6))
    )

    assert sorted(answer.status_code for answer in answers) == [201] + [409] * 5
