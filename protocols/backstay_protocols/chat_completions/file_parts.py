"""The parts of a message that hold a file: finding them, and writing their converted form."""

from msgspec import Struct

from backstay_core.ids import Label
from backstay_models.prompts.attachments import PDF
from backstay_models.protocols.openai import data_url
from backstay_models.transcript import FilePart
from backstay_protocols.chat_calls.files import RequestFiles
from backstay_protocols.chat_calls.requests import Json, ShowFile
from backstay_protocols.common.errors import convert_field, invalid

# Any other part, such as audio or video, has a price that its size does not show.
_WORDS = ("text", "refusal", "thinking")


class FileSlot(Struct, frozen=True):
    """This stands for a file in a message's `content`, until a route has chosen its form."""

    file: FilePart
    others: Json  # These are the part's other fields, such as a mark for caching.


class _Image(Struct):
    url: str
    detail: str | None = None


class _File(Struct):
    file_data: str | None = None
    file_id: Label | None = None
    filename: str | None = None


def with_file_slots(message: Json, files: RequestFiles, at: str) -> Json:
    """Return the message with a slot for each file, which is added to `files`."""
    content = message.get("content")
    if content is None or isinstance(content, str):
        return message
    parts = [
        _read_part(part, files, f"{at}.content[{index}]")
        for index, part in enumerate(convert_field(content, list[Json], f"{at}.content"))
    ]
    has_files = any(isinstance(part, FileSlot) for part in parts)
    if has_files and message.get("role") not in ("user", "tool"):
        detail = "Only a user's message or a tool's result can hold a file. Move it to one."
        raise invalid(f"{at}.content", detail)
    return message | {"content": parts}


def filled(slot: FileSlot, show_file: ShowFile) -> list[Json]:
    """Return the parts that a provider of this protocol is sent in the place of a slot."""
    parts: list[Json] = []
    for piece in show_file(slot.file.file_id):
        if isinstance(piece, str):
            parts.append({"type": "text", "text": piece})
        elif piece.media_type == PDF:
            file = {"filename": piece.name, "file_data": data_url(piece)}
            parts.append({"type": "file", "file": file})
        else:
            image = {"url": data_url(piece)} | ({"detail": piece.detail} if piece.detail else {})
            parts.append({"type": "image_url", "image_url": image})
    parts[-1] |= slot.others
    return parts


def _read_part(part: Json, files: RequestFiles, at: str) -> Json | FileSlot:
    kind = part.get("type")
    if kind in _WORDS:
        return part
    if kind not in ("image_url", "file"):
        detail = "A part is `text`, `image_url` or `file`. Audio and video are not supported."
        raise invalid(f"{at}.type", detail)
    at, given = f"{at}.{kind}", part.get(kind)
    others = {name: value for name, value in part.items() if name not in ("type", kind)}
    if kind == "file":
        return FileSlot(_add_file(convert_field(given, _File, at), files, at), others)
    image = _Image(given) if isinstance(given, str) else convert_field(given, _Image, at)
    file = files.url(image.url, f"{at}.url")
    return FileSlot(files.in_detail(file, image.detail, f"{at}.detail"), others)


def _add_file(file: _File, files: RequestFiles, at: str) -> FilePart:
    if file.file_id:
        return files.stored(file.file_id, f"{at}.file_id")
    if not file.file_data:
        raise invalid(at, "A file needs `file_data`, or a `file_id` from POST /v1/files.")
    if ":" in file.file_data[:8]:  # Base64 has no colon, so this is a URL's scheme.
        return files.url(file.file_data, f"{at}.file_data", file.filename)
    return files.base64(file.file_data, None, f"{at}.file_data", file.filename)
