"""Reads a JSON document one item at a time, so that only the largest item has to fit in memory."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any, Literal

import ijson
import msgspec

from backstay_cli.importing.report import Report
from backstay_cli.importing.sources import Member
from backstay_cli.terminal.client import Refused

MAX_ITEM_BYTES = 256 * 2**20

Layout = Literal["export", "lines", "array", "wrapped array", "objects"]
# An item is what to call its place in the file, and its JSON.
Item = tuple[str, bytes]

_HEAD_BYTES = 2**20
# The parser reads a string again from its start for each chunk, so small chunks are very slow.
_CHUNK_BYTES = 2**20
_EXPORT_KEYS = {"sessions", "summaries", "tool_runs", "connections", "ledger", "next_cursor"}
_PREFIXES = {"array": "item", "wrapped array": "conversations.item", "objects": ""}
_SECTION_ITEM = re.compile(r"(?:item\.)?(\w+)\.item")
# An escaped backslash and a whole pair are matched only so that they are stepped over.
_SURROGATE = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE)
_PAIR_BYTES = 12
_encoder = msgspec.json.Encoder(decimal_format="number")


class _TooLarge(Exception):
    """The item that is being parsed is over `MAX_ITEM_BYTES`."""


def layout_of(document: Member) -> Layout:
    """Tell from its start how a document is laid out, or raise `Refused`."""
    with document.open() as file:
        head = file.read(_HEAD_BYTES).removeprefix(BOM_UTF8).lstrip()
    if b"\0" in head[:4]:
        raise Refused(f"{document.name} is not UTF-8. Save it as UTF-8.")
    keys = _first_keys(head)
    if keys & _EXPORT_KEYS:
        return "export"
    if "conversations" in keys and "messages" not in keys and head.startswith(b"{"):
        return "wrapped array"
    first, _, rest = head.partition(b"\n")
    # A file of lines may begin with a bad one, which must not decide how the rest are read.
    is_followed_by_object = rest.lstrip().startswith(b"{")
    if head.startswith(b"[") and not (first.rstrip().endswith(b"]") and is_followed_by_object):
        return "array"
    if first.rstrip() == b"{" and not is_followed_by_object:
        return "objects"
    if re.search(rb"(?m)^[ \t]*\{", head):
        return "lines"
    fault = "has no chats in JSON" if head else "is empty"
    raise Refused(f"{document.name} {fault}. `backstay import --help` lists the formats.")


def read_items(document: Member, layout: Layout, report: Report) -> Iterator[Item]:
    """Yield each line, or each item of an array. What cannot be read is reported."""
    with document.open() as file:
        if layout == "lines":
            yield from _lines(document.name, file, report)
            return
        count, stream = 0, _Stream(document.name, file, report)
        try:
            for count, item in enumerate(
                ijson.items(stream, _PREFIXES[layout], multiple_values=True, buf_size=_CHUNK_BYTES),
                1,
            ):
                stream.item_bytes = 0
                yield f"{document.name}, chat {count}", _encoder.encode(item)
        except (ijson.JSONError, UnicodeError, RecursionError, _TooLarge) as error:
            report.fail(f"{document.name}, chat {count + 1}", _unreadable(error))


def read_export(document: Member, report: Report) -> Iterator[tuple[str, Any]]:
    """Yield each item of an export with its list's name, and each page's `next_cursor`.

    The pages may be joined into one, follow one another, or be the items of an array.
    """
    with document.open() as file:
        stream = _Stream(document.name, file, report)
        events = ijson.parse(stream, multiple_values=True, buf_size=_CHUNK_BYTES)
        try:
            for prefix, event, value in events:
                if prefix in ("next_cursor", "item.next_cursor"):
                    yield "next_cursor", value
                elif event == "start_map" and (section := _SECTION_ITEM.fullmatch(prefix)):
                    stream.item_bytes = 0
                    yield section[1], msgspec.json.decode(_encoder.encode(_object_from(events)))
        except (
            ijson.JSONError,
            UnicodeError,
            RecursionError,
            msgspec.DecodeError,
            _TooLarge,
        ) as error:
            report.fail(document.name, _unreadable(error))


def _object_from(events: Iterator[tuple[str, str, Any]]) -> Any:
    """Build the object whose start has just been read."""
    builder, depth = ijson.ObjectBuilder(), 1
    builder.event("start_map", None)
    while depth:
        _, event, value = next(events)
        builder.event(event, value)
        depth += (event == "start_map") - (event == "end_map")
    return builder.value


def _first_keys(head: bytes) -> set[str]:
    """Return the names of the first object's fields, as far as `head` shows them."""
    keys, top = set(), "item" if head.startswith(b"[") else ""
    with suppress(ijson.JSONError, UnicodeError):
        for prefix, event, value in ijson.parse(head, buf_size=_CHUNK_BYTES):
            if prefix == top and event == "map_key":
                keys.add(value)
            elif prefix == top and event == "end_map":
                break
    return keys


