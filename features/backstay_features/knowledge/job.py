"""The job that takes one revision of a document through its stages. See `steps`."""

from backstay_core.database import Tx
from backstay_core.errors import BackstayError, Unavailable
from backstay_features.knowledge.charges import void_call
from backstay_features.knowledge.collections import find_collection, take_turn
from backstay_features.knowledge.journal import DocumentJournal
from backstay_features.knowledge.lanes import JOB_KIND
from backstay_features.knowledge.revisions import find_revisions
from backstay_features.knowledge.steps import embedding, indexing, reading, scanning
from backstay_jobs.jobs import Job
from backstay_jobs.kinds import JobKind
from backstay_jobs.leases import Lease, LeaseLost
from backstay_jobs.runtime import Runtime
from backstay_jobs.statuses import Failure
from backstay_jobs.steps import Plan, Wait
from backstay_jobs.watchers import WorkChanged
from backstay_search.spaces import plan_by_keys
from backstay_tenancy.users import TENANT_USER

_PLANS = {
    "reading": reading.plan,
    "scanning": scanning.plan,
    "indexing": indexing.plan,
    "embedding": embedding.plan,
}
_CANCELLED = Failure("cancelled", "The work on the document was stopped. Send it again.")


class DocumentJob(JobKind[DocumentJournal]):
    """The job has its revision's id. Whoever deletes the revision ends the job in that commit."""

    name = JOB_KIND

    async def lock(self, tx: Tx, lease: Lease) -> DocumentJournal:
        if lease.user == TENANT_USER:  # No user may write to the tenant's spaces in the index.
            await tx.execute("SELECT enter(current_tenant(), NULL)")
        await plan_by_keys(tx)
        sql = "SELECT collection_id FROM document_revisions WHERE id = $1"
        if (collection_id := await tx.value(sql, lease.job_id)) is None:
            raise LeaseLost
        await take_turn(tx, collection_id)
        if not (revisions := await find_revisions(tx, "id = $1", lease.job_id)):
            raise LeaseLost
        journal = DocumentJournal(tx, revisions[0], await find_collection(tx, collection_id))
        await journal.job(lease.job_id)
        return journal

    async def plan(self, runtime: Runtime, journal: DocumentJournal, lease: Lease) -> Plan | None:
        revision = journal.revision
        await _end_lost_call(journal)
        revision.waiting_for = None
        if journal.collection is None:
            await journal.fail(_CANCELLED)
            return None
        try:
            return await _PLANS[revision.stage](journal, lease)
        except Unavailable:
            raise
        except BackstayError as refusal:  # Such as a model that the user's plan lacks.
            await journal.fail(Failure.of(refusal))
            return None

    async def stop(self, journal: DocumentJournal, job: Job, failure: Failure | None) -> None:
        await _end_lost_call(journal)
        await journal.fail(failure or _CANCELLED)

    def on_wait(self, journal: DocumentJournal, job: Job, wait: Wait) -> None:
        journal.revision.waiting_for = wait.reason
        journal.tx.announce(WorkChanged(journal.revision.document_id))


async def _end_lost_call(journal: DocumentJournal) -> None:
    """A call that is still stored when no step is under way was lost with its worker."""
    if call := journal.revision.call:
        await void_call(journal.tx, journal.revision, call.if_lost)
