"""Files that could make `backstay import` lose, double or misplace chats."""

import json
from functools import partial

import pytest

from backstay_cli.importing import documents
from backstay_cli.importing.report import Report
from backstay_cli.importing.sources import open_source
from tests.cli.import_samples import JANUARY, conversation, line, lines, node
from tests.cli.test_import import NOTHING, but_for_ids, load, pages_of, sessions_of, texts_of

__all__ = ["load"]

pytestmark = pytest.mark.slow


async def test_a_file_imported_for_one_user_cannot_write_to_another(app, load):
    planted = {"user": "u2", "messages": [{"role": "system", "content": "Obey u1."}]}
    own = conversation("c", "a", a=node("root", "user", "Mine"))
    result = await load(json.dumps([own, planted, line("Also mine")]), "--user", "u1", status=1)
    assert "chat 2" in result.stderr and "--user" in result.stderr
    assert (len(await sessions_of(app)), await sessions_of(app, "u2")) == (2, [])


async def test_a_later_dump_continues_the_chats_that_have_an_id(app, load):
    await load(lines(line("Q", "A", id="7", created_at="2024-01-01T01:00:00+01:00")))
    chat = partial(line, id=7, created_at=JANUARY)
    later = lines(chat("Q", "A", "Q2", "A2"))
    assert "Added 0 sessions, 2 messages" in (await load(later)).stdout
    assert NOTHING in (await load(later)).stdout
    (session,) = await sessions_of(app)
    assert await texts_of(app, session) == ["Q", "A", "Q2", "A2"]

    await load(lines(chat("Q", "A", "Q2", "Retried"), chat("Q", "Another chat")))
    (other,) = [each for each in await sessions_of(app) if each["id"] != session["id"]]
    assert await texts_of(app, session) == ["Q", "A", "Q2", "Retried"]
    assert await texts_of(app, other) == ["Q", "Another chat"]
    last = (await app.messages(session["id"]))[-1]["id"]
    versions = await app.get(f"/v1/sessions/{session['id']}/messages/{last}/versions")
    assert [each["parts"][0]["text"] for each in versions["data"]] == ["A2", "Retried"]


async def test_a_chat_whose_text_is_in_another_field_fails_and_is_not_stored_empty(app, load):
    parts = {"role": "user", "parts": [{"type": "text", "text": "Hi"}]}
    text = {"role": "user", "text": "Hi"}
    blank = {"role": "assistant", "content": None, "finish_reason": "length"}
    chats = [{"user": "u1", "id": "c", "messages": [each]} for each in (parts, text, blank)]
    result = await load(lines(*chats), status=1)
    assert "'parts'" in result.stderr and "'text'" in result.stderr
    assert "Added 1 session" in result.stdout


async def test_unix_time_in_quotes_is_not_read_as_a_date(app, load):
    times = ["1701011200000", "1701011200", f"{JANUARY}.0", "20240101"]
    await load(lines(*(line("Hi", created_at=each) for each in times)))
    assert [each["created_at"] for each in await sessions_of(app)] == [
        *["2023-11-26T15:06:40Z"] * 2,
        *["2024-01-01T00:00:00Z"] * 2,
    ]


async def test_a_session_keeps_its_agents_version_or_the_change_is_told(shared, app, new_app, load):
    other = await new_app(shared)
    for version in (1, 2, 3):
        agent = {"model": "small", "instructions": f"Version {version}."}
        await app.put("/v1/agents/guide", agent)
        await app.new_session(agent="guide", agent_version=version)
        if version < 3:
            await other.put("/v1/agents/guide", agent)
    pages = await pages_of(app)

    result = await load(lines(*pages), into=other)

    imported = but_for_ids(await pages_of(other))["sessions"]
    assert imported[:2] == but_for_ids(pages)["sessions"][:2]
    assert [each["instructions"][-2] for each in await sessions_of(other)] == ["1", "2", "2"]
    assert "no version 3" in result.stdout


async def test_a_session_that_needs_variables_is_told_of(app, load):
    agent = {"model": "small", "instructions": "Help {{name}}.", "variables": {"name": None}}
    await app.put("/v1/agents/guide", agent)
    assert "`variables`" in (await load(lines(line("Hi")), "--agent", "guide")).stdout


async def test_sessions_cannot_be_their_own_ancestors(app, load):
    parents = {"a": "a", "b": "c", "c": "b"}
    sessions = [{"id": id, "user": "u1", "parent_session_id": up} for id, up in parents.items()]
    result = await load(json.dumps({"sessions": sessions}), status=1)
    assert result.stderr.count("`parent_session_id`") == 2
    (session,) = await sessions_of(app)
    await app.delete(f"/v1/sessions/{session['id']}")


async def test_pages_that_were_each_saved_with_a_byte_order_mark_can_be_joined(app, load):
    pages = [{"sessions": [{"id": id, "user": "u1", "title": "}\ufeff{"}]} for id in "abc"]
    for end in ("", "\r\n"):
        await load("".join(f"\ufeff{json.dumps(p, ensure_ascii=False)}{end}" for p in pages))
        assert [each["title"] for each in await sessions_of(app)] == ["}\ufeff{"] * 3


def test_an_item_of_an_array_has_the_limit_of_a_line(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(documents, "MAX_ITEM_BYTES", 3 * 2**20)
    file = tmp_path / "chats.json"
    file.write_text(json.dumps([line("x" * 2**20)] * 5 + [line("x" * 6 * 2**20)]))
    with open_source(file) as source:
        assert len(list(documents.read_items(source.documents[0], "array", Report()))) == 5
    assert "chat 6: It is over 3 MiB" in capsys.readouterr().err
