"""A chat that is ready to send, and what the readers of all formats share in making one."""

import re
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec import Struct, structs

from backstay_cli.terminal.client import Refused
from backstay_sessions.imports.bodies import ImportedFile, ImportedMessage, ImportedSession

Notes = Counter[str]  # This counts each sentence that says what was changed or left out.

LEFT_OUT_EMPTY = "An empty message was left out."
_MAX_LABEL = 255
_FIRST_MILLISECONDS = 10**11  # As seconds, this would be after the year 5000.
# Drivers give a 64-bit column as text, which can also pass for an ISO 8601 time with no dashes.
_UNIX_TIME = re.compile(r"\d{9,13}(\.\d+)?")


class Attachment(Struct, frozen=True):
    """A file, whose bytes are read only if the tenant does not have them yet."""

    where: str
    file: ImportedFile
    read: Callable[[], bytes]


class Chat(Struct, frozen=True):
    where: str
    session: ImportedSession
    attachments: list[Attachment] = []
    notes: Notes = msgspec.field(default_factory=Counter)


def label_of(text: str | None, notes: Notes) -> str | None:
    """Fit a title or a file's name to what the API takes, or return None if it is blank."""
    label = (text or "").replace("\0", "")[:_MAX_LABEL]
    if text and label != text:
        notes[f"A title or name was cut to {_MAX_LABEL} characters, or lost a U+0000."] += 1
    return label if label.strip() else None


def time_of(value: float | str | None, notes: Notes) -> datetime | None:
    """Read seconds or milliseconds since 1970, or an ISO 8601 time."""
    if not value:
        return None
    if isinstance(value, str) and _UNIX_TIME.fullmatch(value):
        value = float(value)
    try:
        if not isinstance(value, str):
            seconds = value if value < _FIRST_MILLISECONDS else value / 1000
            return datetime.fromtimestamp(seconds, UTC)
        time = datetime.fromisoformat(value)
        if time.tzinfo is None:
            notes["A time with no offset was read as UTC."] += 1
        return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        raise Refused(
            f"{value!r} is not a time. Write it like 2026-01-31T09:30:00Z, or as Unix time."
        ) from None


def input_of(arguments: str) -> dict[str, Any]:
    """Return a tool call's input, which must be an object, so that other text is wrapped in one."""
    try:
        return msgspec.json.decode(arguments.strip() or "{}", type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError):
        return {"input": arguments}


def with_branch_ends(messages: list[ImportedMessage]) -> list[ImportedMessage]:
    """Give each hidden message the end of its newest branch, for a source that names no other."""
    ends: dict[str | None, str] = {}
    for message in reversed(messages):
        if message.hidden:
            ends.setdefault(message.follows, ends.setdefault(message.id, message.id))
    return [structs.replace(m, branch_end=ends[m.id]) if m.hidden else m for m in messages]
