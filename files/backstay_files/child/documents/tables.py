"""Gives each row of a table the names of its columns.

A header is also given as a row of its own, so no text is lost where a row is mistaken for one.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise, zip_longest

from backstay_files.child.documents.blocks import Row

Cells = Sequence[str]


class Merged(str):
    """The value of a merged cell, as it is repeated in each column after the first."""


_LONGEST_NAME = 120
_ROWS_SAMPLED = 30
_MOST_TITLE_ROWS = 10
_FIGURE = re.compile(r"\W*\d[\d\W]*")  # This is an amount, a date or a time, in any spelling.
_PERIOD = re.compile(r"(19|20)\d\d([-/]\d\d){0,2}|\d\d?[./]\d\d?[./](19|20)\d\d")
# No column is named by an email address, a URL or a timestamp.
_NEVER_A_NAME = re.compile(r"[^\s@]+@[\w-]+\.\w|https?://|\d{4}-\d\d-\d\dT\d")
_NO_VALUE = re.compile(r"\W*+(|n\W?a|nan|nil|none|null|tb[acd]|unknown|pending)\W*", re.IGNORECASE)


def named_rows(rows: Sequence[Cells], header_rows: int) -> Iterator[Row]:
    """Name the rows of a table that says how many of them are its header."""
    names = names_of(rows[:header_rows])
    for place, cells in enumerate(rows):
        if values := _unmerged(cells):
            yield Row(values, names if place >= header_rows else ())


def sheet_rows(rows: Iterable[Cells]) -> Iterator[Row]:
    """Name the rows of a sheet, which may have titles above its header and tables below it."""
    rest: Iterator[Cells] = map(_trimmed, rows)
    sample = list(islice(rest, _ROWS_SAMPLED))
    if not any(map(all, pairwise(sample))):  # A gap after every row divides no tables.
        sample, rest = list(filter(None, sample)), filter(None, rest)
    start, height = _find_header(sample)
    yield from named_rows(sample[:start], 0)
    yield from named_rows(sample[start : start + height], height)
    names = names_of(sample[start : start + height])
    previous: Cells = ()
    # After a gap, a row of one cell is held until the next shows whether it is a table's title.
    held: list[Cells] = []
    is_after_gap = False
    for cells in chain(sample[start + height :], rest):
        if not (values := _unmerged(cells)):
            is_after_gap = True
        elif is_after_gap and _width(cells) == 1 and len(held) < _MOST_TITLE_ROWS:
            held.append(values)
        else:
            is_header = is_after_gap and _starts_a_table(cells, previous)
            yield from (Row(each, () if is_header else names) for each in (*held, values))
            names = names_of([cells]) if is_header else names
            previous, held, is_after_gap = cells, [], False
    yield from (Row(each, names) for each in held)


def _find_header(sample: list[Cells]) -> tuple[int, int]:
    """Return where the table starts among a sheet's first rows, and how many rows name it."""
    widest = max(map(_width, sample), default=0)
    for start, cells in enumerate(sample[:_MOST_TITLE_ROWS]):
        is_wide = 2 * _width(cells) > widest or _spans(cells, widest)
        if not cells or not (is_wide or _is_like_the_rest(cells, sample)):
            continue
        if not could_be_header(cells):
            return start, 0
        # A name that stands over several columns is merged, or in a CSV has blanks beside it.
        below = sample[start + 1] if start + 1 < len(sample) else ()
        ends_in_a_group = len(cells) < len(below) and not (cells[0] and below[0])
        has_groups = _has_merged_cells(cells) or not all(cells[1:]) or ends_in_a_group
        is_full = _width(below) > 1 and all(below[1:]) and not any(map(_FIGURE.fullmatch, below))
        next_has_figures = any(map(_FIGURE.fullmatch, chain(*sample[start + 2 : start + 3])))
        is_double = has_groups and is_full and (next_has_figures or _has_merged_cells(cells))
        return start, 2 if is_double else 1
    return 0, 0


def _is_like_the_rest(cells: Cells, sample: list[Cells]) -> bool:
    """Return whether most rows are as long as this one, down to the sample's end.

    A longer row is then a stray one, such as a CSV's with commas in a value, and starts no table.
    """
    lengths = [len(each) for each in sample if each]
    is_usual = 2 * lengths.count(len(cells)) > len(lengths)
    return _width(cells) > 1 and is_usual and len(cells) in lengths[-2:]


def could_be_header(cells: Cells) -> bool:
    """Return whether the cells are words. After the first, they may also be years or dates."""
    first, *others = cells
    if _FIGURE.fullmatch(first) or any(map(_NEVER_A_NAME.match, cells)):
        return False
    return all(_PERIOD.fullmatch(cell) or not _FIGURE.fullmatch(cell) for cell in others)


def names_of(header: Sequence[Cells]) -> list[str]:
    columns = zip_longest(*header, fillvalue="")
    return [" ".join(filter(None, dict.fromkeys(each)))[:_LONGEST_NAME] for each in columns]


def _starts_a_table(cells: Cells, previous: Cells) -> bool:
    """Return whether a row has only words, where the row before it had figures."""
    if _width(cells) < 2 or any(map(_FIGURE.fullmatch, cells)):
        return False
    pairs = list(zip(previous, cells, strict=False))
    if not could_be_header(cells) or any(above == cell for above, cell in pairs if cell):
        return False
    under_figures = [cell for above, cell in pairs if _FIGURE.fullmatch(above)]
    return bool(under_figures) and not any(map(_NO_VALUE.fullmatch, under_figures))


def _width(cells: Cells) -> int:
    """Count the cells that have a value. One that is merged over several columns counts once."""
    return len(list(filter(None, _unmerged(cells))))


def _spans(cells: Cells, widest: int) -> bool:
    """Return whether a row reaches the last column, as a header with gaps or groups does."""
    return len(cells) >= widest and (_width(cells) > 1 or not cells[0])


def _has_merged_cells(cells: Cells) -> bool:
    return any(isinstance(cell, Merged) and cell for cell in cells)


def _unmerged(cells: Cells) -> Cells:
    return _trimmed(["" if isinstance(cell, Merged) else cell for cell in cells])


def _trimmed(cells: Cells) -> Cells:
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]
