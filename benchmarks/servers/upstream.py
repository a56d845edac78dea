"""An OpenAI-compatible model that streams the script, one word to a chunk and to a write."""

import asyncio
import json
import sys

import uvloop
from aiohttp import web

from benchmarks.script import PACED_SECONDS, WORDS


def _chunk(**fields: object) -> bytes:
    envelope = {"id": "chatcmpl-0", "object": "chat.completion.chunk", "created": 0, "model": "m"}
    return f"data: {json.dumps(envelope | fields)}\n\n".encode()


def _choice(finish_reason: str | None = None, **delta: str) -> bytes:
    return _chunk(choices=[{"index": 0, "delta": delta, "finish_reason": finish_reason}])


_CHUNKS = [_choice(content=word) for word in WORDS]
_USAGE = {"prompt_tokens": 200, "completion_tokens": len(WORDS), "total_tokens": 200 + len(WORDS)}
_ENDING = _choice("stop") + _chunk(choices=[], usage=_USAGE) + b"data: [DONE]\n\n"


async def complete(request: web.Request) -> web.StreamResponse:
    paced = (await request.json())["messages"][-1]["content"] == "paced"
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    for chunk in _CHUNKS:
        await response.write(chunk)
        if paced:
            await asyncio.sleep(PACED_SECONDS)
    await response.write_eof(_ENDING)
    return response


if __name__ == "__main__":
    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    web.run_app(
        app, host="127.0.0.1", port=int(sys.argv[1]), print=None, loop=uvloop.new_event_loop()
    )