def _lines(name: str, file: IO[bytes], report: Report) -> Iterator[Item]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_ITEM_BYTES), b""), 1):
        where = f"{name}, line {number}"
        report.advance(len(line))
        if len(line) == MAX_ITEM_BYTES:
            report.fail(where, f"It is over {MAX_ITEM_BYTES // 2**20} MiB. Split the chat.")
            while line and not line.endswith(b"\n"):
                line = file.readline(_HEAD_BYTES)
        # Files that were joined have a byte-order mark at the start of each.
        elif line := line.removeprefix(BOM_UTF8).strip():
            yield where, _with_whole_characters(line, where, report)


class _Stream:
    """A file as the parser reads it, which also moves the progress bar."""

    def __init__(self, name: str, file: IO[bytes], report: Report) -> None:
        self._name, self._file, self._report = name, file, report
        self._is_in_string = False
        self.item_bytes = 0  # The reader sets this back for each item.

    def read(self, size: int) -> bytes:
        chunk = bytearray(self._file.read(size))
        # A chunk must not end within a pair of escapes, or within a byte-order mark.
        while (
            (b"\\" in chunk[-_PAIR_BYTES:] or BOM_UTF8[:1] in chunk[-2:])
            and len(chunk) <= MAX_ITEM_BYTES
            and (more := self._file.read(16 * _PAIR_BYTES))
        ):
            chunk += more
        self._report.advance(len(chunk))
        self.item_bytes += len(chunk)
        if self.item_bytes > MAX_ITEM_BYTES:
            raise _TooLarge
        return _with_whole_characters(self._without_marks(bytes(chunk)), self._name, self._report)

    def _without_marks(self, chunk: bytes) -> bytes:
        """Blank the byte-order mark of each file that was joined. One in a string is text."""
        pieces = chunk.split(BOM_UTF8)
        kept = []
        for piece in pieces:
            quotes = piece.replace(b"\\\\", b"").replace(b'\\"', b"").count(b'"')
            self._is_in_string ^= quotes % 2 == 1
            kept += [piece, BOM_UTF8 if self._is_in_string else b" "]
        return b"".join(kept[:-1])


def _with_whole_characters(json: bytes, where: str, report: Report) -> bytes:
    """Replace each lone surrogate, which JavaScript leaves when it cuts an emoji in half."""

    def replace(found: re.Match[bytes]) -> bytes:
        if found[1]:
            report.note(where, "Half of a character was replaced with U+FFFD.")
        return rb"\ufffd" if found[1] else found[0]

    return _SURROGATE.sub(replace, json)


def _unreadable(error: Exception) -> str:
    if isinstance(error, _TooLarge):
        return f"It is over {MAX_ITEM_BYTES // 2**20} MiB. Nothing after that point was read."
    cause = error.args[0] if isinstance(error, ijson.JSONError) and error.args else error
    text = cause.decode(errors="replace") if isinstance(cause, bytes) else str(cause)
    return (
        f"It is cut off, or is not valid JSON in UTF-8 ({text.partition(chr(10))[0].rstrip('.')}). "
        "Nothing after that point was read."
    )
