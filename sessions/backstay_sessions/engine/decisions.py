"""What a caller can say about one tool run: approve it, deny it or cancel it."""

from typing import Annotated

from msgspec import Meta, Struct

from backstay_sessions.engine.journal import Journal, open_journal
from backstay_sessions.engine.run_states import CANCELLED, end_run, move_run
from backstay_sessions.engine.stopping import cancel_job
from backstay_sessions.statuses import Failure
from backstay_sessions.tools.runs import ToolRun, get_run
from backstay_tenancy.database import Tx
from backstay_tenancy.errors import Conflict


class Decision(Struct, frozen=True, forbid_unknown_fields=True):
    reason: Annotated[str, Meta(max_length=1000)] | None = None


async def decide_run(tx: Tx, id: str, decision: Decision, *, approve: bool) -> ToolRun:
    not_asked = Conflict(f"The run {id} is not waiting for approval. Read it for its status.")
    session_id = (await get_run(tx, id)).session_id
    if session_id is None:
        raise not_asked
    async with open_journal(tx, session_id) as journal:
        run = (await journal.run(id)).run
        if not run.needs_approval:
            raise not_asked
        await _wake_turn(journal, run)
        run.decided_by = "tenant" if tx.user is None else "user"
        if approve:
            move_run(journal, run, "queued")
        else:
            end_run(journal, run, "denied", Failure("denied", decision.reason or "It was denied."))
    return run


async def cancel_run(tx: Tx, id: str) -> ToolRun:
    run = await get_run(tx, id)
    if run.session_id is None:
        journal = Journal(tx, run.user)
        if job := await journal.job(id):
            await cancel_job(journal, job)
            await journal.save()
        return await get_run(tx, id)

    async with open_journal(tx, run.session_id) as journal:
        run = (await journal.run(id)).run
        if run.status == "running":
            raise Conflict(f"The run has started. To stop it, cancel its turn, {run.turn_id}.")
        if not run.ended:
            await _wake_turn(journal, run)
            end_run(journal, run, "cancelled", CANCELLED)
    return run


async def _wake_turn(journal: Journal, run: ToolRun) -> None:
    """A turn parks under the session's lock, which we hold, so it cannot miss this."""
    assert run.turn_id is not None
    job = await journal.job(run.turn_id)
    await journal.turn(run.turn_id)
    if job and run.status == "waiting":
        job.wait_ends_at = None
        if not job.leased:
            journal.schedule(job, journal.tx.now)
