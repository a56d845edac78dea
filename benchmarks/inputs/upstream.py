"""The far side of every call that the server makes: a model, a tool and a web page, on loopback."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress

from aiohttp import web
from msgspec import json


def reply(deltas: Iterable[dict[str, object]], finish_reason: str = "stop") -> bytes:
    """A whole streamed answer in OpenAI Chat's format, with one event for each delta."""
    chunks: list[object] = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": finish_reason}]})
    chunks.append({"choices": [], "usage": {"prompt_tokens": 1, "completion_tokens": 1}})
    return b"".join(b"data: %b\n\n" % json.encode(each) for each in chunks) + b"data: [DONE]\n\n"


def says(text: str) -> bytes:
    return reply([{"content": text}])


def calls(tool: str, input: object, times: int = 1) -> bytes:
    function = {"name": tool, "arguments": json.encode(input).decode()}
    each = ({"index": n, "id": f"call_{n}", "function": function} for n in range(times))
    return reply(({"tool_calls": [call]} for call in each), "tool_calls")


def claude_says(pieces: Iterable[str]) -> bytes:
    """A whole streamed answer in Anthropic's format: signed thinking, and then the text."""

    def block(index: int, kind: str, deltas: list[dict[str, str]]) -> list[object]:
        start = {"type": kind, kind: ""}
        return [
            {"type": "content_block_start", "index": index, "content_block": start},
            *({"type": "content_block_delta", "index": index, "delta": each} for each in deltas),
            {"type": "content_block_stop", "index": index},
        ]

    usage = {"input_tokens": 1, "output_tokens": 1}
    thought = {"type": "thinking_delta", "thinking": "Hm."}
    events = [
        {"type": "message_start", "message": {"role": "assistant", "content": [], "usage": usage}},
        *block(0, "thinking", [thought, {"type": "signature_delta", "signature": "s" * 400}]),
        *block(1, "text", [{"type": "text_delta", "text": each} for each in pieces]),
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]
    return b"".join(b"data: %b\n\n" % json.encode(each) for each in events)


class Upstream:
    """Model calls get `replies` in order and then a short answer. Any other path gets `body`."""

    def __init__(self) -> None:
        self.url = ""
        self.replies: deque[bytes] = deque()
        self.body: bytes | Callable[[bytes], bytes] = b"{}"
        self.content_type = "application/json"
        self.is_answering = asyncio.Event()
        self.is_answering.set()

    def answer_with(
        self, body: bytes | Callable[[bytes], bytes], content_type: str = "application/json"
    ) -> None:
        """Set `body`. A function is given the body of each request."""
        self.body, self.content_type = body, content_type

    async def serve(self, request: web.Request) -> web.Response:
        asked = b""
        with suppress(ConnectionError):
            asked = await request.content.read()
        is_claude = request.path.endswith("/messages")
        if not (is_claude or request.path.endswith("/chat/completions")):
            body = self.body(asked) if callable(self.body) else self.body
            return web.Response(body=body, content_type=self.content_type)
        await self.is_answering.wait()
        usual = claude_says(["Done."]) if is_claude else says("Done.")
        answer = self.replies.popleft() if self.replies else usual
        return web.Response(body=answer, content_type="text/event-stream")


@asynccontextmanager
async def start_upstream() -> AsyncIterator[Upstream]:
    upstream, app = Upstream(), web.Application()
    app.router.add_route("*", "/{path:.*}", upstream.serve)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
        upstream.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        yield upstream
    finally:
        await runner.cleanup()
