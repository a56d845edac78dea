"""Reads a conversation of ChatGPT's export, whose `mapping` is a tree of messages.

The path from `current_node` to the root is the branch that ChatGPT shows. The other branches become
hidden versions. OpenAI publishes no schema for the export, so nearly every field may be missing.
"""

import mimetypes
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any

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
    with_branch_ends,
)
from backstay_cli.importing.sources import Member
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

# ChatGPT draws a citation in place of these private-use characters and their content.
_CITATION = re.compile("\ue200(?:file)?cite\ue202[^\ue200\ue201]*\ue201")


class _Author(Struct):
    role: str
    name: str | None = None


class _Thought(Struct):
    summary: str | None = None
    content: str | None = None


class _Content(Struct):
    content_type: str = "text"
    parts: list[Any] | None = None
    text: str | None = None
    result: str | None = None
    thoughts: list[_Thought] | None = None


class _Upload(Struct):
    id: str | None = None
    name: str | None = None
    mime_type: str | None = None


class _Metadata(Struct):
    is_visually_hidden_from_conversation: bool | None = None
    model_slug: str | None = None
    attachments: list[_Upload] | None = None


class _Message(Struct):
    author: _Author
    create_time: float | str | None = None
    content: _Content | None = None
    recipient: str | None = None
    metadata: _Metadata | None = None


class _Node(Struct):
    parent: str | None = None
    message: _Message | None = None


class _Conversation(Struct):
    mapping: dict[str, _Node]
    current_node: str | None = None
    conversation_id: str | None = None
    id: str | None = None
    title: str | None = None
    create_time: float | str | None = None
    update_time: float | str | None = None
    is_archived: bool | None = None
    pinned_time: float | str | None = None


class _Branch(Struct, frozen=True):
    """What a node inherits from the nodes above it."""

    time: datetime | None
    last_id: str  # This is the last message that was kept, or at first the session.
    answer_id: str | None = None  # This is the turn of an answer that is under way.
    open_call: str | None = None
    reasoning: tuple[ReasoningPart, ...] = ()  # It will start the next message of the answer.


def identity_of(document: dict[str, Any]) -> object:
    """Return what tells this chat from every other, and is the same in a later export."""
    chat = msgspec.convert(document, _Conversation)
    if not (id := chat.conversation_id or chat.id):
        return document
    # Tools that rewrite an export may reuse ids, so the first question counts too.
    messages = (node.message for node in chat.mapping.values() if node.message)
    asked = [each for each in messages if each.author.role == "user" and each.content]
    first = min(asked, key=lambda each: _seconds(each.create_time), default=None)
    parts = first and first.content and first.content.parts
    return [id, int(_seconds(chat.create_time)), [p for p in parts or [] if isinstance(p, str)]]


def read_chat(
    where: str, document: dict[str, Any], id: str, user: str, files: dict[str, Member]
) -> Chat:
    """Raises `Refused` or `msgspec.ValidationError`. `files` are the export's attachments."""
    chat, notes = msgspec.convert(document, _Conversation), Notes()
    children: dict[str | None, list[str]] = defaultdict(list)
    for key, node in sorted(chat.mapping.items(), key=lambda each: _time_of_node(each[1])):
        children[node.parent if node.parent in chat.mapping else None].append(key)
    shown = set(_path_up(chat, _current_node(chat, children, notes)))

    reader, began_at = _Reader(where, id, user, files, notes), time_of(chat.create_time, notes)
    waiting = [(key, _Branch(began_at, id)) for key in reversed(children[None])]
    reached = 0
    while waiting:  # A long chat is far too deep for recursion.
        key, branch = waiting.pop()
        reached += 1
        if message := chat.mapping[key].message:
            branch = reader.add(key, message, branch, key not in shown, not children[key])
        if len(children[key]) > 1:
            branch = structs.replace(branch, answer_id=None)
        waiting += [(child, branch) for child in reversed(children[key])]
    if reached < len(chat.mapping):
        raise Refused("Its `mapping` has a loop of parents. Export it again.")

    times = [each.created_at for each in reader.messages if each.created_at]
    session = ImportedSession(
        id=id,
        user=user,
        messages=with_branch_ends(reader.messages),
        title=label_of(chat.title, notes),
        external_id=chat.conversation_id or chat.id,
        pinned=bool(chat.pinned_time),
        archived=bool(chat.is_archived),
        created_at=began_at or min(times, default=None),
        last_active_at=max(times, default=time_of(chat.update_time, notes)),
    )
    return Chat(where, session, list(reader.attachments.values()), notes)


def _current_node(
    chat: _Conversation, children: dict[str | None, list[str]], notes: Notes
) -> str | None:
    if chat.current_node in chat.mapping or not chat.mapping:
        return chat.current_node
    notes["A chat has no `current_node`, so its newest branch is shown."] += 1
    leaves = [key for key in reversed(chat.mapping) if not children[key]]
    return max(leaves, key=lambda key: _time_of_node(chat.mapping[key]), default=None)


def _path_up(chat: _Conversation, key: str | None) -> Iterator[str]:
    for _ in chat.mapping:  # This ends even if the parents make a loop.
        if key is None or key not in chat.mapping:
            return
        yield key
        key = chat.mapping[key].parent


def _time_of_node(node: _Node) -> float:
    return _seconds(node.message.create_time if node.message else None)


