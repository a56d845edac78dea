import pytest

from tests.support.knowledge import Embedder


@pytest.fixture
async def embedder():
    async with Embedder() as embedder:
        yield embedder


@pytest.fixture
async def embedded(app, embedder):
    """The id of a collection of the user `u1`, with the embedding model `embed`."""
    await embedder.offer(app)
    body = {"name": "Notes", "user": "u1", "embedding_model": "embed"}
    return (await app.post("/v1/collections", body))["id"]
