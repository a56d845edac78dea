"""How a lower layer has something done above it, at least once and only if it commits."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from msgspec import Struct, convert

from backstay_tenancy.database import Database, Tx
from backstay_tenancy.ids import new_id
from backstay_tenancy.logs import log_failure

S = TypeVar("S", bound=Struct)

_BATCH = 100


class Posted(Struct, frozen=True):
    tenant_id: str


async def post(tx: Tx, letter: Struct) -> None:
    """The name of the letter's class is stored as its kind, so renaming it is a migration."""
    await tx.execute(
        "INSERT INTO outbox (tenant_id, id, kind, payload) VALUES (current_tenant(), $1, $2, $3)",
        new_id("out"), type(letter).__name__, letter,
    )  # fmt: skip
    tx.announce(Posted(tx.tenant_id))


class Outbox:
    """Drains right after each commit that posts. The sweeper catches what that misses."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._handlers: dict[str, tuple[type[Struct], Callable[[Tx, Any], Awaitable[None]]]] = {}
        database.listen(Posted, lambda posted: self._drain(posted.tenant_id))

    def handle(self, kind: type[S], handler: Callable[[Tx, S], Awaitable[None]]) -> None:
        self._handlers[kind.__name__] = (kind, handler)

    async def sweep(self) -> None:
        for (tenant_id,) in await self._database.call("SELECT tenants_with_due_outbox()"):
            await self._drain(tenant_id)

    async def _drain(self, tenant_id: str) -> None:
        # Taking a letter schedules its retry, so a handler that fails or dies needs no cleanup.
        async with self._database.transaction(tenant_id) as tx:
            letters = await tx.rows(
                """
                UPDATE outbox SET attempts = attempts + 1,
                                  due_at = clock() + 2 ^ least(attempts, 10) * interval '2 seconds'
                WHERE id IN (
                    SELECT id FROM outbox WHERE due_at <= clock()
                    ORDER BY due_at LIMIT $1 FOR NO KEY UPDATE SKIP LOCKED
                )
                RETURNING id, kind, payload
                """,
                _BATCH,
            )
        for id, kind, payload in letters:
            try:
                shape, handler = self._handlers[kind]
                async with self._database.transaction(tenant_id) as tx:
                    await handler(tx, convert(payload, shape))
                    await tx.execute("DELETE FROM outbox WHERE id = $1", id)
            except Exception as error:
                log_failure(f"{kind} will be retried", error, tenant_id=tenant_id)
