"""Sessions that follow their agent's changes, and those that do not."""

import pytest

from tests.connectors.test_bindings import offered
from tests.features.delegation.test_delegation import children, delegating, play
from tests.protocols.test_use_chat import body, said
from tests.support.client import types
from tests.support.provider import Gate, calls, says
from tests.support.schedules import fire
from tests.support.service import FILE_ISSUE, connect


async def publish(app, instructions, name="helper", **settings):
    agent = {"model": "small", "instructions": instructions, "live": True}
    return await app.put(f"/v1/agents/{name}", agent | settings)


def told(provider, place=-1):
    """Return the instructions of a request that the provider got."""
    first = provider.requests[place].body["messages"][0]
    return first["content"] if first["role"] == "system" else None


async def next_instructions(app, provider, session):
    assert (await app.ask(session))["status"] == "completed"
    return told(provider)


async def test_a_live_agents_change_reaches_the_next_turn_and_the_model_stays(app, provider):
    await app.add_model("large")
    await publish(app, "One.")
    session = await app.new_session(agent="helper")
    await app.ask(session)

    await publish(app, "Two.", model="large", tools=["run_python"])
    async with (await app.as_user("u1")).stream(session) as stream:
        turn = (await stream.to_end())[-1]["turn"]

    assert (told(provider), offered(provider), turn["model"]) == ("Two.", ["run_python"], "small")
    shown = await app.get(f"/v1/sessions/{session}")
    assert (shown["agent_version"], shown["instructions"]) == (2, "Two.")
    await app.ask(session)
    assert types(await app.events(session)).count("session.updated") == 1


async def test_sessions_follow_only_while_the_newest_version_is_live(app, provider):
    await publish(app, "One.", live=False)
    session = await app.new_session(agent="helper")

    seen = []
    for instructions, live in (("Two.", False), ("Three.", True), ("Four.", False)):
        await publish(app, instructions, live=live)
        seen.append(await next_instructions(app, provider, session))

    assert seen == ["One.", "Three.", "Three."]


async def test_a_turn_under_way_keeps_its_instructions_and_a_queued_one_gets_the_new(app, provider):
    await publish(app, "One.", tools=["run_python"])
    session, gate = await app.new_session(agent="helper"), Gate()
    provider.script([gate, calls(("run_python", {"code": "1"}))])
    await app.send(session)
    await gate.reached()
    queued = await app.send(session)

    await publish(app, "Two.", tools=["run_python"])
    gate.open()
    await app.settled(queued)

    assert [told(provider, place) for place in range(3)] == ["One.", "One.", "Two."]


@pytest.mark.parametrize(
    ("change", "status"),
    [({"tools": []}, "failed"), ({"approvals": {"file_issue": "deny"}}, "denied")],
)
async def test_a_tool_that_is_lost_while_its_call_awaits_approval_does_not_run(
    app, provider, tools, change, status
):
    await tools.offer(app, approval="ask_user")
    await publish(app, "One.", tools=["file_issue"])
    session = await app.new_session(agent="helper")
    provider.script(calls(("file_issue", {"title": "A"})), says("I cannot."))
    turn = await app.ask(session)
    run = f"/v1/tool-runs/{turn['waiting_for'][0]['tool_run_id']}"

    await publish(app, "One.", **{"tools": ["file_issue"]} | change)
    await app.post(f"{run}/approve")

    assert (await app.settled(turn))["output_text"] == "I cannot."
    assert ((await app.get(run))["status"], tools.requests) == (status, [])
    await app.ask(session)
    _, _, call, result, _, _ = provider.requests[-1].body["messages"]
    assert result["tool_call_id"] == call["tool_calls"][0]["id"]


async def test_a_connector_that_is_lost_while_its_call_awaits_approval_is_not_called(
    app, provider, service
):
    await service.offer(app, approvals={})
    await connect(app)
    await publish(app, "One.", connectors=["hub"])
    session, user = await app.new_session(agent="helper"), await app.as_user("u1")
    provider.script(calls(FILE_ISSUE))
    turn = await app.ask(session)

    await publish(app, "One.")
    await user.post(f"/v1/tool-runs/{turn['waiting_for'][0]['tool_run_id']}/approve")

    assert ((await app.settled(turn))["status"], service.issues) == ("completed", [])
    await user.put(f"/v1/sessions/{session}/bindings/hub", {}, expect=403)


async def test_a_connector_that_returns_has_its_limits_and_the_apps_own_binding_stays(
    app, provider, service
):
    await service.offer(app)
    await service.offer(app, "other")
    await publish(app, "One.", connectors=["hub"])
    session = await app.new_session(agent="helper")
    for name in ("hub", "other"):
        await app.put(f"/v1/sessions/{session}/bindings/{name}", {"tools": ["whoami"]})

    seen = []
    for connectors in ([], ["hub"]):
        await publish(app, "One.", connectors=connectors)
        await app.ask(session)
        seen.append(sorted(offered(provider)))

    assert seen == [["other__whoami"], ["hub__whoami", "other__whoami"]]


