"""`run_python`, from a turn and directly."""

import asyncio

import pytest

from tests.conftest import CREDIT
from tests.support.provider import calls, says

PRICED = {"price_micros": 100, "price_micros_per_second": 1000}


async def run(app, code, user="u1", wait=25, **options):
    body = {"user": user, "tool": "run_python", "input": {"code": code}}
    return await app.post(f"/v1/tool-runs?wait={wait}", body, **options)


async def test_a_turn_runs_python_shows_the_model_its_output_and_charges_for_both(app, provider):
    await app.put("/v1/tools/run_python", {"price_micros": 100})
    provider.script(calls(("run_python", {"code": "print(1234 * 5678)"})), says("7006652."))
    session = await app.new_session(tools=["run_python"])

    turn = await app.ask(session)

    assert provider.requests[0].body["tools"][0]["function"]["name"] == "run_python"
    assert "7006652" in provider.requests[1].body["messages"][-1]["content"]
    roles = [message["role"] for message in await app.messages(session)]
    assert roles == ["user", "assistant", "tool", "assistant"]
    assert (await app.charges(), turn["charge_micros"]) == ([20, 100, 20], 140)
    assert turn["usage"]["output_tokens"] == 10


async def test_a_direct_run_is_free_until_it_is_priced(app):
    done = await run(app, "print('hi')", user="penniless", expect=202)

    assert (done["status"], done["charge_micros"], done["turn_id"]) == ("succeeded", 0, None)
    assert done["output"] == {"stdout": "hi\n", "stderr": "", "truncated": False, "files": []}
    await app.put("/v1/tools/run_python", PRICED)
    await run(app, "print('hi')", user="penniless", expect=402)


async def test_a_run_costs_its_price_and_its_time_once_however_often_it_is_sent(app):
    await app.put("/v1/tools/run_python", PRICED)

    repeats = await asyncio.gather(*(run(app, "1", key="k") for _ in range(5)))

    (entry,) = await app.ledger("charge")
    assert {each["id"] for each in repeats} == {entry["tool_run_id"]}
    assert -entry["amount_micros"] == 100 + entry["usage"]["milliseconds"]


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("1 / 0", "exception"),
        ("while True: pass", "timeout"),
        ("x = 'a' * 10 ** 10", "memory_limit"),
    ],
)
async def test_code_that_fails_keeps_its_output_and_pays_only_for_its_time(app, code, error):
    await app.put("/v1/tools/run_python", PRICED | {"timeout_seconds": 1})

    failed = await run(app, f"print('before')\n{code}")

    assert (failed["status"], failed["error"]["code"]) == ("failed", error)
    assert failed["output"]["stdout"] == "before\n"
    (entry,) = await app.ledger("charge")
    assert failed["charge_micros"] == entry["usage"]["milliseconds"] <= 1000


async def test_output_is_cut_at_64_kib(app):
    output = (await run(app, "print('x' * 100_000)"))["output"]

    assert (len(output["stdout"]), output["truncated"]) == (64 * 1024, True)


async def test_a_run_gets_only_the_time_that_its_credit_covers(app):
    await app.put("/v1/tools/run_python", PRICED)
    await app.grant(1300, "u2")

    failed = await run(app, "while True: pass", user="u2")

    assert (failed["error"]["code"], failed["charge_micros"]) == ("timeout", 1200)


async def test_a_priced_run_in_a_turn_waits_for_credit(app, provider):
    await app.put("/v1/tools/run_python", {"price_micros": CREDIT})
    provider.script(calls(("run_python", {"code": "1"})))

    turn = await app.ask(await app.new_session(tools=["run_python"]))

    (wait,) = turn["waiting_for"]
    waiting = await app.get(f"/v1/tool-runs/{wait['tool_run_id']}")
    assert (wait["reason"], waiting["status"]) == ("credit", "waiting")
    await app.grant(CREDIT)
    assert (await app.settled(turn))["charge_micros"] == CREDIT + 40


async def test_cancelling_one_waiting_run_lets_its_turn_go_on(app, provider):
    await app.put("/v1/tools/run_python", {"price_micros": CREDIT})
    provider.script(calls(("run_python", {"code": "1"})))
    turn = await app.ask(await app.new_session(tools=["run_python"]))

    await app.post(f"/v1/tool-runs/{turn['waiting_for'][0]['tool_run_id']}/cancel")

    assert (await app.settled(turn))["status"] == "completed"
    assert await app.charges() == [20, 20]


async def test_cancelling_a_direct_run_stops_it_and_frees_its_hold(app):
    await app.put("/v1/tools/run_python", PRICED)
    started = await run(app, "while True: pass", wait=0.5)

    cancelled = await app.post(f"/v1/tool-runs/{started['id']}/cancel?wait=25")

    assert cancelled["status"] == "cancelled"
    assert (await app.balance())["available_micros"] == CREDIT - cancelled["charge_micros"]


@pytest.mark.parametrize(
    ("tool", "input", "status"),
    [
        ("run_rust", {"code": "1"}, 400),
        ("run_python", {}, 400),
        ("run_python", {"code": "1", "sudo": True}, 400),
        ("run_python", {"code": "#" * 200_000}, 413),
    ],
    ids=["unknown", "missing", "extra", "long"],
)
async def test_a_bad_direct_run_is_refused_and_stores_nothing(app, tool, input, status):
    await app.post("/v1/tool-runs", {"user": "u1", "tool": tool, "input": input}, expect=status)

    assert (await app.get("/v1/tool-runs"))["data"] == []


async def test_a_sandbox_that_cannot_start_is_an_error_and_costs_nothing(own, new_app):
    await own.serve(MONTY_BIN="/nonexistent")
    app = await new_app(own)
    await app.put("/v1/tools/run_python", PRICED)

    failed = await run(app, "1")

    assert (failed["status"], failed["error"]["code"]) == ("failed", "unavailable")
    assert (await app.balance())["available_micros"] == CREDIT


async def test_a_flood_of_runs_is_capped_for_its_user_and_leaves_room_for_other_tenants(
    app, shared, new_app, provider
):
    await app.put("/v1/tools/run_python", PRICED | {"idempotent": False, "timeout_seconds": 3})
    flood = [await run(app, "import time; time.sleep(60)", wait=0) for _ in range(10)]

    assert (await run(app, "1", expect=429))["code"] == "rate_limited"
    assert (await run(await new_app(shared), "1"))["status"] == "succeeded"

    # The last are still queueing for the sandbox, so even with side effects they can be stopped.
    ends = await asyncio.gather(
        *(app.post(f"/v1/tool-runs/{each['id']}/cancel?wait=25") for each in flood)
    )
    assert (ends[-1]["status"], ends[-1]["charge_micros"]) == ("cancelled", 0)
