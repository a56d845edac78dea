"""With an Idempotency-Key, a request makes one charged call, and a repeat gets its answer."""

import asyncio

import pytest

from backstay_core.database import Database
from backstay_features.calls.answers import forget_old_answers
from backstay_features.privacy.retention import delete_old_content
from tests.features.calls.chats import (
    chat,
    ended,
    record_of,
    refusal_of,
    start_chat,
    streaming,
    text_of,
)
from tests.jobs.test_outages import AcknowledgementThief
from tests.support.provider import Gate, error_chunk, http_error, says, text


@pytest.mark.parametrize("stream", [False, True])
async def test_the_same_key_twice_also_at_once_makes_one_call_and_one_charge(app, provider, stream):
    provider.script([text("Hel"), gate := Gate(), says("lo")])
    racing = [start_chat(app, key="k", stream=stream) for _ in range(3)]
    await gate.reached()
    gate.open()

    responses = [*await asyncio.gather(*racing), await chat(app, key="k", stream=stream)]

    named = ("backstay-call", "backstay-model", "content-type")
    seen = {(each.text, *(each.headers[name] for name in named)) for each in responses}
    assert (len(seen), len(provider.requests), await app.charges()) == (1, 1, [20])
    assert sum("idempotent-replayed" in each.headers for each in responses) == 3


async def test_a_large_answer_is_replayed_byte_for_byte(app, provider):
    provider.script(says(*["é" * 100_000] * 10))

    first, repeat = [await chat(app, key="k") for _ in range(2)]

    assert (len(text_of(first)), first.content == repeat.content) == (1_000_000, True)


async def test_a_key_is_tied_to_its_body_and_its_user(app):
    await chat(app, key="k")

    assert (await chat(app, "Bye", key="k")).status_code == 422
    assert (await chat(app, key="k", headers={"Backstay-User": "u2"})).status_code == 422


async def test_a_repeat_is_answered_even_if_a_new_call_would_be_refused(app):
    first = await chat(app, key="k")
    await app.delete("/v1/models/small")

    assert (await chat(app, key="k")).text == first.text


async def test_a_call_with_a_key_finishes_when_its_client_has_gone(shared, app, provider):
    provider.script([text("Hel"), gate := Gate(), says("lo")])
    async with streaming(app, key="k") as response:
        pass
    await app.balance()  # The server has seen the hang-up by the time that it answers this.
    gate.open()

    assert (await ended(shared, app, response))["status"] == "completed"
    assert '"lo"' in (await chat(app, key="k", stream=True)).text
    assert (len(provider.requests), await app.charges()) == (1, [20])


async def test_a_refusal_or_a_failure_that_cost_nothing_leaves_the_key_free(app, provider):
    assert (await chat(app, key="k", user="u2")).status_code == 402
    await app.grant(10_000, "u2")
    provider.script(http_error(400, "No."))
    assert (await chat(app, key="k", user="u2")).status_code == 400

    assert [text_of(await chat(app, key="k", user="u2")) for _ in range(2)] == ["Hello there."] * 2
    assert (len(provider.requests), await app.charges("u2")) == (2, [20])


async def test_a_failure_that_was_charged_is_repeated_and_not_charged_again(app, provider):
    await app.grant(1500, "u2")
    provider.script([text("word " * 700), error_chunk(500, "It broke.")], says("OK"))
    await app.add_model(max_output_tokens=900, price={"input": "0", "output": "2"})

    first, repeat = [await chat(app, key="k", user="u2") for _ in range(2)]

    assert refusal_of(first) == refusal_of(repeat) == (503, "provider_overloaded", "false")
    assert (len(provider.requests), len(await app.charges("u2"))) == (2, 1)


async def test_an_answer_is_kept_for_a_day_and_a_record_until_retention_ends(
    own, new_app, provider
):
    await own.serve()
    app, database = await new_app(own), Database(own.urls.app_url)
    await app.patch("/v1/tenant", {"retention_days": 2})
    await chat(app, key="k")

    await own.move_clock(hours=23)
    await forget_old_answers(database)
    assert text_of(await chat(app, key="k")) == "Hello there."
    await own.move_clock(hours=2)
    assert refusal_of(await chat(app, key="k")) == (409, "conflict", "false")
    await forget_old_answers(database)
    assert await own.sql("SELECT FROM call_answers") == []
    await own.move_clock(days=1)
    await delete_old_content(database)
    await database.close()

    assert (await app.get("/v1/calls"))["data"] == []
    assert ((await chat(app, key="k")).status_code, len(provider.requests)) == (409, 1)


async def test_a_lost_acknowledgement_of_the_charge_repeats_nothing(own, new_app, provider):
    async with AcknowledgementThief(own.urls.app_url) as thief:
        await own.serve(BACKSTAY_DATABASE_URL=thief.url)
        app = await new_app(own)
        thief.marker = b'"latency_ms"'

        response = await chat(app, key="k")

        assert (text_of(response), thief.marker) == ("Hello there.", None)
        assert (await record_of(app, response))["charge_micros"] == 20
        assert (len(provider.requests), await app.charges()) == (1, [20])
        await own.servers[0].kill()


async def test_a_lost_acknowledgement_of_the_hold_leaves_nothing_in_the_way_of_a_repeat(
    own, new_app, provider
):
    async with AcknowledgementThief(own.urls.app_url) as thief:
        await own.serve(BACKSTAY_DATABASE_URL=thief.url, BACKSTAY_LEASE_SECONDS="3600")
        app = await new_app(own)
        await app.add_model(max_concurrency=1)
        thief.marker = b'"kind":"chat","model":"small","expires_at"'

        assert refusal_of(await chat(app, key="k")) == (503, "unavailable", "true")

        assert await own.sql("SELECT FROM holds UNION SELECT FROM model_slots") == []
        assert text_of(await chat(app, key="k")) == "Hello there."
        assert (len(provider.requests), await app.charges()) == (1, [20])
        await own.servers[0].kill()
