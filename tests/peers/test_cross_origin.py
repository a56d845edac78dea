"""An app's page on another origin, in a real browser."""

import pytest
from aiohttp import web

from tests.peers.test_oidc import page  # noqa: F401
from tests.support.identity import Identity
from tests.support.loopback import serving

pytestmark = pytest.mark.peers

VISIT = """async ([api, token, expired, secretKey]) => {
  const call = (credential, path, body) => fetch(api + path, {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: {
      authorization: `Bearer ${credential}`,
      "content-type": "application/json",
      "idempotency-key": path,
    },
  });
  const session = await (await call(token, "/v1/sessions", {model: "small"})).json();
  const again = await call(token, "/v1/sessions", {model: "small"});
  const stream = await call(token, `/v1/sessions/${session.id}/stream`, {input: "Hi"});
  const declared = {name: "a.txt", media_type: "text/plain", size: 2};
  const {id, upload} = await (await call(token, "/v1/files", declared)).json();
  await fetch(upload.url, {method: upload.method, headers: upload.headers, body: "hi"});
  const file = await (await call(token, `/v1/files/${id}`)).json();
  return {
    replayed: again.headers.get("idempotent-replayed"),
    streamed: (await stream.text()).includes("event: turn.completed"),
    downloaded: await (await fetch(file.download_url)).text(),
    expired: (await (await call(expired, "/v1/sessions")).json()).code,
    secretKey: await call(secretKey, "/v1/sessions").then(() => "read", () => "blocked"),
  };
}"""


async def blank(request):
    return web.Response(text="<title>App</title>", content_type="text/html")


async def test_only_an_allowed_page_can_chat_and_upload(app, page):  # noqa: F811
    async with Identity() as identity, serving(blank) as ours, serving(blank) as other:
        await identity.trust(app)
        await app.patch("/v1/tenant", {"allowed_origins": [ours]})
        callers = (identity.user(app), identity.user(app, exp=1), app)
        given = [app.url, *(caller.credential for caller in callers)]

        await page.goto(other)
        with pytest.raises(Exception, match="Failed to fetch"):
            await page.evaluate(VISIT, given)
        assert (await app.get("/v1/sessions"))["data"] == []

        await page.goto(ours)
        assert await page.evaluate(VISIT, given) == {
            "replayed": "true",
            "streamed": True,
            "downloaded": "hi",
            "expired": "unauthenticated",
            "secretKey": "blocked",
        }
