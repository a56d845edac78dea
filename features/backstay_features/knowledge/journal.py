"""What one transaction of a document's job has locked, and the ways in which it ends the work."""

import random
from datetime import timedelta

from backstay_core.database import Tx
from backstay_core.errors import BackstayError, TooLarge
from backstay_features.knowledge.collections import MAX_PASSAGES, Collection
from backstay_features.knowledge.documents import Status, get_document
from backstay_features.knowledge.lanes import lock_lanes, start_next
from backstay_features.knowledge.removal import discard_revisions
from backstay_features.knowledge.revisions import Revision, find_revisions, save_revision
from backstay_files.quotas import claim_for_file
from backstay_jobs.journal import JobJournal
from backstay_jobs.model_slots import release_slot
from backstay_jobs.statuses import Failure
from backstay_jobs.watchers import WorkChanged
from backstay_models.replies import ProviderError
from backstay_search.indexing import publish_group
from backstay_search.removal import remove_groups
from backstay_tenancy.users import TENANT_USER
from backstay_tenancy.webhooks.events import WebhookType, notify

_LONGEST_PAUSE_SECONDS = 600


class DocumentJournal(JobJournal):
    """Changes to `revision` are written by `save`. The job has its revision's id."""

    def __init__(self, tx: Tx, revision: Revision, collection: Collection | None) -> None:
        super().__init__(tx, revision.user_id)
        self.revision = revision
        self.collection = collection  # This is None if the collection has been deleted.

    async def save(self) -> None:
        if self.revision.id in self.jobs:
            await save_revision(self.tx, self.revision)
        await super().save()

    def note_progress(self) -> None:
        self.revision.tries, self.revision.error = 0, None
        self.jobs[self.revision.id].failures = 0

    async def add_passages(self, count: int, size: int, *, freed: int = 0) -> None:
        """Count passages that were stored, or raise `TooLarge` if there is no room for them.

        `freed` bytes of the user's storage are given back by the same commit.
        """
        revision = self.revision
        # Those still being built will need room too, and the version that this replaces will not.
        others = await self.tx.value(
            """
            SELECT passages + (
                SELECT coalesce(sum(passages), 0) FROM document_revisions
                WHERE user_id = $2 AND has_job AND collection_id = $1 AND NOT is_live AND id <> $3
            ) - (
                SELECT coalesce(sum(passages), 0) FROM document_revisions
                WHERE document_id = $4 AND is_live
            )
            FROM collections WHERE id = $1
            """,
            revision.collection_id, revision.user_id, revision.id, revision.document_id,
        )  # fmt: skip
        if others + revision.passages + count > MAX_PASSAGES:
            raise TooLarge(
                f"A collection holds up to {MAX_PASSAGES:,} passages. This one has {others:,}, and "
                f"the document would add {revision.passages + count:,}. Use another collection."
            )
        if revision.user_id != TENANT_USER and size > freed:
            # A refusal ends the job, which needs this lock, and the storage lock must come last.
            await lock_lanes(self.tx, revision.user_id)
            await claim_for_file(self.tx, revision.user_id, size - freed, uploads=0)
        revision.passages += count
        revision.stored_bytes += size

    async def try_again(self, error: BackstayError, most_tries: int) -> None:
        """Come back after a pause that doubles each time, or `fail` if this was the last try."""
        revision, job = self.revision, self.jobs[self.revision.id]
        failure = Failure.of(error)
        revision.tries, revision.error = revision.tries + 1, failure
        if revision.tries >= most_tries:
            await self.fail(failure)
            return
        advised = error.retry_after if isinstance(error, ProviderError) else None
        pause = max(2 ** min(revision.tries, 10) * random.uniform(0.4, 0.6), advised or 0)
        await release_slot(self, job)
        self.schedule(job, self.tx.now + timedelta(seconds=min(pause, _LONGEST_PAUSE_SECONDS)))

    async def finish(self) -> None:
        """Put the revision in the place of the one before it, which is deleted."""
        tx, revision = self.tx, self.revision
        was_live, revision.stage, revision.error = revision.is_live, "done", None
        await release_slot(self, self.jobs[revision.id])
        if not was_live:
            await publish_group(tx, revision.collection_id, revision.id)
            where = "document_id = $1 AND is_live"
            await discard_revisions(tx, await find_revisions(tx, where, revision.document_id))
            sql = "UPDATE collections SET passages = passages + $2 WHERE id = $1"
            await tx.execute(sql, revision.collection_id, revision.passages)
            revision.is_live = True
        await self._end(None if was_live else "ready")

    async def fail(self, failure: Failure) -> None:
        """Give up. Whatever a search could find before, it still can."""
        tx, revision = self.tx, self.revision
        revision.error, revision.stage = failure, "done" if revision.is_live else "failed"
        await release_slot(self, self.jobs[revision.id])
        if not revision.is_live:
            await remove_groups(tx, revision.collection_id, [revision.id])
            freed = await tx.value(
                """
                WITH gone AS (DELETE FROM passages WHERE revision_id = $1 RETURNING *)
                SELECT coalesce(sum(octet_length(text::text) + octet_length(headings::text))
                                FILTER (WHERE position < $2), 0)
                FROM gone
                """,
                revision.id, revision.passages,
            )  # fmt: skip
            revision.stored_bytes -= freed + await self.drop_text()
            revision.passages = revision.indexed = revision.embedded = 0
        await self._end(None if revision.is_live else "failed")

    async def drop_text(self) -> int:
        """Delete the text that was sent in place of a file, and return its size in bytes."""
        size = await self.tx.value(
            """
            WITH sent AS (SELECT octet_length(text::text) FROM document_revisions WHERE id = $1)
            UPDATE document_revisions SET text = NULL WHERE id = $1 AND text IS NOT NULL
            RETURNING (TABLE sent)
            """,
            self.revision.id,
        )
        return size or 0

    async def _end(self, status: Status | None) -> None:
        tx, revision = self.tx, self.revision
        lane, revision.lane, revision.has_job = revision.lane, None, False
        revision.waiting_for, revision.tries = None, 0
        await save_revision(tx, revision)
        self.end_job(revision.id)
        if status and self.collection:
            sql = "UPDATE documents SET status = $2 WHERE id = $1"
            await tx.execute(sql, revision.document_id, status)
            document = await get_document(tx, revision.document_id)
            event: WebhookType = "document.ready" if status == "ready" else "document.failed"
            await notify(tx, event, revision.user_id, document)
        tx.announce(WorkChanged(revision.document_id))
        assert lane is not None
        await start_next(tx, revision.user_id, lane)
