"""`memory_model` and the tenant's `embedding_model`, in a file for `apply`."""

import pytest

from tests.cli.test_apply import apply

__all__ = ["apply"]  # This is a fixture.

FILE = """
[tenant]
embedding_model = "embed"

[agents.attentive]
model = "small"
memory_model = "tiny"

[models.tiny]
provider = "fake"
model = "m"
context_window = 8000
max_output_tokens = 100
price = { input = 1, output = 1 }

[models.embed]
provider = "fake"
model = "m"
kind = "embedding"
price = { input = 0.02 }
"""


@pytest.mark.slow
async def test_both_are_applied_with_their_models_put_back_and_pruned(app, apply):
    first = await apply(FILE)
    assert first.returncode == 0, first.stderr

    whole = await app.get("/v1/configuration")
    assert whole["tenant"]["embedding_model"] == "embed"
    assert whole["agents"]["attentive"]["memory_model"] == "tiny"
    assert (await app.put("/v1/configuration", whole))["changes"] == []

    session = await app.new_session(agent="attentive")
    del whole["models"]["tiny"], whole["models"]["embed"]
    await app.put("/v1/configuration?prune=true", whole, expect=409)
    whole["tenant"]["embedding_model"] = whole["agents"]["attentive"]["memory_model"] = None
    await app.put("/v1/configuration?prune=true", whole)
    assert (await app.get("/v1/tenant"))["embedding_model"] is None
    assert (await app.ask(session))["status"] == "completed"
