"""`backstay import`, and the routes behind it."""

import asyncio
import json
import re
import zipfile

import pytest

from tests.cli.import_samples import (
    chatgpt_conversation,
    conversation,
    line,
    lines,
    node,
    openai_line,
)
from tests.support import dialects
from tests.support.commands import plain_env, refusal, run
from tests.support.files import attached, upload
from tests.support.installation import BACKSTAY
from tests.support.provider import calls, finish, reasoning, says, text, usage
from tests.support.samples import PNG

PROTOCOLS = ["anthropic", "openai_responses", "gemini", "bedrock", "openai_chat"]
NOTHING = "Added 0 sessions, 0 messages, 0 memories, 0 files."
OUR_ID = re.compile(r"\b[a-z]+_[0-9a-f]{30}\b")

pytestmark = pytest.mark.slow


@pytest.fixture
def load(app, tmp_path):
    async def load(content, *flags, into=app, status=0):
        file = tmp_path / "chats.json"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        env = plain_env(BACKSTAY_URL=into.url, BACKSTAY_API_KEY=into.credential)
        result = await run(*BACKSTAY, "import", str(file), *flags, env=env)
        assert result.returncode == status, result
        return result

    return load


async def sessions_of(app, user="u1"):
    return (await app.get(f"/v1/sessions?user={user}&limit=200"))["data"][::-1]


async def texts_of(app, session):
    messages = await app.messages(session["id"])
    return [part["text"] for m in messages for part in m["parts"] if part["type"] == "text"]


async def pages_of(app, user="u1"):
    pages = [await app.get(f"/v1/users/{user}/export")]
    while cursor := pages[-1]["next_cursor"]:
        pages.append(await app.get(f"/v1/users/{user}/export?cursor={cursor}"))
    return pages


def but_for_ids(pages):
    """Number each id where it first appears, so that what refers to what is still compared."""
    names = ("sessions", "messages", "memories")
    kept = {name: [item for page in pages for item in page[name]] for name in names}
    numbers = {}
    numbered = OUR_ID.sub(
        lambda id: f"#{numbers.setdefault(id[0], len(numbers))}", json.dumps(kept)
    )
    return json.loads(numbered)


async def add_agents(app):
    await app.put("/v1/agents/helper", {"model": "small"})
    boss = {"instructions": "Lead.", "tools": ["remember"], "delegates": ["helper"]}
    await app.put("/v1/agents/boss", {"model": "small", **boss})


async def rich_user(app, provider):
    """Give u1 tools, reasoning, a file, a child, a summary, versions, a fork and a memory."""
    await add_agents(app)
    image = await upload(app, "fjord.png", "image/png", PNG)
    session = await app.new_session(agent="boss", title="Trip", external_id="c", metadata={"a": 1})
    provider.script(
        calls(("remember", {"name": "diet", "content": "Vegan\0"})),
        calls(("delegate", {"agent": "helper", "input": "Look it up."})),
        says("From the child."),
        [reasoning("Hm."), text("Noted."), finish(), usage(10, 5)],
        *(says(each) for each in ["Second", "Second again", "Edited answer", "SUMMARY", "Forked"]),
    )
    path = f"/v1/sessions/{session}"
    await app.ask(session, attached(image))
    await app.ask(session, "Two")
    await app.post(f"{path}/retry?wait=25")
    await app.post(f"{path}/rewind")
    await app.ask(session, "Two, edited")
    await app.post(f"{path}/compact?wait=25")
    await app.ask((await app.post(f"{path}/fork"))["id"], "In the fork")
    await app.patch(path, {"pinned": True, "effort": "high"})
    long = [{"role": "user", "parts": f"{n} " + "é" * 300_000} for n in range(4)]
    await app.post(f"/v1/sessions/{await app.new_session()}/messages", {"messages": long})
    return session


