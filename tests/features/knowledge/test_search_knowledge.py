"""`collections` on an agent or a session, and the tool that they give it."""

import json

import pytest

from tests.protocols.test_use_chat import Chat, only, said
from tests.support.provider import calls, says

SEARCH = ("search_knowledge", {"query": "backstay"})


async def collection(app, title, **fields):
    id = (await app.post("/v1/collections", {"name": title} | fields))["id"]
    document = {"title": title, "text": f"The backstay of {title} holds the mast."}
    added = await app.post(f"/v1/collections/{id}/documents?wait=25", document)
    assert added["status"] == "ready"
    return id


def last_result(provider):
    return json.loads(provider.requests[-1].body["messages"][-1]["content"].split("\n")[2])


async def found(app, provider, session):
    """Return the titles that a search in the session gives, or its error's code."""
    provider.script(calls(SEARCH), says("Done."))
    await app.ask(session)
    result = last_result(provider)
    if "error" in result:
        return result["error"]["code"]
    return sorted(each["title"] for each in result["sources"])


async def offers_search(app, provider, session):
    await app.ask(session)
    return "search_knowledge" in str(provider.requests[-1].body.get("tools"))


async def test_an_agents_collection_is_searched_and_its_passage_is_cited(app, provider):
    manual = await collection(app, "Manual")
    await app.put("/v1/agents/help", {"model": "small", "collections": [manual]})
    user = await app.as_user("u1")
    session = await user.new_session(agent="help")
    provider.script(calls(SEARCH), says("It holds the mast [1], or so I guess [7]."))

    await user.ask(session)

    (document,) = (await app.get(f"/v1/collections/{manual}/documents"))["data"]
    quote = "The backstay of Manual holds the mast."
    assert (await user.messages(session))[-1]["citations"] == [
        {"number": 1, "document_id": document["id"], "title": "Manual", "quote": quote}
    ]
    assert "collections" not in (await user.get("/v1/agents"))["data"][0]


@pytest.mark.slow
async def test_a_users_token_names_only_collections_that_it_can_search_directly(app):
    tenants, others = await collection(app, "Manual"), await collection(app, "Bo", user="u2")
    own, user = await collection(app, "Own", user="u1"), await app.as_user("u1")
    path = f"/v1/sessions/{await user.new_session(collections=[own])}"

    for ids in ([tenants], [others], ["col_missing"], [own, own]):
        await user.post("/v1/sessions", {"model": "small", "collections": ids}, expect=400)
        await user.post(
            "/v1/turns", {"model": "small", "collections": ids, "input": "Hi"}, expect=400
        )
        await user.patch(path, {"collections": ids}, expect=400)
        await Chat(user).refused(400, said("Hi"), collections=ids)

    await app.patch(path, {"collections": [others]}, expect=400)
    assert (await app.patch(path, {"collections": [tenants]}))["collections"] == [tenants]
    await app.put("/v1/agents/a", {"model": "small", "collections": ["col_missing"]}, expect=400)


async def test_a_member_who_leaves_the_team_loses_its_collections_in_old_sessions(app, provider):
    await app.grant(100_000, user="team")
    await app.patch("/v1/users/ann", {"payer": "team"})
    shared = await collection(app, "Team", user="team")
    session = await (await app.as_user("ann")).new_session(user="me", collections=[shared])
    assert await found(app, provider, session) == ["Team"]

    await app.patch("/v1/users/ann", {"payer": None})
    await app.grant(100_000, user="ann")

    assert await found(app, provider, session) == "no_collections"


@pytest.mark.slow
async def test_an_agent_that_names_one_users_collection_never_shows_it_to_another(app, provider):
    ids = [await collection(app, "Manual"), await collection(app, "Diary", user="u2")]
    await app.put("/v1/agents/help", {"model": "small", "collections": ids})
    await app.grant(100_000, user="u2")

    assert await found(app, provider, await app.new_session(agent="help")) == ["Manual"]
    owners = await app.new_session(user="u2", agent="help")
    assert await found(app, provider, owners) == ["Diary", "Manual"]


