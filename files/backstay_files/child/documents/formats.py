"""Chooses the reader for a document: by its content, and for text by its type or its name."""

import re
from pathlib import PurePosixPath

from msgspec import Struct

from backstay_files.child.documents import texts
from backstay_files.child.documents.blocks import Document
from backstay_files.child.faults import DAMAGED, Unreadable
from backstay_files.inspections import PDF, TEXT, UNKNOWN

_OFFICE_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf")
_HTML = "text/html"
# Many sites' "export to Excel" is a bare HTML table.
_HTML_START = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html|table\b)", re.IGNORECASE)
# The name comes first, because browsers declare a CSV as Excel's type and Markdown as none.
_BY_SUFFIX = {
    ".csv": texts.CSV,
    ".tsv": texts.CSV,
    ".md": texts.MARKDOWN,
    ".mdx": texts.MARKDOWN,
    ".markdown": texts.MARKDOWN,
    ".html": _HTML,
    ".htm": _HTML,
    ".xhtml": _HTML,
}
_SAME_AS = {
    "application/xhtml+xml": _HTML,
    "application/csv": texts.CSV,
    "application/vnd.ms-excel": texts.CSV,
    "text/tab-separated-values": texts.CSV,
    "text/x-markdown": texts.MARKDOWN,
}


class Hints(Struct, frozen=True):
    """What is known of a document besides its bytes. The fields are those of a `Source`."""

    media_type: str
    name: str = ""
    charset: str | None = None
    is_web_page: bool = False
    is_typed: bool = False


def read(data: bytes, hints: Hints) -> Document:
    """Read any document. A picture is one that has only scanned pages."""
    if hints.is_typed:
        return texts.read_markdown(texts.decode(data, "utf-8"))
    if is_pdf(data):
        from backstay_files.child.documents import pdf_layout

        return pdf_layout.read(data)
    if document := read_office(data):
        return document
    try:
        return read_text(data, hints)
    except Unreadable:
        from backstay_files.child import images

        if scan := images.as_scan(data):
            media_type, pages = scan
            return Document(media_type, (), None, pages, tuple(range(1, pages + 1)))
        raise


def is_pdf(data: bytes) -> bool:
    """Return whether it is a PDF.

    Readers allow other bytes before the header, but a text that only mentions the header has those
    too. So in that case the trailer must also be there.
    """
    start = data[:1024]
    return start.startswith(b"%PDF-") or (b"%PDF-" in start and b"startxref" in data[-1024:])


def read_office(data: bytes) -> Document | None:
    """Read an office file, or return None if it is something else."""
    if not data.startswith(_OFFICE_STARTS):
        return None
    from backstay_files.child.documents import office

    return office.read(data)


def read_text(data: bytes, hints: Hints, *, is_strict: bool = True) -> Document:
    kind = text_type(data, hints)
    if kind == _HTML:
        from backstay_files.child.documents import web_pages

        return web_pages.read(
            data, hints.charset, is_web_page=hints.is_web_page, is_strict=is_strict
        )
    try:
        text = texts.decode(data, hints.charset, is_strict=is_strict)
    except Unreadable:
        if hints.media_type == PDF:
            raise Unreadable(UNKNOWN, DAMAGED) from None
        raise
    readers = {texts.CSV: texts.read_csv, texts.MARKDOWN: texts.read_markdown}
    return readers.get(kind, texts.read_plain)(text)


def text_type(data: bytes, hints: Hints) -> str:
    """Return the media type of HTML, Markdown, CSV or plain text, whichever a text is."""
    declared = _SAME_AS.get(hints.media_type, hints.media_type)
    # The address ends in a file's name also where a site shows it in a page, or shows its source.
    if hints.is_web_page and declared == _HTML:
        return _HTML
    if named := _BY_SUFFIX.get(PurePosixPath(hints.name).suffix.lower()):
        return TEXT if hints.is_web_page and (declared, named) == (TEXT, _HTML) else named
    if declared != TEXT and _HTML_START.match(data):
        return _HTML
    return declared if declared in _BY_SUFFIX.values() else TEXT
