"""The one heartbeat that keeps all of a process's calls, and their holds, from expiring."""

import asyncio
import contextvars
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from backstay_core.database import Database
from backstay_core.logs import log_failure

_BEATS_PER_LEASE = 6


class Heartbeat:
    """Give it a `Database` of its own, since a renewal that queued for a pool would be too late."""

    def __init__(self, database: Database, lease: timedelta) -> None:
        self.lease = lease
        self._database = database
        self._kept_since: dict[tuple[str, str], float] = {}
        self._task: asyncio.Task[None] | None = None

    @contextmanager
    def keeping(self, tenant_id: str, id: str) -> Iterator[None]:
        """Renew the lease of a call or a hold until the block ends."""
        self._kept_since[tenant_id, id] = time.monotonic()
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._beat_until_idle(), context=contextvars.Context())
        try:
            yield
        finally:
            del self._kept_since[tenant_id, id]

    async def close(self) -> None:
        if self._task and self._task.cancel():
            await asyncio.wait([self._task])

    async def _beat_until_idle(self) -> None:
        pause = self.lease.total_seconds() / _BEATS_PER_LEASE
        while self._kept_since:
            last_beat = time.monotonic()
            await asyncio.sleep(pause)
            # What began since the last beat has most of its lease left, so a short call costs none.
            if due := [each for each, since in self._kept_since.items() if since < last_beat]:
                tenants, ids = zip(*due, strict=True)
                try:
                    sql = "SELECT renew_calls($1, $2, $3)"
                    await self._database.call(sql, tenants, ids, self.lease)
                except Exception as error:
                    log_failure("calls were not renewed", error)
