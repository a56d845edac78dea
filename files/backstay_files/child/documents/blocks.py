"""The form in which every reader gives a document: a flat run of blocks, in reading order."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

BETWEEN_CELLS = " | "


class Heading(Struct, frozen=True):
    level: int  # The outermost is 1.
    text: str


class Text(Struct, frozen=True):
    """A paragraph. If it `is_line`, such as a list's item, no blank line comes before it."""

    text: str
    is_line: bool = False


class Row(Struct, frozen=True):
    """A row of a table. A column's name may be blank or missing, and a header has none."""

    values: Sequence[str]
    names: Sequence[str] = ()


class Page(Struct, frozen=True):
    """The start of a page. A PDF's sections run on over its pages, and no others do."""

    number: int
    kind: str = "Page"


Block = Heading | Text | Row | Page


class Document(Struct):
    """`blocks` may be lazy, and can be gone through only once."""

    media_type: str
    blocks: Iterable[Block]
    title: str | None = None
    pages: int | None = None
    scanned_pages: tuple[int, ...] = ()


def one_line(text: str) -> str:
    return " ".join(text.split())


def length_of(block: Block) -> int:
    if isinstance(block, Row):
        return sum(map(len, block.values))
    return 0 if isinstance(block, Page) else len(block.text)


def as_comment(text: str) -> str:
    return f" [Comment: {one_line(text)}]" if text.strip() else ""


def whole_text(blocks: Iterable[Block], most: int) -> str:
    """Return the text for a model that reads all of it. It ends soon after `most` characters."""
    pieces, length = [], 0
    for piece in _pieces(blocks):
        pieces.append(piece)
        if (length := length + len(piece)) > most + len("\n\n"):
            break
    return "".join(pieces).lstrip("\n")


def _pieces(blocks: Iterable[Block]) -> Iterator[str]:
    page = ""  # This waits for some text, so that a document of blank pages has none.
    for block in blocks:
        match block:
            case Page(number, kind):
                page = f"\n\n[{kind} {number}]"
                continue
            case Heading(level, text):
                before = f"\n\n{'#' * level} "
            case Text(text, is_line):
                before = "\n" if is_line else "\n\n"
            case Row(values):
                # The header is in sight here, and its names on each row would double the tokens.
                before, text = "\n", BETWEEN_CELLS.join(values)
        if text.strip():
            yield page + before + text
            page = ""
