"""What a session is told of memories after it has gained or lost `recall`."""

import pytest

from tests.sessions.test_live_agents import publish
from tests.support.provider import calls

DIET = "/v1/users/u1/memories/diet"


@pytest.fixture(params=["a patch", "a live agent"])
def set_tools(request, app):
    async def set_tools(session, tools):
        if request.param == "a patch":
            await app.patch(f"/v1/sessions/{session}", {"tools": tools})
        else:
            await publish(app, "Help.", tools=tools)

    return set_tools


async def next_request(app, provider, session):
    assert (await app.ask(session))["status"] == "completed"
    return str(provider.requests[-1].body)


async def test_a_session_that_gains_recall_gets_the_index_once(app, provider, set_tools):
    await publish(app, "Help.")
    session = await app.new_session(agent="helper")
    await app.put(DIET, {"content": "Vegan"})
    earlier = await app.ask(session)

    await set_tools(session, ["recall"])
    assert "diet: Vegan" in await next_request(app, provider, session)

    await app.put("/v1/users/u1/memories/town", {"content": "Lisbon"})
    await set_tools(session, ["recall", "remember"])
    assert "Lisbon" not in await next_request(app, provider, session)
    assert await app.get(f"/v1/turns/{earlier['id']}/request") == provider.requests[0].body


async def test_a_session_that_has_lost_recall_never_sends_a_deleted_memory(
    app, provider, set_tools
):
    await publish(app, "Help.", tools=["recall"])
    session = await app.new_session(agent="helper")
    await app.put(DIET, {"content": "Vegan"})
    provider.script(calls(("recall", {"query": "diet"})))
    assert "Vegan" in await next_request(app, provider, session)

    await set_tools(session, [])
    await app.delete(DIET)

    assert "Vegan" not in await next_request(app, provider, session)
