"""Putting files' bytes into a request to a model, within a budget for the whole process.

A request is rendered and encoded with a short placeholder for each piece of a file. The bytes are
loaded just before the call, encoded a little at a time as they are sent, and let go once they have
been. So a file is in memory only once, and not while the model answers.
"""

import asyncio
import re
import secrets
from base64 import b64encode
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from hashlib import sha256

import msgspec
from msgspec import structs

from backstay_core.errors import NotFound, Unavailable
from backstay_core.fair_slots import FairSlots
from backstay_files.inspections import TEXT
from backstay_files.inspector import forget_inspection, read_original
from backstay_files.storage import FileStorage
from backstay_files.store import Blob
from backstay_models.requests import RenderedPrompt, render
from backstay_models.targets import Target
from backstay_models.transcript import Form, Prompt, tag_as_data

# These are bytes of files in memory. A user's share fits the largest request that a provider takes.
_BUDGET = FairSlots(160 * 2**20, per_tenant=120 * 2**20, per_user=40 * 2**20)
_CHUNK_BYTES = 3 * 2**16  # This is a multiple of three, so that its base64 needs no padding.
_READS_AT_ONCE = 8

# No text can pass for a placeholder, because this secret never leaves the process.
_SECRET = secrets.token_hex(12).encode()
# A text file's placeholder appears in the body as it is, and any other appears in base64.
_PLACEHOLDER = re.compile(b"(%b.{24}|%b.{32})" % (_SECRET, re.escape(b64encode(_SECRET))))

# These files are in memory and not in the store. Each key is a file's id and the name of its copy.
HeldFiles = Mapping[tuple[str, str | None], bytes]


def placeholder_for(file_id: str, copy: str | None, place: int) -> bytes:
    """Return the bytes that stand for one piece of a file until the request is sent."""
    return _SECRET + sha256(f"{file_id} {copy} {place}".encode()).hexdigest()[:24].encode()


def without_files(encoded: bytes) -> bytes:
    """Replace each placeholder in an encoded body with words that are the same in any process."""
    return _PLACEHOLDER.sub(b"[file bytes left out]", encoded)


class _FileGone(Exception):
    def __init__(self, file_id: str) -> None:
        self.file_id = file_id


@asynccontextmanager
async def with_files_loaded(
    storage: FileStorage,
    tenant_id: str,
    prompt: Prompt,
    rendered: RenderedPrompt,
    target: Target,
    held: HeldFiles | None = None,
    readings: int = 1,
) -> AsyncIterator[RenderedPrompt]:
    """Yield the request to send, with its files loaded.

    A file that was deleted meanwhile is left out of a turn, and fails a call.
    The files are let go once the body has been read `readings` times.
    """
    while rendered.file_forms:
        user = prompt.files[rendered.file_ids[0]].user
        body = _Body(storage, tenant_id, user, rendered.file_forms, held or {}, readings)
        try:
            await body.load()
        except _FileGone as gone:
            if rendered.conversation.verbatim:  # A client is answered on all that it sent, or not.
                raise NotFound("file", gone.file_id) from None
            prompt = _without(prompt, rendered, gone.file_id)
            rendered = render(prompt, target)
        else:
            yield structs.replace(rendered, fill=body.around)
            return
        finally:
            await body.unload()
    yield rendered


def _without(prompt: Prompt, rendered: RenderedPrompt, file_id: str) -> Prompt:
    """Drop a file. No other file gets its room, since credit was held for the request as it was."""
    kept = {id: file for id, file in prompt.files.items() if id != file_id}
    return structs.replace(prompt, files=kept, file_tokens=rendered.file_tokens)


class _Body:
    """A request's body as a stream of known length. It can be sent again, as after a redirect."""

    def __init__(
        self,
        storage: FileStorage,
        tenant_id: str,
        user: str,
        forms: list[tuple[str, Form]],
        held: HeldFiles,
        readings: int,
    ) -> None:
        self._held = held
        self._readings_left = readings
        self._storage = storage
        self._tenant_id = tenant_id
        self._user = user
        self._forms = {(file_id, form.copy): form for file_id, form in forms}
        self._budget = AsyncExitStack()
        self._contents: dict[bytes, memoryview] = {}  # Each key is a placeholder as it is encoded.
        self._parts: list[bytes] = []  # Every second one is a placeholder.
        self._length = 0

    async def load(self) -> None:
        size = sum(piece.size for form in self._forms.values() for piece in form.pieces)
        await self._budget.enter_async_context(
            _BUDGET.take(self._tenant_id, self._user, weight=size)
        )
        waiting = list(self._forms.items())
        for start in range(0, len(waiting), _READS_AT_ONCE):
            batch = waiting[start : start + _READS_AT_ONCE]
            reads = (self._load(file_id, form) for (file_id, _), form in batch)
            for outcome in await asyncio.gather(*reads, return_exceptions=True):
                if outcome is not None:
                    raise outcome

    async def unload(self) -> None:
        self._contents = {}
        await self._budget.aclose()

    def around(self, encoded: bytes) -> "_Body":
        """Take `encoded` as the body to send, with the files in place of their placeholders."""
        self._parts = _PLACEHOLDER.split(encoded)
        self._length = sum(map(len, self._parts[::2]))
        for placeholder in self._parts[1::2]:
            size = len(self._contents[placeholder])
            self._length += size if placeholder.startswith(_SECRET) else 4 * -(-size // 3)
        return self

    def __len__(self) -> int:
        return self._length

    async def __aiter__(self) -> AsyncIterator[bytes]:
        if not self._contents:
            await self.load()
        for place, part in enumerate(self._parts):
            if place % 2 == 0:
                yield part
                continue
            for start in range(0, len(self._contents[part]), _CHUNK_BYTES):
                # No view of the file is kept here, in case the sender stops before the end.
                chunk = bytes(self._contents[part][start : start + _CHUNK_BYTES])
                yield chunk if part.startswith(_SECRET) else b64encode(chunk)
                await asyncio.sleep(0)  # A fast receiver never makes the sender wait.
        self._readings_left -= 1
        if self._readings_left <= 0:
            await self.unload()

    async def _load(self, file_id: str, form: Form) -> None:
        data = await self._read(file_id, form)
        if form.media_type == TEXT:
            self._contents[form.pieces[0].data] = await asyncio.to_thread(_as_json_text, data)
            return
        rest = memoryview(data)
        for piece in form.pieces:
            self._contents[b64encode(piece.data)], rest = rest[: piece.size], rest[piece.size :]

    async def _read(self, file_id: str, form: Form) -> bytes:
        if (held := self._held.get((file_id, form.copy))) is not None:
            return held
        storage, tenant_id = self._storage, self._tenant_id
        if form.copy:
            copy = await storage.store.read(Blob(tenant_id, file_id, form.copy))
            if copy is not None and len(copy) == sum(piece.size for piece in form.pieces):
                return copy
        original = await read_original(storage, tenant_id, file_id)
        if original is None:
            raise _FileGone(file_id)
        if form.copy:
            await forget_inspection(storage, tenant_id, file_id)
            raise Unavailable(f"A copy of {file_id} is missing from the store. Try again.")
        return original


def _as_json_text(text: bytes) -> memoryview:
    """Tag a file's text as data, and escape it to stand inside a JSON string."""
    return memoryview(msgspec.json.encode(tag_as_data(text.decode())))[1:-1]
