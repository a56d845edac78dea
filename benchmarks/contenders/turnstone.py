"""Turnstone, the fastest comparable server that stores its turns, with its default settings.

It runs from an environment of its own, which `make bench` installs beside ours.
"""

import asyncio
import re
import secrets
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import Any

import aiohttp

from benchmarks.contenders.contender import Contender
from benchmarks.postgres import Postgres
from benchmarks.processes import ProcessTree, run, serving
from benchmarks.script import ANSWER, Pace
from benchmarks.streams import events_of, open_client

NAME = "Turnstone"
_DATABASE = "turnstone"
_PROGRAMS = Path(sys.prefix, "turnstone", "bin")
_CONFIG = """
[models.local]
provider = "openai-compatible"
base_url = "{upstream_url}/v1"
api_key = "unused"
model = "m"
context_window = 1000000
"""
_OPEN_SESSIONS = 50  # beyond which it unloads the one that has been idle longest
_IDLE_SECONDS = 4  # it closes a connection after five, about the time between two of its rounds


class _Client:
    """A session's events come on a stream that stays open from turn to turn."""

    def __init__(self, http: aiohttp.ClientSession) -> None:
        self._http = http
        self._streams: dict[str, tuple[aiohttp.ClientResponse, AsyncIterator[Any]]] = {}

    async def open_session(self, user: str) -> str:
        if len(self._streams) == _OPEN_SESSIONS:
            oldest = next(iter(self._streams))
            self._streams.pop(oldest)[0].close()
            await self._post(f"{oldest}/close")
        session: str = (await self._post("new", name=secrets.token_hex(8)))["ws_id"]
        response = await self._http.get(f"/v1/api/workstreams/{session}/events?user_turn=1")
        self._streams[session] = response, events_of(response)
        return session

    async def take_turn(self, session: str, pace: Pace) -> float:
        text, first_token_at, sent_at = "", 0.0, time.perf_counter()
        sending = asyncio.create_task(self._post(f"{session}/send", message=pace))
        async for event in self._streams[session][1]:
            if event["type"] == "content":
                first_token_at = first_token_at or time.perf_counter()
                text += event["text"]
            elif event["type"] == "error" or (text and event.get("state") == "idle"):
                break
        await sending
        if text != ANSWER:
            raise RuntimeError(f"A turn of Turnstone's said {text!r}")
        return first_token_at - sent_at

    def close(self) -> None:
        for response, _ in self._streams.values():
            response.close()

    async def _post(self, path: str, **body: str) -> Any:
        async with self._http.post(f"/v1/api/workstreams/{path}", json=body) as response:
            return await response.json()


@asynccontextmanager
async def start(postgres: Postgres, upstream_url: str) -> AsyncIterator[Contender]:
    database_url = postgres.cluster.database(_DATABASE).admin_url
    with TemporaryDirectory() as home, NamedTemporaryFile("w", suffix=".toml") as config:
        print(_CONFIG.format(upstream_url=upstream_url), file=config, flush=True)
        env = {
            "HOME": home,
            "TURNSTONE_AUTO_CLOUD_METADATA": "0",  # or it probes a cloud's metadata address
            "TURNSTONE_CONFIG": config.name,
            "TURNSTONE_DB_BACKEND": "postgresql",
            "TURNSTONE_DB_URL": database_url.replace("postgresql:", "postgresql+psycopg:"),
            "TURNSTONE_JWT_SECRET": secrets.token_hex(32),
        }
        token = await _create_token(env)
        async with _serving(env, token, "bench") as (client, processes):
            yield Contender(
                name=NAME,
                database=_DATABASE,
                processes=processes,
                open_session=client.open_session,
                take_turn=client.take_turn,
                start_cold=partial(_start_cold, env, token),
                prune_deltas=partial(asyncio.sleep, 0),  # it stores none
            )


async def _create_token(env: dict[str, str]) -> str:
    admin = partial(run, _PROGRAMS / "turnstone-admin", env=env)
    made = await admin("create-admin", "--username", "bench", "--password", secrets.token_hex(8))
    user, *_ = re.findall(r"\b[0-9a-f]{32}\b", made)
    made = await admin("create-token", "--user", user, "--scopes", "read,write,approve")
    return str(re.findall(r"\bts_\w{20,}", made)[0])


@asynccontextmanager
async def _serving(
    env: dict[str, str], token: str, node: str
) -> AsyncIterator[tuple[_Client, ProcessTree]]:
    program, env = _PROGRAMS / "turnstone-server", env | {"TURNSTONE_NODE_ID": node}
    options = ("--host", "127.0.0.1", "--log-level", "WARNING", "--port")
    async with (
        serving(program, *options, env=env) as (url, tree),
        open_client(url, {"Authorization": f"Bearer {token}"}, idle_seconds=_IDLE_SECONDS) as http,
    ):
        with closing(_Client(http)) as client:
            yield client, tree


async def _start_cold(env: dict[str, str], token: str, session: str) -> float:
    """It has no handler, so this is a second server, up to its answer to a new session."""
    started = time.perf_counter()
    async with _serving(env, token, "cold") as (client, _):
        await client.open_session("")
        return time.perf_counter() - started
