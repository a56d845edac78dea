"""Somebody's REST API on loopback, which records each request as it was on the wire."""

from collections import deque
from dataclasses import dataclass

from aiohttp import web

from tests.support.loopback import Loopback


@dataclass
class Received:
    method: str
    target: str
    headers: dict
    body: bytes


def answer(status=200, body=b"", content_type="application/json", **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return web.Response(status=status, body=body, headers={"content-type": content_type} | headers)


def spec_of(operation, method="post", path="/things", **rest):
    """A document whose one operation is `act`."""
    paths = {path: {method: {"operationId": "act", **operation}}}
    return {"openapi": "3.0.3", "paths": paths, **rest}


def body_of(schema, media_type="application/json", **media):
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema, **media}}}}


HANG_UP = object()


class ApiServer(Loopback):
    def __init__(self):
        self.requests = []
        self._script = deque()

    def script(self, *answers):
        self._script.extend(answers)

    async def serve(self, request):
        headers = {name.lower(): value for name, value in request.headers.items()}
        body = await request.content.read()
        self.requests.append(Received(request.method, request.raw_path, headers, body))
        reply = self._script.popleft() if self._script else answer(body=b'{"done": true}')
        if reply is HANG_UP:
            request.transport.close()
            return answer()
        return reply


async def offer(app, api, spec, *, expect=None, **settings):
    body = {"kind": "openapi", "url": api.url, "spec": spec, "auth": {"type": "none"}}
    body |= {"approvals": {"*": "allow"}}
    return await app.put("/v1/connectors/shop", body | settings, expect=expect)


async def run(app, tool, input):
    body = {"user": "u1", "tool": f"shop__{tool}", "input": input}
    return await app.post("/v1/tool-runs?wait=25", body)
