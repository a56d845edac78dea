"""Finding memories by meaning, and those that were stored before the index was."""

import pytest
from aiohttp import web

from tests.features.memories.test_memories import PATH, keep, names, run
from tests.support.media import MediaProvider, refusal

MODEL = {"provider": "media", "model": "one", "kind": "embedding", "price": {"input": "1"}}
TOPICS = [("dog", "pet"), ("vegan", "food")]


@pytest.fixture
async def embedder(app):
    """Texts on one topic get the same vector. The model `two` has them the other way round."""
    async with MediaProvider() as provider:
        provider.texts = []

        async def answer(body, request):
            provider.texts += body["input"]
            topics = TOPICS if body["model"] == "one" else TOPICS[::-1]
            vectors = [
                [*(float(any(word in text for word in topic)) for topic in topics), 0.1]
                for text in body["input"]
            ]
            data = [{"index": n, "embedding": each} for n, each in enumerate(vectors)]
            return web.json_response({"data": data, "usage": {"prompt_tokens": 10}})

        provider.answer = answer
        await app.add_provider(provider, "media")
        await app.put("/v1/models/embed", MODEL)
        yield provider


async def test_old_and_new_memories_are_found_by_meaning_at_the_tenants_cost(app, embedder):
    await keep(app, rex="Has a dog")
    assert await names(app, q="pet") == []

    await app.patch("/v1/tenant", {"embedding_model": "embed"})
    await keep(app, diet="Is vegan")

    assert [(await names(app, q=query))[0] for query in ("pet", "food")] == ["rex", "diet"]
    recalled = (await run(app, "recall", query="pet"))["output"]
    assert (recalled["memories"][0]["name"], "warnings" in recalled) == ("rex", False)
    assert sorted(embedder.texts) == ["diet\nIs vegan", "food", "pet", "pet", "rex\nHas a dog"]
    assert await app.charges() == []
    assert {each["model"] for each in await app.ledger("absorbed")} == {"embed"}


@pytest.mark.slow
async def test_an_edit_and_another_model_are_embedded_again_in_the_background(
    shared, app, embedder
):
    await app.patch("/v1/tenant", {"embedding_model": "embed"})
    await keep(app, a="Has a dog", b="Is vegan")
    assert (await names(app, q="pet"))[0] == "a"
    await keep(app, a="Is vegan", b="Has a dog")
    assert (await names(app, q="pet"))[0] == "b"
    identities = "SELECT DISTINCT embedded_with FROM memories WHERE tenant_id = $1"
    ((first,),) = await shared.sql(identities, app.tenant_id)

    await app.put("/v1/models/embed", MODEL | {"model": "two"})

    moved = "SELECT bool_and(embedded_with <> $2) FROM memories WHERE tenant_id = $1"
    await shared.until(moved, app.tenant_id, first)
    assert (await names(app, q="pet"))[0] == "b"


async def test_a_search_that_cannot_embed_answers_by_words_and_says_so(app, embedder):
    await app.patch("/v1/tenant", {"embedding_model": "embed"})
    await keep(app, "penniless", rex="Has a dog")
    poor = await app.get("/v1/users/penniless/memories?q=dog")
    assert (len(poor["data"]), poor["warnings"][0]["code"]) == (1, "insufficient_credit")
    assert embedder.texts == []

    embedder.answer = refusal(503, "Down.")
    await keep(app, rex="Has a dog")

    page = await (await app.as_user("u1")).get(f"{PATH}?q=dog")
    assert (len(page["data"]), page["warnings"][0]["code"]) == (1, "provider_unavailable")


async def test_the_tenants_embedding_model_must_be_one_and_stay_one(app, embedder):
    for wrong in ("small", "missing"):
        await app.patch("/v1/tenant", {"embedding_model": wrong}, expect=400)
    await app.patch("/v1/tenant", {"embedding_model": "embed"})

    assert "embedding_model" in (await app.delete("/v1/models/embed", expect=409))["detail"]
    assert (await app.patch("/v1/tenant", {"embedding_model": None}))["embedding_model"] is None
    await app.delete("/v1/models/embed")


async def test_a_memory_that_an_older_release_stored_or_changed_is_found(shared, app):
    await keep(app, home="Oslo")
    await shared.sql(
        """
        INSERT INTO memories (tenant_id, user_id, name, content, words)
        VALUES ($1, 'u1', 'home', '"Bergen"', 'bergen'), ($1, 'u1', 'pet', '"Dogs"', 'dog')
        ON CONFLICT (tenant_id, user_id, name)
            DO UPDATE SET content = excluded.content, words = excluded.words
        """,
        app.tenant_id,
    )

    found = [await names(app, q=word) for word in ("oslo", "bergen", "dog")]

    assert found == [[], ["home"], ["pet"]]
