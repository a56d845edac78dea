"""Documents as callers see them: what was sent last, and what a search finds meanwhile."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct, structs

from backstay_core.database import Tx
from backstay_core.errors import or_not_found
from backstay_core.ids import Metadata
from backstay_core.pages import Filters, Page, Paging, newest_first
from backstay_features.knowledge.collections import get_collection
from backstay_jobs.statuses import Failure, WaitingFor
from backstay_jobs.watchers import Watchers
from backstay_sessions.followers import poll
from backstay_tenancy.credentials import Caller
from backstay_tenancy.users import TENANT_USER

Status = Literal["queued", "ready", "failed"]

# A revision with no job waits for whatever the front of its line waits for.
SELECT_DOCUMENTS = f"""
    SELECT d.id, d.user_id, nullif(d.user_id, '{TENANT_USER}') AS user, d.collection_id,
        d.external_id, d.status, d.charge_micros, d.created_at, r.created_at AS updated_at,
        r.title, r.metadata, r.file_id, r.url, r.pages, r.unread_pages,
        CASE WHEN r.lane IS NULL THEN r.error END AS error,
        coalesce(
            (SELECT passages FROM document_revisions WHERE document_id = d.id AND is_live), 0
        ) AS passages,
        CASE WHEN r.lane IS NOT NULL THEN json_build_object(
            'stage', r.stage, 'passages', r.passages, 'indexed', r.indexed,
            'embedded', r.embedded, 'last_error', r.error
        ) END AS progress,
        CASE WHEN r.lane IS NULL THEN '[]' ELSE (
            SELECT coalesce(json_agg(json_build_object('reason', waiting_for)), '[]') FROM (
                SELECT DISTINCT waiting_for FROM document_revisions front
                WHERE front.user_id = r.user_id AND front.lane = r.lane AND front.has_job
                    AND front.waiting_for IS NOT NULL AND (front.id = r.id OR NOT r.has_job)
            ) reasons
        ) END AS waiting_for
    FROM documents d JOIN document_revisions r ON r.id = d.revision_id
    WHERE (SELECT NOT is_deleted FROM collections WHERE id = d.collection_id)
"""


class Progress(Struct, frozen=True):
    """`indexed` and `embedded` each count up to `passages`, which is known once it is read."""

    stage: Literal["reading", "scanning", "indexing", "embedding"]
    passages: int
    indexed: int
    embedded: int
    last_error: Annotated[Failure | None, Meta(description="Why a step is being tried again.")]


class Document(Struct, frozen=True, kw_only=True):
    """While a replacement is `queued` or has `failed`, a search finds the version before."""

    id: str
    collection_id: str
    user: str | None
    external_id: str | None
    title: str | None
    metadata: Metadata
    file_id: str | None
    url: str | None
    status: Status
    waiting_for: list[WaitingFor]
    progress: Annotated[Progress | None, Meta(description="Null once no work is left.")]
    error: Annotated[
        Failure | None,
        Meta(description="Why it failed. On a `ready` one, why it could not be embedded again."),
    ]
    passages: Annotated[int, Meta(description="How many can be searched.")]
    pages: int | None
    unread_pages: Annotated[
        list[int], Meta(description="Scanned pages whose text is missing, wholly or in part.")
    ]
    charge_micros: Annotated[int, Meta(description="For all of its versions.")]
    created_at: datetime
    updated_at: Annotated[datetime, Meta(description="When its newest version was sent.")]

    def for_end_user(self) -> "Document":
        progress = self.progress
        if progress and progress.last_error:
            progress = structs.replace(progress, last_error=progress.last_error.for_end_user())
        error = self.error and self.error.for_end_user()
        return structs.replace(self, error=error, progress=progress)


async def get_document(tx: Tx, id: str) -> Document:
    found = await tx.one(Document, f"{SELECT_DOCUMENTS} AND d.id = $1", id)
    return or_not_found(found, "document", id)


async def list_documents(
    tx: Tx, collection_id: str, paging: Paging, where: Filters
) -> Page[Document]:
    await get_collection(tx, collection_id)
    where = {"collection_id": collection_id, **where}
    return await newest_first(tx, Document, SELECT_DOCUMENTS, paging, where=where)


async def await_document(
    watchers: Watchers, caller: Caller, document: Document, seconds: float
) -> Document:
    """Wait up to `seconds` for the work on a document to end, or to wait for credit."""

    async def look(tx: Tx) -> tuple[Document, bool]:
        latest = await get_document(tx, document.id)
        return latest, latest.progress is None or await _lacks_credit(tx, latest.id)

    if document.progress is None or not seconds:
        return document
    return await poll(watchers, caller, document.id, seconds, look)


async def _lacks_credit(tx: Tx, document_id: str) -> bool:
    """This reads the jobs, which show that credit has come before a worker has noticed it."""
    lacks: bool | None = await tx.value(
        """
        SELECT bool_and(jobs.waiting_for IS NOT DISTINCT FROM 'credit')
        FROM document_revisions r
        JOIN document_revisions front ON front.user_id = r.user_id AND front.lane = r.lane
            AND front.has_job AND (front.id = r.id OR NOT r.has_job)
        JOIN jobs ON jobs.id = front.id
        WHERE r.document_id = $1
        """,
        document_id,
    )
    return bool(lacks)
