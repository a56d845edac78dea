"""The blocks that hold an image or a PDF: finding them, and writing their converted form.

No provider is sent a URL or a file's id. Its size, and so its price, would be unknown, and an id
could name any file in the tenant's own account.
"""

from typing import Literal

from msgspec import Struct

from backstay_core.ids import Label
from backstay_models.prompts.attachments import PDF
from backstay_models.transcript import FilePart
from backstay_protocols.chat_calls.files import RequestFiles
from backstay_protocols.chat_calls.requests import Json, ShowFile
from backstay_protocols.common.errors import convert_field, invalid

MAX_BLOCKS = 25_000


class FileSlot(Struct, frozen=True):
    """This stands for a file among blocks, until a route has chosen its form."""

    file: FilePart
    block: Json  # These are the block's fields, but for its source.
    is_by_reference: bool


Block = Json | FileSlot


class _Typed(Struct):
    type: str


class _Source(Struct):
    type: Literal["base64", "url", "file", "text", "content"]
    media_type: str | None = None


class _FileBlock(Struct):
    source: _Source
    title: str | None = None
    context: str | None = None


class BlockReader:
    """Checks the blocks of one request, and collects their `files`."""

    def __init__(self) -> None:
        self.files = RequestFiles()
        self._count = 0

    def read(self, content: object, at: str, *, takes_files: bool) -> str | list[Block]:
        """Return a text as it is, or blocks with a slot for each file."""
        if isinstance(content, str):
            return content
        blocks = convert_field(content, list[Json], at)
        self._count += len(blocks)
        if self._count > MAX_BLOCKS:
            raise invalid(at, f"A request takes {MAX_BLOCKS:,} blocks in all. Send fewer.")
        return [
            self._read_block(block, f"{at}[{index}]", takes_files)
            for index, block in enumerate(blocks)
        ]

    def _read_block(self, block: Json, at: str, takes_files: bool) -> Block:
        kind = convert_field(block, _Typed, at).type
        if kind == "tool_result" and block.get("content") is not None:
            content = self.read(block["content"], f"{at}.content", takes_files=takes_files)
            return block | {"content": content}
        if kind not in ("image", "document"):
            return block
        if not takes_files:
            raise invalid(at, "Only a user's message or a tool's result can hold a file. Move it.")
        known = convert_field(block, _FileBlock, at)
        return self._read_file(block, known, f"{at}.source")

    def _read_file(self, block: Json, known: _FileBlock, at: str) -> Block:
        source, files = block["source"], self.files

        def text(name: str, shape: type[str] = str) -> str:
            return convert_field(source.get(name), shape, f"{at}.{name}")

        match known.source.type:
            case "base64":
                file = files.base64(
                    text("data"), known.source.media_type, f"{at}.data", known.title
                )
            case "url":
                file = files.url(text("url"), f"{at}.url", known.title)
            case "file":
                file = files.stored(text("file_id", Label), f"{at}.file_id")
            case _ if block["type"] == "image":
                raise invalid(f"{at}.type", "An image's source is `base64`, `url` or `file`.")
            case "text":
                text("data")
                return block
            case _:
                inner = self.read(source.get("content"), f"{at}.content", takes_files=True)
                return block | {"source": source | {"content": inner}}
        others = {name: value for name, value in block.items() if name != "source"}
        return FileSlot(file, others, is_by_reference=known.source.type != "base64")


def filled(slot: FileSlot, show_file: ShowFile) -> list[Json]:
    """Return the blocks that a provider of this protocol is sent in the place of a slot."""
    fields = {name: value for name, value in slot.block.items() if name != "cache_control"}
    blocks: list[Json] = []
    for piece in show_file(slot.file.file_id):
        if isinstance(piece, str):
            kind, source = "document", {"type": "text", "media_type": "text/plain", "data": piece}
            if fields["type"] != kind:
                blocks.append({"type": "text", "text": piece})
                continue
        else:
            kind = "document" if piece.media_type == PDF else "image"
            source = {"type": "base64", "media_type": piece.media_type}
            source["data"] = piece.data  # type: ignore[assignment]  # It is encoded as base64.
        blocks.append((fields if fields["type"] == kind else {"type": kind}) | {"source": source})
    if mark := slot.block.get("cache_control"):
        blocks[-1]["cache_control"] = mark
    return blocks
