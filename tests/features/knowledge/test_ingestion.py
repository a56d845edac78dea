"""Ingestion as billed work: what it charges, what it waits for, and how it fails."""

import asyncio

import pytest
from aiohttp import web

from backstay_search.postings import BLOCK_POSTINGS
from tests.api.scene import rows_of
from tests.support.files import upload
from tests.support.knowledge import TOKENS, add, found, new_collection, search, sections, settled
from tests.support.loopback import serving
from tests.support.provider import http_error, says
from tests.support.samples import images_in, pdf, scan

BATCH = 64
INDEX = ("document_revisions", "documents", "passages", "search_items", "search_terms",
         "search_blocks", "search_groups", "search_vectors")  # fmt: skip


def warnings(answer):
    return [each["code"] for each in answer["warnings"]]


async def tables_with_rows(shared, app):
    return {row.partition("(")[0] for row in await rows_of(shared, app.tenant_id)} & set(INDEX)


async def test_a_document_is_charged_to_its_user_and_found_by_meaning(app, embedded, receiver):
    await receiver.subscribe(app, "document.ready")

    document = await add(app, embedded, "# One\n\nMy automobile.\n\n# Two\n\nMy physician.")

    (charge,) = await app.ledger("charge")
    assert (charge["source"], charge["document_id"]) == ("document", document["id"])
    assert -charge["amount_micros"] == document["charge_micros"] == 2 * TOKENS
    (event,) = await receiver.received(1)
    assert (event["type"], event["user"], event["data"]) == ("document.ready", "u1", document)
    assert "physician" in (await found(app, embedded, "doctor", user="u1"))[0]
    assert await app.charges() == [2 * TOKENS, TOKENS]


@pytest.mark.slow
async def test_a_tenants_document_is_the_tenants_cost(app, embedder, receiver):
    await app.put("/v1/plans/default", {"allowance": {"amount_micros": 5, "period": "day"}})
    await embedder.offer(app)
    await receiver.subscribe(app, "document.ready", "credit.low", "credit.exhausted")
    collection = await new_collection(app, embedding_model="embed")

    document = await add(app, collection, "My automobile.")

    assert (document["status"], document["user"], document["charge_micros"]) == ("ready", None, 0)
    (row,) = (await app.get("/v1/usage?group_by=user"))["data"]
    assert (row["user"], row["cost_micros"], row["charge_micros"]) == ("/tenant", TOKENS, 0)
    assert [event["user"] for event in await receiver.received(1)] == [None]
    assert [each["id"] for each in (await app.get("/v1/users"))["data"]] == ["u1"]


async def test_a_document_that_is_replaced_while_it_is_embedded_is_found_whole(
    app, embedded, embedder
):
    old = await add(app, embedded, sections(2, "old"), external_id="a", title="Old")
    embedder.hold(after=1)
    middle = await add(app, embedded, sections(BATCH + 1, "middle"), external_id="a", wait=0)
    await embedder.holding()

    shown = await app.get(f"/v1/documents/{old['id']}")
    assert (middle["id"], shown["status"], shown["passages"]) == (old["id"], "queued", 2)
    assert (shown["progress"]["embedded"], shown["progress"]["passages"]) == (BATCH, BATCH + 1)
    results = (await search(app, embedded, "old middle new", limit=50))["data"]
    assert [(each["title"], "old" in each["text"]) for each in results] == [("Old", True)] * 2

    new = await add(app, embedded, sections(3, "new"), external_id="a", wait=0)
    embedder.release()

    assert (await settled(app, new))["passages"] == 3
    assert ["new" in text for text in await found(app, embedded, "old middle new")] == [True] * 3
    assert (await app.balance())["held_micros"] == 0


@pytest.mark.slow
async def test_a_failed_replacement_keeps_the_old_version(app, embedded, embedder):
    await add(app, embedded, "The old text.", external_id="a")
    embedder.status = 400

    failed = await add(app, embedded, "The new text.", external_id="a")

    assert (failed["status"], failed["passages"]) == ("failed", 1)
    assert "our-host" in failed["error"]["detail"]
    assert "our-host" not in (await settled(await app.as_user("u1"), failed))["error"]["detail"]
    assert await found(app, embedded, "text") == ["The old text."]
    assert await app.charges() == [TOKENS]


@pytest.mark.parametrize(
    "what",
    ["document", *(pytest.param(each, marks=pytest.mark.slow) for each in ("collection", "user"))],
)
async def test_what_is_deleted_while_it_is_embedded_never_comes_back(
    shared, app, embedded, embedder, what
):
    embedder.hold(after=1)
    document = await add(app, embedded, sections(BLOCK_POSTINGS), wait=0)
    await embedder.holding()
    assert await tables_with_rows(shared, app) == set(INDEX)

    ids = {"document": document["id"], "collection": embedded, "user": "u1"}
    await app.delete(f"/v1/{what}s/{ids[what]}")
    embedder.release()

    await app.get(f"/v1/documents/{document['id']}", expect=404)
    if what == "document":  # Only a part of its postings is purged while the request waits.
        await shared.until("SELECT count(*) = 0 FROM outbox WHERE tenant_id = $1", app.tenant_id)
    assert await tables_with_rows(shared, app) == set()
    assert await shared.sql("SELECT FROM jobs WHERE tenant_id = $1", app.tenant_id) == []
    assert (await app.charges(), (await app.balance())["held_micros"]) == ([BATCH * TOKENS], 0)


