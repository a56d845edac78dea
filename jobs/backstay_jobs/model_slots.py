"""Enforcing a model's `max_concurrency` across all processes.

Each limited model has one waiting line of jobs, and the first N in it may call the model. No job
moves backwards, so none starves. A job leaves the line when its attempt ends, which also frees the
slot of a worker that has died. Only a job that `admission` has let through joins a line, so no one
user can fill it.

A call that has no job stands in the same line under its own id, but waits only a few seconds.
"""

from typing import NamedTuple

from backstay_billing.wallets import open_wallet
from backstay_core import outbox
from backstay_core.database import Tx
from backstay_core.outbox import OutboxMessage
from backstay_jobs.admission import admit_call
from backstay_jobs.jobs import Job, wake_parked
from backstay_jobs.journal import JobJournal
from backstay_jobs.steps import Wait
from backstay_models.aliases import Model


class SlotFreed(OutboxMessage, frozen=True):
    """A job has left this model's line, so those at its front should be woken."""

    kind = "SlotFreed"

    alias: str


class Place(NamedTuple):
    number: int  # Those who joined the line later have higher numbers.
    ahead: int


async def take_slot(journal: JobJournal, job: Job, model: Model) -> Wait | None:
    """Join the model's line, or keep a place in it. Return None once the job may call the model."""
    if model.max_concurrency is None or job.in_line_for != model.alias:
        await release_slot(journal, job)
    if full := await admit_call(journal.tx, job, model.provider, model.max_concurrency):
        await release_slot(journal, job)
        return full
    if model.max_concurrency is None:
        return None
    await _lock_lines(journal)
    job.in_line_for = model.alias
    place = await join_line(journal.tx, job.id, model.alias)
    return None if place.ahead < model.max_concurrency else Wait("capacity", _subject(model.alias))


async def release_slot(journal: JobJournal, job: Job) -> None:
    """Take the job out of whatever line it is in, and have the next job woken."""
    alias, job.in_line_for = job.in_line_for, None
    if alias is not None:
        await _lock_lines(journal)
        await leave_line(journal.tx, job.id)


async def join_line(tx: Tx, id: str, alias: str) -> Place:
    """Put a job or a call in the model's line, or keep its place. The lines must be locked."""
    (place,) = await tx.rows(
        """
        WITH joined AS (
            INSERT INTO model_slots
            SELECT current_tenant(), $1, $2, coalesce(max(place), 0) + 1
            FROM model_slots WHERE alias = $2
            ON CONFLICT (tenant_id, job_id) DO UPDATE SET place = model_slots.place
            RETURNING place
        )
        SELECT place, (SELECT count(*) FROM model_slots WHERE alias = $2 AND place < joined.place)
        FROM joined
        """,
        id, alias,
    )  # fmt: skip
    return Place(*place)


async def leave_line(tx: Tx, id: str) -> None:
    """Take a job or a call out of its line, if it is in one. The lines must be locked."""
    still_wanted = await tx.value(
        """
        WITH gone AS (DELETE FROM model_slots WHERE job_id = $1 RETURNING alias)
        SELECT alias FROM gone
        WHERE EXISTS (SELECT FROM model_slots WHERE alias = gone.alias AND job_id <> $1)
        """,
        id,
    )
    if still_wanted:
        await outbox.post(tx, SlotFreed(still_wanted))


async def wake_for_slot(tx: Tx, freed: SlotFreed) -> None:
    """A job parks with the lines locked, so all that missed this slot are visible by now."""
    front = await tx.rows(
        """
        SELECT job_id FROM model_slots WHERE alias = $1
        ORDER BY place LIMIT (SELECT max_concurrency FROM models WHERE alias = $1)
        """,
        freed.alias,
    )
    await wake_parked(tx, _subject(freed.alias), among=[id for (id,) in front])


async def lock_lines(tx: Tx) -> None:
    """Take the one lock of all the tenant's lines. Lock any account that `tx` needs before it."""
    await tx.execute("SELECT pg_advisory_xact_lock(hashtext(current_tenant()), 1)")


async def _lock_lines(journal: JobJournal) -> None:
    async with open_wallet(journal.tx, journal.user):  # The transaction may yet need the account.
        await lock_lines(journal.tx)


def _subject(alias: str) -> str:
    return f"models/{alias}"  # The slash keeps it apart from any payer's id.
