"""Reads a chat of the form `{user, title?, messages}`, with Chat Completions' messages."""

import base64
import mimetypes
from datetime import datetime
from hashlib import sha256
from typing import Any, Literal
from urllib.parse import unquote_to_bytes

import msgspec
from msgspec import Struct, structs

from backstay_cli.importing.chats import (
    LEFT_OUT_EMPTY,
    Attachment,
    Chat,
    Notes,
    input_of,
    label_of,
    time_of,
)
from backstay_cli.terminal.client import Refused
from backstay_models.transcript import (
    FilePart,
    Part,
    ReasoningPart,
    Role,
    TextPart,
    ToolCallPart,
    ToolResultPart,
)
from backstay_sessions.imports.bodies import ImportedFile, ImportedMessage, ImportedSession

_INSTRUCTING = ("system", "developer")
_SAYING = ("content", "refusal", "reasoning_content", "tool_calls", "function_call")


class _Function(Struct):
    name: str
    arguments: str | dict[str, Any] | None = None
    input: str | None = None  # A custom tool has this in place of `arguments`.


class _ToolCall(Struct):
    id: str | None = None
    function: _Function | None = None
    custom: _Function | None = None


class _Image(Struct):
    url: str


class _File(Struct):
    filename: str | None = None
    file_data: str | None = None


class _Audio(Struct):
    data: str
    format: str


class _Part(Struct):
    type: str
    text: str | None = None
    refusal: str | None = None
    image_url: _Image | str | None = None
    file: _File | None = None
    input_audio: _Audio | None = None


class _Message(Struct):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[_Part | str] | None = None
    name: str | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[_ToolCall] | None = None
    function_call: _Function | None = None
    tool_call_id: str | None = None
    id: str | int | None = None
    created_at: float | str | None = None


class _Line(Struct):
    messages: list[_Message]
    user: str | int | None = None
    title: str | None = None
    id: str | int | None = None
    external_id: str | int | None = None
    metadata: dict[str, Any] | None = None
    created_at: float | str | None = None


def identity_of(document: dict[str, Any]) -> object:
    """Return what tells this chat from every other. With an id, it lasts while the chat grows."""
    line = msgspec.convert(document, _Line)
    if line.id is None and line.external_id is None:
        return document
    # Two files may use one id for different chats, so all up to the first answer counts too.
    roles = [each.role for each in line.messages]
    asked = roles.index("user") if "user" in roles else 0
    answered = roles.index("assistant", asked) if "assistant" in roles[asked:] else len(roles)
    # A stored session's instructions never change, so a chat with others is another chat.
    instructions = [each.content for each in line.messages if each.role in _INSTRUCTING]
    opening = [_respelt(each) for each in line.messages[: answered + 1]]
    began_at = time_of(line.created_at, Notes())
    return [str(line.user), str(line.id), str(line.external_id), began_at, opening, instructions]


def _respelt(message: _Message) -> _Message:
    """Spell a message's id and time in one way, since two dumps may differ in that."""
    time = time_of(message.created_at, Notes())
    return structs.replace(message, id=str(message.id), created_at=time and time.isoformat())


def read_chat(where: str, document: dict[str, Any], id: str, user: str | None) -> Chat:
    """Raises `Refused` or `msgspec.ValidationError`. With `user`, it must be that user's."""
    line, notes = msgspec.convert(document, _Line), Notes()
    owner = user if line.user is None else str(line.user)
    if owner is None:
        raise Refused("It has no `user`. Add one, or give --user.")
    if user not in (None, owner):
        # The file may have come from that user, who must not be able to write to another.
        raise Refused(f"Its `user` is {owner[:255]!r}, but --user is {user!r}. Leave out either.")
    _note_unread(document, _Line, notes)
    for index, each in enumerate(document["messages"]):
        unread = _note_unread(each, _Message, notes)
        if unread and each.keys().isdisjoint(_SAYING):
            raise Refused(
                f"`messages[{index}]` has no `content`, and {', '.join(unread[:5])} cannot be "
                "read. Put its text in `content`."
            )

    reader = _Reader(where, id, owner, notes, time_of(line.created_at, notes))
    # A message's id depends on all before it, so one that a later file changes is a new version.
    so_far = sha256()
    for message in line.messages:
        so_far.update(msgspec.json.encode(_respelt(message), order="sorted"))
        reader.add(f"{id}:{so_far.hexdigest()[:32]}", message)
    times = [each.created_at for each in reader.messages if each.created_at]
    external_id = line.id if line.external_id is None else line.external_id
    session = ImportedSession(
        id=id,
        user=owner,
        messages=reader.messages,
        title=label_of(line.title, notes),
        metadata=line.metadata or {},
        external_id=None if external_id is None else str(external_id),
        instructions="\n\n".join(reader.instructions) or None,
        created_at=reader.began_at or min(times, default=None),
        last_active_at=max(times, default=None),
    )
    return Chat(where, session, reader.attachments, notes)


