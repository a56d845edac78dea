"""A client of the streams. It checks each answer, since a wrong one could be cheap."""

import time
from collections.abc import AsyncIterator
from typing import Any
from uuid import uuid4

import aiohttp
import msgspec

from benchmarks.script import ANSWER, Pace


def open_client(
    url: str, headers: dict[str, str] | None = None, *, idle_seconds: float = 15
) -> aiohttp.ClientSession:
    """Keep `idle_seconds` below the server's, or a request may go to a closing connection."""
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=idle_seconds)
    timeout = aiohttp.ClientTimeout(total=None, sock_read=120)
    return aiohttp.ClientSession(
        url, headers=headers, connector=connector, timeout=timeout, raise_for_status=True
    )


async def call(http: aiohttp.ClientSession, method: str, path: str, body: object) -> Any:
    async with http.request(method, path, json=body) as response:
        return await response.json(content_type=None)


async def stream_turn(http: aiohttp.ClientSession, session: str, pace: Pace) -> float:
    """Take a turn in Backstay's protocol. Returns the seconds until its first token."""
    path, headers = f"/v1/sessions/{session}/stream", {"Idempotency-Key": uuid4().hex}
    text, last_type, first_token_at = "", None, 0.0
    sent_at = time.perf_counter()
    async with http.post(path, json={"input": pace}, headers=headers) as response:
        async for event in events_of(response):
            last_type = event["type"]
            if last_type == "message.delta":
                first_token_at = first_token_at or time.perf_counter()
                text += event["text"]
    if text != ANSWER or last_type != "turn.completed":
        raise RuntimeError(f"A turn ended with {last_type}, having said {text!r}")
    return first_token_at - sent_at


async def stream_call(http: aiohttp.ClientSession, base: str, user: str, pace: Pace) -> float:
    """Stream Chat Completions under `base`, and return the seconds until the first token."""
    messages = [{"role": "user", "content": pace}]
    body = {"model": "scripted", "messages": messages, "user": user, "stream": True}
    text, finish_reason, first_token_at = "", None, 0.0
    sent_at = time.perf_counter()
    async with http.post(f"{base}/chat/completions", json=body) as response:
        async for chunk in events_of(response):
            for choice in chunk["choices"]:
                finish_reason = choice.get("finish_reason") or finish_reason
                if content := choice["delta"].get("content"):
                    first_token_at = first_token_at or time.perf_counter()
                    text += content
    if text != ANSWER or finish_reason != "stop":
        raise RuntimeError(f"A call ended with {finish_reason}, having said {text!r}")
    return first_token_at - sent_at


async def events_of(response: aiohttp.ClientResponse) -> AsyncIterator[Any]:
    async for line in response.content:
        if line.startswith(b"data: {"):
            yield msgspec.json.decode(line.removeprefix(b"data: "))