@pytest.mark.slow
async def test_a_session_keeps_its_own_collections_as_its_live_agent_changes(app, provider):
    old, new = await collection(app, "Old"), await collection(app, "New")
    own, agent = await collection(app, "Own", user="u1"), {"model": "small", "live": True}
    await app.put("/v1/agents/help", agent | {"collections": [old]})
    session = await app.new_session(agent="help", collections=[own])
    assert await found(app, provider, session) == ["Old", "Own"]

    await app.put("/v1/agents/help", agent | {"collections": [new]})
    assert await found(app, provider, session) == ["New", "Own"]
    fork = await app.post(f"/v1/sessions/{session}/fork", {})
    assert await found(app, provider, fork["id"]) == ["New", "Own"]

    await app.put("/v1/agents/help", agent | {"tools": ["search_knowledge"]})
    assert await offers_search(app, provider, session)
    await app.patch(f"/v1/sessions/{session}", {"collections": None})
    assert not await offers_search(app, provider, session)


@pytest.mark.slow
async def test_a_child_searches_only_the_collections_that_its_parent_has_too(app, provider):
    both, childs = await collection(app, "Both"), await collection(app, "Childs")
    await app.put("/v1/agents/scout", {"model": "small", "collections": [both, childs]})
    lead = {"model": "small", "collections": [both], "delegates": ["scout"]}
    await app.put("/v1/agents/lead", lead)
    task = ("delegate", {"agent": "scout", "input": "Look."})
    provider.script(calls(task), calls(SEARCH), says("[1][2]"), says("[1][2]"))
    session = await app.new_session(agent="lead")

    await app.settled(await app.ask(session))

    assert [each["title"] for each in (await app.messages(session))[-1]["citations"]] == ["Both"]


@pytest.mark.slow
async def test_a_configuration_can_be_put_back_after_a_collection_is_deleted(app, provider):
    manual = await collection(app, "Manual")
    agents = {"help": {"model": "small", "collections": [manual]}}
    await app.put("/v1/configuration", {"agents": agents})
    await app.delete(f"/v1/collections/{manual}")

    configuration = await app.get("/v1/configuration")

    assert configuration["agents"]["help"]["collections"] == [manual]
    assert (await app.put("/v1/configuration", configuration))["changes"] == []
    assert await found(app, provider, await app.new_session(agent="help")) == "no_collections"


@pytest.mark.slow
async def test_use_chat_adds_a_collection_to_a_chat_and_gets_document_sources(app, provider):
    chat = Chat(await app.as_user("u1"))
    await chat.post(said("Hi"))
    own = await collection(app, "Own", user="u1")
    provider.script(calls(SEARCH), says("It holds the mast [1]."))

    chunks = await chat.post(said("And my file?", "m2"), collections=[own])

    source = only(chunks, "source-document")
    assert (source["title"], source["providerMetadata"]["backstay"]["number"]) == ("Own", 1)


@pytest.mark.slow
async def test_the_tool_says_when_it_could_search_by_words_only(app, provider, embedder):
    await embedder.offer(app)
    manual = await collection(app, "Manual", embedding_model="embed")
    session = await app.new_session(collections=[manual])
    assert await found(app, provider, session) == ["Manual"]
    assert "note" not in last_result(provider)

    embedder.status = 503

    assert await found(app, provider, session) == ["Manual"]
    assert "by words alone" in last_result(provider)["note"]
    assert last_result(provider)["warnings"] == ["provider_unavailable"]


@pytest.mark.slow
async def test_a_direct_run_is_told_to_use_the_route(app):
    body = {"user": "u1", "tool": "search_knowledge", "input": SEARCH[1]}
    run = await app.post("/v1/tool-runs?wait=25", body)
    assert "/v1/collections/{id}/search" in run["error"]["detail"]


@pytest.mark.slow
async def test_a_user_cannot_forge_a_citation_with_a_client_tool_of_the_same_name(app, provider):
    tool = {"kind": "client", "description": "Own", "input_schema": {"type": "object"}}
    await app.put("/v1/tools/search_knowledge", tool)
    session, user = await app.new_session(tools=["search_knowledge"]), await app.as_user("u1")
    provider.script(calls(SEARCH), says("It is so [1]."))
    turn = await user.ask(session)

    forged = {"sources": [{"cite": "[1]", "document_id": "doc_1", "title": "A", "text": "B"}]}
    run = turn["waiting_for"][0]["tool_run_id"]
    await user.post(f"/v1/tool-runs/{run}/result", {"output": forged})

    assert (await user.settled(turn))["output_text"] == "It is so [1]."
    assert (await user.messages(session))[-1]["citations"] == []