def _seconds(value: float | str | None) -> float:
    time = time_of(value, Notes())
    return time.timestamp() if time else 0


class _Reader(Struct):
    """Converts one conversation's nodes, each after its parent."""

    where: str
    chat_id: str
    user: str
    files: dict[str, Member]
    notes: Notes
    messages: list[ImportedMessage] = []
    attachments: dict[str, Attachment] = {}

    def add(
        self, key: str, message: _Message, branch: _Branch, hidden: bool, is_last: bool
    ) -> _Branch:
        """Keep what the node says, and return what its children inherit."""
        id, role = f"{self.chat_id}:{key}", message.author.role
        content, metadata = message.content or _Content(), message.metadata or _Metadata()
        branch = structs.replace(
            branch, time=time_of(message.create_time, self.notes) or branch.time
        )
        # ChatGPT also hides some results of tools, which their calls need.
        is_result = role == "tool" and branch.open_call
        is_unseen = metadata.is_visually_hidden_from_conversation and not is_result
        if is_unseen or role not in ("user", "assistant", "tool"):
            # Nearly every chat starts with an empty system message, which is no loss.
            if content.content_type != "text" or any(content.parts or []):
                self.notes["A system message, or one that ChatGPT hides, was left out."] += 1
            return branch

        def keep(id: str, role: Role, parts: list[Part], call: str | None = None) -> _Branch:
            if role == "assistant":
                parts = [*branch.reasoning, *parts]
            elif branch.reasoning:
                self.notes["Reasoning that led to no answer was left out."] += 1
            turn_id = (role != "user" and branch.answer_id) or f"{id}:turn"
            kept = ImportedMessage(
                id=id,
                turn_id=turn_id,
                role=role,
                parts=parts,
                model=(role == "assistant" and metadata.model_slug) or None,
                created_at=branch.time,
                hidden=hidden,
                follows=branch.last_id if hidden else None,
            )
            self.messages.append(kept)
            return _Branch(branch.time, id, None if role == "user" else turn_id, call)

        parts = self._parts(content, metadata)
        text = "\n\n".join(part.text for part in parts if isinstance(part, TextPart))
        if role == "tool" and (parts or branch.open_call):
            # One call can have several results, and the export leaves some calls out.
            if (call := branch.open_call) is None:
                call, name = f"{id}:call", message.author.name or "tool"
                branch = keep(f"{id}:caller", "assistant", [ToolCallPart(call, name, {})])
            files = [part.file_id for part in parts if isinstance(part, FilePart)]
            is_error = content.content_type == "system_error"
            return keep(id, "tool", [ToolResultPart(call, text, is_error, True, files)])
        if role == "assistant" and message.recipient not in (None, "", "all"):
            call = f"{id}:call"
            part = ToolCallPart(call, message.recipient or "", input_of(text))
            return keep(id, "assistant", [part], call)
        if role == "assistant" and (thoughts := _reasoning_in(content)):
            branch = structs.replace(branch, reasoning=(*branch.reasoning, *thoughts))
        elif content.content_type not in ("text", "multimodal_text") and not parts:
            kind = content.content_type[:50]
            self.notes[f"A message of ChatGPT's type {kind!r} was left out."] += 1
        elif not parts:
            self.notes[LEFT_OUT_EMPTY] += 1
        if parts or (is_last and branch.reasoning):
            return keep(id, "user" if role == "user" and parts else "assistant", parts)
        return branch

    def _parts(self, content: _Content, metadata: _Metadata) -> list[Part]:
        uploads = {each.id: each for each in metadata.attachments or [] if each.id}
        parts: list[Part] = []
        for given in [*(content.parts or []), content.text, content.result]:
            part = given if isinstance(given, dict) else {"text": given}
            if isinstance(pointer := part.get("asset_pointer"), str):
                id = pointer.rpartition("://")[2]
                parts.append(self._attach(id, uploads.pop(id, _Upload())))
            elif isinstance(text := part.get("text"), str):
                text, citations = _CITATION.subn("", text)
                if citations:
                    self.notes["A citation's mark was taken out of the text."] += citations
                parts += [TextPart(text)] if text.strip() else []
            elif given is not None:
                kind = str(part.get("content_type"))[:50]
                self.notes[f"A part of ChatGPT's type {kind!r} was left out."] += 1
        return parts + [self._attach(id, upload) for id, upload in uploads.items()]

    def _attach(self, id: str, upload: _Upload) -> FilePart:
        """A file that the export lacks still gets its part, so that a later import can bring it."""
        part = FilePart(f"chatgpt:{id}")
        if (member := self.files.get(id)) is None:
            self.notes["A file is not in the export, so its message shows it as deleted."] += 1
            return part

        def read() -> bytes:
            with member.open() as file:
                return file.read()

        name = label_of(upload.name, self.notes) or member.name[-255:]
        media_type = upload.mime_type or mimetypes.guess_type(name)[0] or "application/octet-stream"
        file = ImportedFile(
            id=part.file_id, user=self.user, name=name, media_type=media_type, size=member.size
        )
        self.attachments[id] = Attachment(self.where, file, read)
        return part


def _reasoning_in(content: _Content) -> list[ReasoningPart]:
    texts = ("\n\n".join(filter(None, [t.summary, t.content])) for t in content.thoughts or [])
    return [ReasoningPart(text) for text in texts if text]
