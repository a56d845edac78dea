"""The import from start to end: check the options, read each document, and give the totals."""

import sqlite3
import zlib
from contextlib import closing
from hashlib import sha256
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import httpx
import msgspec

from backstay_cli.importing import chatgpt_chats, openai_chats
from backstay_cli.importing.chats import Chat
from backstay_cli.importing.documents import layout_of, read_items
from backstay_cli.importing.exports import Export
from backstay_cli.importing.report import Report
from backstay_cli.importing.sender import Sender
from backstay_cli.importing.sources import Source, open_source
from backstay_cli.terminal.client import ApiClient, Refused
from backstay_core.errors import BackstayError
from backstay_core.ids import UserId

_TRANSFER_SECONDS = 90


class _NoUser(Refused):
    """No chat of the file can be imported, so the command stops at the first."""


def import_file(path: Path, *, user: str | None, agent: str | None, model: str | None) -> bool:
    """Import all that can be, and return whether that was everything."""
    api, report = ApiClient(), Report()
    defaults = {name: value for name, value in [("agent", agent), ("model", model)] if value}
    _check_user(user)
    # An empty batch checks the key, the agent and the model before any work is done.
    api.call("POST", "/v1/imports/sessions", {"sessions": [], **defaults})
    try:
        with (
            report.bar,
            open_source(path) as source,
            httpx.Client(timeout=_TRANSFER_SECONDS) as http,  # This one never sends the key.
            closing(sqlite3.connect("")) as scratch,  # This is a temporary file.
        ):
            _import(api, http, Sender(api, http, defaults, report), source, user, scratch, report)
    except (OSError, EOFError, BadZipFile, zlib.error, sqlite3.OperationalError) as error:
        raise _stopped(report, f"{path} cannot be read: {error}.") from None
    except BackstayError as error:
        raise _stopped(report, error.detail) from None
    report.print_totals()
    return not report.failures


def _import(
    api: ApiClient,
    http: httpx.Client,
    sender: Sender,
    source: Source,
    user: str | None,
    scratch: sqlite3.Connection,
    report: Report,
) -> None:
    layouts = [layout_of(document) for document in source.documents]
    if "export" not in layouts and not api.call("GET", "/v1/models", limit=1)["data"]:
        raise Refused("The tenant has no model, and each session needs one. Add one first.")
    scratch.execute("CREATE TABLE seen (digest PRIMARY KEY, times) WITHOUT ROWID")
    report.begin("Reading" if "export" in layouts else "Importing", _size_of(source))
    for document, layout in zip(source.documents, layouts, strict=True):
        if layout == "export":
            export = Export(document, user, scratch, report)
            report.begin("Importing", export.size)
            sender.send_files(export.attachments(http))
            for chat in export.chats():
                sender.send_chat(chat)
            sender.send_memories(export.memories())
            continue
        for where, json in read_items(document, layout, report):
            if found := _read_chat(where, json, source, user, scratch, report):
                sender.send_chat(found)
    sender.flush()


def _read_chat(
    where: str,
    json: bytes,
    source: Source,
    user: str | None,
    scratch: sqlite3.Connection,
    report: Report,
) -> Chat | None:
    """Return the chat, in whichever shape it is, or else report its fault."""
    try:
        document = msgspec.json.decode(json, type=dict[str, Any])
        if "mapping" not in document:
            id = _id_for(openai_chats.identity_of(document), scratch)
            return openai_chats.read_chat(where, document, id, user)
        if user is None:
            raise _NoUser("ChatGPT's export does not say whose it is. Give --user.")
        id = _id_for(chatgpt_chats.identity_of(document), scratch)
        return chatgpt_chats.read_chat(where, document, id, user, source.attachments)
    except _NoUser:
        raise
    except Refused as error:
        report.fail(where, error.detail)
    except UnicodeError:
        report.fail(where, "It is not UTF-8. Save the file as UTF-8.")
    except RecursionError:
        report.fail(where, "Its JSON is nested too deeply. Flatten it.")
    except msgspec.DecodeError as error:
        report.fail(where, f"{error}.")
    return None


def _id_for(identity: object, scratch: sqlite3.Connection) -> str:
    """Return an id that is the same in every run. Twins in one file are numbered, and both kept."""
    digest = sha256(msgspec.json.encode(identity, order="sorted")).hexdigest()[:32]
    scratch.execute(
        "INSERT INTO seen VALUES (?, 1) ON CONFLICT (digest) DO UPDATE SET times = times + 1",
        (digest,),
    )
    (times,) = scratch.execute("SELECT times FROM seen WHERE digest = ?", (digest,)).fetchone()
    return f"{digest}-{times}"


def _check_user(user: str | None) -> None:
    try:
        msgspec.convert(user, UserId | None)
    except msgspec.ValidationError:
        raise Refused("--user must be 1 to 255 characters, with no `/`. Choose another.") from None


def _size_of(source: Source) -> int:
    return sum(document.size for document in source.documents)


def _stopped(report: Report, cause: str) -> Refused:
    if not report.added.total():
        return Refused(cause)
    report.print_totals()
    return Refused(f"{cause} The import has stopped. Run it again to add the rest.")