class _Reader(Struct):
    """Converts one chat's messages, in order."""

    where: str
    chat_id: str
    user: str
    notes: Notes
    began_at: datetime | None
    messages: list[ImportedMessage] = []
    instructions: list[str] = []
    attachments: list[Attachment] = []
    # For each of the source's ids, these are ours for the calls that have no result yet.
    _open_calls: dict[str | None, list[str]] = {}

    def add(self, id: str, message: _Message) -> None:
        content = self._content(message)
        texts = "\n\n".join(part.text for part in content if isinstance(part, TextPart))
        role: Role
        parts: list[Part]
        if message.role in _INSTRUCTING:
            self.notes["A system message became its session's `instructions`."] += 1
            self.instructions += filter(None, [texts])
            return
        if message.role in ("tool", "function"):
            role, parts = "tool", [self._result(id, message, texts, content)]
        elif message.role == "user":
            role, parts = "user", content
        else:
            reasoning = message.reasoning_content
            thoughts = [ReasoningPart(reasoning)] if reasoning else []
            role, parts = "assistant", [*thoughts, *content, *self._calls(id, message)]
        if message.name and role != "tool":
            self.notes["A message's `name` was left out."] += 1
        if not parts:
            self.notes[LEFT_OUT_EMPTY] += 1
            return
        last = self.messages[-1] if self.messages else None
        time_before = last.created_at if last else self.began_at
        self.messages.append(
            ImportedMessage(
                id=id,
                turn_id=last.turn_id if last and role != "user" else f"{id}:turn",
                role=role,
                parts=parts,
                external_id=None if message.id is None else str(message.id),
                created_at=time_of(message.created_at, self.notes) or time_before,
            )
        )

    def _calls(self, message_id: str, message: _Message) -> list[ToolCallPart]:
        calls = list(message.tool_calls or [])
        if legacy := message.function_call:
            calls.append(_ToolCall(legacy.name, legacy))
        parts: list[ToolCallPart] = []
        open_calls: dict[str | None, list[str]] = {}
        for place, call in enumerate(calls):
            if (function := call.function or call.custom) is None:
                raise Refused("A tool call has no `function`. Give its `name` and `arguments`.")
            given = function.arguments or function.input or ""
            # Some providers use one id again and again, which others refuse.
            id = f"{message_id}:{place}"
            open_calls.setdefault(call.id, []).append(id)
            input = input_of(given) if isinstance(given, str) else given
            parts.append(ToolCallPart(id, function.name, input))
        self._open_calls |= open_calls
        return parts

    def _result(self, id: str, message: _Message, text: str, content: list[Part]) -> ToolResultPart:
        key = message.name if message.role == "function" else message.tool_call_id
        if waiting := self._open_calls.get(key):
            call_id = waiting.pop(0)
        else:
            call_id = f"{id}:no call"
            self.notes["A tool's result has no call, so it is kept but no model is sent it."] += 1
        files = [part.file_id for part in content if isinstance(part, FilePart)]
        return ToolResultPart(call_id, text, is_error=False, external=True, file_ids=files)

    def _content(self, message: _Message) -> list[Part]:
        given = message.content if isinstance(message.content, list) else [message.content or ""]
        parts = [self._part(each) for each in [*given, message.refusal or ""]]
        return [part for part in parts if part]

    def _part(self, part: _Part | str) -> Part | None:
        text = part if isinstance(part, str) else part.text or part.refusal
        if isinstance(part, str) or text or part.type == "text":
            return TextPart(text) if text and text.strip() else None
        if image := part.image_url:
            url = image if isinstance(image, str) else image.url
            if url.startswith("data:"):
                return self._attach(url, None)
            self.notes["An image at a URL was not fetched, and became a link in the text."] += 1
            return TextPart(f"![image]({url})")
        if part.file and (data := part.file.file_data):
            return self._attach(data, part.file.filename)
        if audio := part.input_audio:
            return self._attach(audio.data, f"audio.{audio.format}")
        self.notes[f"A part of the type {part.type[:50]!r} had no text or data to bring."] += 1
        return None

    def _attach(self, encoded: str, name: str | None) -> FilePart:
        """Make a file of a data URL, or of bare base64."""
        is_url = encoded.startswith("data:")
        head, _, payload = encoded[5:].partition(",") if is_url else (";base64", "", encoded)
        data = unquote_to_bytes(payload)
        if head.endswith(";base64"):
            try:
                data = base64.b64decode(b"".join(data.split()), validate=True)
            except ValueError:
                raise Refused("A file's data is not valid base64. Encode it again.") from None
        media_type = head.partition(";")[0] or mimetypes.guess_type(name or "")[0]
        media_type = media_type or "application/octet-stream"
        name = label_of(name, self.notes) or f"file{mimetypes.guess_extension(media_type) or ''}"
        # Each chat has its own copy, so that deleting one chat's file leaves the other's.
        id = f"{self.chat_id}:{sha256(name.encode() + data).hexdigest()}"
        file = ImportedFile(id=id, user=self.user, name=name, media_type=media_type, size=len(data))
        self.attachments.append(Attachment(self.where, file, lambda: data))
        return FilePart(id)


def _note_unread(given: dict[str, Any], shape: type[Struct], notes: Notes) -> list[str]:
    """Note each field that has a value and is not in `shape`, and return their quoted names."""
    unread = [
        repr(name[:50])
        for name, value in given.items()
        if name not in shape.__struct_fields__ and value not in (None, [], {}, "")
    ]
    notes.update(f"The field {name} was left out." for name in unread)
    return unread
