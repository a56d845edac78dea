"""Decodes, fetches and inspects a request's files, once for all the attempts of its call."""

import asyncio
from base64 import b64decode
from collections.abc import Awaitable, Iterable
from typing import TypeVar

from msgspec import structs

from backstay_core.egress.guard import MAX_REDIRECTS, EgressRefused, ResponseTooLarge, Unreachable
from backstay_core.errors import InvalidRequest, TooLarge
from backstay_core.fair_slots import FairSlots
from backstay_core.pacing import pace
from backstay_files.held import HeldFile
from backstay_files.inspections import PDF
from backstay_files.inspector import inspect_files
from backstay_files.records import MAX_FILE_BYTES
from backstay_files.uploads import notice_uploads_of
from backstay_jobs.runtime import Runtime
from backstay_models.transcript import AttachedFile
from backstay_protocols.chat_calls.files import FileSource
from backstay_protocols.common.errors import for_field, invalid
from backstay_sessions.attachments import InspectedFile, describe_file, find_attachments

T = TypeVar("T")

MAX_HELD_BYTES = 50 * 2**20
FETCH_SECONDS = 20

_MAX_NAME_LENGTH = 255
_SLICE_BYTES = 2**18  # Base64 is decoded this much at a time, so that other requests can run.
_FETCH_SLOTS = FairSlots(64, per_tenant=32, per_user=16)
# The guard's own words would name a redirect's host, and tell an internal name from an unknown one.
_REFUSED = (
    f"Only a public https:// URL can be fetched, through at most {MAX_REDIRECTS} redirects. "
    "Send the file itself as base64 instead."
)
_TOO_LARGE = f"A file may have {MAX_FILE_BYTES // 2**20} MiB. Send a smaller one."


class FileLoader:
    """Loads one request's files for its user. An error names the field that held the file."""

    def __init__(self, runtime: Runtime, tenant_id: str, user: str) -> None:
        self.held: dict[str, HeldFile] = {}
        self._runtime = runtime
        self._tenant_id = tenant_id
        self._user = user
        self._size = 0

    async def load(self, sources: dict[str, FileSource]) -> dict[str, AttachedFile]:
        """Describe each file, with placeholders for its bytes."""
        stored = {id: source for id, source in sources.items() if source.kind == "stored"}
        files = await self._find(stored) if stored else {}
        others = [id for id in sources if id not in stored]
        described = await _all_or_none(self._hold(id, sources[id]) for id in others)
        files |= dict(zip(others, described, strict=True))
        return {id: _in_detail(files[id], source.detail) for id, source in sources.items()}

    async def _find(self, sources: dict[str, FileSource]) -> dict[str, AttachedFile]:
        storage, tenant_id, user = self._runtime.storage, self._tenant_id, self._user
        await notice_uploads_of(storage, tenant_id, user, list(sources))
        await inspect_files(storage, tenant_id, user, list(sources))
        async with storage.database.transaction(tenant_id, user) as tx:
            files = await find_attachments(tx, user, list(sources))
        for id, source in sources.items():
            if id not in files:
                detail = f"The user has no uploaded file {id[:128]!r}. Upload it to POST /v1/files."
                raise invalid(source.at, detail)
        return files

    async def _hold(self, id: str, source: FileSource) -> AttachedFile:
        with for_field(source.at):
            if source.kind == "url":
                data, media_type = await self._fetch(source.value)
            else:
                await pace(len(source.value))
                data, media_type = await _decode(source), source.media_type
                self._count(len(data))
            self.held[id] = file = HeldFile(self._tenant_id, self._user, data, media_type)
            found = await file.inspect()
        # OpenAI tells a PDF by its name.
        name = source.name or ("attachment.pdf" if found.media_type == PDF else "attachment")
        inspected = InspectedFile(id, name[:_MAX_NAME_LENGTH], media_type, found)
        return describe_file(inspected, self._user)

    async def _fetch(self, url: str) -> tuple[bytes, str]:
        """Return a URL's content and its declared type. End users choose these URLs."""
        egress, chunks = self._runtime.public_egress, []
        try:
            async with (
                _FETCH_SLOTS.take(self._tenant_id, self._user),
                asyncio.timeout(FETCH_SECONDS),
                egress.stream("GET", url, headers={}, max_bytes=MAX_FILE_BYTES) as response,
            ):
                if not 200 <= response.status < 300:
                    raise InvalidRequest(f"The URL answered with HTTP {response.status}. Check it.")
                async for chunk in response:
                    self._count(len(chunk))
                    chunks.append(chunk)
        except ResponseTooLarge:
            raise TooLarge(_TOO_LARGE) from None
        except EgressRefused:
            raise InvalidRequest(_REFUSED) from None
        except (Unreachable, TimeoutError):
            detail = f"The URL could not be fetched within {FETCH_SECONDS} seconds. Check it."
            raise InvalidRequest(detail) from None
        declared = response.headers.get("content-type", "application/octet-stream")
        return b"".join(chunks), declared.partition(";")[0].strip().lower()[:_MAX_NAME_LENGTH]

    def _count(self, size: int) -> None:
        self._size += size
        if self._size > MAX_HELD_BYTES:
            raise TooLarge(
                f"A request's files may have {MAX_HELD_BYTES // 2**20} MiB in all. Send fewer."
            )


def _in_detail(file: AttachedFile, detail: str | None) -> AttachedFile:
    if detail is None:
        return file
    forms = [
        structs.replace(form, pieces=[structs.replace(each, detail=detail) for each in form.pieces])
        for form in file.forms
    ]
    return structs.replace(file, forms=forms)


async def _decode(source: FileSource) -> bytes:
    data = source.value.encode()
    if source.kind == "base64":
        # Tools such as `base64` break their output into lines.
        encoded, pieces = data.translate(None, b" \t\r\n"), []
        for start in range(0, len(encoded), _SLICE_BYTES):
            await asyncio.sleep(0)
            try:
                pieces.append(b64decode(encoded[start : start + _SLICE_BYTES], validate=True))
            except ValueError:
                raise InvalidRequest("The file is not valid base64. Encode it again.") from None
        data = b"".join(pieces)
    if len(data) > MAX_FILE_BYTES:
        raise TooLarge(_TOO_LARGE)
    return data


async def _all_or_none(works: Iterable[Awaitable[T]]) -> list[T]:
    """Await them all at once. The first error stops the rest, so that a refusal comes quickly."""
    tasks = list(map(asyncio.ensure_future, works))
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
