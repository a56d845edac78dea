"""The stored text of documents."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from backstay_core.database import Tx
from backstay_core.pages import Page, Paging, read_cursor, write_cursor
from backstay_features.knowledge.documents import get_document
from backstay_features.knowledge.revisions import Revision
from backstay_files.passages import Passage

_TITLE_CHARACTERS = 200
_Number = Annotated[int, Meta(ge=0, lt=2**31)]


class DocumentPassage(Struct, frozen=True):
    document_id: str
    page: Annotated[int | None, Meta(description="A PDF's page, a slide or a sheet, from 1.")]
    headings: Annotated[list[str], Meta(description="Those that it is under, outermost first.")]
    text: str

    def for_end_user(self) -> "DocumentPassage":
        return self


async def store_passages(tx: Tx, revision: Revision, start: int, passages: list[Passage]) -> int:
    """Store passages at the positions from `start` on, and return their size in bytes."""
    if start == 0:  # A worker that died while it was reading may have left some.
        await tx.execute("DELETE FROM passages WHERE revision_id = $1", revision.id)
    texts = [msgspec.json.encode(each.text) for each in passages]
    headings = [msgspec.json.encode(each.headings) for each in passages]
    await tx.execute(
        """
        INSERT INTO passages
            (tenant_id, user_id, collection_id, revision_id, position, page, headings, text)
        SELECT current_tenant(), $1, $2, $3, $4 + place - 1, page, headings::json, text::json
        FROM unnest($5::text[]::integer[], $6::text[], $7::text[])
            WITH ORDINALITY AS given (page, headings, text, place)
        """,
        revision.user_id, revision.collection_id, revision.id, start,
        [str(each.page or 0) for each in passages], [each.decode() for each in headings],
        [each.decode() for each in texts],
    )  # fmt: skip
    return sum(map(len, texts)) + sum(map(len, headings))


async def texts_to_index(tx: Tx, revision: Revision, start: int, most: int) -> list[str]:
    """Return passages as they are searched: each under its document's title and its headings."""
    rows = await tx.rows(
        """
        SELECT headings, text FROM passages WHERE revision_id = $1 AND position >= $2
        ORDER BY position LIMIT $3
        """,
        revision.id, start, most,
    )  # fmt: skip
    title = (revision.title or "")[:_TITLE_CHARACTERS]
    return [_in_context([title, *headings], text) for headings, text in rows]


def _in_context(headings: list[str], text: str) -> str:
    # Words that were given twice would count twice.
    above = [each for each in dict.fromkeys(headings) if not text.startswith(each)]
    return "\n".join([*above, text])


async def list_passages(
    tx: Tx, document_id: str, paging: Paging, page: int | None
) -> Page[DocumentPassage]:
    """List the passages that a search can find, in reading order."""
    await get_document(tx, document_id)
    start = read_cursor(paging.cursor, tuple[_Number, _Number]) if paging.cursor else (0, 0)
    rows = await tx.rows(
        """
        SELECT page, position, headings, text FROM passages
        WHERE revision_id = (SELECT id FROM document_revisions WHERE document_id = $1 AND is_live)
            AND (page, position) >= ($2, $3) AND page <= $4
        ORDER BY page, position LIMIT $5 + 1
        """,
        document_id, *max(start, (page or 0, 0)), page or 2**31 - 1, paging.limit,
    )  # fmt: skip
    shown = [
        DocumentPassage(document_id, row["page"] or None, row["headings"], row["text"])
        for row in rows[: paging.limit]
    ]
    more = rows[paging.limit :]
    return Page(shown, write_cursor((more[0]["page"], more[0]["position"])) if more else None)
