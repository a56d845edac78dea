"""Deleting revisions, documents and collections, along with any work on them.

A job is ended on the spot, so its worker fails at the fence and can bring nothing back. The caller
of a function that takes revisions must have had its turn at their collection: see `take_turn`.
"""

import time

from backstay_core import outbox
from backstay_core.database import Tx
from backstay_core.outbox import OutboxTask
from backstay_features.knowledge.charges import end_cancelled_call
from backstay_features.knowledge.collections import lock_collection, take_turn
from backstay_features.knowledge.documents import get_document
from backstay_features.knowledge.lanes import lock_lanes, start_next
from backstay_features.knowledge.revisions import Revision, find_revisions
from backstay_jobs.journal import JobJournal
from backstay_jobs.leases import CancelRequested
from backstay_jobs.model_slots import release_slot
from backstay_jobs.watchers import WorkChanged
from backstay_search.removal import drop_space, remove_groups
from backstay_tenancy.services import Services

_REVISIONS_AT_ONCE = 200
_PASSAGES_AT_ONCE = 20_000
_TASK_SECONDS = 20


class ClearCollection(OutboxTask, frozen=True):
    """The task that deletes the rows of a collection which was too large for its request."""

    kind = "ClearCollection"

    collection_id: str


async def delete_document(tx: Tx, id: str) -> None:
    await lock_collection(tx, (await get_document(tx, id)).collection_id)
    await discard_revisions(tx, await find_revisions(tx, "document_id = $1", id))
    await tx.execute("DELETE FROM documents WHERE id = $1", id)
    tx.announce(WorkChanged(id))


async def discard_revisions(tx: Tx, revisions: list[Revision]) -> None:
    """Delete revisions of one collection, with their passages, postings and vectors."""
    if not revisions:
        return
    collection_id = revisions[0].collection_id
    # This is the slow part, so it comes before the locks that others wait for.
    await remove_groups(tx, collection_id, [each.id for each in revisions])
    await tx.execute("DELETE FROM passages WHERE revision_id = ANY($1)", [r.id for r in revisions])
    await _delete_with_jobs(tx, revisions)
    if live := sum(each.passages for each in revisions if each.is_live):
        sql = "UPDATE collections SET passages = passages - $2 WHERE id = $1"
        await tx.execute(sql, collection_id, live)


async def delete_collection(tx: Tx, id: str) -> None:
    await lock_collection(tx, id)
    await _mark_deleted(tx, id)
    if not await _clear_some(tx, id):
        await outbox.enqueue(tx, ClearCollection(id))


async def clear_collection(services: Services, tenant_id: str, task: ClearCollection) -> None:
    """Clear batches for a while, and leave a new task for what remains."""
    give_way_at = time.monotonic() + _TASK_SECONDS
    while True:
        async with services.database.transaction(tenant_id) as tx:
            await take_turn(tx, task.collection_id)
            if await _clear_some(tx, task.collection_id):
                return
            if time.monotonic() > give_way_at:
                await outbox.enqueue(tx, task)
                return


async def erase_collections(tx: Tx, services: Services, user: str) -> bool:
    """Delete a batch of a user's documents, and return whether to come again."""
    sql = "SELECT id FROM collections WHERE user_id = $1 ORDER BY is_deleted LIMIT 1"
    if (id := await tx.value(sql, user)) is None:
        return False
    await take_turn(tx, id)
    await _mark_deleted(tx, id)
    await _clear_some(tx, id)
    return True


async def _mark_deleted(tx: Tx, id: str) -> None:
    # Unlike the usual lock, this one waits for the requests that are adding documents.
    if await tx.any("SELECT FROM collections WHERE id = $1 AND NOT is_deleted FOR UPDATE", id):
        await tx.execute(
            """
            UPDATE collections SET is_deleted = true, name = '""', external_id = NULL,
                embedding_model = NULL, vision_model = NULL
            WHERE id = $1
            """,
            id,
        )
        await drop_space(tx, id)


async def _clear_some(tx: Tx, collection_id: str) -> bool:
    """Delete a batch of a deleted collection's rows, and return whether all have gone."""
    if not (
        owner := await tx.value("SELECT user_id FROM collections WHERE id = $1", collection_id)
    ):
        return True
    running = await find_revisions(
        tx, "user_id = $1 AND has_job AND collection_id = $2", owner, collection_id
    )
    batch = await find_revisions(
        tx, "collection_id = $1 ORDER BY id LIMIT $2", collection_id, _REVISIONS_AT_ONCE
    )
    going, passages = {each.id: each for each in running}, 0
    for each in batch:
        going[each.id], passages = each, passages + each.passages
        if passages >= _PASSAGES_AT_ONCE:
            break
    await tx.execute("DELETE FROM passages WHERE revision_id = ANY($1)", list(going))
    documents = [each.document_id for each in going.values()]
    await tx.execute("DELETE FROM documents WHERE id = ANY($1)", documents)
    await _delete_with_jobs(tx, list(going.values()))
    return await tx.any(
        """
        DELETE FROM collections
        WHERE id = $1 AND NOT EXISTS (SELECT FROM document_revisions WHERE collection_id = $1)
        RETURNING true
        """,
        collection_id,
    )


async def _delete_with_jobs(tx: Tx, revisions: list[Revision]) -> None:
    if not revisions:
        return
    owner = revisions[0].user_id
    journal, lanes = JobJournal(tx, owner), {each.lane for each in revisions if each.lane}
    jobs = [(each, await journal.job(each.id)) for each in revisions if each.has_job]
    for revision, job in jobs:
        await end_cancelled_call(tx, revision)
        if job:
            await release_slot(journal, job)
    if lanes:
        await lock_lanes(tx, owner)
    # One of them may have got a job since it was read. That job cannot have done anything yet.
    deleted = await tx.rows(
        "DELETE FROM document_revisions WHERE id = ANY($1) RETURNING id, has_job",
        [each.id for each in revisions],
    )
    for id in (id for id, has_job in deleted if has_job):
        journal.end_job(id)
        tx.announce(CancelRequested(id))
    if lanes:
        await journal.save()
    for lane in sorted(lanes):
        await start_next(tx, owner, lane)
