"""What `search_history` gives a model, and what it never does."""

import asyncio
import json

import pytest

from tests.features.history_search.test_session_keys import database, index, store
from tests.features.memories.test_memories import fences, run
from tests.features.privacy.test_erasure import traces
from tests.features.privacy.test_retention import age, sweep
from tests.support.provider import calls, http_error

__all__ = ["database", "index", "sweep"]  # These are fixtures.


async def texts(app, query, user="u1"):
    passages = (await run(app, "search_history", user, query=query))["output"]["passages"]
    return [each["text"] for each in passages]


async def test_a_model_gets_its_users_other_chats_fenced_with_dates_and_titles(app, provider):
    trip, _ = await store(app, trip=["Which hotels in Lisbon?\0", "Try Azul."], other="A hotel")
    await app.patch(f"/v1/sessions/{trip}", {"title": "Trip"})
    await app.post(f"/v1/sessions/{trip}/fork", {})
    await app.patch("/v1/users/mate", {"payer": "u1"})
    await store(app, "mate", theirs="My hotel in Lisbon is secret")
    provider.script(calls(("search_history", {"query": "lisbon hotel"})))

    turn = await app.ask(await app.new_session(tools=["search_history"]), "My Lisbon hotel?")

    best, second = json.loads(fences(provider.requests[1])[-1])["passages"]
    assert best | {"session_id": trip} == {
        "session_id": trip,
        "title": "Trip",
        "date": turn["created_at"][:10],
        "role": "user",
        "text": "Which hotels in Lisbon?\0",
        "answer": "Try Azul.",
    }
    assert second["text"] == "A hotel"


@pytest.mark.slow
async def test_hidden_withheld_and_deleted_messages_are_never_given(shared, app, provider):
    kept, doomed = await store(app, kept=["lemon one", "Ok", "lemon two"], doomed="lemon three")
    last = (await app.messages(kept))[-1]["id"]
    provider.script(http_error(400, "Unacceptable content."))
    await app.ask(rejected := await app.new_session(), "lemon four")
    assert (await app.messages(rejected))[0]["withheld"]
    assert sorted(await texts(app, "lemon")) == ["lemon one", "lemon three", "lemon two"]

    await app.post(f"/v1/sessions/{kept}/rewind")
    await app.delete(f"/v1/sessions/{doomed}")
    await app.delete(f"/v1/sessions/{rejected}")

    assert await texts(app, "lemon") == ["lemon one"]
    await shared.until("SELECT count(*) = 2 FROM search_items WHERE tenant_id = $1", app.tenant_id)
    await app.post(f"/v1/sessions/{kept}/messages/{last}/select")
    await store(app, doomed="lemon again")
    assert sorted(await texts(app, "lemon")) == ["lemon again", "lemon one", "lemon two"]


@pytest.mark.slow
async def test_searches_that_race_index_a_long_history_once(shared, app):
    long = "filler words " * 4000 + "The code is ERR-4711. " + "more filler " * 100
    await store(app, long=[*(["Again"] * 700), long], **{f"c{n}": f"chat{n}" for n in range(50)})

    results = await asyncio.gather(*(texts(app, "ERR-4711") for _ in range(3)))

    assert all(len(each) == 1 and "code is ERR-4711." in each[0] for each in results)
    items = await shared.sql("SELECT items FROM search_spaces WHERE tenant_id = $1", app.tenant_id)
    assert items == [(700 + len(long) // 1000 + 1 + 50,)]


@pytest.mark.slow
async def test_only_a_user_who_has_the_tool_is_indexed_and_an_erasure_leaves_nothing(shared, app):
    await store(app, mine="Lisbon")
    await store(app, "u2", theirs="Lisbon")

    await app.new_session(tools=["search_history"])

    await shared.until("SELECT true FROM search_items WHERE tenant_id = $1", app.tenant_id)
    owners = "SELECT user_id FROM search_spaces WHERE tenant_id = $1"
    assert await shared.sql(owners, app.tenant_id) == [("u1",)]
    await app.delete("/v1/users/u1")
    left = await traces(shared, app, app.tenant_id)
    assert {name for name in left if name.startswith(("search_", "indexed_"))} == set()


@pytest.mark.slow
async def test_any_text_is_indexed_and_any_query_answered(app, index):
    odd = ["\0", "%_\\", "a" + "\u0301" * 400, "\u200d", "ـ", "' OR {1,2}", "🇩🇪", " "]
    await store(app, **{f"c{n}": f"{each} needle" for n, each in enumerate(odd)})
    await app.put("/v1/users/u1/memories/a", {"content": " ".join(odd)})
    await index()
    user = await app.as_user("u1")

    for each in odd:
        await user.get("/v1/sessions", params={"q": each}, expect=400 if each == "\0" else 200)
        await user.get("/v1/users/me/memories", params={"q": each})
        assert await texts(app, f"{each} needle")


@pytest.mark.slow
async def test_chats_that_expire_leave_no_hash_of_their_words(shared, app, index, sweep):
    await store(app, long=[f"lemon {n}" for n in range(120)], short="lemon")
    assert await texts(app, "lemon")
    await index()
    await app.patch("/v1/tenant", {"retention_days": 30})
    await age(shared, app, 31)

    await sweep()

    for table in ("session_keys", "search_groups", "search_items", "search_terms", "search_blocks"):
        await shared.until(f"SELECT count(*) = 0 FROM {table} WHERE tenant_id = $1", app.tenant_id)
