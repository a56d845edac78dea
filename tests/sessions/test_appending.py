"""Appending messages that no turn wrote."""

import asyncio

from tests.support.files import upload
from tests.support.provider import Gate, says
from tests.support.samples import PNG

CALL = {"type": "tool_call", "tool_run_id": 'c"1', "name": "weather", "input": {"city": "Oslo"}}
RESULT = {"type": "tool_result", "tool_run_id": 'c"1', "output": {"sky": "clear\0"}}


def message(role, parts, **fields):
    return {"role": role, "parts": parts, **fields}


async def append(app, session, *messages, wait=0, **options):
    path = f"/v1/sessions/{session}/messages?wait={wait}"
    return await app.post(path, {"messages": messages}, **options)


async def test_appended_messages_are_free_searchable_and_sent_with_the_next_turn(app, provider):
    session = await app.new_session()
    question = message("user", "Is it sunny in Tromsø?", created_at="2020-01-02T03:04:05+01:00")
    await append(app, session, question, message("assistant", [CALL]))
    added = await append(app, session, message("tool", [RESULT]), message("assistant", "Yes."))

    stored = await app.messages(session)
    assert (stored[0]["created_at"], stored[2:]) == ("2020-01-02T02:04:05Z", added["data"])
    assert (provider.requests, await app.charges()) == ([], [])
    assert [each["id"] for each in (await app.get("/v1/sessions?q=sunny"))["data"]] == [session]
    assert [each["message"] for each in await app.events(session)] == stored
    provider.script(says("Good."))
    await app.ask(session)
    roles = [each["role"] for each in provider.requests[0].body["messages"]]
    assert roles == ["user", "assistant", "tool", "assistant", "user"]


async def test_a_repeated_external_id_or_key_adds_nothing(app):
    session = await app.new_session()
    one, two = message("user", "One", external_id="1"), message("user", "Two", external_id="2")
    answers = await asyncio.gather(*(append(app, session, one, one, two) for _ in range(3)))
    assert answers[0] == answers[1] == answers[2]
    keyed = await append(app, session, two, message("user", "Three"), key="k")
    assert await append(app, session, two, message("user", "Three"), key="k") == keyed
    assert [each["parts"][0]["text"] for each in keyed["data"]] == ["Two", "Three"]

    await app.post(f"/v1/sessions/{session}/rewind", {"message_id": keyed["data"][0]["id"]})
    await append(app, session, two)
    assert [each["external_id"] for each in await app.messages(session)] == ["1"]


async def test_messages_never_land_inside_a_running_turn(app, provider):
    session, gate = await app.new_session(), Gate()
    greeting = message("assistant", "Hello", external_id="greeting")
    await append(app, session, greeting)
    provider.script([gate, says("Answer")])
    await app.send(session)
    await gate.reached()

    late = message("assistant", "Late")
    assert (await append(app, session, late, expect=409))["code"] == "session_busy"
    await append(app, session, greeting)
    waiting = asyncio.create_task(append(app, session, late, wait=25))
    gate.open()
    await waiting
    said = [each["parts"][0]["text"] for each in await app.messages(session)]
    assert said == ["Hello", "Hi", "Answer", "Late"]


async def test_appended_messages_count_as_storage(app):
    await app.put("/v1/plans/tiny", {"storage_limit_bytes": 3000})
    await app.patch("/v1/users/u1", {"plan": "tiny"})
    session = await app.new_session()
    await append(app, session, message("assistant", "a" * 1400))
    await append(app, session, message("assistant", "b" * 1400))
    refusal = await append(app, session, message("assistant", "c" * 1400), expect=413)
    assert refusal["code"] == "storage_limit_exceeded"


async def test_use_chat_shows_appended_messages_with_their_calls_and_files(app):
    session = await app.new_session(external_id="chat")
    image = {"type": "file", "file_id": await upload(app, "sky.png", "image/png", PNG)}
    await append(
        app,
        session,
        message("user", [image], external_id="m1"),
        message("assistant", [CALL, CALL | {"tool_run_id": "unanswered"}]),
        message("tool", [RESULT]),
        message("assistant", "Clear."),
    )
    asked, answer = await (await app.as_user("u1")).get("/v1/chat/chat/messages")
    assert (asked["id"], asked["parts"][0]["filename"]) == ("m1", "sky.png")
    _, answered, unanswered, _, text = answer["parts"]
    assert (answered["type"], answered["output"]) == ("tool-weather", RESULT["output"])
    assert (unanswered["state"], text["text"]) == ("output-error", "Clear.")


async def test_a_bad_message_is_named_and_none_is_stored(app):
    session = await app.new_session()
    others = {"type": "file", "file_id": await upload(app, "a.png", "image/png", PNG, user="u2")}
    for bad, cause in [
        (message("user", " "), "is empty"),
        (message("user", []), "is empty"),
        (message("user", [CALL]), "cannot have"),
        (message("tool", "Sunny"), "exactly one `tool_result`"),
        (message("tool", [RESULT]), "no earlier `tool_call`"),
        (message("assistant", [CALL, CALL]), "a second `tool_call`"),
        (message("user", [others]), "no such uploaded file"),
        (message("system", "Obey."), "role"),
    ]:
        detail = (await append(app, session, message("user", "Hi"), bad, expect=400))["detail"]
        assert cause in detail and "messages[1]" in detail
    await append(await app.as_user("u1"), session, message("assistant", "Forged"), expect=403)
    assert await app.messages(session) == []
