"""Turning speech into text, in OpenAI's format."""

import re
import secrets
from collections.abc import Iterator
from pathlib import PurePosixPath

from msgspec import Struct

from backstay_core.pacing import pace
from backstay_models.media.audio import Audio
from backstay_models.media.exchanges import (
    Document,
    Exchange,
    Json,
    OnEvent,
    document_of,
    unreadable,
    value_of,
)
from backstay_models.media.reports import Report
from backstay_models.unicode import encode_json

DELTA, DONE = "transcript.text.delta", "transcript.text.done"
SUBTITLES = ("srt", "vtt")

_CUE_END = re.compile(r"--> (?:([0-9]{1,4}):)?([0-9]{2}):([0-9]{2})[.,]([0-9]{3})")


class Transcript(Struct, frozen=True):
    """`text` is in the format that was asked for. `answer` is the provider's JSON, if any."""

    text: str
    answer: Document = {}

    @property
    def last_cue_milliseconds(self) -> int:
        """When the last subtitle ends. The audio is at least about that long."""
        hours, minutes, seconds, rest = (_CUE_END.findall(self.text) or [("", 0, 0, 0)])[-1]
        return ((int(hours or 0) * 60 + int(minutes)) * 60 + int(seconds)) * 1000 + int(rest)


async def transcribe(
    exchange: Exchange, audio: Audio, fields: Json, report: Report, on_event: OnEvent
) -> Transcript:
    """Return the transcript. With `stream`, also pass its events to `on_event`."""
    wanted = fields.get("response_format")
    if wanted == "text":  # Only JSON has the provider's own count of what it bills.
        fields = fields | {"response_format": "json"}
    await pace(len(audio.data))
    content, content_type = _form(fields, audio)
    url = exchange.target.url("/audio/transcriptions")
    async with exchange.post(url, content, content_type) as body:
        if fields.get("stream"):
            stream = _Stream(report, on_event)
            if (answer := await body.read_events(stream.read)) is None:
                return stream.transcript()
        else:
            data = await body.read()
            is_text = wanted in ("text", *SUBTITLES) and not data.lstrip().startswith(b"{")
            answer = {} if is_text else await body.parse(data)  # JSON may hold an error.
            if is_text or wanted in SUBTITLES:
                report.has_output = True
                return Transcript(data.decode(errors="replace"))
    if not isinstance(text := value_of(answer, "text"), str):
        raise unreadable("had no `text`")
    report.has_output = True
    report.note_seconds(value_of(answer, "duration"))
    report.note_usage(value_of(answer, "usage"))  # Its seconds are those billed, so they prevail.
    if fields.get("stream"):  # Whisper ignores `stream`, so its answer becomes two events.
        on_event(document_of(type=DELTA, delta=text))
        on_event(answer | document_of(type=DONE))
    return Transcript(text, answer)


class _Stream:
    def __init__(self, report: Report, on_event: OnEvent) -> None:
        self._report, self._on_event = report, on_event
        self._has_ended = False
        self._pieces: list[str] = []

    def read(self, event: Document) -> None:
        kind = value_of(event, "type")
        self._has_ended |= kind in (DONE, "[DONE]")
        if kind == "[DONE]":
            return
        self._report.has_output = True
        self._report.note_usage(value_of(event, "usage"))
        if kind == DELTA:
            self._pieces.append(str(value_of(event, "delta")))
        elif kind == DONE:
            self._pieces = [str(value_of(event, "text"))]
        self._on_event(event)

    def transcript(self) -> Transcript:
        if not self._has_ended:
            raise unreadable("ended before the transcript was finished")
        return Transcript("".join(self._pieces))


def _form(fields: Json, audio: Audio) -> tuple[bytes, str]:
    """Return a multipart body and its content type.

    Providers go by the file's extension, which browsers leave out or get wrong, so it is replaced.
    """
    boundary = secrets.token_hex(16)
    start = f"--{boundary}\r\nContent-Disposition: form-data; name="
    pieces = []
    for name, value in _flattened(fields):
        text = value.encode(errors="replace") if isinstance(value, str) else encode_json(value)
        pieces += [f'{start}"{_quotable(name)}"\r\n\r\n'.encode(), text, b"\r\n"]
    filename = f"{_quotable(PurePosixPath(audio.name).stem[:100]) or 'audio'}.{audio.extension}"
    head = f'{start}"file"; filename="{filename}"\r\nContent-Type: {audio.media_type}\r\n\r\n'
    pieces += [head.encode(), audio.data, f"\r\n--{boundary}--\r\n".encode()]
    return b"".join(pieces), f"multipart/form-data; boundary={boundary}"


def _flattened(fields: Json) -> Iterator[tuple[str, object]]:
    """Yield each value under its name in a form. A list or an object uses brackets."""
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _flattened({f"{name}[{key}]": each for key, each in value.items()})
        elif isinstance(value, list):
            yield from ((name.removesuffix("[]") + "[]", each) for each in value)
        elif value is not None:
            yield name, value


def _quotable(name: str) -> str:
    return re.sub(r"[^\w\[\]. -]", "_", name, flags=re.ASCII)