async def test_what_a_session_set_for_itself_stays_until_it_is_given_up(app, provider):
    await publish(app, "One.", tools=["recall"])
    session = await app.new_session(agent="helper", instructions="Mine.")
    await app.patch(f"/v1/sessions/{session}", {"tools": ["recall"]})

    await publish(app, "Two.", tools=["run_python"])
    assert await next_instructions(app, provider, session) == "Mine."
    assert offered(provider) == ["recall"]

    shown = await app.patch(f"/v1/sessions/{session}", {"instructions": None})
    assert (shown["instructions"], shown["own_settings"]) == ("Two.", ["tools"])
    await publish(app, "Three.")
    assert await next_instructions(app, provider, session) == "Three."


async def test_a_session_is_held_at_a_version_until_it_asks_for_the_latest(app, provider):
    for instructions in ("One.", "Two."):
        await publish(app, instructions)
    session = await app.new_session(agent="helper", agent_version=1)
    path = f"/v1/sessions/{session}"
    assert await next_instructions(app, provider, session) == "One."

    assert (await app.patch(path, {"agent_version": 2}))["follows_agent"] is False
    await publish(app, "Three.")
    assert await next_instructions(app, provider, session) == "Two."

    assert (await app.patch(path, {"agent_version": "latest"}))["agent_version"] == 3
    await publish(app, "Four.")
    assert await next_instructions(app, provider, session) == "Four."
    assert "newest" in (await app.patch(path, {"agent_version": 9}, expect=400))["detail"]
    alone = f"/v1/sessions/{await app.new_session()}"
    assert "no agent" in (await app.patch(alone, {"agent_version": 1}, expect=400))["detail"]


async def test_sessions_outlive_their_agent_and_follow_one_that_takes_its_name(app, provider):
    await publish(app, "One.")
    session = await app.new_session(agent="helper")

    await app.delete("/v1/agents/helper")
    assert await next_instructions(app, provider, session) == "One."

    assert (await publish(app, "Another."))["version"] == 1
    assert await next_instructions(app, provider, session) == "Another."


async def test_a_fork_has_its_sources_variables_and_follows_as_it_does(app, provider):
    declared = {"variables": {"name": None}}
    await publish(app, "Hi {{name}}.", **declared)
    own = {"variables": {"name": "Ann"}, "private_metadata": {"tier": 1}, "effort": "low"}
    follows = await app.new_session(agent="helper", pinned=True, **own)
    held = await app.new_session(agent="helper", agent_version=1, **own)
    forks = [await app.post(f"/v1/sessions/{each}/fork") for each in (follows, held)]

    await publish(app, "Bye {{name}}.", **declared)

    seen = [await next_instructions(app, provider, fork["id"]) for fork in forks]
    assert seen == ["Bye Ann.", "Hi Ann."]
    assert forks[0].items() >= (own | {"pinned": False}).items()


async def test_a_child_follows_but_never_gains_a_tool_that_its_parent_lacked(app, provider):
    await publish(app, "One.", "worker", tools=["recall"])
    await publish(app, None, delegates=["worker"], tools=["recall"])
    play(provider, Hi=delegating("the task"))
    session = await app.new_session(agent="helper")
    await app.ask(session)
    (child,) = await children(app, session)

    await publish(app, "Two.", "worker", tools=["recall", "run_python"])
    await app.ask(child["id"], "more")

    assert (told(provider), offered(provider)) == ("Two.", ["recall"])


async def test_a_change_reaches_a_retry_a_schedule_use_chat_and_responses(shared, app, provider):
    await publish(app, "One.")
    retried, scheduled = [await app.new_session(agent="helper") for _ in range(2)]
    await app.ask(retried)
    yearly = {"user": "u1", "session_id": scheduled, "input": "Hi", "cron": "0 0 29 2 *"}
    schedule = await app.post("/v1/schedules", yearly)
    named = {"user": "u1", "agent": "helper"}
    await app.request("POST", "/v1/chat", body(said("Hi"), **named))
    response = await app.post("/openai/v1/responses", named | {"input": "Hi"})

    await publish(app, "Two.")
    await app.post(f"/v1/sessions/{retried}/retry?wait=25")
    await app.settled(await fire(shared, app, schedule["id"]))
    await app.request("POST", "/v1/chat", body(said("More", "m2"), **named))
    more = {"input": "More", "previous_response_id": response["id"]}
    await app.post("/openai/v1/responses", named | more)

    assert [told(provider, place) for place in range(7)] == ["One."] * 3 + ["Two."] * 4
