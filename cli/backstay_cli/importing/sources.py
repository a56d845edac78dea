"""Finds the JSON documents and the attachments in a file, a folder or a zip."""

import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from msgspec import Struct

from backstay_cli.terminal.client import Refused

# ChatGPT splits a large export into conversations-000.json, conversations-001.json and so on.
_CONVERSATIONS = re.compile(r"conversations(-\d+)?\.json")
# An attachment's name starts with its id, as in `file-Ab12-photo.png` and `file_00ab.dat`.
_ATTACHMENT = re.compile(r"file[-_][A-Za-z0-9]+")
_ATTACHMENT_PLACES = ("file[-_]*", "dalle-generations/file[-_]*", "user-*/file[-_]*")
_JSON = (".json", ".jsonl", ".ndjson")


class Member(Struct, frozen=True):
    name: str
    size: int
    open: Callable[[], IO[bytes]]


class Source(Struct, frozen=True):
    documents: list[Member]
    attachments: dict[str, Member]  # The keys are ChatGPT's ids for them.


@contextmanager
def open_source(path: Path) -> Iterator[Source]:
    if path.is_dir():
        members = [_on_disk(each) for each in sorted(path.iterdir()) if each.is_file()]
        yield Source(_documents(path, members), _attachments_in(path))
    elif not path.is_file():
        raise Refused(f"{path} is a pipe or a device. Save it as a file, which can be read twice.")
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            members = [
                Member(name, each.file_size, partial(_open_zipped, archive, each))
                for each in sorted(archive.infolist(), key=lambda each: each.filename)
                # macOS adds a hidden twin of each file.
                if not (each.is_dir() or (name := PurePosixPath(each.filename).name)[:1] == ".")
            ]
            yield Source(_documents(path, members), _by_id(members))
    else:
        yield Source([_on_disk(path)], _attachments_in(path.parent))


def _documents(path: Path, members: list[Member]) -> list[Member]:
    found = [each for each in members if _CONVERSATIONS.fullmatch(each.name)]
    others = [each for each in members if each.name.lower().endswith(_JSON)]
    if not found and len(others) != 1:
        raise Refused(
            f"{path} has no conversations.json, and {len(others)} other JSON files. "
            "Name the one file to import, after unpacking it if need be."
        )
    return found or others


def _attachments_in(folder: Path) -> dict[str, Member]:
    paths = (path for place in _ATTACHMENT_PLACES for path in sorted(folder.glob(place)))
    return _by_id([_on_disk(path) for path in paths if path.is_file() and not path.is_symlink()])


def _by_id(members: list[Member]) -> dict[str, Member]:
    return {found[0]: each for each in members if (found := _ATTACHMENT.match(each.name))}


def _on_disk(path: Path) -> Member:
    return Member(path.name, path.stat().st_size, lambda: path.open("rb"))


def _open_zipped(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    try:
        return archive.open(member)
    except (RuntimeError, NotImplementedError):
        raise Refused(
            f"{member.filename} is encrypted, or packed in an unusual way. Unpack the zip first."
        ) from None
