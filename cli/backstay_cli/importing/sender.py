"""Sends chats, files and memories to the API in batches, and finds the cause of a refusal."""

import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar
from zipfile import BadZipFile

import httpx
import msgspec
from msgspec import Raw, Struct, structs

from backstay_cli.importing.chats import Attachment, Chat, Notes
from backstay_cli.importing.report import Report
from backstay_cli.terminal.client import ApiClient, Refused, RefusedByApi
from backstay_core.errors import Unavailable
from backstay_features.memories.imports import MAX_BATCH, ImportedMemory
from backstay_sessions.imports.bodies import (
    MAX_FILES,
    MAX_MESSAGES,
    MAX_SESSIONS,
    ImportedMessage,
    ImportedSession,
)

T = TypeVar("T")

# Lambda takes 6 MB once the body has been escaped as a JSON string, which can double its size.
_BATCH_BYTES = 2**20
_RETRY_SECONDS = (1, 2, 4, 8, 15)
_PASSING = (429, 502, 503, 504)
_ITEM_AT_FAULT = (400, 409, 413, 500)


class _Item(Struct, frozen=True):
    where: str
    json: bytes
    notes: Notes = msgspec.field(default_factory=Notes)


class Sender:
    """Raises `Refused` or `Unavailable` only for what would stop every later batch too."""

    def __init__(
        self, api: ApiClient, http: httpx.Client, defaults: dict[str, str], report: Report
    ) -> None:
        self._api, self._http, self._defaults, self._report = api, http, defaults, report
        self._batch: list[_Item] = []
        self._bytes = self._messages = 0

    def send_chat(self, chat: Chat) -> None:
        """Add a chat to the batch, which is sent when it is full, or by `flush`."""
        json, count = msgspec.json.encode(chat.session), len(chat.session.messages)
        try:
            msgspec.json.decode(json, type=ImportedSession)
        except msgspec.ValidationError as error:
            self._report.fail(chat.where, f"{error}.")
            return
        self.send_files(chat.attachments)
        is_full = self._bytes + len(json) > _BATCH_BYTES or self._messages + count > MAX_MESSAGES
        if is_full or len(self._batch) == MAX_SESSIONS:
            self.flush()
        if len(json) > _BATCH_BYTES or count > MAX_MESSAGES:
            self._send_in_pieces(chat)
        else:
            self._batch.append(_Item(chat.where, json, chat.notes))
            self._bytes, self._messages = self._bytes + len(json), self._messages + count

    def flush(self) -> None:
        batch, self._batch, self._bytes, self._messages = self._batch, [], 0, 0
        for place, result in self._post("sessions", batch):
            self._count("session", batch[place], result)

    def send_files(self, attachments: Iterable[Attachment]) -> None:
        for batch in _batches(attachments, MAX_FILES):
            items = [
                _Item(f"{each.where} ({each.file.name})", msgspec.json.encode(each.file))
                for each in batch
            ]
            uploaded = set()
            for place, file in self._post("files", items):
                if file["status"] == "ready":
                    self._report.present["file"] += 1
                elif file["id"] not in uploaded:
                    uploaded.add(file["id"])
                    self._upload(items[place].where, batch[place], file)

    def send_memories(self, memories: Iterable[tuple[str, ImportedMemory]]) -> None:
        for batch in _batches(memories, MAX_BATCH):
            items = [_Item(where, msgspec.json.encode(memory)) for where, memory in batch]
            for place, result in self._post("memories", items):
                self._count("memory", items[place], result)

    def _send_in_pieces(self, chat: Chat) -> None:
        pieces, after = list(_pieces(chat.session.messages)), None
        for number, messages in enumerate(pieces, 1):
            version = chat.session.version if number == len(pieces) else 0
            piece = structs.replace(chat.session, messages=messages, after=after, version=version)
            where = chat.where if number == 1 else f"{chat.where}, of which only the start went in"
            item = _Item(where, msgspec.json.encode(piece), chat.notes)
            results = [result for _, result in self._post("sessions", [item])]
            if not results:
                return
            if number == 1:
                self._count("session", item, results[0])
            else:
                self._report.added["message"] += results[0]["messages_added"]
            after = next((each.id for each in reversed(messages) if not each.hidden), after)

    def _count(self, kind: str, item: _Item, result: dict[str, Any]) -> None:
        report = self._report
        (report.added if result["created"] else report.present)[kind] += 1
        report.added["message"] += result.get("messages_added", 0)
        for note, times in (item.notes + Notes(result["notes"])).items():
            report.note(item.where, note, times)

    def _upload(self, where: str, attachment: Attachment, file: dict[str, Any]) -> None:
        link = file["upload"]
        try:
            self._http.request(
                link["method"], link["url"], headers=link["headers"], content=attachment.read()
            ).raise_for_status()
        except Refused as error:
            self._report.fail(where, error.detail)
        except (OSError, BadZipFile, zlib.error) as error:
            self._report.fail(where, f"It cannot be read: {error}.")
        except httpx.HTTPError as error:
            self._report.fail(where, f"Its upload failed ({type(error).__name__}). Import again.")
        else:
            # A store such as S3 tells nobody of an upload, which is noticed when the file is read.
            self._call("GET", f"/v1/files/{file['id']}", None)
            self._report.added["file"] += 1

    def _post(
        self, kind: str, items: Sequence[_Item], start: int = 0
    ) -> Iterator[tuple[int, dict[str, Any]]]:
        """Yield the place and result of each item that goes in, and report the others.

        A batch is stored whole or not at all, so a refused one is halved until its fault is alone.
        """
        if not items:
            return
        body = {kind: [Raw(each.json) for each in items]}
        defaults = self._defaults if kind == "sessions" else {}
        try:
            page = self._call("POST", f"/v1/imports/{kind}", msgspec.json.encode(body | defaults))
        except RefusedByApi as error:
            if error.http_status not in _ITEM_AT_FAULT:
                raise
            if half := len(items) // 2:
                yield from self._post(kind, items[:half], start)
                yield from self._post(kind, items[half:], start + half)
            else:
                self._report.fail(items[0].where, error.detail.replace(f"{kind}[0].", ""))
        else:
            yield from enumerate(page["data"], start)

    def _call(self, method: str, path: str, body: bytes | None) -> Any:
        """Call the API, and try again after an outage. Every call here is safe to repeat."""
        for seconds in _RETRY_SECONDS:
            try:
                return self._api.call(method, path, body)
            except (RefusedByApi, Unavailable) as error:
                if isinstance(error, RefusedByApi) and error.http_status not in _PASSING:
                    raise
            time.sleep(seconds)
        return self._api.call(method, path, body)


def _batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, size)), [])


def _pieces(messages: list[ImportedMessage]) -> Iterator[list[ImportedMessage]]:
    piece: list[ImportedMessage] = []
    total = 0
    for message in messages:
        size = len(msgspec.json.encode(message))
        if piece and (total + size > _BATCH_BYTES or len(piece) == MAX_MESSAGES):
            yield piece
            piece, total = [], 0
        piece.append(message)
        total += size
    yield piece
