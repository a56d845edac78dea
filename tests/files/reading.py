"""Shorthands for reading a document as a collection does."""

import pytest

from backstay_files import extraction, sources
from backstay_files.passages import UnreadableDocument


async def read(data, name="", media_type="application/octet-stream", **options):
    """Return the outline and all the passages."""
    async with (
        sources.from_bytes(data, media_type, name) as source,
        extraction.extract(source, "tenant", None, **options) as document,
    ):
        passages = [each async for batch in document.batches(100) for each in batch]
    assert len(passages) == document.outline.passages
    return document.outline, passages


async def lines_of(data, name=""):
    return [line for each in (await read(data, name))[1] for line in each.text.splitlines() if line]


async def failure(data, name="", media_type="application/octet-stream"):
    with pytest.raises(UnreadableDocument) as raised:
        await read(data, name, media_type)
    return raised.value
