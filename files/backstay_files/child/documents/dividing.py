"""Packs blocks into passages, none of which crosses a heading or a page."""

import math
import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest

from backstay_files.child.documents.blocks import BETWEEN_CELLS, Block, Heading, Page, Row, Text
from backstay_files.passages import MAX_PASSAGE_CHARACTERS, Passage

_LONGEST_HEADING = 200  # Each passage repeats its headings, so a longer one is cut in the path.
_OVERLAP = 200  # A sentence at a cut is then whole in one of the two passages.
# A Chinese, Japanese or Korean character says as much, and takes as many tokens, as three letters.
_DENSE = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
_DENSE_WEIGHT = 3
# These are the places to cut a paragraph, best first: a sentence's end, a line's and a word's.
_CUTS = [re.compile(each) for each in (r"[.!?؟।]['\"”)]?\s+|[。\uff01\uff1f]", r"\n", r"\s+")]


def passages_of(blocks: Iterable[Block]) -> Iterator[Passage]:
    packer = _Packer()
    for block in blocks:
        match block:
            case Page():
                yield from packer.turn_to(block)
            case Heading(_, text) if text.strip():
                yield from packer.open_section(block)
            case Text(text, is_line) if text.strip():
                yield from packer.add(text, "\n" if is_line else "\n\n")
            case Row():
                yield from packer.add_row(block)
    yield from packer.flush()


class _Packer:
    def __init__(self) -> None:
        self._path: list[Heading] = []
        self._page: int | None = None
        self._pieces: list[str] = []
        self._size = 0
        self._has_body = False

    def turn_to(self, page: Page) -> Iterator[Passage]:
        yield from self.flush()
        self._page = page.number
        if page.kind != "Page":
            self._path = []

    def open_section(self, heading: Heading) -> Iterator[Passage]:
        outer = [each for each in self._path if each.level < heading.level]
        # A heading that has only a subheading under it says too little to be a passage.
        if self._has_body or len(outer) < len(self._path):
            yield from self.flush()
        self._path = [*outer, Heading(heading.level, heading.text[:_LONGEST_HEADING])]
        yield from self.add(heading.text, "\n\n")
        self._has_body = False

    def add_row(self, row: Row) -> Iterator[Passage]:
        pairs = zip_longest(row.names[: len(row.values)], row.values, fillvalue="")
        cells = [(f"{name}: " if name else "", value) for name, value in pairs if value]
        line = BETWEEN_CELLS.join([label + value for label, value in cells])
        if _size_of(line) <= MAX_PASSAGE_CHARACTERS:
            yield from self.add(line, "\n")
            return
        yield from self.flush()
        for label, value in cells:
            for piece in _cut(value, MAX_PASSAGE_CHARACTERS - _size_of(label)):
                yield from self.add(label + piece, BETWEEN_CELLS)
        yield from self.flush()

    def add(self, text: str, before: str) -> Iterator[Passage]:
        size, room = _size_of(text), MAX_PASSAGE_CHARACTERS - self._size - len(before)
        if size <= room:
            self._append(before, text, size)
            return
        # What has been gathered stays with the start of the text, if it is only a line or two.
        is_short = 0 < self._size < MAX_PASSAGE_CHARACTERS // 8
        keeps_start = is_short and (size > MAX_PASSAGE_CHARACTERS or not self._has_body)
        for place, piece in enumerate(_cut(text, room if keeps_start else MAX_PASSAGE_CHARACTERS)):
            if place or not keeps_start:
                yield from self.flush()
            self._append(before, piece, _size_of(piece))

    def flush(self) -> Iterator[Passage]:
        if text := "".join(self._pieces[1:]).strip():
            yield Passage(text, tuple(each.text for each in self._path), self._page)
        self._pieces, self._size, self._has_body = [], 0, False

    def _append(self, before: str, text: str, size: int) -> None:
        self._size += size + (len(before) if self._pieces else 0)
        self._pieces += before, text
        self._has_body = True


def _size_of(text: str) -> int:
    dense = 0 if text.isascii() else sum(map(len, _DENSE.findall(text)))
    return len(text) + (_DENSE_WEIGHT - 1) * dense


def _cut(text: str, most: int) -> Iterator[str]:
    """Cut a text into pieces that overlap a little, and of which the last is no mere scrap."""
    start = 0
    while True:
        length = most
        while (size := _size_of(text[start : start + length])) > most:
            length = min(length, len(text) - start) * most // size
        if (left := len(text) - start) <= length:
            yield text[start:]
            return
        overlap = _OVERLAP * length // MAX_PASSAGE_CHARACTERS
        even = left // math.ceil(left / (length - overlap)) + 2 * overlap
        last = start + min(even, length)
        end = _cuts_in(text, (start + last) // 2, last, otherwise=last)[-1]
        yield text[start:end].rstrip()
        start = _cuts_in(text, end - overlap, end, otherwise=end - overlap)[0]


def _cuts_in(text: str, start: int, end: int, *, otherwise: int) -> list[int]:
    """Return the places of the best kind that there is between `start` and `end`."""
    found = ([match.end() for match in kind.finditer(text, start, end)] for kind in _CUTS)
    return next(filter(None, found), [otherwise])
