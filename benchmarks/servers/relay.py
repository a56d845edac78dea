"""The floor: a stored, billed, streamed turn, with no authentication, tenancy or recovery.

A burst turn makes 11 statements: six to admit, one for its deltas and four to settle. Like
Backstay, it sends a delta at most every 25 ms, and stores four batches a second.
"""

import os
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import asyncpg
import httpx
import msgspec
from httpx_aiohttp import AiohttpTransport
from litestar import Litestar, Request, post
from litestar.datastructures import State
from litestar.response import Stream

_HOLD_MICROS = 5000
_GAP_SECONDS = 0.025
_BATCH_SECONDS = 0.25


class NewTurn(msgspec.Struct):
    input: str


class Turn(msgspec.Struct):
    id: str
    session: str
    user: str
    history: list[dict[str, str]]


@post("/v1/sessions/{session:str}/stream", status_code=200)
async def stream_turn(request: Request[Any, Any, State], session: str, data: NewTurn) -> Stream:
    state = request.app.state
    turn = await _admit(state.pool, request.headers["idempotency-key"], session, data.input)
    return Stream(_relay(state.pool, state.http, turn), media_type="text/event-stream")


async def _admit(pool: asyncpg.Pool, id: str, session: str, input: str) -> Turn:
    async with pool.acquire() as db, db.transaction():
        await db.execute("INSERT INTO turns VALUES ($1, $2, 'running')", id, session)
        user = await db.fetchval(
            """
            UPDATE accounts a SET held = held + $2 FROM sessions s
            WHERE s.id = $1 AND a.user_id = s.user_id RETURNING a.user_id
            """,
            session, _HOLD_MICROS,
        )  # fmt: skip
        await db.execute("INSERT INTO messages VALUES ($1, DEFAULT, 'user', $2)", session, input)
        history = await db.fetch(
            "SELECT role, content FROM messages WHERE session_id = $1 ORDER BY position", session
        )
    return Turn(id, session, user, [dict(message) for message in history])


async def _relay(pool: asyncpg.Pool, http: httpx.AsyncClient, turn: Turn) -> AsyncIterator[bytes]:
    deltas: list[str] = []
    usage: dict[str, int] = {}
    stored, stored_at = 0, time.monotonic()
    unsent, sent_at = "", 0.0
    async for chunks in _call_model(http, turn):
        usage = chunks[-1].get("usage") or usage
        choices = (choice for chunk in chunks for choice in chunk["choices"])
        unsent += "".join(choice["delta"].get("content", "") for choice in choices)
        if unsent and (usage or time.monotonic() - sent_at >= _GAP_SECONDS):  # usage comes last
            deltas.append(unsent)
            yield _event("message.delta", text=unsent)
            unsent, sent_at = "", time.monotonic()
        if time.monotonic() - stored_at > _BATCH_SECONDS:
            await _store(pool, turn, deltas[stored:])
            stored, stored_at = len(deltas), time.monotonic()
    await _store(pool, turn, deltas[stored:])
    charge = usage["prompt_tokens"] + 2 * usage["completion_tokens"]
    await _settle(pool, turn, "".join(deltas), charge)
    yield _event("turn.completed", charge_micros=charge)


async def _call_model(http: httpx.AsyncClient, turn: Turn) -> AsyncIterator[list[Any]]:
    """The chunks of each network read."""
    body = {"model": "m", "messages": turn.history, "stream": True}
    async with http.stream("POST", "/chat/completions", json=body) as response:
        unread = b""
        async for data in response.aiter_raw():
            *events, unread = (unread + data).split(b"\n\n")
            payloads = (event.removeprefix(b"data: ") for event in events)
            if chunks := [msgspec.json.decode(each) for each in payloads if each != b"[DONE]"]:
                yield chunks


async def _store(pool: asyncpg.Pool, turn: Turn, deltas: list[str]) -> None:
    await pool.execute(
        "INSERT INTO deltas (turn_id, text) SELECT $1, unnest($2::text[])", turn.id, deltas
    )


async def _settle(pool: asyncpg.Pool, turn: Turn, answer: str, charge: int) -> None:
    async with pool.acquire() as db, db.transaction():
        await db.execute(
            """
            WITH end_turn AS (UPDATE turns SET status = 'completed' WHERE id = $1)
            INSERT INTO messages VALUES ($2, DEFAULT, 'assistant', $3)
            """,
            turn.id, turn.session, answer,
        )  # fmt: skip
        await db.execute(
            """
            WITH record_charge AS (INSERT INTO entries VALUES ($1, $2, $3))
            UPDATE accounts SET balance = balance - $3, held = held - $4 WHERE user_id = $2
            """,
            turn.id, turn.user, charge, _HOLD_MICROS,
        )  # fmt: skip


def _event(type: str, **fields: object) -> bytes:
    data = msgspec.json.encode({"type": type, **fields})
    return b"event: %s\ndata: %s\n\n" % (type.encode(), data)


async def _keep_session(_: object) -> None:
    """The pool's default reset would add statements to each use of a connection."""


@asynccontextmanager
async def _connections(app: Litestar) -> AsyncIterator[None]:
    database_url, upstream_url = os.environ["DATABASE_URL"], os.environ["UPSTREAM_URL"]
    transport = AiohttpTransport(limits=httpx.Limits(max_connections=None))
    async with (
        asyncpg.create_pool(database_url, min_size=0, reset=_keep_session) as app.state.pool,
        httpx.AsyncClient(base_url=upstream_url, transport=transport) as app.state.http,
    ):
        yield


def create_app() -> Litestar:
    return Litestar(
        [stream_turn], lifespan=[_connections], logging_config=None, openapi_config=None
    )


if __name__ == "__main__":
    import uvicorn  # which the relay's Lambda handler does without

    uvicorn.run(
        create_app(),
        host="127.0.0.1",
        port=int(sys.argv[1]),
        loop="uvloop",
        http="httptools",
        ws="none",
        log_level="warning",
        access_log=False,
        timeout_keep_alive=75,
    )
