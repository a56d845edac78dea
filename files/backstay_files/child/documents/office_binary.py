"""Reads what anydoc skips in the binary formats of Office 97 to 2003.

The offsets and record types are those of Microsoft's [MS-DOC] and [MS-PPT].
"""

import io
import re
import struct
from collections.abc import Iterator
from itertools import accumulate

import olefile

from backstay_files.child.documents.blocks import as_comment, one_line

_FIELD_CODE = re.compile("\x13[^\x13\x14\x15]*[\x14\x15]")
_CONTROLS = re.compile("[\x00-\x1f]")
_UTF8_CODE_PAGE = 65001

_CONTAINER = 0xF
_COMMENT, _STRING = 12000, 4026


def check_container(data: bytes) -> None:
    """Raise an error if the file was cut short."""
    file = olefile.OleFileIO(io.BytesIO(data))
    for path in file.listdir():
        if len(file.openstream(path).read()) < file.get_size(path):
            raise EOFError
    if not file.listdir():
        raise EOFError


def title_of(data: bytes) -> str | None:
    summary = olefile.OleFileIO(io.BytesIO(data)).get_metadata()
    code_page = (summary.codepage or 1252) % 2**16
    try:
        title: bytes = summary.title or b""
        return title.decode("utf-8" if code_page == _UTF8_CODE_PAGE else f"cp{code_page}")
    except (LookupError, UnicodeDecodeError, AttributeError):
        return None


def word_asides(data: bytes) -> list[str]:
    """Return the lines of the text boxes, comments, headers and footers."""
    file = olefile.OleFileIO(io.BytesIO(data))
    main = file.openstream("WordDocument").read()
    (flags,) = struct.unpack_from("<H", main, 0x0A)
    table = file.openstream("1Table" if flags & 0x200 else "0Table").read()
    # The file's text is one run of eight stories, and these are their lengths in characters.
    ends = list(accumulate(struct.unpack_from("<8I", main, 0x4C), initial=0))
    text = b"".join(_word_pieces(main, table))

    def story(place: int) -> list[str]:
        whole = text[2 * ends[place] : 2 * ends[place + 1]].decode("utf-16-le", "replace")
        lines = _FIELD_CODE.sub("", whole).split("\r")
        return [one_line(_CONTROLS.sub(" ", line)) for line in lines]

    margins, comments, boxes, boxes_in_margins = map(story, (2, 4, 6, 7))
    return [*boxes, *(as_comment(each).strip() for each in comments), *margins, *boxes_in_margins]


def _word_pieces(main: bytes, table: bytes) -> Iterator[bytes]:
    """Yield the text's pieces in order, in UTF-16."""
    (at,) = struct.unpack_from("<I", main, 0x1A2)
    while table[at] == 1:  # Formatting comes before the list of pieces.
        at += 3 + struct.unpack_from("<H", table, at + 1)[0]
    count = (struct.unpack_from("<I", table, at + 1)[0] - 4) // 12
    bounds = struct.unpack_from(f"<{count + 1}I", table, at + 5)
    for place in range(count):
        (offset,) = struct.unpack_from("<I", table, at + 5 + 4 * (count + 1) + 8 * place + 2)
        length = bounds[place + 1] - bounds[place]
        if offset & 2**30:  # This piece has one byte for each character.
            start = (offset - 2**30) // 2
            yield main[start : start + length].decode("cp1252", "replace").encode("utf-16-le")
        else:
            yield main[offset : offset + 2 * length]


def powerpoint_comments(data: bytes) -> list[str]:
    stream = olefile.OleFileIO(io.BytesIO(data)).openstream("PowerPoint Document").read()
    comments, at, comment_end = [], 0, 0
    while at + 8 <= len(stream):
        version, kind, length = struct.unpack_from("<HHI", stream, at)
        at += 8
        if kind == _COMMENT:
            comment_end = at + length
        elif kind == _STRING and version >> 4 == 1 and at < comment_end:
            comments.append(stream[at : at + length].decode("utf-16-le", "replace"))
        # Comments are in a slide's tagged data, which holds records though it is no container.
        holds_comments = kind == 5003 and stream[at + 2 : at + 4] == struct.pack("<H", _COMMENT)
        if version & 0xF != _CONTAINER and not holds_comments:
            at += length
    return [as_comment(each).strip() for each in comments]


def excel_sheets(data: bytes) -> dict[str, list[str]]:
    """Return the comments of each sheet, by its name and in the order of the sheets."""
    import xlrd

    book = xlrd.open_workbook(
        file_contents=data, logfile=io.StringIO(), on_demand=True, ignore_workbook_corruption=True
    )
    sheets = {}
    for name in book.sheet_names():
        notes = sorted(book.sheet_by_name(name).cell_note_map.items())
        sheets[name] = [xlrd.cellname(*cell) + as_comment(note.text) for cell, note in notes]
        book.unload_sheet(name)
    return sheets
