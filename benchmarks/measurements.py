"""The measurements. Each function is one round on one contender, and names the figures it gives."""

import asyncio
from collections.abc import Awaitable, Callable
from statistics import median

import aiohttp
from msgspec import Struct

from benchmarks.contenders.contender import Contender
from benchmarks.loads import Load
from benchmarks.postgres import Postgres
from benchmarks.streams import stream_completion

Figures = dict[str, float]

BURST_CPU = "Server CPU a turn, burst (ms)"
STATEMENTS = "SQL statements a turn, burst"
IDLE_MEMORY = "Idle memory after serving (MB)"

_IDLE_SECONDS = 1


class Bench(Struct, frozen=True):
    postgres: Postgres
    upstream: aiohttp.ClientSession


class Measurement(Struct, frozen=True):
    take: Callable[[Bench, Contender], Awaitable[Figures]]
    rounds: int = 1


async def memory_at_start(bench: Bench, contender: Contender) -> Figures:
    return {"Memory before the first turn (MB)": contender.processes.resident_megabytes()}


async def warm_up(bench: Bench, contender: Contender) -> Figures:
    """Fill the pool, and take each connection past the five runs after which plans are cached."""
    await (await _burst(contender)).run()
    return {}


async def burst_cpu(bench: Bench, contender: Contender) -> Figures:
    server, postgres = await _cpu_milliseconds(bench, await _burst(contender))
    return {BURST_CPU: server, "Postgres CPU a turn, burst (ms)": postgres}


async def paced_cpu(bench: Bench, contender: Contender) -> Figures:
    load = await Load.prepare(contender, "paced", at_once=16, sessions_each=1, turns_each=2)
    server, postgres = await _cpu_milliseconds(bench, load)
    return {"Server CPU a turn, paced (ms)": server, "Postgres CPU a turn, paced (ms)": postgres}


async def first_token(bench: Bench, contender: Contender) -> Figures:
    load = await Load.prepare(contender, "burst", at_once=1, sessions_each=8, turns_each=4)
    through = median(await load.run())
    direct = median([await stream_completion(bench.upstream, "burst") for _ in range(load.turns)])
    return {"Added time to first token, p50 (ms)": (through - direct) * 1000}


async def statements(bench: Bench, contender: Contender) -> Figures:
    load = await _burst(contender)
    counted = await bench.postgres.count(contender.database, load.run)
    return {
        STATEMENTS: counted.sent / load.turns,
        "The same, with nested statements": counted.with_nested / load.turns,
    }


async def idle_memory(bench: Bench, contender: Contender) -> Figures:
    await asyncio.sleep(_IDLE_SECONDS)
    return {IDLE_MEMORY: contender.processes.resident_megabytes()}


ALL = [
    Measurement(memory_at_start),
    Measurement(warm_up),
    Measurement(burst_cpu, rounds=7),
    Measurement(paced_cpu, rounds=3),
    Measurement(first_token, rounds=5),
    Measurement(statements),
    Measurement(idle_memory),
]


async def _burst(contender: Contender) -> Load:
    return await Load.prepare(contender, "burst", at_once=16, sessions_each=3, turns_each=4)


async def _cpu_milliseconds(bench: Bench, load: Load) -> list[float]:
    """A turn's share of the server's CPU time, and of Postgres's."""
    trees = [load.contender.processes, bench.postgres.processes]
    before = [tree.cpu_seconds() for tree in trees]
    await load.run()
    return [
        (tree.cpu_seconds() - start) * 1000 / load.turns
        for tree, start in zip(trees, before, strict=True)
    ]
