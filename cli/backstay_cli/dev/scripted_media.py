"""Stand-ins for the models that do not chat, as OpenAI's API. Each makes something usable.

embeddings       texts that share words, or parts of words, get vectors that are near
images           a PNG in the size asked for, whose colours come from the prompt
speech           a WAV with one note for each word, which also carries its text as a comment
transcription    that comment, so that speech makes a round trip, or else the audio's length
"""

import asyncio
import math
import re
import struct
import time
import zlib
from array import array
from base64 import b64encode
from io import BytesIO
from typing import Any

from litestar import Request, Response, post
from litestar.exceptions import ClientException

from backstay_core.database import to_json
from backstay_models.media.audio import read_audio
from backstay_models.media.embedding_formats import Input
from backstay_models.media.exchanges import Json
from backstay_models.usage import likely_tokens
from backstay_protocols.media.uploads import MAX_FORM_BYTES, read_upload

_AnyRequest = Request[Any, Any, Any]

_DIMENSIONS = 256
_LONGEST_SIDE = 4096
_SAMPLES_PER_SECOND = 24_000
_NOTE_SECONDS = 0.2
_NOTES_IN_HERTZ = (262, 294, 330, 392, 440, 523)  # Any order of a pentatonic scale sounds tuneful.
_MOST_NOTES = 3000
_COMMENT = b"INFOICMT"


@post("/embeddings", status_code=200)
async def _embed(request: _AnyRequest) -> Json:
    asked = await request.json()
    size, inputs = asked.get("dimensions") or _DIMENSIONS, asked["input"]
    vectors = await asyncio.to_thread(lambda: [_vector(each, size) for each in inputs])
    tokens = sum(likely_tokens(len(x)) if isinstance(x, str) else len(x) for x in inputs)
    return {
        "data": [{"index": index, "embedding": each} for index, each in enumerate(vectors)],
        "usage": {"prompt_tokens": tokens, "total_tokens": tokens},
    }


def _vector(input: Input, size: int) -> list[float]:
    """Hash each word, and each three letters of it, to one of the dimensions."""
    if isinstance(input, str):
        words = [f" {word} " for word in re.findall(r"\w+", input.casefold()) or [input]]
        features = words + [word[at : at + 3] for word in words for at in range(len(word) - 2)]
    else:
        features = list(map(str, input))
    vector = [0.0] * size
    for feature in features:
        vector[zlib.crc32(feature.encode()) % size] += 1
    length = math.hypot(*vector)
    return [each / length for each in vector]


@post("/images/generations", status_code=200)
async def _draw(request: _AnyRequest) -> Json:
    asked = await request.json()
    size = asked.get("size") if asked.get("size") not in (None, "auto") else "1024x1024"
    sides = re.fullmatch(r"([1-9][0-9]{0,3})x([1-9][0-9]{0,3})", size)
    if not sides or max(width := int(sides[1]), height := int(sides[2])) > _LONGEST_SIDE:
        raise ClientException(f"`size` must be like 1024x1024, and at most {_LONGEST_SIDE} a side.")
    if (encoding := asked.get("output_format") or "png") not in ("png", "jpeg", "webp"):
        raise ClientException("`output_format` must be png, jpeg or webp.")
    pictures = [
        await asyncio.to_thread(_picture, asked["prompt"], number, (width, height), encoding)
        for number in range(asked.get("n") or 1)
    ]
    data = [{"b64_json": b64encode(each).decode()} for each in pictures]
    return {"created": int(time.time()), "data": data, "size": size, "output_format": encoding}


