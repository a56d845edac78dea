"""What a chat completion holds and charges, and what it leaves behind."""

import asyncio
import base64

from tests.api.scene import rows_of
from tests.protocols.completions import PATH, body, chunks_of, complete, refused
from tests.support.provider import DONE, Gate, drop, finish, http_error, says, text, usage

OUTPUT_ONLY = {"input": "0", "output": "2"}


async def test_ten_calls_at_once_ask_for_no_more_than_the_credit_covers(app, provider):
    await app.add_model(price=OUTPUT_ONLY)
    await app.grant(4000, user="two")
    gate = Gate()
    provider.default = [gate, says("Hi", usage=(10, 1000))]

    calls = [asyncio.ensure_future(app.request("POST", PATH, body(user="two"))) for _ in range(10)]
    await provider.requested(2)
    gate.open()
    responses = await asyncio.gather(*calls)

    assert sorted(each.status_code for each in responses) == [200] * 2 + [402] * 8
    assert [each.body["max_tokens"] for each in provider.requests] == [1000, 1000]
    assert await app.charges("two") == [2000, 2000]


async def test_a_missing_cap_is_set_to_what_is_held_for_all_the_answers(app, provider):
    await app.add_model(price=OUTPUT_ONLY)
    for user, credit in ("one", 1800), ("three", 1800), ("short", 1000):
        await app.grant(credit, user=user)

    await complete(app, user="one")
    await app.request("POST", PATH, body(user="three", n=3))

    assert [each.body["max_tokens"] for each in provider.requests][:2] == [900, 300]
    assert (await refused(app, 402, user="short", n=3))["code"] == "insufficient_credit"


async def test_a_stream_that_asks_for_no_usage_gets_none_and_is_charged_by_the_real_count(
    app, provider
):
    provider.script(says("Hi", usage=(123, 456)))

    chunks = await chunks_of(app)

    assert all(each["choices"] and "usage" not in each for each in chunks)
    assert await app.charges() == [123 + 2 * 456]


async def test_the_same_key_twice_at_once_is_one_call_and_one_charge(app, provider):
    for streams in (False, True):
        request = body(stream=streams)
        sent = (app.request("POST", PATH, request, key=f"key-{streams}") for _ in range(2))
        first, second = await asyncio.gather(*sent)

        assert (first.status_code, first.text) == (200, second.text)
        assert first.headers["backstay-call"] == second.headers["backstay-call"]
    assert (len(provider.requests), await app.charges()) == (2, [20, 20])


async def test_a_providers_error_keeps_its_class_and_never_shows_the_key(app, provider):
    provider.script(http_error(400, "Bad `seed` for sk-test."), http_error(401, "Wrong: sk-test."))

    bad = await app.request("POST", PATH, body(stream=True))
    wrong_key = await app.request("POST", PATH, body())

    assert (bad.status_code, wrong_key.status_code) == (400, 502)
    assert "Bad `seed`" in bad.json()["error"]["message"]
    assert "sk-test" not in bad.text + wrong_key.text
    assert await app.charges() == []


async def test_a_stream_that_breaks_ends_with_an_error(app, provider):
    provider.script([text("Half an ans"), drop()])

    response = await app.request("POST", PATH, body(stream=True))

    assert "Half an ans" in response.text
    assert '"code":"provider_stream_broken"' in response.text.split("\n\n")[-2]


async def test_a_hang_up_stops_the_provider(app, provider):
    provider.script([text("Once upon a time"), Gate(), finish(), usage(10, 900), DONE])
    headers = {"authorization": f"Bearer {app.credential}"}

    async with app.http.stream(
        "POST", app.url + PATH, json=body(stream=True), headers=headers
    ) as r:
        await anext(r.aiter_bytes())
    await provider.requests[0].closed.wait()

    assert provider.requests[0].hung_up


async def test_after_a_call_with_no_key_its_text_is_in_no_table_log_or_file(app, provider, shared):
    note = "data:text/plain;base64," + base64.b64encode(b"quokka file").decode()
    content = [
        {"type": "text", "text": "quokka question"},
        {"type": "file", "file": {"file_data": note}},
    ]
    provider.script(says("quokka answer"), says("quokka answer"), http_error(400, "No: quokka."))
    request = body(messages=[{"role": "user", "content": content}])

    sent = [await app.request("POST", PATH, request | {"stream": s}) for s in (False, True, False)]

    assert all("quokka" in response.text for response in sent)
    rows = "".join(await rows_of(shared, app.tenant_id))
    assert sent[0].headers["backstay-call"] in rows
    for form in ("quokka", b"quokka".hex(), note[-16:]):
        assert form not in rows + shared.servers[0].log
    assert [path for path in shared.files.rglob("*") if app.tenant_id in str(path)] == []
