"""Settings that a TOML file has to write in a way of its own."""

import pytest

from tests.cli.test_apply import apply

__all__ = ["apply"]  # This is a fixture.

AGENT = """
[agents.tutor]
model = "small"
live = true
variables = { name = { required = true }, key = { env = "OPENAI_API_KEY" } }

[agents.reader]
model = "small"
variables = { file = "none yet" }
"""


@pytest.mark.slow
async def test_a_file_declares_variables_with_and_without_defaults(app, apply):
    assert (await apply(AGENT, key="from the environment")).returncode == 0

    tutor, reader = [await app.get(f"/v1/agents/{name}") for name in ("tutor", "reader")]
    assert (tutor["live"], tutor["variables"]) == (
        True,
        {"name": None, "key": "from the environment"},
    )
    assert reader["variables"] == {"file": "none yet"}
