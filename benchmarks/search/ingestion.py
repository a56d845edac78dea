"""How the time and the memory that a PDF takes grow with its pages."""

import asyncio
import ctypes
import random
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from io import BytesIO

import psutil
import pypdfium2

from benchmarks.processes import ProcessTree
from benchmarks.search.prose import prose
from benchmarks.search.sites import Figure, Site

_LINES_PER_PAGE = 35
_WORDS_PER_LINE = 12
_MOST_TIME = 12
_MOST_MEMORY = 1.5
_SAMPLE_SECONDS = 0.02


async def ingestion(site: Site) -> AsyncIterator[Figure]:
    seconds, megabytes = await _ingest(site, 200)
    more_seconds, more_megabytes = await _ingest(site, 2000)
    yield Figure("A 200-page PDF: seconds", seconds)
    yield Figure("A 200-page PDF: peak MB", megabytes)
    yield Figure("2,000 pages ÷ 200: time", more_seconds / seconds, most=_MOST_TIME)
    yield Figure("2,000 pages ÷ 200: peak memory", more_megabytes / megabytes, most=_MOST_MEMORY)


async def _ingest(site: Site, pages: int) -> tuple[float, float]:
    """Return the seconds, and the peak memory of a new server with the processes that it starts."""
    async with site.serve() as (url, server), site.new_tenant(url) as tenant:
        collection = await tenant.new_collection()
        warm_up = await tenant.upload("first.pdf", "application/pdf", _book(1))
        await tenant.add_document(collection, file_id=warm_up)
        file_id = await tenant.upload("book.pdf", "application/pdf", _book(pages))
        started = time.perf_counter()
        adding = asyncio.create_task(tenant.add_document(collection, file_id=file_id))
        peak = await _peak_megabytes(server, adding)
        if await adding < pages:
            raise RuntimeError("Some pages gave no passage.")
        return time.perf_counter() - started, peak


async def _peak_megabytes(server: ProcessTree, work: "asyncio.Task[int]") -> float:
    peak = 0.0
    while not work.done():
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, server.resident_megabytes())
        await asyncio.wait([work], timeout=_SAMPLE_SECONDS)
    return peak


def _book(pages: int) -> bytes:
    chance, document, raw = random.Random(0), pypdfium2.PdfDocument.new(), pypdfium2.raw
    for _ in range(pages):
        page = document.new_page(612, 792)
        for line in range(_LINES_PER_PAGE):
            words = f"{prose(chance, _WORDS_PER_LINE)}\0"
            encoded = ctypes.create_string_buffer(words.encode("utf-16-le"))
            text = raw.FPDFPageObj_NewTextObj(document, b"Helvetica", 9)
            raw.FPDFText_SetText(text, ctypes.cast(encoded, raw.FPDF_WIDESTRING))
            raw.FPDFPageObj_Transform(text, 1, 0, 0, 1, 40, 740 - 12 * line)
            raw.FPDFPage_InsertObject(page, text)
        page.gen_content()
        page.close()
    document.save(buffer := BytesIO())
    return buffer.getvalue()
