"""A revision is what was sent for a document one time, and how far its ingestion has come."""

from typing import Literal

from msgspec import Struct

from backstay_billing.credit import Hold
from backstay_billing.holds import Bill
from backstay_core.database import Tx
from backstay_core.ids import Metadata
from backstay_jobs.statuses import Failure, Reason

Stage = Literal["reading", "scanning", "indexing", "embedding", "done", "failed"]


class PricedCall(Struct, frozen=True, tag_field="version", tag=1):
    """The stored intent to call a model. At the tenant's cost, a call has no hold."""

    hold: Hold | None
    if_lost: Bill | None  # This estimates what the call cost, should its answer never be recorded.


class Revision(Struct, kw_only=True):
    """A row of `document_revisions`, whose migration describes the columns."""

    id: str
    user_id: str
    collection_id: str
    document_id: str
    title: str | None
    metadata: Metadata
    file_id: str | None
    url: str | None
    stage: Stage
    is_live: bool
    lane: str | None
    has_job: bool
    waiting_for: Reason | None
    steps: int
    tries: int
    error: Failure | None
    call: PricedCall | None
    pages: int | None
    unread_pages: list[int]
    last_scanned: int
    source_digest: str | None
    passages: int
    indexed: int
    embedded: int
    embedding_with: str
    embedded_with: str
    stored_bytes: int


# The column `text` is left out, since it may be large and only one step needs it.
_COLUMNS = Revision.__struct_fields__
_CHANGING = _COLUMNS[_COLUMNS.index("title") :]
_SAVE = "UPDATE document_revisions SET {} WHERE id = $1".format(
    ", ".join(f"{column} = ${number}" for number, column in enumerate(_CHANGING, 2))
)


async def find_revisions(tx: Tx, where: str, *arguments: object) -> list[Revision]:
    sql = f"SELECT {', '.join(_COLUMNS)} FROM document_revisions WHERE {where}"
    return await tx.all(Revision, sql, *arguments)


async def save_revision(tx: Tx, revision: Revision) -> None:
    await tx.execute(_SAVE, revision.id, *(getattr(revision, column) for column in _CHANGING))
