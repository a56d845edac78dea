"""Collections as an app uses them, and a provider that embeds a text by the topics of its words."""

import asyncio
import re

from aiohttp import web

from tests.support.loopback import Loopback

# Words of one topic mean the same to this provider, though they have no letters in common.
TOPICS = [{"car", "automobile"}, {"doctor", "physician"}, {"refund", "reimbursement"}]
TOKENS = 10  # Each text counts as this many, and each costs one micro.


class Embedder(Loopback):
    """`texts` are those that it has answered. `status` makes it fail, and `hold` makes it wait."""

    url_path = "/v1"

    def __init__(self):
        self.texts, self.status, self.requests, self.waiting = [], 200, 0, 0
        self._free_requests, self._open = None, asyncio.Event()
        self._arrival = asyncio.Condition()

    def hold(self, after=0):
        """Answer `after` more batches, and then none until `release`. Queries are answered."""
        self._free_requests = after
        self._open.clear()

    def release(self):
        self._free_requests = None
        self._open.set()

    async def holding(self, count=1):
        async with asyncio.timeout(30), self._arrival:
            await self._arrival.wait_for(lambda: self.waiting >= count)

    async def serve(self, request):
        body = await request.json()
        texts, self.requests = body["input"], self.requests + 1
        if self.status != 200:
            return web.json_response({"error": {"message": "At our-host."}}, status=self.status)
        if self._free_requests is not None and "Section" in texts[0]:
            self._free_requests -= 1
            if self._free_requests < 0:
                await self._wait()
        self.texts += texts
        data = [{"index": n, "embedding": _vector(t, body["model"])} for n, t in enumerate(texts)]
        return web.json_response({"data": data, "usage": {"prompt_tokens": TOKENS * len(texts)}})

    async def _wait(self):
        async with self._arrival:
            self.waiting += 1
            self._arrival.notify_all()
        try:
            await self._open.wait()
        finally:
            self.waiting -= 1

    async def offer(self, app, model="topics-v1", alias="embed"):
        """A model whose name ends in `v2` has its topics in the opposite order."""
        await app.add_provider(self, "embedder")
        body = {
            "provider": "embedder",
            "model": model,
            "kind": "embedding",
            "price": {"input": "1"},
        }
        await app.put(f"/v1/models/{alias}", body)


def _vector(text, model):
    words = set(re.findall(r"\w+", text.lower()))
    vector = [float(bool(words & topic)) for topic in TOPICS]
    return [*(vector[::-1] if model.endswith("v2") else vector), 0.01]


def sections(count, word="text"):
    """Make Markdown that gives `count` passages, each of which has `word`."""
    return "\n\n".join(f"# Section {n}\n\nThis {word} is number {n}." for n in range(count))


async def new_collection(client, **fields):
    return (await client.post("/v1/collections", {"name": "Notes", **fields}, expect=201))["id"]


async def add(client, collection, text=None, *, wait=25, expect=202, key=None, **fields):
    body = fields if text is None else {"text": text, **fields}
    path = f"/v1/collections/{collection}/documents?wait={wait}"
    return await client.post(path, body, expect=expect, key=key)


async def settled(client, document):
    return await client.get(f"/v1/documents/{document['id']}?wait=25")


async def search(client, collection, query, *, expect=200, **fields):
    path = f"/v1/collections/{collection}/search"
    return await client.post(path, {"query": query, **fields}, expect=expect)


async def found(client, collection, query, **fields):
    """Return the text of each result."""
    return [each["text"] for each in (await search(client, collection, query, **fields))["data"]]
