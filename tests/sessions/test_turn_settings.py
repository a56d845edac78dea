"""Settings for one turn, a session's effort, and a session with its first turn in one call."""

import asyncio

from tests.sessions.test_agents import SCHEMA
from tests.support.files import attached, upload
from tests.support.provider import Gate, says

SETTINGS = {"temperature": 0, "top_p": 0.5, "max_output_tokens": 50}
FIRST = {"user": "u1", "model": "small", "input": "Hi"}


def sampling(request):
    return [request.body.get(name) for name in ("temperature", "top_p", "max_tokens")]


async def test_settings_apply_to_their_own_turn_even_if_it_is_queued(app, provider):
    session, gate = await app.new_session(), Gate()
    provider.script([gate, says("Hello.")], says('{"total": 42}'))
    await app.send(session)
    await gate.reached()
    queued = await app.send(session, settings=SETTINGS | {"output_schema": SCHEMA})
    gate.open()

    assert (await app.settled(queued))["output"] == {"total": 42}
    async with app.stream(session, settings={"max_output_tokens": 5000}) as stream:
        assert (await stream.to_end())[-1]["turn"]["output"] is None

    usual = [None, None, 1000]
    assert list(map(sampling, provider.requests)) == [usual, [0, 0.5, 50], usual]


async def test_settings_need_a_secret_key_and_must_make_sense(app, provider):
    session = await app.new_session()

    await (await app.as_user("u1")).send(session, settings=SETTINGS, expect=403)
    assert "steer" in str(await app.send(session, settings=SETTINGS, if_busy="steer", expect=400))
    for name, value in (
        ("temperature", 3),
        ("top_p", -1),
        ("max_output_tokens", 0),
        ("output_schema", {"type": "thing"}),
        ("temprature", 1),
    ):
        assert name in (await app.send(session, settings={name: value}, expect=400))["detail"]
    assert provider.requests == []


async def test_a_user_sets_the_effort_of_their_sessions_later_turns(app, provider):
    await app.add_provider(provider, "openai", protocol="openai_responses")
    await app.add_model("thinker", provider="openai", model="gpt-5")
    session, user = await app.new_session(model="thinker"), await app.as_user("u1")

    for effort in ("high", None):
        assert (await user.patch(f"/v1/sessions/{session}", {"effort": effort}))["effort"] == effort
        await user.ask(session)

    sent = [each.body.get("reasoning", {}).get("effort") for each in provider.requests]
    assert sent == ["high", None]
    await user.patch(f"/v1/sessions/{session}", {"effort": "extreme"}, expect=400)


async def test_one_call_opens_a_session_and_answers_its_first_message(app, provider):
    file = await upload(app, "a.txt", "text/plain", b"Lisbon")
    own = {"instructions": "For {{name}}.", "variables": {"name": "Ann"}, "title": "A trip"}
    labels = {"metadata": {"from": "home"}}
    body = FIRST | own | labels | {"input": attached(file), "settings": SETTINGS}

    turn = await app.post("/v1/turns?wait=25", body, expect=202)

    assert (turn["output_text"], turn["metadata"]) == ("Hello there.", labels["metadata"])
    assert (await app.get(f"/v1/sessions/{turn['session_id']}")).items() >= (own | labels).items()
    (request,) = provider.requests
    assert (request.body["messages"][0]["content"], sampling(request)) == ("For Ann.", [0, 0.5, 50])
    assert "Lisbon" in str(request.body)


async def test_one_key_makes_one_session_and_one_turn_also_at_once(app):
    user = await app.as_user("u1")
    body = {"model": "small", "input": "Hi"}

    turns = await asyncio.gather(*(user.post("/v1/turns?wait=25", body, key="k") for _ in range(4)))

    assert len({turn["id"] for turn in turns}) == 1
    assert (len((await app.get("/v1/sessions"))["data"]), await app.charges()) == (1, [20])


async def test_the_same_external_id_goes_on_in_the_same_session(app):
    body = FIRST | {"external_id": "chat-1"}

    turns = await asyncio.gather(*(app.post("/v1/turns?wait=25", body) for _ in range(2)))

    (session,) = {turn["session_id"] for turn in turns}
    assert len(await app.messages(session)) == 4


async def test_a_refused_first_turn_leaves_no_session(app):
    await app.post("/v1/turns", FIRST | {"user": "penniless"}, expect=402)
    await app.post("/v1/turns", FIRST | {"input": " "}, expect=400)
    await app.post("/v1/turns", FIRST | {"titel": "A typo"}, expect=400)

    assert (await app.get("/v1/sessions"))["data"] == []
