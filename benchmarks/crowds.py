"""Many turns at once: a crowd of streams, and one tenant's flood beside another's turns."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from itertools import cycle, islice
from statistics import median
from typing import NamedTuple

import aiohttp

from benchmarks.contenders.contender import USERS, Contender
from benchmarks.script import ANSWER, CROWD, Pace

FLOOD = 1000
_TURNS_AT_REST = 9


class Crowd(NamedTuple):
    failed: int
    repeated: int


async def stream_together(contender: Contender, upstream: aiohttp.ClientSession) -> Crowd:
    """The provider answers none until all are connected, so they cannot take turns."""
    sessions = await _open_sessions(contender, CROWD)
    before = await _calls_to(upstream)
    turns = (contender.take_turn(session, "together") for session in sessions)
    outcomes = await asyncio.gather(*turns, return_exceptions=True)
    failed = sum(isinstance(outcome, BaseException) for outcome in outcomes)
    return Crowd(failed, max(await _calls_to(upstream) - before - CROWD, 0))


async def delay_by_flood(flooder: Contender, neighbour: Contender, pace: Pace) -> float:
    """The seconds by which the neighbour's slowest turn was slower than its usual one.

    The neighbour alternates between a streamed and a queued turn, from when the flood's requests
    are sent, all at once, until its last turn has ended.
    """
    session, flooded = await neighbour.open_session(USERS[0]), await _open_sessions(flooder, FLOOD)

    async def queued() -> None:
        await _finish(neighbour, await neighbour.send(session, "burst"))

    async def flood() -> None:
        for turn in await asyncio.gather(*(flooder.send(each, pace) for each in flooded)):
            await _finish(flooder, turn)

    ways = (queued, lambda: neighbour.take_turn(session, "burst"))
    usual = {way: median([await _timed(way) for _ in range(_TURNS_AT_REST)]) for way in ways}
    flooding, delays = asyncio.create_task(flood()), []
    while not flooding.done():
        delays += [await _timed(way) - usual[way] for way in ways]
    await flooding
    return max(delays)


async def _open_sessions(contender: Contender, count: int) -> list[str]:
    return [await contender.open_session(user) for user in islice(cycle(USERS), count)]


async def _finish(contender: Contender, id: str) -> None:
    turn = await contender.call("GET", f"/v1/turns/{id}?wait=25", None)
    if turn["output_text"] != ANSWER:
        raise RuntimeError(f"A queued turn is {turn['status']}, and said {turn['output_text']!r}")


async def _timed(work: Callable[[], Awaitable[object]]) -> float:
    started = time.perf_counter()
    await work()
    return time.perf_counter() - started


async def _calls_to(upstream: aiohttp.ClientSession) -> int:
    async with upstream.get("/calls") as response:
        return int(await response.text())
