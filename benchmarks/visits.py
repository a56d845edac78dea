"""What the soak's clients do. Each visit is a new user's, and ends in a way of its own."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any
from uuid import uuid4

import aiohttp

from benchmarks.contenders.contender import CREDIT_MICROS, Contender
from benchmarks.script import WORDS
from benchmarks.streams import open_client

_MIDWAY_SECONDS = 0.3  # through a paced answer


async def converse(contender: Contender) -> None:
    async with _visitor(contender) as (_, session):
        for pace in ("burst", "paced", "burst", "burst"):
            await contender.take_turn(session, pace)


async def queue_three(contender: Contender) -> None:
    async with _visitor(contender) as (_, session):
        turns = [await contender.send(session, "burst") for _ in range(3)]
        await _expect(contender, f"/v1/turns/{turns[-1]}", "completed")


async def hang_up(contender: Contender) -> None:
    async with _visitor(contender) as (_, session):
        await _stream_midway(contender, session)
        await _stream_midway(contender, session)  # which is queued, and so follows the log
        await contender.take_turn(session, "burst")


async def cancel(contender: Contender) -> None:
    async with _visitor(contender) as (_, session):
        turn = await contender.send(session, "paced")
        await asyncio.sleep(_MIDWAY_SECONDS)
        await contender.call("POST", f"/v1/turns/{turn}/cancel", None)
        await _expect(contender, f"/v1/turns/{turn}", "cancelled", "completed")


async def delete_midway(contender: Contender) -> None:
    async with _visitor(contender) as (_, session):
        await _stream_midway(contender, session)
        await contender.call("DELETE", f"/v1/sessions/{session}", None)


async def meet_a_broken_provider(contender: Contender) -> None:
    async with _visitor(contender) as (_, session):
        await _expect(contender, f"/v1/turns/{await contender.send(session, 'refused')}", "failed")


async def run_code(contender: Contender) -> None:
    async with _visitor(contender) as (user, _):
        body = {"user": user, "tool": "run_python", "input": {"code": "print(6 * 7)"}}
        run = await contender.call("POST", "/v1/tool-runs", body)
        await _expect(contender, f"/v1/tool-runs/{run['id']}", "succeeded")


async def approve_a_client_tool(contender: Contender) -> None:
    tool = {"kind": "client", "description": "Asks.", "approval": "ask_user"}
    await contender.call("PUT", "/v1/tools/ask", tool | {"input_schema": {"type": "object"}})
    async with _visitor(contender) as (user, _):
        body = {"user": user, "tool": "ask", "input": {}}
        path = f"/v1/tool-runs/{(await contender.call('POST', '/v1/tool-runs', body))['id']}"
        for action, answer in (("approve", {}), ("result", {"output": "Yes."})):
            await _expect(contender, path, "waiting")
            await contender.call("POST", f"{path}/{action}", answer)
        await _expect(contender, path, "succeeded")


async def use_both_protocols(contender: Contender) -> None:
    """With a user's token, on a connection of its own."""
    message = {"id": "first", "role": "user", "parts": [{"type": "text", "text": "paced"}]}
    bodies = {
        "/v1/chat": {"id": "chat", "model": "scripted", "messages": [message]},
        "/openai/v1/responses": {"model": "scripted", "input": "burst", "stream": True},
    }
    async with _visitor(contender) as (user, _):
        token = (await contender.call("POST", f"/v1/users/{user}/tokens", {}))["token"]
        async with open_client(contender.url, {"Authorization": f"Bearer {token}"}) as http:
            for path, body in bodies.items():
                async with http.post(path, json=body) as response:
                    if WORDS[-1] not in await response.text():
                        raise RuntimeError(f"The answer from {path} was not whole")


async def lack_credit(contender: Contender) -> None:
    try:
        await contender.take_turn(await contender.open_session(uuid4().hex), "burst")
    except aiohttp.ClientResponseError as refusal:
        if refusal.status == 402:
            return
    raise RuntimeError("A user with no credit was not refused with 402")


VISITS = [
    converse,
    queue_three,
    hang_up,
    cancel,
    delete_midway,
    meet_a_broken_provider,
    run_code,
    approve_a_client_tool,
    use_both_protocols,
    lack_credit,
]


@asynccontextmanager
async def _visitor(contender: Contender) -> AsyncIterator[tuple[str, str]]:
    user = uuid4().hex
    await contender.call("POST", f"/v1/users/{user}/grants", {"amount_micros": CREDIT_MICROS})
    yield user, await contender.open_session(user)
    await contender.call("GET", f"/v1/users/{user}/ledger", None)


async def _stream_midway(contender: Contender, session: str) -> None:
    with suppress(TimeoutError):
        await asyncio.wait_for(contender.take_turn(session, "paced"), _MIDWAY_SECONDS)


async def _expect(contender: Contender, path: str, *statuses: str) -> None:
    found: Any = await contender.call("GET", f"{path}?wait=25", None)
    if found["status"] not in statuses:
        raise RuntimeError(f"{path} is {found['status']}: {found['error']}")
