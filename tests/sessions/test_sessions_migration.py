"""What the migration works out for sessions that were stored before it."""

import asyncio
from datetime import UTC, datetime

import pytest

from backstay_tenancy import migrations
from backstay_tenancy.admin import as_owner

OLD_ROWS = """
    INSERT INTO tenants (tenant_id, name) VALUES ('t', 't');
    INSERT INTO users (tenant_id, id) VALUES ('t', 'u');
    INSERT INTO providers (tenant_id, name, protocol, base_url, timeout_seconds)
    VALUES ('t', 'p', 'openai_chat', 'http://127.0.0.1:1', 1);
    INSERT INTO models (tenant_id, alias, provider, model, context_window, max_output_tokens,
                        price, markup_percent, parameters, capabilities, fallbacks)
    VALUES ('t', 'm', 'p', 'm', 1, 1, '{}', 0, '{}', '{}', '{}');
    INSERT INTO agents (tenant_id, name, version, model) VALUES ('t', 'a', 1, 'm');
    INSERT INTO agent_versions VALUES ('t', 'a', 1, 'm', NULL, 'One.', '{recall}', 1, NULL,
                                       '{}', '{}', '{}');
"""
# The release stores a session like this, and goes on doing so until its last process is replaced.
OLD_SESSIONS = """
    INSERT INTO sessions (tenant_id, user_id, id, instructions, tools, depth, agent, agent_version,
        title_words, metadata, model, max_steps, approvals, bindings, delegates, created_at)
    SELECT 't', 'u', *, 'a', 1, '', '{}', 'm', 1, '{}', '{}', '{}', '2026-01-01Z' FROM (VALUES
        ('plain', 'One.', '{recall}'::text[], 0),
        ('own', 'Mine.', '{}', 0),
        ('child', 'One.', '{}', 1)
    ) old;
"""
OLD_TURNS = """
    INSERT INTO turns (tenant_id, user_id, session_id, id, status, state, created_at) VALUES
        ('t', 'u', 'plain', 'first', 'completed', '{}', '2026-02-01Z'),
        ('t', 'u', 'plain', 'last', 'completed', '{}', '2026-03-01Z');
"""


@pytest.mark.slow
async def test_older_sessions_get_their_last_activity_and_keep_what_they_set(cluster, monkeypatch):
    urls = await asyncio.to_thread(cluster.database, "before_live_agents")
    earlier = {name: sql for name, sql in migrations.migrations().items() if name < "0023"}
    with monkeypatch.context() as patch:
        patch.setattr(migrations, "migrations", lambda: earlier)
        # Today's privileges name columns that this schema does not have yet.
        patch.setattr(migrations, "_provide_role", lambda *_: asyncio.sleep(0))
        await migrations.migrate(urls.admin_url, urls.app_url)

    async with as_owner(urls.admin_url) as owner:
        await owner.execute(OLD_ROWS + OLD_SESSIONS + OLD_TURNS)
        await migrations.migrate(urls.admin_url, urls.app_url)
        rows = await owner.fetch("SELECT id, last_active_at, own_settings FROM sessions")
        await owner.execute("DELETE FROM sessions;" + OLD_SESSIONS)
        stored_afterwards = await owner.fetch("SELECT id, own_settings FROM sessions")

    january, march = (datetime(2026, month, 1, tzinfo=UTC) for month in (1, 3))
    assert {id: tuple(rest) for id, *rest in rows} == {
        "plain": (march, []),
        "own": (january, ["instructions", "tools"]),
        "child": (january, []),
    }
    assert dict(stored_afterwards) == {id: own_settings for id, _, own_settings in rows}