async def test_out_of_credit_it_waits_and_says_so(app, embedder):
    await embedder.offer(app)
    collection = await new_collection(app, user="poor", embedding_model="embed")

    waiting = await add(app, collection, "My car.")

    assert (waiting["status"], waiting["waiting_for"]) == ("queued", [{"reason": "credit"}])
    assert embedder.requests == 0
    await app.grant(1000, "poor")
    assert (await settled(app, waiting))["status"] == "ready"
    assert await app.charges("poor") == [TOKENS]


@pytest.mark.slow
async def test_one_users_many_documents_hold_up_neither_their_turns_nor_anyone_else(
    shared, app, embedded, embedder
):
    embedder.hold()
    many = await asyncio.gather(*(add(app, embedded, sections(1), wait=0) for _ in range(40)))
    await embedder.holding(2)

    assert (await app.ask(await app.new_session()))["status"] == "completed"
    await app.grant(1000, "u2")
    others = await new_collection(app, user="u2", embedding_model="embed")
    assert (await add(app, others, "My car."))["status"] == "ready"
    by_words = await new_collection(app, user="u1")
    assert (await add(app, by_words, "My car."))["status"] == "ready"
    jobs = await shared.sql("SELECT FROM jobs WHERE tenant_id = $1", app.tenant_id)
    assert (len(jobs), embedder.waiting) == (2, 2)

    many.sort(key=lambda each: each["id"])
    for document in many[:-5]:  # Those at the front of the line go too, and it must move on.
        await app.delete(f"/v1/documents/{document['id']}")
    embedder.release()
    assert {(await settled(app, each))["status"] for each in many[-5:]} == {"ready"}


async def test_vectors_of_two_models_are_never_compared_and_can_be_got_again(
    app, embedded, embedder
):
    document = await add(app, embedded, "# One\n\nMy automobile.\n\n# Two\n\nA reimbursement.")
    await embedder.offer(app, "topics-v2")  # Its vector for a car is the old one's for a refund.

    stale = await search(app, embedded, "car")

    assert (stale["data"], warnings(stale)) == ([], ["stale_vectors"])
    for _ in range(2):
        await app.post(f"/v1/collections/{embedded}/embed", expect=202)
        assert (await settled(app, document))["charge_micros"] == 4 * TOKENS
    fresh = await search(app, embedded, "car")
    assert ("automobile" in fresh["data"][0]["text"], warnings(fresh)) == (True, [])


@pytest.mark.slow
async def test_an_alias_that_changes_halfway_leaves_only_the_new_models_vectors(
    app, embedded, embedder
):
    embedder.hold(after=1)
    document = await add(app, embedded, f"{sections(1, 'automobile')}\n\n{sections(BATCH)}", wait=0)
    await embedder.holding()

    await embedder.offer(app, "topics-v2")
    embedder.release()

    await settled(app, document)
    answer = await search(app, embedded, "car")
    assert ("automobile" in answer["data"][0]["text"], warnings(answer)) == (True, [])


@pytest.mark.slow
async def test_a_collection_can_gain_a_model_which_then_cannot_be_deleted(app, embedder):
    await embedder.offer(app)
    collection = await new_collection(app, user="u1")
    document = await add(app, collection, "My automobile.")

    await app.patch(f"/v1/collections/{collection}", {"embedding_model": "embed"})

    await settled(app, document)
    assert await found(app, collection, "car") == ["My automobile."]
    assert collection in (await app.delete("/v1/models/embed", expect=409))["detail"]
    as_chat = {"provider": "fake", "model": "a", "context_window": 9000, "max_output_tokens": 100}
    as_chat["price"] = {"input": "1", "output": "2"}
    assert collection in (await app.put("/v1/models/embed", as_chat, expect=409))["detail"]
    await app.patch(f"/v1/collections/{collection}", {"embedding_model": None})
    await app.delete("/v1/models/embed")
    assert await found(app, collection, "automobile") == ["My automobile."]


async def test_with_the_provider_down_a_search_answers_by_words_and_says_so(
    app, embedded, embedder
):
    await add(app, embedded, "My automobile.")
    embedder.status = 503

    answer = await search(app, embedded, "automobile", user="u1")

    assert [each["text"] for each in answer["data"]] == ["My automobile."]
    assert (warnings(answer), await app.charges()) == (["provider_unavailable"], [TOKENS])


