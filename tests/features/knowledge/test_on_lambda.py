"""A document on Lambda's worker, which has a deadline and is woken only by the queue."""

import pytest

from tests.functions.test_lambda import NO_FAILURES, app, aws, sqs  # noqa: F401
from tests.support.knowledge import TOKENS, add, new_collection, sections

pytestmark = pytest.mark.slow


async def test_workers_that_are_short_of_time_each_take_a_document_a_step_on(aws, app, embedder):  # noqa: F811
    await embedder.offer(app)
    collection = await new_collection(app, user="u1", embedding_model="embed")
    path = f"/v1/documents/{(await add(app, collection, sections(130), wait=0))['id']}"

    assert await aws.deliver(seconds=12) == NO_FAILURES
    assert (await app.get(path))["progress"]["stage"] == "reading"
    embedded = []
    for _ in range(3):
        assert await aws.deliver(seconds=40) == NO_FAILURES
        embedded.append((await app.get(path))["progress"]["embedded"])
        assert (await app.balance())["held_micros"] == 0
    await aws.deliver(seconds=40)

    assert embedded == [0, 64, 128]
    assert (await app.get(path))["status"] == "ready"
    assert sum(await app.charges()) == 130 * TOKENS
