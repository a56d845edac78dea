"""Collections and their documents over HTTP, and who may read and change them."""

import asyncio

import pytest

from backstay_core.database import Database
from backstay_features.privacy.retention import delete_old_content
from tests.support.files import declare, upload
from tests.support.knowledge import add, found, new_collection, search, sections, settled
from tests.support.provider import calls, says
from tests.support.samples import pdf


async def test_a_pdf_is_found_by_its_words_and_its_page_can_be_opened(app):
    user, data = await app.as_user("u1"), pdf("Opening hours", "Refunds take five days")
    collection = await new_collection(user)
    file = await upload(user, "terms.pdf", "application/pdf", data)

    document = await add(user, collection, file_id=file, external_id="terms")

    assert (document["status"], document["error"], document["passages"]) == ("ready", None, 2)
    answer = await search(user, collection, "refund")
    (best,) = answer["data"]
    assert (best["document_id"], best["external_id"]) == (document["id"], "terms")
    assert (best["title"], best["page"], answer["warnings"]) == ("terms.pdf", 2, [])
    path = f"/v1/documents/{document['id']}"
    assert [each["text"] for each in (await user.get(f"{path}/passages?page=2"))["data"]] == [
        best["text"]
    ]
    assert (await app.http.get((await user.get(f"{path}/file"))["download_url"])).content == data
    assert await app.charges() == []

    await user.delete(f"/v1/files/{file}")
    await user.get(f"{path}/file", expect=404)
    assert await found(user, collection, "refund") == [best["text"]]


async def test_a_member_who_leaves_the_team_loses_its_collections(app):
    collection = await new_collection(app, user="team")
    document = await add(app, collection, "The door code is 4711.")
    await app.patch("/v1/users/u1", {"payer": "team"})
    member, path = await app.as_user("u1"), f"/v1/documents/{document['id']}"

    assert await found(member, collection, "door") == ["The door code is 4711."]
    assert [each["id"] for each in (await member.get("/v1/collections"))["data"]] == [collection]
    assert len((await member.get(f"{path}/passages"))["data"]) == 1
    await add(member, collection, "Mine", expect=403)
    await member.patch(path, {"title": "Mine"}, expect=403)
    await member.delete(path, expect=403)
    await member.delete(f"/v1/collections/{collection}", expect=403)

    await app.patch("/v1/users/u1", {"payer": None})

    await search(member, collection, "door", expect=404)
    await search(app, collection, "door", user="u1", expect=404)
    await member.get(f"{path}/passages", expect=404)
    assert (await member.get("/v1/collections"))["data"] == []


@pytest.mark.slow
async def test_a_tenants_file_is_given_only_for_a_citation_and_only_if_it_is_shared(app, provider):
    collection = await new_collection(app)
    file = await upload(app, "terms.pdf", "application/pdf", pdf("Refunds take days"), user=None)
    cited, other = await add(app, collection, file_id=file), await add(app, collection, "Hours")
    await app.put("/v1/agents/support", {"model": "small", "collections": [collection]})
    provider.script(calls(("search_knowledge", {"query": "refunds"})), says("Days [1]."))
    session = await app.new_session(agent="support")
    await app.ask(session)
    user, stranger = await app.as_user("u1"), await app.as_user("u2")
    path = f"/v1/documents/{cited['id']}/file?session_id={session}"

    await user.get(path, expect=404)
    await app.patch(f"/v1/collections/{collection}", {"shares_cited_files": True})

    assert (await user.get(path))["id"] == file
    await stranger.get(path, expect=404)
    await user.get(path.partition("?")[0], expect=404)
    await user.get(path.replace(session, await app.new_session()), expect=404)
    await user.get(f"/v1/documents/{other['id']}/file?session_id={session}", expect=404)
    await user.get(f"/v1/documents/{cited['id']}/passages", expect=404)
    await search(user, collection, "refunds", expect=404)


@pytest.mark.slow
async def test_metadata_narrows_a_search_and_can_be_changed(app):
    collection = await new_collection(app)
    first = await add(app, collection, "Red\0 apples", metadata={"year": 2030, "by": "a\0"})
    await add(app, collection, "Green apples", metadata={"year": 2031})

    assert await found(app, collection, "apples", metadata={"year": 2030}) == ["Red\0 apples"]
    changes = {"title": "Fruit\0", "metadata": {"year": 2032}}
    assert (await app.patch(f"/v1/documents/{first['id']}", changes))["title"] == "Fruit\0"
    assert await found(app, collection, "apples", metadata={"year": 2030}) == []
    assert await found(app, collection, "apples", metadata={"year": 2032}) == ["Red\0 apples"]
    assert await found(app, collection, " ") == []


