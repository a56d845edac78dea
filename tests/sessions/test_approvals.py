"""Who must agree before a tool runs."""

import pytest

from tests.support.provider import calls, says
from tests.support.tool_server import offer_client_tool


def files(*titles):
    return calls(*(("file_issue", {"title": title}) for title in titles))


def paths(turn):
    return [f"/v1/tool-runs/{wait['tool_run_id']}" for wait in turn["waiting_for"]]


async def test_a_decision_affects_only_the_run_it_names_and_what_is_approved_is_what_runs(
    app, provider, tools
):
    await tools.offer(app, approval="ask_user")
    provider.script(files("First", "Second", "Third"), says("Done."))
    user = await app.as_user("u1")
    turn = await app.ask(await app.new_session(tools=["file_issue"]))
    first, second, third = paths(turn)

    await user.post(f"{second}/approve", {"input": {"title": "Another"}}, expect=400)
    await user.post(f"{second}/approve")
    assert paths(await app.settled(turn)) == [first, third]
    await user.post(f"{first}/deny", {"reason": "Not that one."})
    await app.post(f"{third}/cancel")

    assert (await app.settled(turn))["output_text"] == "Done."
    assert [request.body["input"] for request in tools.requests] == [{"title": "Second"}]
    assert "Not that one." in str(provider.requests[1].body)
    assert [(await app.get(path))["decided_by"] for path in (first, second)] == ["user", "user"]


async def test_a_providers_repeated_call_id_carries_no_approval_and_no_idempotency_key(
    app, provider, tools
):
    await tools.offer(app, approval="ask_user")
    provider.script(files("Same"), files("Same"))  # both as `call_0`
    turn = await app.ask(await app.new_session(tools=["file_issue"]))
    await app.post("/v1/tool-runs/call_0/approve", expect=404)

    approved = []
    for _ in range(2):
        (path,) = paths(turn)
        assert len(tools.requests) == len(approved)
        approved.append((await app.post(f"{path}/approve"))["id"])
        turn = await app.settled(turn)

    assert [request.headers["idempotency-key"] for request in tools.requests] == approved
    assert (len(set(approved)), turn["status"]) == (2, "completed")


async def test_only_a_secret_key_answers_ask_tenant(app, provider, tools):
    await tools.offer(app, approval="ask_tenant")
    provider.script(files("First"))
    user = await app.as_user("u1")
    turn = await app.ask(await app.new_session(tools=["file_issue"]))
    (path,) = paths(turn)

    assert turn["waiting_for"][0]["approver"] == "tenant"
    for verb in ("approve", "deny"):
        await user.post(f"{path}/{verb}", expect=403)
    await app.post(f"{path}/approve", {"remember": True}, expect=400)
    assert (await app.post(f"{path}/approve"))["decided_by"] == "tenant"

    assert ((await app.settled(turn))["status"], len(tools.requests)) == ("completed", 1)


@pytest.mark.parametrize(
    ("own_policy", "patterns", "outcome"),
    [
        ("allow", {"other_*": "deny"}, "succeeded"),
        ("allow", {"file_*": "ask_user"}, "waiting"),
        ("ask_user", {"*": "allow"}, "waiting"),
        ("allow", {"*": "deny", "file_issue": "allow"}, "denied"),
        ("deny", {}, "denied"),
    ],
)
async def test_an_agent_can_only_make_a_policy_stricter(
    app, provider, tools, own_policy, patterns, outcome
):
    await tools.offer(app, approval=own_policy)
    agent = {"model": "small", "tools": ["file_issue"], "approvals": patterns}
    await app.put("/v1/agents/filer", agent)
    provider.script(files("First"))

    await app.ask(await app.new_session(agent="filer"))

    assert [run["status"] for run in (await app.get("/v1/tool-runs"))["data"]] == [outcome]
    assert len(tools.requests) == (outcome == "succeeded")


async def test_remember_covers_that_tool_in_that_session_until_its_policy_tightens(
    app, provider, tools
):
    await tools.offer(app, approval="ask_user")
    provider.default = lambda body: (
        says("Done.") if body["messages"][-1]["role"] == "tool" else files("Again")
    )
    session = await app.new_session(tools=["file_issue"])
    turn = await app.ask(session)
    await app.post(f"{paths(turn)[0]}/approve", {"remember": True})
    await app.settled(turn)

    assert (await app.ask(session))["status"] == "completed"
    assert (await app.ask((await app.post(f"/v1/sessions/{session}/fork"))["id"]))["waiting_for"]
    await tools.offer(app, approval="ask_tenant")
    assert (await app.ask(session))["status"] == "waiting"
    assert len(tools.requests) == 2


async def test_a_direct_run_waits_for_its_approval_too(app, tools):
    await tools.offer(app, approval="ask_tenant", user_callable=True)
    user = await app.as_user("u1")
    run = await user.post("/v1/tool-runs?wait=25", {"tool": "file_issue", "input": {"title": "A"}})
    assert (run["status"], tools.requests) == ("waiting", [])

    await app.post(f"/v1/tool-runs/{run['id']}/approve")

    assert (await user.get(f"/v1/tool-runs/{run['id']}?wait=25"))["status"] == "succeeded"


async def test_after_a_day_unanswered_runs_end_and_the_chat_goes_on(own, new_app, provider, tools):
    await own.serve()
    app = await new_app(own)
    await tools.offer(app, approval="ask_user")
    await offer_client_tool(app, price_micros=100)
    provider.script(calls(("file_issue", {"title": "A"}), ("pick", {"title": "B"})))
    session = await app.new_session(tools=["file_issue", "pick"])
    turn = await app.ask(session)
    assert [wait["reason"] for wait in turn["waiting_for"]] == ["approval", "client_tool"]

    await own.move_clock(hours=25)

    await app.until_event(session, "turn.completed")
    codes = [(await app.get(path))["error"]["code"] for path in paths(turn)]
    assert (codes, tools.requests) == (["approval_expired", "wait_expired"], [])
    told = [message["content"] for message in provider.requests[1].body["messages"][-2:]]
    assert all(code in result for code, result in zip(codes, told, strict=True))
