"""Reading a form with one audio file, in memory. Litestar's own reader would write it to disk."""

from typing import Any

from litestar import Request
from msgspec import Struct
from multipart import (  # type: ignore[import-untyped]
    MultipartError,
    MultipartSegment,
    PushMultipartParser,
    parse_options_header,
)

from backstay_core.errors import InvalidRequest, TooLarge
from backstay_core.fair_slots import FairSlots
from backstay_core.pacing import pace
from backstay_models.media.audio import MAX_AUDIO_BYTES, Audio, read_audio
from backstay_models.media.exchanges import Json
from backstay_protocols.common.errors import FieldError, invalid

MAX_FORM_BYTES = MAX_AUDIO_BYTES + 7 * 2**20  # Other fields may hold samples of known speakers.

_MAX_PARTS = 1000
_NOT_A_FORM = "The body must be `multipart/form-data`, with the audio in `file`."

# Measuring a long file takes seconds of a thread, and the whole process shares a few threads.
_measuring = FairSlots(3, per_tenant=2, per_user=1)


class Upload(Struct, frozen=True):
    """A field such as `include[]` is a list in `fields`, under its name without the brackets."""

    filename: str
    data: bytes
    fields: Json

    async def measure(self, tenant_id: str, user: str) -> Audio:
        """Wait for the user's turn, and read the file. Raise `FieldRefused` if it is no audio."""
        async with _measuring.take(tenant_id, user):
            return await read_audio(self.data, self.filename)


async def read_upload(request: Request[Any, Any, Any]) -> Upload:
    """Return the file and the other fields. Raise an error that names what is wrong with them."""
    fields: Json = {}
    files = []
    for part, pieces in await _read_parts(request):
        size, name = sum(map(len, pieces)), part.name
        await pace(size)
        if name == "file":
            if size > MAX_AUDIO_BYTES:
                detail = f"`file` is over {MAX_AUDIO_BYTES // 2**20} MiB. Compress it, or split it."
                raise FieldError("file", TooLarge(detail))
            files.append((part.filename or "", b"".join(pieces)))
            continue
        try:
            text = b"".join(pieces).decode()
        except UnicodeDecodeError:
            raise invalid(name, f"`{name}` is not UTF-8 text. Only `file` may be a file.") from None
        earlier = fields.get(key := name.removesuffix("[]"))
        if isinstance(earlier, list):
            earlier.append(text)
        elif earlier is not None:
            fields[key] = [earlier, text]
        else:
            fields[key] = text if key == name else [text]
    if len(files) != 1 or "file" in fields:
        raise invalid("file", "Send one audio file, in the field `file`.")
    return Upload(*files[0], fields)


async def _read_parts(
    request: Request[Any, Any, Any],
) -> list[tuple[MultipartSegment, list[bytes]]]:
    media_type, options = parse_options_header(request.headers.get("content-type", ""))
    if media_type != "multipart/form-data" or not options.get("boundary"):
        raise InvalidRequest(_NOT_A_FORM)
    parts: list[tuple[MultipartSegment, list[bytes]]] = []
    try:
        with PushMultipartParser(options["boundary"], max_segment_count=_MAX_PARTS) as parser:
            async for chunk in request.stream():
                for found in parser.parse(chunk) if chunk else ():
                    if isinstance(found, MultipartSegment):
                        parts.append((found, []))
                    elif found:
                        parts[-1][1].append(found)
    except MultipartError as error:
        raise InvalidRequest(f"The form cannot be read: {error}. {_NOT_A_FORM}") from None
    return parts