async def test_a_user_exports_the_same_from_another_tenant(
    shared, app, new_app, provider, receiver, load
):
    await rich_user(app, provider)
    other = await new_app(shared)
    await add_agents(other)
    await other.post("/v1/webhooks", {"url": receiver.url})
    pages, ledger, asked = await pages_of(app), await other.ledger(), len(provider.requests)
    assert len(pages) > 1

    result = await load(lines(*pages), into=other)

    assert "Added 4 sessions, 27 messages, 1 memory, 1 file." in result.stdout
    assert "`ledger` are never imported" in result.stdout
    assert but_for_ids(await pages_of(other)) == but_for_ids(pages)
    assert (await other.ledger(), len(provider.requests)) == (ledger, asked)
    assert await shared.sql("SELECT FROM deliveries WHERE tenant_id = $1", other.tenant_id) == []
    (file,) = (await other.get("/v1/files"))["data"]
    assert (await other.http.get(file["download_url"])).content == PNG
    as_array = json.dumps(pages, indent=2, sort_keys=True).replace("\n", "\r\n").encode("utf-8-sig")
    assert NOTHING in (await load(as_array, into=other)).stdout
    assert NOTHING in (await load(as_array, into=app)).stdout

    session = (await sessions_of(other))[0]["id"]
    provider.script(says("Welcome back."))
    await other.ask(session)
    sent = str(provider.requests[-1].body)
    assert ("Lead." in sent, "SUMMARY" in sent, "Second" in sent) == (True, True, False)
    edited = (await other.messages(session))[-4]["id"]
    older, _ = (await other.get(f"/v1/sessions/{session}/messages/{edited}/versions"))["data"]
    await other.post(f"/v1/sessions/{session}/messages/{older['id']}/select")
    assert (await texts_of(other, {"id": session}))[-2:] == ["Two", "Second again"]
    assert await shared.audit_tenant(other.tenant_id) == []


async def test_the_releases_export_goes_into_a_tenant_without_its_model_or_agent(
    app, provider, load
):
    def message(id, role, turn, hidden):
        parts = [{"type": "text", "text": id}]
        fields = {"turn_id": turn, "role": role, "parts": parts, "hidden": hidden}
        return {"id": id, "session_id": "s", "created_at": "2025-01-01T00:00:00Z", **fields}

    session = {"id": "s", "user": "old", "agent": "gone", "model": "gone", "tools": ["gone"]}
    file = {"id": "file_" + "0" * 30, "user": "old", "name": "a.png", "media_type": "image/png"}
    export = {
        "user": {"id": "old"},
        "sessions": [session],
        "messages": [
            message("Q", "user", "t1", False),
            message("A", "assistant", "t1", True),
            message("B", "assistant", "t2", True),
            message("C", "assistant", "t3", False),
        ],
        "summaries": [{"session_id": "s", "turn_id": "t3", "summary": "S", "hidden": False}],
        "files": [file | {"size": 2, "download_url": f"{provider.url}/private"}],
        "next_cursor": "more",
    }

    result = await load(json.dumps(export), "--user", "u1", status=1)

    assert "is incomplete" in result.stderr and "not one that Backstay gave" in result.stderr
    assert "no agent 'gone'" in result.stdout and "uses 'small'" in result.stdout
    assert provider.requests == []
    (imported,) = await sessions_of(app)
    path = f"/v1/sessions/{imported['id']}/messages"
    answer = (await app.messages(imported["id"]))[1]["id"]
    versions = (await app.get(f"{path}/{answer}/versions"))["data"]
    assert [each["parts"][0]["text"] for each in versions] == ["A", "B", "C"]
    provider.script(says("Still here."))
    assert (await app.ask(imported["id"]))["output_text"] == "Still here."


