"""What comes of reading a document: its passages and outline, or the cause of its failure."""

from typing import Literal

from msgspec import Struct

from backstay_core.errors import BackstayError

MAX_PAGES = 2000
MAX_CHARACTERS = 20_000_000
MAX_PASSAGE_CHARACTERS = 2000

Cause = Literal[
    "damaged", "encrypted", "empty", "scanned", "too_large", "too_complex", "unsupported_type",
    "unknown_encoding",
]  # fmt: skip


class Passage(Struct, frozen=True, omit_defaults=True):
    """A stretch of a document that stays within one section and one page.

    `text` is never blank. It starts with the section's heading if it is the first of that section.
    A row of a table is one line of it, in which each value follows its column's name.
    """

    text: str
    headings: tuple[str, ...] = ()  # These are the headings that it is under, outermost first.
    page: int | None = None  # This is a PDF's page, a slide or a sheet, counted from 1.


class Outline(Struct, frozen=True, omit_defaults=True):
    """What is known of a document once all of it has been read."""

    media_type: str
    passages: int = 0
    characters: int = 0
    title: str | None = None
    pages: int | None = None
    scanned_pages: tuple[int, ...] = ()  # These are pictures, and have given no passages.


class PageImage(Struct, frozen=True):
    """A scanned page, in a size and an encoding that every provider takes."""

    page: int
    media_type: str
    width: int
    height: int
    data: bytes


class UnreadableDocument(BackstayError):
    """The document is at fault, so trying again would not help. `code` is a `Cause`."""

    status = 400

    def __init__(self, cause: Cause, reason: str) -> None:
        super().__init__(f"The document {reason}")
        self.code = cause
