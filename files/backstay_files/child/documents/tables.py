"""Gives each row of a table the names of its columns.

A header is also given as a row of its own, so no text is lost where a row is mistaken for one.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest

from backstay_files.child.documents.blocks import Row

Cells = Sequence[str]


class Merged(str):
    """The value of a merged cell, as it is repeated in each column after the first."""


_LONGEST_NAME = 120
_ROWS_SAMPLED = 30
_MOST_TITLE_ROWS = 10
_FIGURE = re.compile(r"\W*\d[\d\W]*")  # This is an amount, a date or a time, in any spelling.
_PERIOD = re.compile(r"(19|20)\d\d([-/]\d\d){0,2}|\d\d?[./]\d\d?[./](19|20)\d\d")


def named_rows(rows: Sequence[Cells], header_rows: int) -> Iterator[Row]:
    """Name the rows of a table that says how many of them are its header."""
    names = names_of(rows[:header_rows])
    for place, cells in enumerate(map(_trimmed, rows)):
        if cells:
            yield Row(_unmerged(cells), names if place >= header_rows else ())


def sheet_rows(rows: Iterable[Cells]) -> Iterator[Row]:
    """Name the rows of a sheet, which may have titles above its header and tables below it."""
    rest = map(_trimmed, rows)
    sample = list(islice(rest, _ROWS_SAMPLED))
    widest = max(map(_width, sample), default=0)
    header: list[Cells] = []
    names: Cells = ()
    previous: Cells = ()
    titles, is_after_gap = 0, False
    for cells in chain(sample, rest):
        if not cells:
            is_after_gap = True
            continue
        if titles < _MOST_TITLE_ROWS:
            is_title = 2 * _width(cells) <= widest and not _spans(cells, widest)
            titles = titles + 1 if is_title else _MOST_TITLE_ROWS
            is_header = not is_title and could_be_header(cells)
            if is_title:
                yield Row(_unmerged(cells))
                continue
        elif previous is (header[0] if header else None) and _has_merged_cells(previous):
            is_header = _width(cells) > 1 and could_be_header(cells)
        else:
            is_header = is_after_gap and _starts_a_table(cells, previous)
        if is_header:
            header = [*header, cells] if header and previous is header[-1] else [cells]
            names = names_of(header)
        yield Row(_unmerged(cells), () if is_header else names)
        if not is_after_gap or is_header or _width(cells) > 1:  # A title may follow the gap.
            previous, is_after_gap = cells, False


def could_be_header(cells: Cells) -> bool:
    """Return whether the cells are words. After the first, they may also be years or dates."""
    first, *others = cells
    return not _FIGURE.fullmatch(first) and all(
        _PERIOD.fullmatch(cell) or not _FIGURE.fullmatch(cell) for cell in others
    )


def names_of(header: Sequence[Cells]) -> list[str]:
    columns = zip_longest(*header, fillvalue="")
    return [" ".join(filter(None, dict.fromkeys(each)))[:_LONGEST_NAME] for each in columns]


def _starts_a_table(cells: Cells, previous: Cells) -> bool:
    """Return whether a row has only words, where the row before it had figures."""
    if _width(cells) < 2 or any(map(_FIGURE.fullmatch, cells)):
        return False
    under_figures = [b for a, b in zip(previous, cells, strict=False) if _FIGURE.fullmatch(a)]
    return bool(under_figures) and all(under_figures)


def _width(cells: Cells) -> int:
    """Count the cells that have a value. One that is merged over several columns counts once."""
    return len(list(filter(None, _unmerged(cells))))


def _spans(cells: Cells, widest: int) -> bool:
    """Return whether a row reaches the last column, as a header with gaps or groups does."""
    return len(cells) >= widest and (_width(cells) > 1 or not cells[0])


def _has_merged_cells(cells: Cells) -> bool:
    return any(isinstance(cell, Merged) and cell for cell in cells)


def _unmerged(cells: Cells) -> list[str]:
    return ["" if isinstance(cell, Merged) else cell for cell in cells]


def _trimmed(cells: Cells) -> Cells:
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]
