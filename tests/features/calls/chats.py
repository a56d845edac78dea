"""Making calls through Chat Completions, which stands here for every protocol."""

import asyncio
from contextlib import asynccontextmanager

PATH = "/openai/v1/chat/completions"


def body_of(content="Hi", **fields):
    messages = [{"role": "user", "content": content}]
    return {"model": "small", "user": "u1", "messages": messages} | fields


async def chat(app, content="Hi", *, key=None, headers=None, **fields):
    return await app.request("POST", PATH, body_of(content, **fields), key=key, headers=headers)


def start_chat(app, *arguments, **options):
    return asyncio.create_task(chat(app, *arguments, **options))


@asynccontextmanager
async def streaming(app, *, key=None, **fields):
    """Yield a response whose stream has begun, and hang up when the block ends."""
    body = body_of(stream=True, **fields)
    async with app.http.stream("POST", app.url + PATH, json=body, headers=app._headers(key)) as got:
        assert got.status_code == 200, await got.aread()
        yield got


def text_of(response):
    assert response.status_code == 200, response.text
    return response.json()["choices"][0]["message"]["content"]


def refusal_of(response):
    error = response.json()["error"]
    return response.status_code, error["code"], response.headers["x-should-retry"]


async def record_of(app, response):
    return await app.get(f"/v1/calls/{response.headers['backstay-call']}")


async def ended(installation, app, response):
    """Wait for a call whose client has gone to end, and return its record."""
    sql = "SELECT status <> 'running' FROM calls WHERE id = $1"
    await installation.until(sql, response.headers["backstay-call"])
    return await record_of(app, response)


async def until_running(installation, app, count):
    sql = "SELECT count(*) = $2 FROM calls WHERE tenant_id = $1 AND status = 'running'"
    await installation.until(sql, app.tenant_id, count)
