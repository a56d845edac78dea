"""Events as server-sent events."""

import math
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import ClassVar

from litestar.response import Stream

from backstay_api.calls import Call
from backstay_api.problems import explain
from backstay_sessions.events import Frame
from backstay_tenancy.database import to_json
from backstay_tenancy.errors import NotFound, Unavailable

MEDIA_TYPE = "text/event-stream"
_HEARTBEAT_SECONDS = 10
_HEARTBEAT = ": still here\n\n"
LAST_WORD_SECONDS = 8  # a quiet feed lets us look at the clock only every five
_OUT_OF_TIME = "This stream has reached its time limit. The work goes on: reconnect to follow it."


Batches = AsyncGenerator[list[Frame], None]


def deadline_of(request: Call) -> float:
    """When the request will be cut off, by time.monotonic(). Only Lambda does that."""
    return float(request.scope["state"].get("deadline", math.inf))


class Dialect:
    """How a stream spells what happens. This one is Backstay's own; a protocol overrides it."""

    headers: ClassVar[dict[str, str]] = {}

    def opening(self) -> str:
        return ""

    def event(self, frame: Frame) -> str:
        id = "" if frame.id is None else f"id: {frame.id}\n"
        return f"{id}event: {frame.type}\ndata: {_on_one_line(frame.json)}\n\n"

    def closing(self) -> str:
        return ""

    def failure(self, error: Exception) -> str:
        if isinstance(error, NotFound):
            return ""  # the session was deleted, so nothing is running
        return f"event: error\ndata: {to_json(explain(error))}\n\n"


def _on_one_line(json: str) -> str:
    """JSON may hold these as they are, but readers such as httpx's end a line at each."""
    if json.isascii():
        return json
    return json.replace("\x85", r"\u0085").replace("\u2028", r"\u2028").replace("\u2029", r"\u2029")


async def event_stream(request: Call, batches: Batches, dialect: Dialect | None = None) -> Stream:
    """The first batch is read before answering, so that a refusal still gets its own status."""
    first, dialect = await anext(batches), dialect or Dialect()
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no", **dialect.headers}
    return Stream(
        _encode(request, dialect, first, batches),
        media_type=MEDIA_TYPE,
        headers=headers | request.answer_headers,
    )


async def _encode(
    request: Call, dialect: Dialect, first: list[Frame], rest: Batches
) -> AsyncIterator[str]:
    def spell(frames: list[Frame]) -> str:
        return "".join(map(dialect.event, request.shown(frames)))

    async with aclosing(rest):
        try:
            yield dialect.opening() + spell(first) or _HEARTBEAT
            last_write, ends_at = time.monotonic(), deadline_of(request) - LAST_WORD_SECONDS
            async for frames in rest:
                if frames or time.monotonic() - last_write > _HEARTBEAT_SECONDS:
                    yield spell(frames) or _HEARTBEAT
                    last_write = time.monotonic()
                if time.monotonic() > ends_at and not (frames and frames[-1].ends_turn):
                    raise Unavailable(_OUT_OF_TIME)
            last_word = dialect.closing()
        except Exception as error:
            last_word = dialect.failure(error)
        if last_word:
            yield last_word
