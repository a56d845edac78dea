"""Plugs in the upkeep of the search index, whose own package cannot import `Feature`."""

from backstay_jobs.runtime import Runtime
from backstay_search.removal import PurgeSpace, finish_purge
from backstay_sessions.features import Feature


async def _purge(runtime: Runtime, tenant_id: str, task: PurgeSpace) -> None:
    await finish_purge(runtime.database, tenant_id, task)


FEATURE = Feature(outbox_tasks={PurgeSpace: _purge})
