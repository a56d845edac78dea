"""Variables in instructions, and what a user's token may set and see of a session."""

import pytest

from tests.features.delegation.test_delegation import delegating, play
from tests.protocols.test_use_chat import body, said
from tests.sessions.test_live_agents import next_instructions, publish, told
from tests.support.provider import Gate, calls, says


async def test_declared_variables_are_filled_and_other_braces_stay_as_typed(app, provider):
    others = '{{other}} {{ name }} {name} {"a": {"b": 1}} {{'
    declared = {"name": None, "tone": "warm", "mood": "calm", "unused": None}
    await publish(app, "{{name}}, {{tone}}{{mood}}, {{{name}}}. " + others, variables=declared)
    given = {"name": "Ann", "mood": "", "other": "undeclared"}
    session = await app.new_session(agent="helper", variables=given)

    assert await next_instructions(app, provider, session) == f"Ann, warm, {{Ann}}. {others}"


@pytest.mark.parametrize("value", ["{{other}}", "{{name}}", r"<b>&amp;\1 \g<0> $1 %s", "\0 é 😀"])
async def test_a_value_that_holds_braces_or_markup_is_filled_once_as_text(app, provider, value):
    await publish(app, "[{{name}}] [{{other}}]", variables={"name": None, "other": "{{name}}"})
    session = await app.new_session(agent="helper", variables={"name": value})

    assert await next_instructions(app, provider, session) == f"[{value}] [{{{{name}}}}]"


async def test_a_sessions_own_instructions_use_its_variables_and_a_patch_replaces_them(
    app, provider
):
    session = await app.new_session(instructions="{{a}} {{b}}", variables={"a": "1"})
    assert await next_instructions(app, provider, session) == "1 {{b}}"

    await app.patch(f"/v1/sessions/{session}", {"variables": {"b": "2"}})
    assert await next_instructions(app, provider, session) == "{{a}} 2"

    await app.patch(f"/v1/sessions/{session}", {"instructions": None})
    assert await next_instructions(app, provider, session) is None


async def test_a_missing_variable_is_refused_before_anything_is_stored_or_charged(app, provider):
    await publish(app, "For {{customer_tier}}.", variables={"customer_tier": None})
    user = await app.as_user("u1")
    session = (await user.post("/v1/sessions", {"agent": "helper"}))["id"]

    assert "'customer_tier'" in (await app.send(session, expect=400))["detail"]
    for path, sent in (
        (f"/v1/sessions/{session}/turns", {"input": "Hi"}),
        (f"/v1/sessions/{session}/stream", {"input": "Hi"}),
        ("/v1/turns", {"agent": "helper", "input": "Hi"}),
        ("/v1/chat", body(said("Hi"), agent="helper")),
        ("/openai/v1/responses", {"agent": "helper", "input": "Hi"}),
    ):
        refusal = str(await user.post(path, sent, expect=400))
        assert ("`variables`" in refusal, "customer_tier" in refusal) == (True, False)
    assert (provider.requests, await app.charges(), await app.messages(session)) == ([], [], [])

    await app.patch(f"/v1/sessions/{session}", {"variables": {"customer_tier": "gold"}})
    assert await next_instructions(user, provider, session) == "For gold."


async def test_a_queued_turn_whose_agent_now_needs_a_variable_fails_at_no_charge(app, provider):
    await publish(app, "One.")
    session, gate = await app.new_session(agent="helper"), Gate()
    provider.script([gate, says("Hello.")])
    await app.send(session)
    await gate.reached()
    queued = await app.send(session)

    await publish(app, "For {{customer_tier}}.", variables={"customer_tier": None})
    gate.open()

    turn = await app.settled(queued)
    assert (turn["status"], turn["charge_micros"], len(provider.requests)) == ("failed", 0, 1)
    assert "`variables`" in turn["error"]["detail"]
    assert "customer_tier" not in str(await (await app.as_user("u1")).events(session))


