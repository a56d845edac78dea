"""What a plain call costs the database."""

import json

import pytest

from tests.core.test_pooling import logged  # noqa: F401
from tests.features.calls.chats import chat, text_of
from tests.support.installation import Installation


@pytest.mark.slow
async def test_a_plain_call_takes_ten_statements_at_most(logged, tmp_path, new_app):  # noqa: F811
    async with Installation(logged.database()) as installation:
        await installation.serve()
        app = await new_app(installation)
        await chat(app)
        counts = []
        for number in range(5):  # The server's background work may fall within some of these.
            await installation.sql(f"SELECT 'before call {number}'")
            text_of(await chat(app))
            await installation.sql(f"SELECT 'after call {number}'")
    logged.stop()

    (log,) = tmp_path.glob("data/log/*.json")
    messages = [json.loads(line)["message"] for line in log.read_text().splitlines()]
    ran = "\0".join(each for each in messages if each.startswith(("statement", "execute")))
    for number in range(5):
        between = ran.partition(f"before call {number}")[2].partition(f"after call {number}")[0]
        counts.append(between.count("\0") - 1)
    assert 0 < min(counts) <= 10, counts
