"""Documents whose work cannot go on as it began: what they keep, and what they cost."""

import pytest

from tests.support.files import upload
from tests.support.knowledge import add, new_collection, settled
from tests.support.provider import drop, error_chunk, http_error, says, text
from tests.support.samples import scan

pytestmark = pytest.mark.slow


async def test_scans_that_keep_failing_are_free_only_up_to_a_limit(app, provider):
    await app.grant(12_000, "u2")
    collection = await new_collection(app, user="u2", vision_model="small")
    file = await upload(app, "a.pdf", "application/pdf", scan(1), user="u2")
    provider.default = [*text("word " * 700), *error_chunk(400, "Filtered")]

    documents = []
    while len(documents) < 8 and not any(each["charge_micros"] for each in documents):
        documents.append(await add(app, collection, file_id=file))

    assert {each["status"] for each in documents} == {"failed"}
    assert documents[0]["charge_micros"] == 0
    assert documents[-1]["charge_micros"] > 0
    assert sum(each["cost_micros"] for each in await app.ledger("absorbed", "u2")) < 12_000
    assert (await app.balance("u2"))["held_micros"] == 0


async def test_a_scans_call_that_breaks_in_silence_is_recorded_as_the_tenants_cost(app, provider):
    collection = await new_collection(app, user="u1", vision_model="small")
    file = await upload(app, "a.pdf", "application/pdf", scan(1))
    provider.script([*text(""), *drop()], says("Invoice 17"))

    document = await add(app, collection, file_id=file)

    assert (document["status"], await app.charges()) == ("ready", [20])
    assert [each["cost_micros"] > 0 for each in await app.ledger("absorbed")] == [True]


async def test_a_page_that_the_provider_refuses_does_not_lose_those_paid_for(app, provider):
    collection = await new_collection(app, user="u1", vision_model="small")
    file = await upload(app, "a.pdf", "application/pdf", scan(3))
    provider.script(says("Invoice 17"), http_error(400, "Filtered"), says("Total due"))

    document = await add(app, collection, file_id=file)

    assert (document["status"], document["passages"], document["unread_pages"]) == ("ready", 2, [2])
    assert (await app.charges(), (await app.balance())["held_micros"]) == ([20, 20], 0)

    provider.script(http_error(400, "Takes no images"))
    refused = await add(app, collection, file_id=file)
    assert (refused["error"]["code"], refused["charge_micros"]) == ("provider_rejected", 0)


async def test_documents_stop_waiting_for_credit_once_they_need_none(app, embedder):
    await embedder.offer(app)
    user = await app.as_user("poor")
    collection = await new_collection(user, embedding_model="embed")
    waiting = [await add(user, collection, "My car.") for _ in range(3)]

    await user.patch(f"/v1/collections/{collection}", {"embedding_model": None})

    assert [(await settled(user, each))["status"] for each in waiting] == ["ready"] * 3


async def test_the_text_of_documents_that_wait_for_credit_is_exported(app, embedder):
    await embedder.offer(app)
    collection = await new_collection(app, user="poor", embedding_model="embed")
    texts = [f"Note\0 {n}." for n in range(3)]  # The third is behind the others, and still unread.
    for each in texts:
        await add(app, collection, each)

    export = await app.get("/v1/users/poor/export")

    assert [each["text"] for each in export["passages"]] == texts
