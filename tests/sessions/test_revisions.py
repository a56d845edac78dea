"""Fork, rewind and retry."""

import asyncio

import pytest

from tests.support.provider import Gate, http_error, says


@pytest.fixture
async def session(app, provider):
    provider.script(says("A1"), says("A2"), says("A3"))
    session = await app.new_session(instructions="Be brief.", title="Sums", external_id="chat")
    for question in ("Q1", "Q2", "Q3"):
        await app.ask(session, question)
    return session


async def transcript(app, session):
    return [message["parts"][0]["text"] for message in await app.messages(session)]


async def test_a_fork_is_a_copy_that_goes_its_own_way_and_outlives_its_source(
    app, provider, session
):
    second_answer = (await app.messages(session))[3]

    fork = await app.post(
        f"/v1/sessions/{session}/fork", {"message_id": second_answer["id"]}, expect=201
    )
    await app.ask(fork["id"], "Other")

    assert (fork["forked_from"], fork["title"], fork["external_id"]) == (session, "Sums", None)
    sent = [message["content"] for message in provider.requests[-1].body["messages"]]
    assert sent == ["Be brief.", "Q1", "A1", "Q2", "A2", "Other"]
    assert len(await app.messages(session)) == 6
    await app.delete(f"/v1/sessions/{session}")
    assert len(await app.messages(fork["id"])) == 6


async def test_a_fork_that_cannot_be_whole_leaves_nothing(own, new_app):
    await own.serve()
    app = await new_app(own)
    await app.ask(session := await app.new_session())
    await own.sql("ALTER TABLE messages ADD CHECK (role <> 'assistant') NOT VALID")

    await app.post(f"/v1/sessions/{session}/fork", expect=500)

    assert len((await app.get("/v1/sessions"))["data"]) == 1


async def test_a_rewind_hides_from_a_message_on_and_refunds_nothing(app, provider, session):
    second_question = (await app.messages(session))[2]

    await app.post(
        f"/v1/sessions/{session}/rewind", {"message_id": second_question["id"]}, expect=200
    )
    await app.ask(session, "Edited")

    assert await transcript(app, session) == ["Q1", "A1", "Edited", "Hello there."]
    assert "Q2" not in str(provider.requests[-1].body)
    assert (await app.until_event(session, "session.rewound"))["message_id"] == second_question[
        "id"
    ]
    assert await app.charges() == [20] * 4


@pytest.mark.parametrize("naming", ["nothing", "message_id", "version"])
async def test_a_double_click_on_rewind_rewinds_once(app, session, naming):
    names = {
        "message_id": (await app.messages(session))[4]["id"],
        "version": (await app.get(f"/v1/sessions/{session}"))["version"],
    }
    body = {name: value for name, value in names.items() if name == naming}

    answers = await asyncio.gather(
        *(app.request("POST", f"/v1/sessions/{session}/rewind", body) for _ in range(2))
    )

    assert sorted(each.status_code for each in answers) == [
        200,
        409 if naming == "version" else 200,
    ]
    assert await transcript(app, session) == ["Q1", "A1", "Q2", "A2"]


async def test_with_its_version_a_session_can_be_rewound_step_by_step(app, session):
    latest = await app.get(f"/v1/sessions/{session}")

    for _ in range(3):
        latest = await app.post(f"/v1/sessions/{session}/rewind", {"version": latest["version"]})

    assert await transcript(app, session) == []
    await app.post(f"/v1/sessions/{session}/retry", expect=409)


async def test_a_retry_answers_the_same_question_again_as_a_new_billed_turn(app, provider, session):
    provider.script(says("A3 again"), says("A1 again"))
    path = f"/v1/sessions/{session}/retry?wait=25"

    turn = await app.post(path, expect=202)
    assert (turn["output_text"], turn["charge_micros"]) == ("A3 again", 20)
    assert (await transcript(app, session))[3:] == ["A2", "Q3", "A3 again"]

    await app.post(path, {"message_id": (await app.messages(session))[1]["id"]})
    assert await transcript(app, session) == ["Q1", "A1 again"]


async def test_a_retry_without_credit_hides_nothing(app, session):
    await app.add_model(price={"input": "1000000", "output": "1000000"})

    await app.post(f"/v1/sessions/{session}/retry", expect=402)

    assert len(await app.messages(session)) == 6


@pytest.mark.parametrize("verb", ["fork", "rewind", "retry", "compact"])
async def test_a_stale_version_an_unknown_message_and_a_busy_session_are_refused(
    app, provider, session, verb
):
    path = f"/v1/sessions/{session}/{verb}"

    assert (await app.post(path, {"version": 1}, expect=409))["code"] == "conflict"
    await app.post(path, {"message_id": "msg_none"}, expect=404)
    provider.script([gate := Gate(), says("Done.")])
    turn = await app.send(session)
    await app.post(path, expect=201 if verb == "fork" else 409)

    gate.open()
    await app.settled(turn)
    assert len(await app.messages(session)) == 8


async def test_only_a_rewind_makes_the_next_one_a_double_click(app, provider, session):
    provider.script(http_error(400, "No."))
    await app.post(f"/v1/sessions/{session}/retry?wait=25")
    await app.post(f"/v1/sessions/{session}/rewind")
    fork = (await app.post(f"/v1/sessions/{session}/fork"))["id"]

    await app.post(f"/v1/sessions/{fork}/rewind")

    assert await transcript(app, fork) == ["Q1", "A1"]