def _picture(prompt: str, number: int, size: tuple[int, int], encoding: str) -> bytes:
    from PIL import Image, ImageDraw, ImageOps

    top, bottom = (f"#{zlib.crc32(f'{end}{number}{prompt}'.encode()) >> 8:06x}" for end in "ab")
    image = ImageOps.colorize(Image.linear_gradient("L").resize(size), top, bottom)
    caption, font_size = f"Scripted, not a real model\n{prompt[:48]}", max(size[0] // 28, 8)
    ImageDraw.Draw(image).text(
        (font_size, font_size), caption, font_size=font_size, stroke_width=1, stroke_fill="black"
    )
    image.save(file := BytesIO(), encoding)
    return file.getvalue()


@post("/audio/speech", status_code=200)
async def _speak(request: _AnyRequest) -> Response[bytes]:
    """Answer with a WAV for any format but `pcm`, since the others would need an encoder."""
    asked = await request.json()
    notes = [_note(hertz, _NOTE_SECONDS / (asked.get("speed") or 1)) for hertz in _NOTES_IN_HERTZ]
    words = asked["input"].split()[:_MOST_NOTES] or [""]
    samples = b"".join(notes[zlib.crc32(word.encode()) % len(notes)] for word in words)
    is_raw = asked.get("response_format") == "pcm"
    audio = samples if is_raw else _wav(samples, asked["input"])
    if asked.get("stream_format") != "sse":
        return Response(audio, media_type="audio/pcm" if is_raw else "audio/wav")
    delta = {"type": "speech.audio.delta", "audio": b64encode(audio).decode()}
    events = "".join(
        f"data: {to_json(each)}\n\n" for each in (delta, {"type": "speech.audio.done"})
    )
    return Response(events.encode(), media_type="text/event-stream")


def _note(hertz: int, seconds: float) -> bytes:
    count, step = int(seconds * _SAMPLES_PER_SECOND), math.tau * hertz / _SAMPLES_PER_SECOND
    # The note swells and fades, so that it starts and ends without a click.
    levels = (math.sin(step * at) * math.sin(math.pi * at / count) for at in range(count))
    return array("h", (int(8000 * level) for level in levels)).tobytes()


def _wav(samples: bytes, text: str) -> bytes:
    def chunk(name: bytes, content: bytes) -> bytes:
        return name + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)

    mono = struct.pack("<HHIIHH", 1, 1, _SAMPLES_PER_SECOND, 2 * _SAMPLES_PER_SECOND, 2, 16)
    comment = chunk(b"LIST", b"INFO" + chunk(b"ICMT", text.encode() + b"\0"))
    return chunk(b"RIFF", b"WAVE" + chunk(b"fmt ", mono) + comment + chunk(b"data", samples))


@post("/audio/transcriptions", status_code=200, request_max_body_size=MAX_FORM_BYTES)
async def _transcribe(request: _AnyRequest) -> Response[Any]:
    upload = await read_upload(request)
    milliseconds = (await read_audio(upload.data)).milliseconds
    seconds = milliseconds / 1000
    text = _comment_in(upload.data) or f"[scripted, not a real model] {seconds:g} seconds of audio."
    wanted = upload.fields.get("response_format")
    if wanted in ("srt", "vtt"):
        end = f"{time.strftime('%H:%M:%S', time.gmtime(seconds))}.{milliseconds % 1000:03}"
        times = f"00:00:00.000 --> {end}"
        head = f"WEBVTT\n\n{times}" if wanted == "vtt" else f"1\n{times.replace('.', ',')}"
        return Response(f"{head}\n{text}\n\n", media_type="text/plain")
    answer: Json = {"text": text, "usage": {"type": "duration", "seconds": math.ceil(seconds)}}
    if wanted in ("verbose_json", "diarized_json"):
        segment = {"id": 0, "start": 0, "end": seconds, "text": text}
        answer |= {"language": "english", "duration": seconds, "segments": [segment]}
    return Response(answer)


def _comment_in(wav: bytes) -> str:
    if (at := wav.find(_COMMENT, 0, 64)) < 0:
        return ""
    start = at + len(_COMMENT) + 4
    size = int.from_bytes(wav[start - 4 : start], "little")
    return wav[start : start + size].removesuffix(b"\0").decode(errors="replace")


ROUTES = [_embed, _draw, _speak, _transcribe]
