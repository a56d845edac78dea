"""A call whose server is killed, freezes or is told to stop."""

import asyncio
import signal

import pytest

from tests.features.calls.chats import PATH, body_of, chat, ended, record_of, refusal_of, streaming
from tests.functions.test_lambda import aws, sqs, stream_url  # noqa: F401
from tests.support.lambdas import adapted
from tests.support.provider import Gate, says, text


async def test_a_killed_calls_hold_and_slot_end_by_themselves_and_its_repeat_is_charged_once(
    own, new_app, provider
):
    doomed, survivor = await asyncio.gather(own.serve(), own.serve())
    app = await new_app(own, survivor)
    await app.add_model(max_concurrency=1)
    provider.script([text("Hel"), Gate()])
    async with streaming(app.via(doomed), key="k") as killed:
        await doomed.kill()
    assert await own.audit() == []

    await own.move_clock(seconds=3)
    repeat = await chat(app, key="k", stream=True)

    call = await record_of(app, killed)
    assert (call["status"], call["error"]["code"]) == ("failed", "interrupted")
    assert "Hello there." in repeat.text
    assert (await app.charges(), (await app.balance())["held_micros"]) == ([20], 0)
    (lost,) = await app.ledger("absorbed")
    assert (lost["call_id"], lost["model"], lost["estimated"]) == (call["id"], "small", True)
    assert lost["cost_micros"] > 0


@pytest.mark.slow
@pytest.mark.parametrize("is_repeated", [False, True])
async def test_a_frozen_call_that_returns_is_charged_only_if_no_repeat_has_replaced_it(
    own, new_app, provider, is_repeated
):
    frozen, other = await asyncio.gather(own.serve(), own.serve())
    app = await new_app(own, other)
    provider.script([text("Hel"), gate := Gate(), says("lo")])

    async with streaming(app.via(frozen), key="k") as response:
        frozen.freeze()
        assert (await ended(own, app, response))["status"] == "failed"
        if is_repeated:
            await chat(app, key="k", stream=True)
        gate.open()
        frozen.thaw()
        assert (b"interrupted" in await response.aread()) == is_repeated

    assert (await record_of(app, response))["status"] == ("failed" if is_repeated else "completed")
    assert await app.charges() == [20]
    costs = [each["cost_micros"] for each in await app.ledger() if each["source"]]
    assert sum(costs) == (40 if is_repeated else 20)


@pytest.mark.slow
async def test_a_server_that_stops_finishes_what_it_can_and_charges_nothing_for_the_rest(
    own, new_app, provider
):
    server = await own.serve(BACKSTAY_STOP_SECONDS="1")
    app = await new_app(own)
    provider.script([text("Hel"), gate := Gate(), says("lo")], [text("Hel"), Gate()])

    async with streaming(app) as short, streaming(app) as long:
        server.process.send_signal(signal.SIGTERM)
        await server.logged("Stopping")
        gate.open()
        assert b'"lo"' in await short.aread()
        assert b"interrupted" in await long.aread()
    await server.process.wait()

    stored = await own.sql("SELECT status, charge_micros FROM calls ORDER BY id")
    assert [tuple(row) for row in stored] == [("completed", 20), ("failed", 0)]
    assert await own.sql("SELECT FROM holds") == []


@pytest.mark.slow
async def test_on_lambda_a_call_ends_before_its_response_and_before_the_deadline(
    own,
    new_app,
    provider,
    http,
    stream_url,  # noqa: F811
):
    app = await new_app(own, server := await own.serve())
    await server.kill()
    provider.script(says("Hello."), [text("Hel"), Gate()])

    async def invoke(seconds):
        headers = adapted(seconds) | {"authorization": f"Bearer {app.credential}"}
        response = await http.post(stream_url + PATH, json=body_of(stream=True), headers=headers)
        assert (
            await own.sql("SELECT FROM holds UNION SELECT FROM calls WHERE expires_at IS NOT NULL")
            == []
        )
        return response.text

    assert "[DONE]" in await invoke(60)
    assert "provider_timeout" in await invoke(8)


@pytest.mark.slow
async def test_a_call_whose_credit_is_still_held_at_its_deadline_gets_429(
    own,
    new_app,
    provider,
    http,
    stream_url,  # noqa: F811
):
    app = await new_app(own, await own.serve())
    await app.grant(3000, "u2")
    provider.script([text("Hel"), Gate()])
    headers = adapted(9) | {"authorization": f"Bearer {app.credential}"}

    async with streaming(app, user="u2"):
        response = await http.post(stream_url + PATH, json=body_of(user="u2"), headers=headers)

    assert (refusal_of(response), len(provider.requests)) == ((429, "rate_limited", "true"), 1)