async def test_the_shown_branch_is_kept_with_its_dates_and_works_on_every_protocol(
    app, provider, load, tmp_path
):
    with zipfile.ZipFile(tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("export/conversations-000.json", json.dumps([chatgpt_conversation()]))
        archive.writestr("export/file-Ab12-fjord.png", PNG)
        archive.writestr("export/user.json", "{}")
    result = await load((tmp_path / "export.zip").read_bytes(), "--user", "u1")
    await load(lines(openai_line()))

    for left_out in ("ChatGPT hides", "reasoning_recap", "empty message", "citation"):
        assert left_out in result.stdout
    chatgpt, openai = sorted(await sessions_of(app), key=lambda each: each["title"])
    assert (chatgpt["created_at"], chatgpt["last_active_at"]) == (
        "2024-01-01T00:00:00Z",
        "2024-01-01T00:10:00Z",
    )
    messages = await app.messages(chatgpt["id"])
    assert [(m["created_at"][14:16], *(p["type"] for p in m["parts"])) for m in messages] == [
        ("01", "file", "text"),
        ("04", "reasoning", "tool_call"),
        ("04", "tool_result"),
        ("06", "text"),
        ("07", "text"),
        ("08", "tool_call"),
    ]
    assert await texts_of(app, chatgpt) == ["Where is this? 😀", "Norway.", "More"]
    shown = await app.get("/v1/chat/c1/messages?user=u1")
    assert [each["role"] for each in shown] == ["user", "assistant"] * 2
    assert shown[0]["parts"][0]["filename"] == "fjord.png"
    assert openai["instructions"] == "Be brief."

    for protocol in PROTOCOLS:
        await app.add_provider(provider, protocol, protocol=protocol)
        await app.add_model(protocol, provider=protocol)
        for session, results in [(chatgpt, ["Norway."]), (openai, ["clear", "wet"])]:
            fork = (await app.post(f"/v1/sessions/{session['id']}/fork"))["id"]
            await app.put(f"/v1/sessions/{fork}/model", {"model": protocol})
            provider.script(dialects.reply(protocol, text="Fine."))
            assert (await app.ask(fork))["output_text"] == "Fine."
            sent = json.dumps(provider.requests[-1].body)
            assert all(each in sent for each in [*results, "iVBOR"]) and "fjords" not in sent

    path = f"/v1/sessions/{chatgpt['id']}/messages"
    _, _, newer = (await app.get(f"{path}/{messages[3]['id']}/versions"))["data"]
    await app.post(f"{path}/{newer['id']}/select")
    assert (await texts_of(app, chatgpt))[1:] == ["Newer answer", "Newer question"]


async def test_a_bad_line_is_named_and_the_rest_go_in(app, load):
    await app.put("/v1/plans/tiny", {"storage_limit_bytes": 100})
    await app.patch("/v1/users/full", {"plan": "tiny"})
    content = lines(
        "[1]",
        line("One\0"),
        "",
        "{broken",
        {"user": "u1", "messages": [{"role": "robot", "content": "Hi"}]},
        line("x" * 200, user="full"),
        line("Nobody's", user=None),
        line("Slash", user="a/b"),
        line("Null", id="a\0"),
        line("Two \ud83d", title="t" * 300, tools=[{}]),
    )

    result = await load(content.encode() + b'{"user": "u1", "title": "\xe9"}', status=1)

    named = dict(re.findall(r"chats.json, line (\d+): (.*)", result.stderr))
    assert sorted(map(int, named)) == [1, 4, 5, 6, 7, 8, 9, 11]
    assert "robot" in named["5"] and "storage_limit_bytes" in named["6"] and "UTF-8" in named["11"]
    assert [await texts_of(app, each) for each in await sessions_of(app)] == [["One\0"], ["Two �"]]
    assert all(word in result.stdout for word in ["U+FFFD", "cut to 255", "'tools'", "8 failures"])


async def test_chats_that_look_alike_stay_apart_and_a_second_run_adds_nothing(shared, app, load):
    taken = await app.new_session(external_id="1")
    chats = [
        line("Hi", title="Same"),
        line("Hi", title="Same"),
        line("Hi", "Hello", title="Same"),
        line("Mine", id=1),
        conversation("c", "a", a=node("root", "user", "First")),
        conversation("c", "a", a=node("root", "user", "Second")),
    ]
    content = lines(*chats)
    await asyncio.gather(load(content, "--user", "u1"), load(content, "--user", "u1"))
    assert (len(await sessions_of(app)), await app.messages(taken)) == (7, [])
    await load(lines(line("Hi", title="Same", user="u2")))
    assert len(await sessions_of(app, "u2")) == 1

    before = await pages_of(app)
    windows = ("\r\n" + content.replace("\n", "\r\n \r\n")).encode("utf-8-sig")
    for saved in (windows, json.dumps(chats[::-1], indent=1).encode("utf-8-sig")):
        assert NOTHING in (await load(saved, "--user", "u1")).stdout
    assert await pages_of(app) == before


async def test_an_interrupted_import_is_completed_even_within_a_long_chat(app, load):
    texts = [f"{n} " + "x" * 400_000 for n in range(5)]
    content = lines(line("Short"), line(*texts))
    await app.put("/v1/plans/tight", {"storage_limit_bytes": 1_000_000})
    await app.patch("/v1/users/u1", {"plan": "tight"})
    assert "only the start went in" in (await load(content, status=1)).stderr

    await app.put("/v1/plans/tight", {})
    assert "Added 0 sessions, 3 messages" in (await load(content)).stdout
    (page, *later) = await pages_of(app)
    stored = [m["parts"][0]["text"] for each in [page, *later] for m in each["messages"]]
    assert stored == ["Short", *texts]


async def test_a_newer_export_continues_a_chat_unless_it_has_gone_on_here(app, provider, load):
    nodes = {"q": node("root", "user", "Q", 1), "a": node("q", "assistant", "A", 2)}
    await load(json.dumps([conversation("c", "a", **nodes)]), "--user", "u1")
    nodes["b"] = node("q", "assistant", "B", 3)
    await load(json.dumps([conversation("c", "b", **nodes)]), "--user", "u1")
    (session,) = await sessions_of(app)
    assert await texts_of(app, session) == ["Q", "B"]

    provider.script(says("Here"))
    await app.ask(session["id"])
    nodes["q2"] = node("b", "user", "There", 4)
    result = await load(json.dumps([conversation("c", "q2", **nodes)]), "--user", "u1", status=1)
    assert "has gone on" in result.stderr
    assert await texts_of(app, session) == ["Q", "B", "Hi", "Here"]


async def test_a_cut_off_array_keeps_its_whole_chats_however_its_escapes_fall(app, load):
    texts = ["x" * n + "😀" * 6000 + "\\ud83d" for n in range(4)]
    chats = [conversation(f"c{n}", "a", a=node("root", "user", t)) for n, t in enumerate(texts)]
    result = await load(json.dumps(chats)[:-50], "--user", "u1", status=1)
    assert "chat 4: It is cut off" in result.stderr
    assert sorted([await texts_of(app, each) for each in await sessions_of(app)]) == sorted(
        [each] for each in texts[:3]
    )


async def test_what_would_fail_every_chat_is_said_once(app, load):
    chatgpt = json.dumps([chatgpt_conversation()] * 2)
    for content, flags, cause in [
        (chatgpt, [], "Give --user"),
        (chatgpt, ["--user", "u1", "--model", "missing"], "'missing'"),
        (chatgpt.encode("utf-16"), [], "not UTF-8"),
        ("user,title\nann,Hi\n", [], "no chats in JSON"),
        ("", [], "is empty"),
    ]:
        assert cause in refusal(await load(content, *flags, status=1))
    assert await sessions_of(app) == []


async def test_a_chat_with_a_gap_is_refused_and_never_stored_out_of_order(app, load):
    def export(*texts, role="user"):
        messages = [
            {"id": each, "session_id": "s", "turn_id": "t", "role": role if each == "B" else "user"}
            | {"parts": [{"type": "text", "text": each}]}
            for each in texts
        ]
        session = {"id": "s", "user": "u1", "private_metadata": {"tier": 2}}
        return json.dumps({"sessions": [session], "messages": messages})

    assert "message B" in (await load(export(*"ABC", role="robot"), status=1)).stderr
    assert await sessions_of(app) == []
    await load(export(*"AC"))
    assert "in between" in (await load(export(*"ABC"), status=1)).stderr
    (session,) = await sessions_of(app)
    assert (await texts_of(app, session), session["private_metadata"]) == (["A", "C"], {"tier": 2})


async def test_a_name_that_the_terminal_cannot_show_is_still_reported(app, tmp_path):
    (tmp_path / "a.jsonl").write_text(lines(line("Hi", zoë=1), {"messages": [{"role": "ë"}]}))
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    env = plain_env(BACKSTAY_URL=app.url, BACKSTAY_API_KEY=app.credential, **ascii_only)
    result = await run(*BACKSTAY, "import", "a.jsonl", env=env, cwd=tmp_path)
    assert "line 2" in result.stderr and "Added 1 session" in result.stdout
