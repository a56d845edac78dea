"""Turning text into speech, in OpenAI's format."""

from base64 import b64decode
from collections.abc import Callable

from backstay_models.media.exchanges import (
    Document,
    Exchange,
    Json,
    OnEvent,
    unreadable,
    value_of,
)
from backstay_models.media.reports import Report
from backstay_models.replies import ProviderError
from backstay_models.unicode import encode_json

DONE = "speech.audio.done"
MEDIA_TYPES = {
    "mp3": "audio/mpeg",
    "opus": "audio/ogg",
    "aac": "audio/aac",
    "flac": "audio/flac",
    "wav": "audio/wav",
    "pcm": "audio/pcm",
}
PCM_BYTES_PER_MILLISECOND = 48  # It has 24,000 samples of 16 bits a second, and no header.

OnAudio = Callable[[bytes, str], None]  # It gets a piece of the audio, and the media type.


async def speak(
    exchange: Exchange, fields: Json, report: Report, on_audio: OnAudio, on_event: OnEvent
) -> None:
    """Pass on the audio as it arrives. If `stream_format` is `sse`, pass on its events too."""
    media_type = MEDIA_TYPES.get(fields.get("response_format") or "mp3", "application/octet-stream")
    has_ended = False

    def read_event(event: Document) -> None:
        nonlocal has_ended
        kind = value_of(event, "type")
        has_ended |= kind in (DONE, "[DONE]")
        if kind == "[DONE]":
            return
        try:
            audio = b64decode(value_of(event, "audio") or "")
        except (TypeError, ValueError):
            raise unreadable("held audio that is not base64") from None
        report.has_output = True
        report.note_usage(value_of(event, "usage"))
        on_audio(audio, media_type)
        on_event(event)

    async with exchange.post(exchange.target.url("/audio/speech"), encode_json(fields)) as body:
        if fields.get("stream_format") == "sse":
            if body.media_type.startswith("audio/"):
                detail = "The model cannot send events. Leave `stream_format` out."
                raise ProviderError("provider_rejected", detail)
            await body.read_events(read_event)
            if not has_ended:
                raise unreadable("ended before the speech was finished")
        elif body.media_type in ("application/json", "text/html"):
            await body.parse(await body.read())  # This raises the error that it may hold.
            raise unreadable("was not audio")
        else:
            stated = body.media_type if body.media_type.startswith("audio/") else media_type
            async for audio in body:
                report.has_output = True
                on_audio(audio, stated)
    if not report.has_output:
        detail = "The provider answered with no audio. Try again."
        raise ProviderError("provider_empty_answer", detail, retryable=True)
