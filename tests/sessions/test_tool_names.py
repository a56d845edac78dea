"""A tenant's own tool keeps its name when a built-in tool of that name is added."""

import pytest
from msgspec import structs

from backstay_features.delegation.tool import TOOL as DELEGATE
from backstay_sessions.hooks import SESSION_HOOKS, SessionHooks
from backstay_sessions.tools.registry import BUILTINS
from tests.api.embedded import embedded
from tests.support.provider import calls, says

OWN = {
    "kind": "client",
    "description": "Our own.",
    "input_schema": {"type": "object", "properties": {"topic": {"type": "string"}}},
}


class OfferedToAll(SessionHooks):
    def choose_tools(self, session, tools):
        return tools | {"research": {"type": "object", "required": ["question"]}}


class OfferedToNone(SessionHooks):
    def choose_tools(self, session, tools):
        return {name: schema for name, schema in tools.items() if name != "research"}


@pytest.fixture
async def upgraded(shared, app, monkeypatch):
    """The tenant made a tool `research`, and this later version has a built-in one too."""
    await app.put("/v1/tools/research", OWN)
    async with embedded(shared, app.credential) as client:
        later = structs.replace(DELEGATE, name="research", description="Built in.", is_timed=True)
        monkeypatch.setitem(BUILTINS, "research", later)
        yield client


async def offered(client, provider, **session):
    made = await client.post("/v1/sessions", {"user": "u1", "model": "small", **session})
    await client.request("POST", f"/v1/sessions/{made['id']}/stream", {"input": "Hi"})
    return [tool["function"]["description"] for tool in provider.requests[-1].body["tools"]]


async def test_it_is_listed_once_and_can_be_changed_deleted_and_made_again(upgraded):
    await upgraded.put("/v1/tools/research", OWN | {"price_micros": 3})
    await upgraded.put("/v1/tools/research", OWN | {"price_micros_per_second": 1}, expect=400)

    listed = [
        each for each in (await upgraded.get("/v1/tools"))["data"] if each["name"] == "research"
    ]
    assert [(each["kind"], each["price_micros"]) for each in listed] == [("client", 3)]
    await upgraded.delete("/v1/tools/research")
    assert (await upgraded.get("/v1/tools/research"))["kind"] == "builtin"
    assert (await upgraded.put("/v1/tools/research", OWN))["kind"] == "client"


async def test_it_can_be_run_directly_though_the_built_in_one_cannot(app, upgraded):
    run = await upgraded.post("/v1/tool-runs", {"user": "u1", "tool": "research", "input": {}})

    assert run["status"] == "queued"
    await app.post(f"/v1/tool-runs/{run['id']}/cancel")


@pytest.mark.parametrize(
    ("hooks", "tools", "description"),
    [
        (OfferedToAll(), ["research"], "Our own."),
        (OfferedToNone(), ["research"], "Our own."),
        (OfferedToAll(), [], "Built in."),
    ],
)
async def test_a_feature_offers_only_its_own_tool_and_leaves_the_tenants(
    upgraded, provider, hooks, tools, description
):
    SESSION_HOOKS.append(hooks)
    try:
        assert await offered(upgraded, provider, tools=tools) == [description]
    finally:
        SESSION_HOOKS.remove(hooks)


@pytest.mark.parametrize("name", ["delegate", "fetch_url", "run_python"])
async def test_a_function_in_a_response_takes_the_place_of_a_built_in_tool(app, provider, name):
    await app.put("/v1/agents/helper", {"model": "small", "tools": ["fetch_url", "run_python"]})
    provider.script(calls((name, {"topic": "owls"})), says("Done."))
    function = {"type": "function", "name": name, "parameters": OWN["input_schema"]}
    body = {"agent": "helper", "user": "u1", "tools": [function]}

    first = await app.post("/openai/v1/responses", body | {"input": "Hi"})
    (call,) = first["output"]
    output = {"type": "function_call_output", "call_id": call["call_id"], "output": "Hoot."}
    body |= {"previous_response_id": first["id"], "input": [output]}

    assert (call["name"], call["arguments"]) == (name, '{"topic":"owls"}')
    assert (await app.post("/openai/v1/responses", body))["status"] == "completed"
    assert "Hoot." in provider.requests[-1].body["messages"][-1]["content"]
