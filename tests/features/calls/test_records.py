"""What is stored of a call, and who may make and read one."""

import pytest

from tests.features.calls.chats import chat, ended, record_of, refusal_of, streaming, text_of
from tests.support.provider import Gate, http_error, says, text


async def test_a_call_is_recorded_and_its_ledger_entry_names_it(app):
    response = await chat(app)

    call, (charge,) = await record_of(app, response), await app.ledger("charge")
    assert (text_of(response), response.headers["backstay-model"]) == ("Hello there.", "small")
    expected = {"user": "u1", "kind": "chat", "model": "small", "status": "completed"}
    assert call.items() >= (expected | {"charge_micros": 20, "error": None}).items()
    assert (call["usage"]["output_tokens"], call["latency_ms"] >= 0) == (5, True)
    assert (charge["source"], charge["call_id"], charge["turn_id"]) == ("call", call["id"], None)


async def test_entries_say_their_source_and_the_report_counts_calls_with_turns(app):
    await app.ask(await app.new_session())
    await chat(app)
    of_call = (await app.ledger("charge"))[1]

    refund = await app.post(f"/v1/ledger/{of_call['id']}/refund", {"amount_micros": 5})

    assert [each["source"] for each in await app.ledger()] == [None, "turn", "call", "call"]
    named = await app.get(f"/v1/users/u1/ledger?call_id={of_call['call_id']}")
    assert [each["id"] for each in named["data"]] == [refund["id"], of_call["id"]]
    (row,) = (await app.get("/v1/usage?group_by=model"))["data"]
    assert (row["model"], row["output_tokens"], row["charge_micros"]) == ("small", 10, 35)


async def test_calls_are_listed_newest_first_and_filtered(app, provider):
    await app.add_model("large")
    await app.grant(10_000, "u2")
    provider.script(http_error(400, "No."))
    made = [await chat(app), await chat(app, user="u2"), await chat(app, model="large")]
    failed, others, large = (each.headers["backstay-call"] for each in made)

    async def listed(query):
        return [call["id"] for call in (await app.get(f"/v1/calls?{query}"))["data"]]

    assert await listed("kind=chat") == [large, others, failed]
    assert await listed("kind=image") == []
    assert await listed("user=u2") == [others]
    assert await listed("model=large") == [large]
    assert await listed("status=failed") == [failed]
    await app.get("/v1/calls?status=lost", expect=400)


async def test_a_users_token_can_neither_make_nor_read_a_call(app, provider):
    user = await app.as_user("u1")

    assert (await chat(user)).status_code == 403
    await user.get("/v1/calls", expect=403)
    assert provider.requests == []


async def test_a_refusal_makes_no_call_and_says_whether_to_retry(app, provider):
    await app.put("/v1/plans/default", {"rate_limit": {"requests_per_minute": 1}})
    await app.put("/v1/plans/narrow", {"models": []})
    await app.patch("/v1/users/u3", {"plan": "narrow"})

    refused = [await chat(app, **each) for each in ({"user": "u2"}, {"user": "u3"}, {"model": "x"})]
    assert text_of(await chat(app))
    refused.append(limited := await chat(app))

    assert [refusal_of(each)[::2] for each in refused] == [
        (402, "false"),
        (403, "false"),
        (400, "false"),
        (429, "true"),
    ]
    assert int(limited.headers["retry-after"]) > 0
    assert not any("backstay-call" in each.headers for each in refused)
    assert len((await app.get("/v1/calls"))["data"]) == len(provider.requests) == 1


async def test_an_alias_of_another_kind_is_refused_by_name(app):
    await chat(app)
    model = {"provider": "fake", "model": "e", "kind": "embedding", "price": {"input": "1"}}
    await app.put("/v1/models/small", model)

    error = (await chat(app)).json()["error"]

    assert (error["param"], "embedding" in error["message"]) == ("model", True)


async def test_the_tenants_rate_limit_counts_calls(app):
    await app.patch("/v1/tenant", {"rate_limit": {"requests_per_minute": 1}})

    assert [(await chat(app)).status_code for _ in range(2)] == [200, 429]


async def test_a_change_to_a_model_or_its_provider_applies_to_the_very_next_call(app, provider):
    await chat(app)
    await app.add_model(price={"input": "10", "output": "20"})
    await chat(app)
    await app.add_provider(provider, api_key="sk-new")
    await chat(app)
    await app.delete("/v1/models/small")

    assert (await chat(app)).status_code == 400
    assert await app.charges() == [20, 200, 200]
    assert provider.requests[-1].headers["authorization"] == "Bearer sk-new"


@pytest.mark.parametrize("key", [None, "k"])
async def test_no_table_or_log_holds_a_calls_text_even_if_the_provider_quotes_it(
    shared, app, provider, key
):
    quoted = {"retry-after": "60"}
    provider.script(http_error(500, "Cannot say xylophone.", quoted), says("A xylophone."))

    failed, answered = [await chat(app, "Say xylophone.", key=key) for _ in range(2)]

    assert "xylophone" in failed.text and "xylophone" in text_of(answered)
    await shared.servers[0].logged("The provider was overloaded")
    assert "xylophone" not in shared.servers[0].log
    tables = "SELECT table_name FROM information_schema.columns WHERE column_name = 'tenant_id'"
    holds_text = f"t::text ~ 'xylophone|{b'xylophone'.hex()}'"
    found = " UNION ".join(
        f"SELECT '{name}' FROM {name} t WHERE tenant_id = $1 AND {holds_text}"
        for (name,) in await shared.sql(tables)
    )
    assert await shared.sql(found, app.tenant_id) == []


async def test_calls_are_exported_and_erased_with_their_answers(shared, app, provider):
    call = await record_of(app, await chat(app, key="k"))
    assert (await app.get("/v1/users/u1/export"))["calls"] == [call]

    await app.delete("/v1/users/u1")

    assert (await app.get("/v1/calls"))["data"] == []
    assert await shared.sql("SELECT FROM call_answers WHERE tenant_id = $1", app.tenant_id) == []
    assert (await chat(app, key="k")).status_code == 409
    assert (len(provider.requests), await app.charges()) == (1, [20])


async def test_a_call_that_runs_while_its_user_is_erased_is_charged_and_stores_nothing(
    shared, app, provider
):
    await app.add_model(max_concurrency=1)
    provider.script([text("Hel"), gate := Gate(), says("lo")])

    async with streaming(app, key="k") as response:
        await app.delete("/v1/users/u1")
        gate.open()
        assert b"[DONE]" in await response.aread()

    assert ((await app.get("/v1/calls"))["data"], await app.charges()) == ([], [20])
    assert await shared.sql("SELECT FROM call_answers WHERE tenant_id = $1", app.tenant_id) == []


async def test_a_hang_up_with_no_key_is_a_cancel_that_pays_for_what_was_written(
    shared, app, provider
):
    provider.script([text("word " * 20), Gate()])

    async with streaming(app) as response:
        pass

    call = await ended(shared, app, response)
    await provider.requests[0].closed.wait()
    assert (call["status"], call["usage"]["output_tokens"]) == ("cancelled", 25)
    assert await app.charges() == [call["charge_micros"]]
