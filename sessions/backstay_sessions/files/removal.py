"""Removing files. Bytes go through the outbox, so an outage of the store only delays that."""

from msgspec import Struct

from backstay_sessions.engine.runtime import Runtime
from backstay_sessions.files.records import REVIEWED_AFTER, find_files, mark_ready
from backstay_sessions.files.store import Blob
from backstay_sessions.files.uploads import has_arrived
from backstay_tenancy import outbox
from backstay_tenancy.database import Database, Tx
from backstay_tenancy.errors import NotFound

_REVIEW_BATCH = 100


class FileDeleted(Struct, frozen=True):
    file_id: str


class FileOverdue(Struct, frozen=True):
    """A day old and not known to be ready: abandoned, deleted, or uploaded unnoticed."""

    file_id: str


async def delete_file(tx: Tx, id: str) -> None:
    if not await delete_files(tx, "id = $1", id, most=1):
        raise NotFound("file", id)


async def delete_files(tx: Tx, where: str, argument: object, *, most: int) -> int:
    """Those that `where` picks, given `argument` as $1. Returns how many there were."""
    deleted = await tx.rows(
        f"""
        UPDATE files SET status = 'deleted', name = '', media_type = '', review_at = created_at + $3
        WHERE status <> 'deleted' AND id = ANY(ARRAY(
            SELECT id FROM files WHERE {where} AND status <> 'deleted' ORDER BY created_at LIMIT $2
        ))
        RETURNING id
        """,
        argument, most, REVIEWED_AFTER,
    )  # fmt: skip
    for (id,) in deleted:
        await outbox.post(tx, FileDeleted(id))
    return len(deleted)


async def remove_bytes(runtime: Runtime, tx: Tx, letter: FileDeleted) -> None:
    await runtime.files.remove(Blob(tx.tenant_id, letter.file_id))


async def review_files(database: Database) -> None:
    for (tenant_id,) in await database.call("SELECT tenants_with_files_to_review()"):
        async with database.transaction(tenant_id) as tx:
            overdue = await tx.rows(
                """
                UPDATE files SET review_at = NULL WHERE id IN (
                    SELECT id FROM files WHERE review_at <= clock()
                    LIMIT $1 FOR NO KEY UPDATE SKIP LOCKED
                )
                RETURNING id
                """,
                _REVIEW_BATCH,
            )
            for (id,) in overdue:
                await outbox.post(tx, FileOverdue(id))


async def keep_or_remove(runtime: Runtime, tx: Tx, letter: FileOverdue) -> None:
    id = letter.file_id
    for file in await find_files(tx, [id]):
        if await has_arrived(runtime.files, tx.tenant_id, file):
            await mark_ready(tx, [id])
    if await tx.value("DELETE FROM files WHERE id = $1 AND status <> 'ready' RETURNING true", id):
        await runtime.files.remove(Blob(tx.tenant_id, id))
