"""The files that a request names: inline, by URL, or by the id of one that its user uploaded."""

import re
from hashlib import sha256
from typing import Literal

from msgspec import Struct, structs

from backstay_models.transcript import FilePart
from backstay_protocols.common.errors import invalid

MAX_FILES = 500

_DATA_URL = re.compile(
    r"data:([\w.+-]{1,100}/[\w.+-]{1,100})?(?:;[^,]{0,500})?;base64,", re.A | re.I
)
_UNKNOWN_TYPE = "application/octet-stream"


class FileSource(Struct, frozen=True):
    """Where one file is to be had."""

    kind: Literal["base64", "text", "url", "stored"]
    value: str
    at: str  # An error about the file names this field.
    name: str | None = None
    media_type: str = _UNKNOWN_TYPE
    detail: str | None = None  # This is OpenAI's setting for an image.
    detail_at: str = ""


class RequestFiles:
    """Collects a request's files as its body is read. Nothing is decoded or fetched yet.

    Each method returns the part to put in the history, and `at` is the field that held the file. An
    id is a digest of its source, because reasoning is sent back only after an unchanged history.
    """

    def __init__(self) -> None:
        self.sources: dict[str, FileSource] = {}
        self.uses: list[str] = []  # This has a file's id for each time that it was added.

    def url(self, url: str, at: str, name: str | None = None) -> FilePart:
        """Add a file by its public URL, or by a data URL."""
        if url[:5].lower() != "data:":
            return self._add(FileSource("url", url, at, name))
        if found := _DATA_URL.match(url):
            return self.base64(url[found.end() :], found[1], at, name)
        raise invalid(at, "A data URL must have the form `data:image/png;base64,…`.")

    def base64(
        self, data: str, media_type: str | None, at: str, name: str | None = None
    ) -> FilePart:
        declared = (media_type or _UNKNOWN_TYPE).lower()
        return self._add(FileSource("base64", data, at, name, declared))

    def text(self, text: str, at: str, name: str | None = None) -> FilePart:
        return self._add(FileSource("text", text, at, name, "text/plain"))

    def stored(self, file_id: str, at: str) -> FilePart:
        """Add a file that the request's user has uploaded through POST /v1/files."""
        return self._add(FileSource("stored", file_id, at))

    def in_detail(self, image: FilePart, detail: str | None, at: str) -> FilePart:
        """Give the image that was added last its `detail`, and return its new part."""
        # The hold counts an image at the provider's default detail, which "original" would exceed.
        if detail not in ("low", "high"):
            return image
        source = structs.replace(self.sources[image.file_id], detail=detail, detail_at=at)
        self.uses.pop()
        if image.file_id not in self.uses:
            del self.sources[image.file_id]
        return self._add(source)

    def _add(self, source: FileSource) -> FilePart:
        if len(self.uses) == MAX_FILES:
            raise invalid(source.at, f"A request takes {MAX_FILES} files. Send fewer.")
        digest = sha256(f"{source.kind} {source.name!r} {source.detail} ".encode())
        digest.update(source.value.encode())
        id = source.value if source.kind == "stored" else f"attachment_{digest.hexdigest()[:24]}"
        self.sources.setdefault(id, source)
        self.uses.append(id)
        return FilePart(id)
