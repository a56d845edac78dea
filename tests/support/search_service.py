"""A search service on loopback that speaks as Brave, Tavily and SearXNG do."""

import pytest
from aiohttp import web

from tests.support.loopback import Loopback

KEY = "search-key-0123456789"


def result(name, content=None, **fields):
    content = content or f"All about {name}."
    return {"url": f"https://{name}.test/", "title": name.title(), "content": content} | fields


class SearchService(Loopback):
    """It answers with each of `answers` in turn, and then with the last one again.

    An answer is a list of results, or a whole response.
    """

    def __init__(self):
        self.answers, self.requests = [[result("masts"), result("stays")]], []

    async def serve(self, request):
        body = await request.json() if request.can_read_body else None
        self.requests.append((request, body))
        answer = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        if callable(answer):
            return answer()
        if request.path != "/res/v1/web/search":
            return web.json_response({"query": "", "results": answer})
        results = [
            {"url": each["url"], "title": each["title"], "description": each["content"]}
            for each in answer
        ]
        found = {"web": {"type": "search", "results": results}} if results else {}
        return web.json_response({"type": "search", **found})

    async def connect(self, app, kind="tavily"):
        settings = {"kind": kind, "base_url": self.url, "api_key": KEY}
        return await app.put("/v1/web-search", settings)


@pytest.fixture
async def web_search(app):
    """A service that the test's tenant already uses. A test's module must name this fixture."""
    async with SearchService() as service:
        await service.connect(app)
        yield service
