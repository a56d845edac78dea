"""The largest files that a person can attach."""

import asyncio
import ctypes
import random
from collections.abc import Callable
from functools import partial
from io import BytesIO

import openpyxl
import pypdfium2
from PIL import Image

from benchmarks.inputs.fillers import hard_text
from benchmarks.inputs.trials import MIB, Case, Trial

_FILE_BYTES = 25 * MIB - 100_000


def _png(image: Image.Image) -> bytes:
    image.save(buffer := BytesIO(), "PNG", compress_level=1)
    return buffer.getvalue()


def _noise(trial: Trial) -> bytes:
    side = int((trial.scaled(_FILE_BYTES) / 3.2) ** 0.5)
    pixels = random.Random(0).randbytes(3 * side * side)
    return _png(Image.frombytes("RGB", (side, side), pixels))


def _many_pixels(trial: Trial) -> bytes:
    return _png(Image.new("L", (8000, trial.scaled(8000))))


def _pdf(pages: int, padding: int) -> bytes:
    document = pypdfium2.PdfDocument.new()
    words = ctypes.create_string_buffer("A page.\0".encode("utf-16-le"))
    for _ in range(pages):
        page = document.new_page(612, 792)
        text = pypdfium2.raw.FPDFPageObj_NewTextObj(document, b"Helvetica", 12)
        pypdfium2.raw.FPDFText_SetText(text, ctypes.cast(words, pypdfium2.raw.FPDF_WIDESTRING))
        pypdfium2.raw.FPDFPageObj_Transform(text, 1, 0, 0, 1, 72, 720)
        pypdfium2.raw.FPDFPage_InsertObject(page, text)
        page.gen_content()
    document.new_attachment("padding").set_data(random.Random(0).randbytes(padding))
    document.save(buffer := BytesIO())
    return buffer.getvalue()


def _large_pdf(trial: Trial) -> bytes:
    return _pdf(1, trial.scaled(_FILE_BYTES))


def _long_pdf(trial: Trial) -> bytes:
    return _pdf(trial.scaled(2000), 1)


def _text(trial: Trial) -> bytes:
    return hard_text(trial.scaled(3 * MIB)).encode()


def _rtf(trial: Trial) -> bytes:
    return rb"{\rtf1 %s}" % (rb"A paragraph.\par " * trial.scaled(100_000))


def _workbook(trial: Trial) -> bytes:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in range(trial.scaled(30_000)):
        sheet.append(range(row * 10, row * 10 + 10))
    book.save(buffer := BytesIO())
    return buffer.getvalue()


async def _to_the_sandbox(trial: Trial) -> None:
    data = random.Random(0).randbytes(trial.scaled(25 * MIB))
    files = [{"file_id": await trial.upload("a", "a/b", data), "path": "a"}]
    async with trial.measured():
        await trial.run_tool("run_python", {"code": "1", "files": files})


async def _attach(
    media_type: str, content_of: Callable[[Trial], bytes], turns: int, trial: Trial
) -> None:
    """Upload one file, and send it in `turns` sessions at once."""
    data, sessions = content_of(trial), [await trial.new_session() for _ in range(turns)]
    async with trial.measured():
        parts = [{"type": "file", "file_id": await trial.upload("a", media_type, data)}]
        paths = [f"/v1/sessions/{session}/turns" for session in sessions]
        await asyncio.gather(*(trial.call("POST", path, {"input": parts}) for path in paths))


ATTACHMENT_CASES: dict[str, Case] = {
    "file: an image of 25 MiB": partial(_attach, "image/png", _noise, 1),
    "file: an image of 64 million pixels": partial(_attach, "image/png", _many_pixels, 1),
    "file: a PDF of 2,000 pages": partial(_attach, "application/pdf", _long_pdf, 1),
    "file: a PDF of 25 MiB in 20 turns": partial(_attach, "application/pdf", _large_pdf, 20),
    "file: text that fills the window": partial(_attach, "text/plain", _text, 1),
    "file: RTF of 100,000 paragraphs": partial(_attach, "application/rtf", _rtf, 1),
    "file: a workbook of 300,000 numbers": partial(_attach, "application/zip", _workbook, 1),
    "file: 25 MiB for the sandbox": _to_the_sandbox,
}