@pytest.mark.slow
async def test_with_the_provider_down_a_document_is_tried_again(shared, app, embedded, embedder):
    embedder.status = 503
    document = await add(app, embedded, "My car.", wait=0)
    has_tried = "SELECT tries > 0 FROM document_revisions WHERE document_id = $1"
    await shared.until(has_tried, document["id"])

    shown = await app.get(f"/v1/documents/{document['id']}")
    embedder.status = 200

    assert (shown["status"], shown["error"]) == ("queued", None)
    assert shown["progress"]["last_error"]["code"].startswith("provider_")
    assert ((await settled(app, document))["status"], await app.charges()) == ("ready", [TOKENS])


@pytest.mark.parametrize(
    ("cause", "make"),
    [
        ("scanned", lambda: scan(2)),
        pytest.param("damaged", lambda: pdf("Text")[:200], marks=pytest.mark.slow),
        pytest.param("encrypted", lambda: pdf("Text", password="a"), marks=pytest.mark.slow),
        pytest.param("empty", lambda: b"", marks=pytest.mark.slow),
        pytest.param("too_large", lambda: pdf(*["Text"] * 2001), marks=pytest.mark.slow),
    ],
)
async def test_a_document_at_fault_fails_with_the_cause_and_is_not_charged(
    app, embedded, embedder, receiver, cause, make
):
    await receiver.subscribe(app, "document.failed")

    document = await add(
        app, embedded, file_id=await upload(app, "a.pdf", "application/pdf", make())
    )

    assert (document["status"], document["error"]["code"]) == ("failed", cause)
    assert (document["passages"], embedder.requests, await app.charges()) == (0, 0, [])
    assert (await receiver.received(1))[0]["data"] == document


@pytest.mark.slow
async def test_a_scan_is_read_by_the_vision_model_and_a_blank_page_is_free(app, provider):
    collection = await new_collection(app, user="u1", vision_model="small")
    file = await upload(app, "a.pdf", "application/pdf", scan(3))
    provider.script(says("Invoice 17"), http_error(503, "Busy"), says("[blank]"), says("Total due"))

    document = await add(app, collection, file_id=file)

    assert (document["status"], document["passages"], document["unread_pages"]) == ("ready", 2, [])
    assert [len(images_in(each.body)) for each in provider.requests] == [1] * 4
    assert [each["page"] for each in (await search(app, collection, "total"))["data"]] == [3]
    assert await app.charges() == [20, 20]

    provider.default = says("[blank]")
    blank = await add(app, collection, file_id=file)
    assert (blank["error"]["code"], blank["charge_micros"]) == ("empty", 0)


@pytest.mark.slow
async def test_a_url_is_read_under_its_own_title(app):
    async def serve(request):
        if request.path == "/gone":
            raise web.HTTPNotFound
        page = "<html><title>Help</title><body><p>Refunds take five days.</p></body></html>"
        return web.Response(text=page, content_type="text/html")

    collection = await new_collection(app)
    async with serving(serve) as url:
        await add(app, collection, url=f"{url}/help")
        gone = await add(app, collection, url=f"{url}/gone")

    (best,) = (await search(app, collection, "refund"))["data"]
    assert (best["title"], best["url"]) == ("Help", f"{url}/help")
    assert gone["error"]["code"] == "http_error"


@pytest.mark.slow
async def test_a_file_that_is_deleted_before_its_turn_fails_its_document(app, embedded, embedder):
    embedder.hold()
    for _ in range(2):
        await add(app, embedded, sections(1), wait=0)
    file = await upload(app, "a.txt", "text/plain", b"Text")
    document = await add(app, embedded, file_id=file, wait=0)

    await app.delete(f"/v1/files/{file}")
    embedder.release()

    assert (await settled(app, document))["error"]["code"] == "file_deleted"


@pytest.mark.slow
async def test_a_full_collection_refuses_more_passages_before_any_charge(shared, app, embedded):
    await add(app, embedded, sections(2), external_id="a")
    pad = "UPDATE collections SET passages = passages + $2 WHERE id = $1"
    await shared.sql(pad, embedded, 1_000_000 - 3)

    refused = await add(app, embedded, sections(2))
    replaced = await add(app, embedded, sections(3), external_id="a")

    assert (refused["error"]["code"], refused["charge_micros"]) == ("too_large", 0)
    assert replaced["status"] == "ready"
    await shared.sql(pad, embedded, 3 - 1_000_000)


@pytest.mark.slow
async def test_a_large_collection_is_gone_at_once_and_cleared_afterwards(shared, app, embedder):
    await embedder.offer(app)
    collection = await new_collection(app, user="poor", embedding_model="embed")
    for _ in range(210):
        document = await add(app, collection, "Text", wait=0)
    assert (await settled(app, document))["waiting_for"] == [{"reason": "credit"}]

    await app.delete(f"/v1/collections/{collection}")

    await app.get(f"/v1/documents/{document['id']}", expect=404)
    await shared.until("SELECT count(*) = 0 FROM collections WHERE id = $1", collection)
    assert await tables_with_rows(shared, app) == set()
