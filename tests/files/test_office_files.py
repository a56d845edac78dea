"""Office files in a chat, and files that belong to the tenant."""

import base64
from pathlib import Path

import pytest

import backstay_tenancy
from tests.features.fetch.test_fetch_url import Internet
from tests.files.chats import PROTOCOLS, chat_on, refusal, show
from tests.support.files import attached, send_bytes
from tests.support.office import DOCX, docx, xlsx
from tests.support.samples import files_in, text_in

LETTER = docx("Dear harbour master,", "ようこそ。")
TEXT = "Dear harbour master,\n\nようこそ。"


@pytest.mark.parametrize(
    "protocol", [PROTOCOLS[0], *(pytest.param(p, marks=pytest.mark.slow) for p in PROTOCOLS[1:])]
)
async def test_any_model_reads_an_office_file_as_text(app, provider, protocol):
    session = await chat_on(app, provider, protocol)

    file, body = await show(app, provider, LETTER, "letter", session=session)

    assert (TEXT in text_in(body), files_in(body)) == (True, [])
    assert file["detected_media_type"] == DOCX


@pytest.mark.slow
async def test_a_call_that_stores_nothing_takes_an_office_file(app, provider):
    url = f"data:{DOCX};base64,{base64.b64encode(LETTER).decode()}"
    content = [{"type": "file", "file": {"filename": "a.docx", "file_data": url}}]
    body = {"model": "small", "user": "u1", "messages": [{"role": "user", "content": content}]}

    await app.post("/openai/v1/chat/completions", body)

    assert TEXT in text_in(provider.requests[-1].body)


@pytest.mark.slow
async def test_an_office_file_that_was_recorded_as_unreadable_is_read_after_the_migration(
    app, provider, shared
):
    session = await app.new_session()
    file, _ = await show(app, provider, LETTER, session=session)
    unreadable = """{"media_type": "application/octet-stream", "fault": {"reason": "is odd."}}"""
    await shared.sql(
        f"UPDATE files SET inspection = '{unreadable}', detected_media_type = $2 WHERE id = $1",
        file["id"], "application/octet-stream",
    )  # fmt: skip
    migration = Path(backstay_tenancy.__file__).with_name("schema") / "0028_office_files.sql"

    await shared.sql(migration.read_text())
    await app.ask(session, "And now?")

    assert TEXT in text_in(provider.requests[-1].body)


@pytest.mark.slow
async def test_a_damaged_or_blank_office_file_is_refused_with_the_cause(app):
    assert "damaged" in await refusal(app, LETTER[:-30], "a.docx")
    assert "no text" in await refusal(app, docx(" "), "a.docx")


@pytest.mark.slow
async def test_fetch_url_reads_a_workbook_that_is_served_as_any_bytes():
    site = Internet(xlsx([["Berth", "Price"], ["A1", 20]]), "application/octet-stream")

    assert (await site.fetch()).output["text"] == "[Sheet 1]\n\n# Data\nBerth | Price\nA1 | 20"


@pytest.mark.slow
async def test_fetch_url_leaves_html_that_is_served_as_text_as_it_is():
    outcome = await Internet(b"<p>Source</p>").fetch("https://site.test/index.html")

    assert outcome.output["text"] == "<p>Source</p>"


async def test_a_file_with_no_user_is_the_tenants_and_out_of_every_users_reach(app):
    await app.put("/v1/plans/tiny", {"storage_limit_bytes": 2000})
    await app.patch("/v1/users/u1", {"plan": "tiny"})
    new, user = {"name": "a", "media_type": "text/plain", "size": 3000}, await app.as_user("u1")

    file = await app.post("/v1/files", new, expect=201)
    await send_bytes(app, file, b"a" * 3000)
    own = await user.post("/v1/files", new | {"size": 1}, expect=201)

    path = f"/v1/files/{file['id']}"
    assert (file["user"], own["user"]) == (None, "u1")
    await user.post("/v1/files", new, expect=413)
    await user.get(path, expect=404)
    await user.delete(path, expect=404)
    assert [each["id"] for each in (await user.get("/v1/files"))["data"]] == [own["id"]]
    await app.send(await app.new_session(), attached(file["id"]), expect=400)
    await app.post("/v1/files", new | {"user": "me"}, expect=400)
    assert (await app.get(path))["status"] == "ready"
    await app.delete(path)
    await app.get(path, expect=404)
