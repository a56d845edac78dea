"""Calls of each protocol through a `stream` function, from the checkout or from a bundle.

`after` makes a context manager that is entered as soon as a response has ended, which is when
Lambda would freeze the function. The charge is checked inside it.
"""

import asyncio
from contextlib import asynccontextmanager, nullcontext

from aiohttp import web

from tests.support.lambdas import adapted
from tests.support.media import MediaProvider, wav
from tests.support.provider import Gate, says, text

_MESSAGES = {"model": "small", "messages": [{"role": "user", "content": "Hi"}]}
CHATS = {
    "/openai/v1/chat/completions": _MESSAGES | {"user": "u1"},
    "/anthropic/v1/messages": _MESSAGES | {"max_tokens": 100, "metadata": {"user_id": "u1"}},
    "/openai/v1/responses": {"model": "small", "input": "Hi", "user": "u1", "store": False},
}


@asynccontextmanager
async def invoking(streams, path, body=None, *, key=None):
    """Yield the chunks of a streamed answer, and hang up when the block ends."""
    body, headers = body or CHATS[path] | {"stream": True}, streams._headers(key) | adapted()
    async with streams.http.stream("POST", streams.url + path, json=body, headers=headers) as got:
        assert got.status_code == 200, await got.aread()
        yield got.aiter_bytes()


async def read_until(chunks, wanted):
    seen = b""
    while wanted not in seen:
        seen += await anext(chunks)


async def assert_each_protocol_streams_and_is_charged(app, streams, provider, after=nullcontext):
    for count, path in enumerate(CHATS, 1):
        provider.script([text("Early"), gate := Gate(), says("Late")])
        async with invoking(streams, path) as chunks:
            await read_until(chunks, b"Early")
            gate.open()
            assert b"Late" in b"".join([each async for each in chunks])
        async with after():
            assert await app.charges() == [20] * count, path


async def assert_media_is_uploaded_and_streamed(app, streams, after=nullcontext):
    heard, audio = asyncio.Event(), wav(250)  # At 4 MB, this is near the most that Lambda takes.
    prices = {
        "transcription": {"minute": "0.06"},
        "speech": {"characters": "15"},
        "embedding": {"input": "1"},
        "image": {"image": "0.001"},
    }

    async def in_two_parts(body, request):
        response = web.StreamResponse(headers={"content-type": "audio/mpeg"})
        await response.prepare(request)
        await response.write(b"\xff\x00")
        await heard.wait()
        await response.write(b"\xfe")
        return response

    @asynccontextmanager
    async def charging(micros):
        before = sum(await app.charges())
        yield
        async with after():
            assert sum(await app.charges()) - before == micros

    async with MediaProvider() as media:
        await app.add_provider(media, "media")
        for kind, price in prices.items():
            model = {"provider": "media", "model": "theirs", "kind": kind, "price": price}
            await app.put(f"/v1/models/{kind}", model)

        media.answer = {"text": "Heard."}
        form = {"data": {"model": "transcription", "user": "u1"}, "files": {"file": ("a", audio)}}
        async with charging(250_000):
            got = await streams.post("/openai/v1/audio/transcriptions", headers=adapted(), **form)
        assert got["text"] == "Heard."
        assert media.bodies[0]["file"][1] == audio

        media.answer = in_two_parts
        body = {"model": "speech", "voice": "alloy", "input": "Hi", "user": "u1"}
        async with charging(30), invoking(streams, "/openai/v1/audio/speech", body) as chunks:
            await read_until(chunks, b"\xff\x00")
            heard.set()
            assert [each async for each in chunks] == [b"\xfe"]

        media.answer = {"data": [{"index": 0, "embedding": [0.5]}], "usage": {"prompt_tokens": 1}}
        body = {"model": "embedding", "input": "Hi", "user": "u1"}
        async with charging(1):
            got = await streams.post("/openai/v1/embeddings", body, headers=adapted())
        assert got["data"][0]["embedding"] == [0.5]

        media.answer = {"data": [{"b64_json": "QUJD"}]}
        body = {"model": "image", "prompt": "A boat.", "user": "u1"}
        async with charging(1000):
            got = await streams.post("/openai/v1/images/generations", body, headers=adapted())
        assert got["data"] == media.answer["data"]
