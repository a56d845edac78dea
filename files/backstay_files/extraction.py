"""Turns a document into passages. Call none of this inside a transaction.

The parser reads the whole document first and leaves its passages on disk. So a fault on the last
page is known before anything is charged, and the server holds only one batch at a time. The same
bytes always give the same passages.

Each function raises `UnreadableDocument` if the document is at fault, and `Unavailable` if the
machine is. `tenant_id` and `user` say whose share of the parsers it uses.
"""

import asyncio
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from itertools import islice
from typing import IO

import msgspec

from backstay_files import parser
from backstay_files.child.documents import texts
from backstay_files.child.documents.outlines import write_lines
from backstay_files.inspector import read_original
from backstay_files.passages import Outline, PageImage, Passage, UnreadableDocument
from backstay_files.records import File
from backstay_files.sources import (
    Source,
    from_bytes,
    from_text,
    no_room_as_unavailable,
    scratch_file,
)
from backstay_files.storage import FileStorage
from backstay_files.store import bytes_lost

MAX_IMAGES_AT_ONCE = 20

# Starting a process costs far more than dividing such a text, whose reader is plain Python and
# takes time only in proportion to its length.
_SHORT_TEXT_BYTES = 16 * 2**10
_PASSAGE = msgspec.json.Decoder(Passage)


class Extraction:
    """A document that has been read. It has passages, or scanned pages, or both."""

    def __init__(self, outline: Outline, lines: IO[bytes]) -> None:
        self.outline = outline
        self._lines = lines

    async def batches(self, size: int, start: int = 0) -> AsyncIterator[list[Passage]]:
        """Yield the passages in reading order, `size` at a time, without the first `start`."""
        self._lines.seek(0)
        passages = map(_PASSAGE.decode, islice(self._lines, start, None))
        while batch := await asyncio.to_thread(list, islice(passages, size)):
            yield batch


@asynccontextmanager
async def from_file(storage: FileStorage, tenant_id: str, file: File) -> AsyncIterator[Source]:
    """Take a file that is ready. This raises `Unavailable` if its bytes are gone."""
    if (data := await read_original(storage, tenant_id, file.id)) is None:
        raise bytes_lost(file.id)
    opening = from_bytes(data, file.media_type, file.name)
    del data
    async with opening as source:
        yield source


@asynccontextmanager
async def extract(
    source: Source, tenant_id: str, user: str | None, *, reads_scans: bool = False
) -> AsyncIterator[Extraction]:
    """Read a document. Unless the caller `reads_scans`, one with only pictures is `scanned`."""
    with scratch_file() as lines:
        outline = await _write_passages(source, lines, tenant_id, user)
        if not outline.passages and not outline.scanned_pages:
            raise UnreadableDocument("empty", "has no text. Send one that has.")
        if not outline.passages and not reads_scans:
            raise UnreadableDocument(
                "scanned",
                "is a scan or a picture, with no text. Have its text recognised (OCR), or add it "
                "to a collection that has a `vision_model`.",
            )
        yield Extraction(outline, lines)


async def page_images(
    source: Source, pages: Sequence[int], tenant_id: str, user: str | None
) -> list[PageImage]:
    """Draw up to `MAX_IMAGES_AT_ONCE` of an outline's `scanned_pages`, of at most 1 MB each."""
    assert len(pages) <= MAX_IMAGES_AT_ONCE
    async with parser.PARSER_SLOTS.take(tenant_id, user):
        return await parser.draw_pages(source, pages)


async def passages_of_page(text: str, page: int, tenant_id: str, user: str | None) -> list[Passage]:
    """Divide the Markdown that a model has read from a scanned page. A blank page gives none."""
    with scratch_file() as lines:
        async with from_text(text) as source:
            await _write_passages(source, lines, tenant_id, user)
        lines.seek(0)
        return [msgspec.structs.replace(_PASSAGE.decode(line), page=page) for line in lines]


async def _write_passages(
    source: Source, lines: IO[bytes], tenant_id: str, user: str | None
) -> Outline:
    if source.is_typed and os.fstat(source.file.fileno()).st_size <= _SHORT_TEXT_BYTES:
        document = texts.read_markdown(texts.decode(await source.read(), "utf-8"))
        with no_room_as_unavailable():
            return await asyncio.to_thread(write_lines, document, lines)
    async with parser.PARSER_SLOTS.take(tenant_id, user):
        return await parser.write_passages(source, lines)
