"""Ending the calls whose process has died."""

from backstay_billing.expiring_holds import void_expired_holds
from backstay_core.database import Database, Tx
from backstay_core.logs import log_failure
from backstay_features.calls.errors import Interrupted
from backstay_jobs.model_slots import leave_line, lock_lines

_CALLS_PER_SWEEP = 1000


async def end_expired_calls(database: Database) -> None:
    """Void expired holds, and fail the calls whose lease has run out. It is safe at any time."""
    await void_expired_holds(database)
    for (tenant_id,) in await database.call("SELECT tenants_with_expired_calls()"):
        try:
            async with database.transaction(tenant_id) as tx:
                await _fail_expired(tx)
        except Exception as error:
            log_failure("expired calls were not ended", error, tenant_id=tenant_id)


async def _fail_expired(tx: Tx) -> None:
    await lock_lines(tx)
    in_line = await tx.rows(
        """
        WITH failed AS (
            UPDATE calls SET status = 'failed', error_code = $1, expires_at = NULL
            WHERE id = ANY(ARRAY(
                SELECT id FROM calls WHERE expires_at <= clock()
                LIMIT $2 FOR NO KEY UPDATE SKIP LOCKED
            ))
            RETURNING id
        )
        SELECT id FROM failed JOIN model_slots ON job_id = id
        """,
        Interrupted.code, _CALLS_PER_SWEEP,
    )  # fmt: skip
    for (id,) in in_line:
        await leave_line(tx, id)
