"""The record of a call: who made it, how it ended and what it cost. It holds no content."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, convert

from backstay_core.database import Tx
from backstay_core.errors import or_not_found
from backstay_core.pages import Filters, Page, Paging, newest_first
from backstay_features.calls.errors import failure_for
from backstay_jobs.model_slots import leave_line, lock_lines
from backstay_jobs.statuses import Failure
from backstay_models.media.kinds import Kind
from backstay_tenancy.services import Services
from backstay_tenancy.user_content import BATCH

CallStatus = Literal["running", "completed", "failed", "cancelled"]

_SELECT = "SELECT user_id AS user, * FROM calls"


class Call(Struct, frozen=True, kw_only=True):
    """One request to a model outside any session. Its content is not stored."""

    id: str
    user: str
    kind: Kind
    model: Annotated[str, Meta(description="The alias that served it, or else the one asked for.")]
    status: CallStatus
    usage: Annotated[dict[str, Any] | None, Meta(description="What was charged for, if anything.")]
    charge_micros: int
    latency_ms: Annotated[
        int | None, Meta(description="How long it took. Null while it runs, or if its server died.")
    ]
    error: Failure | None
    created_at: datetime


def fields_of(row: dict[str, Any]) -> dict[str, Any]:
    """Return the fields of a `Call` from its row."""
    return row | {"error": row["error_code"] and failure_for(row["error_code"])}


async def find_call(tx: Tx, id: str) -> Call | None:
    row = await tx.row(f"{_SELECT} WHERE id = $1", id)
    return None if row is None else convert(fields_of(dict(row)), Call)


async def get_call(tx: Tx, id: str) -> Call:
    return or_not_found(await find_call(tx, id), "call", id)


async def list_calls(tx: Tx, paging: Paging, where: Filters) -> Page[Call]:
    rows = await newest_first(tx, dict[str, Any], _SELECT, paging, where=where)
    return rows.map(lambda row: convert(fields_of(row), Call))


async def erase_calls(tx: Tx, services: Services, user: str) -> bool:
    """Delete a batch of the user's calls, with their answers.

    One that is running goes on and is charged, but can store nothing. It loses its place in its
    model's line now, because no row would be left to free that if its process died.
    """
    found = await tx.rows("SELECT id, status FROM calls WHERE user_id = $1 LIMIT $2", user, BATCH)
    for id, status in found:
        if status == "running":
            await lock_lines(tx)
            await leave_line(tx, id)
    await tx.execute("DELETE FROM calls WHERE id = ANY($1)", [id for id, _ in found])
    return bool(found)
