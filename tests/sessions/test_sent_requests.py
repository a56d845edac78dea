"""Reading a turn's last model request, which must be the one that the provider got."""

import base64

import pytest

from tests.api.embedded import embedded
from tests.files.chats import PROTOCOLS, chat_on
from tests.sessions.test_agents import SCHEMA
from tests.sessions.test_compaction import page, summarising
from tests.sessions.test_live_agents import publish
from tests.support import samples
from tests.support.files import attached, upload
from tests.support.provider import calls, http_error, says
from tests.support.tool_server import answers


async def request_of(app, turn, **options):
    return await app.get(f"/v1/turns/{turn['id']}/request", **options)


class Log:
    """Keeps each turn's last request as the provider got it, to compare at the end."""

    def __init__(self, app, provider):
        self.app, self.provider, self.sent = app, provider, []

    def note(self, turn):
        self.sent.append((turn, self.provider.requests[-1].body))
        return turn

    async def ask(self, session, input="Hi", **fields):
        return self.note(await self.app.ask(session, input, **fields))

    async def check(self):
        for turn, body in self.sent:
            assert await request_of(self.app, turn) == body


@pytest.fixture
def log(app, provider):
    return Log(app, provider)


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_it_is_the_body_that_the_provider_got(app, provider, log, protocol):
    session = await chat_on(app, provider, protocol, tools=["run_python"])

    await log.ask(session, "Hi \0 😀")
    await log.ask(session, settings={"temperature": 0.25, "max_output_tokens": 300})

    await log.check()


async def test_it_is_as_it_was_after_the_session_and_its_agent_have_changed(app, log, service):
    await service.offer(app)
    await app.add_model("large")
    await publish(app, "Hi {{name}}.", variables={"name": None}, tools=["run_python"])
    session = await app.new_session(agent="helper", variables={"name": "Ann"})
    path = f"/v1/sessions/{session}"
    await log.ask(session)
    for change in ({"variables": {"name": "Bo"}}, {"effort": "low"}, {"tools": []}):
        await app.patch(path, change)
        await log.ask(session)
    await publish(app, "Bye.", connectors=["hub"])
    await log.ask(session)
    await app.delete(f"{path}/bindings/hub")
    await log.ask(session)

    await app.patch(path, {"instructions": "Mine.", "effort": "high"})
    await app.put(f"{path}/model", {"model": "large"})
    await app.delete("/v1/agents/helper")

    await log.check()


async def test_it_is_as_it_was_after_retries_rewinds_and_rejections(app, provider, log):
    session = await app.new_session()
    await log.ask(session, "One")
    await log.ask(session, "Two")
    log.note(await app.post(f"/v1/sessions/{session}/retry?wait=25"))
    provider.script(http_error(400, "No."))
    assert (await log.ask(session, "Rejected"))["status"] == "failed"
    await log.ask(session, "Three")

    first = (await app.messages(session))[0]["id"]
    await app.post(f"/v1/sessions/{session}/rewind", {"message_id": first})
    await log.ask(session, "Anew")

    await log.check()


async def test_it_is_the_last_of_several_steps_or_a_repair_or_a_fallbacks(
    app, provider, tools, log
):
    await tools.offer(app)
    tools.script(answers({"long": "é" * 40_000}))
    await app.add_provider(provider, "flaky")
    await app.add_model("flaky", provider="flaky", fallbacks=["small"])
    session = await app.new_session(model="flaky", tools=["file_issue"])

    provider.script(calls(("file_issue", {"title": "A"})))
    await log.ask(session)
    provider.script(says("Forty-two."), says('{"total": 42}'))
    await log.ask(session, settings={"output_schema": SCHEMA})
    provider.script(http_error(500, "Down."))
    assert (await log.ask(session))["model"] == "small"

    await log.check()


async def test_it_is_as_it_was_before_during_and_after_a_compaction(app, provider, log):
    provider.default = summarising(says("The gist."))
    session = await app.new_session()
    for _ in range(2):
        await log.ask(session, page(1))
        await log.ask(session, page(2))
        log.note(await app.post(f"/v1/sessions/{session}/compact?wait=25"))

    await log.check()


async def test_it_has_no_credentials_and_no_bytes_of_files(shared, app, provider):
    await app.add_provider(provider, headers={"x-team": "hush-header"})
    await app.add_model(capabilities={"images": True})
    image = samples.saved(samples.flag(), "PNG")
    files = [
        await upload(app, "flag.png", "image/png", image),
        await upload(app, "notes.txt", "text/plain", b"hush-text"),
    ]
    turn = await app.ask(await app.new_session(), attached(*files))

    async with embedded(shared, app.credential) as other_process:
        shown, sent = str(await request_of(other_process, turn)), str(provider.requests[0].body)

    for content in (base64.b64encode(image).decode(), "hush-text"):
        assert (content in sent, content in shown) == (True, False)
    assert shown.count("[file bytes left out]") == 2
    assert ("hush" in shown, "sk-test" in shown) == (False, False)


async def test_a_request_that_cannot_be_built_as_it_was_is_an_error_and_never_a_guess(
    app, provider, tools
):
    await tools.offer(app)
    await app.put("/v1/users/u1/memories/diet", {"content": "Vegan"})
    with_tool = await app.ask(await app.new_session(tools=["file_issue"]))
    with_memory = await app.ask(await app.new_session(tools=["recall"]))
    plain = await app.ask(await app.new_session())
    assert "Vegan" in str(await request_of(app, with_memory))

    await tools.offer(app, description="Files it at once.")
    await app.delete("/v1/users/u1/memories/diet")
    for turn in (with_tool, with_memory):
        assert "changed" in (await request_of(app, turn, expect=409))["detail"]

    await app.add_model(parameters={"seed": 1})
    await request_of(app, plain, expect=409)


async def test_a_turn_that_asked_no_model_has_no_request(app):
    turn = await app.post(f"/v1/sessions/{await app.new_session()}/compact?wait=25")

    assert "none" in (await request_of(app, turn, expect=409))["detail"]


async def test_changes_with_no_turn_between_them_store_nothing_more(shared, app):
    session = await app.new_session()
    await app.ask(session)

    for number in range(3):
        await app.patch(f"/v1/sessions/{session}", {"instructions": str(number)})

    sql = "SELECT since FROM earlier_settings WHERE session_id = $1"
    assert len(await shared.sql(sql, session)) == 1
