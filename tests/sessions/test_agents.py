"""Agents' versions, and answers under an `output_schema`."""

import pytest

from tests.support.provider import calls, says

SCHEMA = {
    "type": "object",
    "properties": {"total": {"type": "integer"}},
    "required": ["total"],
    "additionalProperties": False,
}


async def structured_session(app, **agent):
    await app.put("/v1/agents/adder", {"model": "small", "output_schema": SCHEMA, **agent})
    return await app.new_session(agent="adder")


async def test_each_change_makes_a_version_and_a_session_names_the_one_it_took(app):
    for instructions in ("One.", "One.", "Two."):
        await app.put("/v1/agents/helper", {"model": "small", "instructions": instructions})
    session = await app.new_session(agent="helper")

    versions = (await app.get("/v1/agents/helper/versions"))["data"]

    assert [(each["version"], each["instructions"]) for each in versions] == [
        (2, "Two."),
        (1, "One."),
    ]
    assert (await app.get(f"/v1/sessions/{session}"))["agent_version"] == 2
    assert [await app.get(f"/v1/agents/helper/versions/{each}") for each in (2, 1)] == versions
    await app.get("/v1/agents/helper/versions/3", expect=404)
    for odd in ("0", "latest", "1.5", "9" * 10):
        problem = await app.get(f"/v1/agents/helper/versions/{odd}", expect=400)
        assert "`version`" in problem["detail"]


@pytest.mark.parametrize("answer", ['{"total": 42}', '```json\n{"total": 42}\n```\n'])
async def test_an_answer_that_fits_its_schema_is_the_turns_output(app, provider, answer):
    provider.script(calls(("run_python", {"code": "6 * 7"})), says(answer))

    turn = await app.ask(await structured_session(app, tools=["run_python"]))

    assert (turn["output"], turn["finish_reason"]) == ({"total": 42}, "stop")
    assert provider.requests[0].body["response_format"]["json_schema"]["schema"] == SCHEMA


async def test_an_answer_that_fails_its_schema_is_repaired_once(app, provider):
    provider.script(says('{"total": "many"}'), says('{"total": 42}'))
    session = await structured_session(app, max_steps=1)

    turn = await app.ask(session)

    assert (turn["output"], turn["charge_micros"]) == ({"total": 42}, 40)
    assert "/total" in provider.requests[1].body["messages"][-1]["content"]
    assert [each["role"] for each in await app.messages(session)].count("user") == 1


async def test_a_repair_that_fails_too_fails_the_turn_with_the_cause(app, provider):
    provider.script(says("Forty-two."), says("{}"))

    turn = await app.ask(await structured_session(app))

    assert (turn["status"], turn["error"]["code"], turn["output"]) == (
        "failed",
        "invalid_output",
        None,
    )
    assert '"total" is a required property' in turn["error"]["detail"]
    assert len(provider.requests) == 2


async def test_a_schema_that_is_broken_or_points_elsewhere_is_refused(app, provider):
    for schema in ({"type": "thing"}, {"$ref": f"{provider.url}/schema.json"}, {"pattern": "("}):
        body = {"model": "small", "output_schema": schema}
        assert "output_schema" in (await app.put("/v1/agents/adder", body, expect=400))["detail"]
