"""A provider's failure: its status, what is tried next, and who pays."""

import pytest

from tests.features.calls.chats import chat, record_of, refusal_of, streaming, text_of
from tests.support.provider import Gate, error_chunk, http_error, says, text

LATER = {"retry-after": "60"}


async def break_after_output(app, provider, output, **fields):
    """Stream a call whose provider fails once `output` has reached the client."""
    provider.script([text(output), gate := Gate(), error_chunk(500, "It broke.")])
    async with streaming(app, **fields) as response:
        gate.open()
        await response.aread()
    return response


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (http_error(400, "Bad, sk-test."), (400, "provider_rejected", "false")),
        (http_error(401, "Wrong key sk-test."), (502, "provider_auth_failed", "false")),
        (http_error(402, "Pay up."), (429, "provider_quota_exhausted", "false")),
        (http_error(429, "Slow down.", LATER), (429, "provider_rate_limited", "true")),
        (http_error(500, "Broken.", LATER), (503, "provider_overloaded", "true")),
    ],
)
async def test_a_providers_error_keeps_its_class_and_hides_the_key(app, provider, error, expected):
    provider.script(error)

    response = await chat(app, stream=True)

    call = await record_of(app, response)
    assert (refusal_of(response), "sk-test" in response.text) == (expected, False)
    assert (response.headers.get("retry-after") == "60") == (expected[2] == "true")
    assert (call["status"], call["error"]["code"]) == ("failed", expected[1])
    assert (await app.charges(), (await app.balance())["held_micros"]) == ([], 0)


async def test_a_whole_answer_that_breaks_is_retried_and_charged_once(app, provider):
    provider.script([text("Hel"), error_chunk(500, "It broke.")])

    assert text_of(await chat(app)) == "Hello there."
    assert (await app.charges(), len(await app.ledger("absorbed"))) == ([20], 1)


async def test_a_model_is_tried_three_times_at_most(app, provider):
    provider.default = http_error(500, "Broken.")

    assert ((await chat(app)).status_code, len(provider.requests)) == (503, 3)


async def test_a_stream_that_breaks_after_its_first_output_ends_in_an_error_and_is_free(
    app, provider
):
    response = await break_after_output(app, provider, "Hel")

    assert (response.status_code, len(provider.requests)) == (200, 1)
    assert response.text.index('"Hel"') < response.text.index('"error"')
    assert ((await record_of(app, response))["status"], await app.charges()) == ("failed", [])


async def test_a_fallback_answers_at_its_own_price_and_is_named(app, provider):
    await app.add_model("dear", price={"input": "1000000", "output": "1"})
    await app.add_model("spare", price={"input": "2", "output": "4"})
    await app.add_model(fallbacks=["dear", "spare"])
    provider.script(http_error(500, "Broken."))

    response = await chat(app)

    named = [response.json()["model"], response.headers["backstay-model"]]
    assert [*named, (await record_of(app, response))["model"]] == ["spare"] * 3
    assert [each.body["model"] for each in provider.requests] == ["small-v1", "spare-v1"]
    assert await app.charges() == [40]


async def test_a_failing_provider_is_passed_over_but_not_for_a_model_outside_the_plan(
    app, provider
):
    await app.add_provider(provider, "other")
    await app.add_model("spare", provider="other")
    await app.add_model(fallbacks=["spare"])
    provider.default = lambda body: (
        says("Spare.") if body["model"] == "spare-v1" else http_error(500, "Broken.")
    )

    assert [text_of(await chat(app)) for _ in range(4)] == ["Spare."] * 4
    assert [each.body["model"] for each in provider.requests].count("small-v1") == 3
    await app.put("/v1/plans/default", {"models": ["spare"]})
    assert (await chat(app)).status_code == 403


async def test_a_rejected_request_goes_to_no_fallback(app, provider):
    await app.add_model("spare")
    await app.add_model(fallbacks=["spare"])
    provider.script(http_error(400, "Bad."))

    assert ((await chat(app)).status_code, len(provider.requests)) == (400, 1)


@pytest.mark.parametrize("is_down", [False, True])
async def test_a_user_whose_prompts_keep_failing_pays_unless_the_provider_is_down(
    app, provider, is_down
):
    await app.grant(3000, "u2")
    provider.default = http_error(500, "Down.") if is_down else says("OK")

    broken = [await break_after_output(app, provider, "word " * 400, user="u2") for _ in range(3)]

    calls = [await record_of(app, response) for response in broken]
    assert [call["charge_micros"] > 0 for call in calls] == [False, False, not is_down]
    assert {call["status"] for call in calls} == {"failed"}


@pytest.mark.slow
async def test_a_silent_stream_starts_with_a_heartbeat_and_can_still_fall_back(app, provider):
    await app.add_model("spare")
    await app.add_model(fallbacks=["spare"])
    provider.script([gate := Gate(), http_error(500, "Broken.")])

    async with streaming(app) as response:
        chunks = response.aiter_text()
        assert (await anext(chunks)).startswith(":")
        gate.open()
        rest = "".join([chunk async for chunk in chunks])

    assert "Hello there." in rest and '"model":"spare"' in rest