@pytest.mark.slow
async def test_repeats_and_races_make_one_collection_and_one_document(app):
    made = await asyncio.gather(*(new_collection(app, external_id="help") for _ in range(4)))
    (collection,) = set(made)
    texts = [f"Version v{n}" for n in range(6)]

    sent = await asyncio.gather(
        *(add(app, collection, text, external_id="a", wait=0) for text in texts),
        *(add(app, collection, "Once", key="k", wait=0) for _ in range(3)),
    )

    assert {(await settled(app, each))["status"] for each in sent} == {"ready"}
    assert len((await app.get(f"/v1/collections/{collection}/documents"))["data"]) == 2
    assert len(await found(app, collection, "version")) == 1
    assert (await app.get(f"/v1/collections/{collection}"))["passages"] == 2


@pytest.mark.slow
async def test_passages_are_listed_and_exported_in_pages(app):
    collection = await new_collection(app, user="u1")
    document = await add(app, collection, sections(600))
    texts, query = [], ""

    while query is not None:
        page = await app.get(f"/v1/documents/{document['id']}/passages?limit=200{query}")
        texts += [each["text"] for each in page["data"]]
        query = page["next_cursor"] and f"&cursor={page['next_cursor']}"

    assert [text.split()[-1] for text in texts] == [f"{n}." for n in range(600)]
    assert [each["text"] for each in (await app.get("/v1/users/u1/export"))["passages"]] == texts


async def test_bad_requests_name_their_cause(app):
    collection = await new_collection(app, user="u1")
    others = await upload(app, "a.txt", "text/plain", b"a", user="u2")
    pending = (await declare(app, "a.txt", "text/plain", 1))["id"]
    await app.add_model("blind", capabilities={"images": False})

    for fields, cause in [
        ({}, "exactly one"),
        ({"text": "a", "url": "https://example.com"}, "exactly one"),
        ({"url": "example"}, "`url` is not valid"),
        ({"file_id": others}, "belongs to 'u2'"),
        ({"file_id": pending}, "Send its bytes first"),
    ]:
        assert cause in (await add(app, collection, expect=400, **fields))["detail"]
    for fields, cause in [
        ({"embedding_model": "small"}, "'embedding' is needed"),
        ({"vision_model": "blind"}, "takes no images"),
    ]:
        problem = await app.post("/v1/collections", {"name": "a", **fields}, expect=400)
        assert cause in problem["detail"]


@pytest.mark.slow
async def test_documents_count_as_storage_until_they_are_deleted(shared, app):
    await app.put("/v1/plans/default", {"storage_limit_bytes": 6000})
    collection = await new_collection(app, user="u1")
    first = await add(app, collection, "word " * 600)

    refused = await add(app, collection, "word " * 600, expect=413)
    await app.delete(f"/v1/documents/{first['id']}")
    file = await upload(app, "a.txt", "text/plain", b"word " * 600)
    too_much = await add(app, collection, file_id=file)

    assert refused["code"] == too_much["error"]["code"] == "storage_limit_exceeded"
    await app.delete(f"/v1/collections/{collection}")
    stored = "SELECT bytes FROM storage_totals WHERE tenant_id = $1"
    assert await shared.sql(stored, app.tenant_id) == [(3000,)]


@pytest.mark.slow
async def test_retention_keeps_documents_and_their_files(shared, app):
    collection = await new_collection(app, user="u1")
    kept = [await upload(app, "a.txt", "text/plain", b"Kept", user) for user in ("u1", None)]
    await upload(app, "b.txt", "text/plain", b"Old")
    await add(app, collection, file_id=kept[0])
    age = "UPDATE files SET created_at = clock() - interval '2 days' WHERE tenant_id = $1"
    await shared.sql(age, app.tenant_id)
    await app.patch("/v1/tenant", {"retention_days": 1})

    await delete_old_content(database := Database(shared.urls.app_url))
    await database.close()

    assert {each["id"] for each in (await app.get("/v1/files"))["data"]} == set(kept)
    assert await found(app, collection, "kept") == ["Kept"]
