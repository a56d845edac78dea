"""A user's list of chats: by last activity, pinned and archived."""


async def listed(client, query):
    return [each["id"] for each in (await client.get(f"/v1/sessions?{query}"))["data"]]


async def test_a_turn_brings_a_session_to_the_top_and_a_new_title_does_not(app):
    first, second, third = [await app.new_session() for _ in range(3)]

    turn = await app.ask(first, "Lisbon")
    await app.patch(f"/v1/sessions/{second}", {"title": "Lisbon", "pinned": True})

    assert await listed(app, "order=last_active") == [first, third, second]
    assert await listed(app, "order=last_active&q=lisbon") == [first, second]
    assert await listed(app, "") == [third, second, first]
    assert (await app.get(f"/v1/sessions/{first}"))["last_active_at"] == turn["created_at"]
    idle = await app.get(f"/v1/sessions/{third}")
    assert idle["last_active_at"] == idle["created_at"]
    assert "`order`" in (await app.get("/v1/sessions?order=name", expect=400))["detail"]


async def test_pages_by_last_activity_repeat_nothing_though_times_tie_or_change(shared, app):
    sessions = [await app.new_session() for _ in range(5)]
    await shared.sql("UPDATE sessions SET last_active_at = clock() WHERE id = ANY($1)", sessions)

    page = await app.get("/v1/sessions?order=last_active&limit=2")
    seen = [each["id"] for each in page["data"]]
    await app.ask(seen[-1])
    seen += await listed(app, f"order=last_active&cursor={page['next_cursor']}")

    assert seen == sessions[::-1]


async def test_a_user_pins_and_archives_their_own_sessions_and_lists_by_each(app):
    await app.put("/v1/agents/helper", {"model": "small"})
    plain, pinned, archived = [await app.new_session(agent=each) for each in ("helper", None, None)]
    others = await app.new_session("u2", pinned=True)
    user = await app.as_user("u1")

    await user.patch(f"/v1/sessions/{pinned}", {"pinned": True})
    await user.patch(f"/v1/sessions/{archived}", {"archived": True})
    await user.patch(f"/v1/sessions/{others}", {"archived": True}, expect=404)

    for order in ("created", "last_active"):
        assert await listed(user, f"order={order}") == [archived, pinned, plain]
        assert await listed(user, f"order={order}&pinned=true") == [pinned]
        assert await listed(user, f"order={order}&archived=true") == [archived]
        assert await listed(user, f"order={order}&pinned=false&archived=false") == [plain]
        assert await listed(user, f"order={order}&agent=helper") == [plain]
    assert (await user.ask(archived))["status"] == "completed"
    assert await listed(user, "archived=true") == [archived]