async def test_a_child_gets_its_parents_variables_or_its_call_fails(app, provider):
    await publish(app, "For {{name}}.", "worker", variables={"name": None})
    await publish(app, None, delegates=["worker"])
    play(provider, Hi=delegating("the task"))

    await app.ask(await app.new_session(agent="helper", variables={"name": "Ann"}))
    assert told(provider, 1) == "For Ann."

    turn = await app.ask(await app.new_session(agent="helper"))
    assert ("needs a variable" in turn["output_text"], len(provider.requests)) == (True, 5)


async def test_a_schedule_of_new_sessions_is_refused_if_they_would_lack_a_variable(app):
    await publish(app, "For {{name}}.", variables={"name": None})
    yearly = {"user": "u1", "agent": "helper", "input": "Hi", "cron": "0 0 29 2 *"}

    assert "'name'" in (await app.post("/v1/schedules", yearly, expect=400))["detail"]


async def test_a_url_in_a_variable_counts_as_given_to_the_model(app, provider):
    url = f"{provider.url}/manual"
    await publish(app, "Read {{manual}}", variables={"manual": None}, tools=["fetch_url"])
    provider.script(calls(("fetch_url", {"url": url})))

    turn = await app.ask(await app.new_session(agent="helper", variables={"manual": url}))

    assert turn["status"] == "completed"


async def test_a_users_token_cannot_set_variables_or_the_apps_other_fields(app):
    await publish(app, "One.")
    user = await app.as_user("u1")
    session = f"/v1/sessions/{await app.new_session(agent='helper')}"
    fields = {"variables": {}, "private_metadata": {}, "agent_version": 1, "instructions": ""}

    for name, value in (fields | {"tools": []}).items():
        new = {"agent": "helper", name: value}
        for problem in (
            await user.patch(session, {name: value}, expect=403),
            await user.post("/v1/sessions", new, expect=403),
            await user.post("/v1/turns", new | {"input": "Hi"}, expect=403),
        ):
            assert f"`{name}`" in problem["detail"]
    await user.patch(session, {"instructions": None}, expect=403)


async def test_variables_and_private_metadata_never_reach_a_users_token(app):
    await publish(app, "{{hush_name}}", variables={"hush_name": "hush default"})
    private = {"variables": {"hush_name": "hush value"}, "private_metadata": {"hush": "hush"}}
    id = await app.new_session(agent="helper", external_id="chat", **private)
    user, session = await app.as_user("u1"), f"/v1/sessions/{id}"
    assert (await app.patch(session, private)).items() >= private.items()
    await publish(app, "{{hush_name}}!", variables={"hush_name": None})
    turn = await user.ask(id, "Lisbon")

    seen = [
        turn,
        await user.get("/v1/agents"),
        await user.get(session),
        await user.patch(session, {"pinned": True}),
        await user.post("/v1/sessions", {"external_id": "chat"}),
        await user.post(f"{session}/fork"),
        await user.get("/v1/sessions"),
        await user.get("/v1/sessions?q=lisbon"),
        await user.post(f"{session}/rewind"),
        await user.events(id),
        (await user.request("GET", f"{session}/stream")).text,
        await app.get("/v1/users/u1/export"),
    ]

    assert not [each for each in seen if "hush" in str(each) or "private_metadata" in str(each)]
    await user.get(f"/v1/turns/{turn['id']}/request", expect=403)


async def test_variables_and_private_metadata_have_limits(app):
    session = f"/v1/sessions/{await app.new_session()}"
    for field, value, status in (
        ("variables", {"two words": "a"}, 400),
        ("variables", {"count": 1}, 400),
        ("variables", {f"v{number}": "" for number in range(101)}, 400),
        ("variables", {"long": "a" * 256 * 1024}, 413),
        ("private_metadata", {"long": "a" * 64 * 1024}, 413),
    ):
        assert field in (await app.patch(session, {field: value}, expect=status))["detail"]
        await app.post("/v1/sessions", {"user": "u1", field: value}, expect=status)
    agent = {"model": "small", "variables": {"long": "a" * 256 * 1024}}
    await app.put("/v1/agents/helper", agent, expect=413)

    swelling = {"instructions": "{{a}}" * 100_000, "variables": {"a": "a" * 100_000}}
    assert "characters" in (await app.patch(session, swelling, expect=400))["detail"]
    assert "characters" in (await app.send(await app.new_session(**swelling), expect=400))["detail"]
