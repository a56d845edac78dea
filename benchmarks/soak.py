"""Ten minutes of mixed work on one `backstay serve`, to see whether anything in it grows.

Run with `make soak`. It exits 1 if something does.
"""

import asyncio
import os
import random
import signal
import sys
import time
from collections import Counter
from statistics import median
from tempfile import NamedTemporaryFile
from typing import IO, NamedTuple

import uvloop

from benchmarks import report
from benchmarks.contenders import backstay
from benchmarks.contenders.contender import Contender
from benchmarks.postgres import Postgres, connect, start_postgres
from benchmarks.processes import serving
from benchmarks.visits import VISITS

_MINUTES = 10
_CLIENTS = 16
_REST_SECONDS = 2


class Sample(NamedTuple):
    megabytes: float
    database_connections: int
    open_files: int  # with sockets
    threads: int
    tasks: int


# The allocator drifts, and each client may or may not leave a connection to be kept alive.
_SLACK = Sample(megabytes=2, database_connections=0, open_files=_CLIENTS, threads=0, tasks=0)


async def work_for_a_minute(contender: Contender, chance: random.Random) -> Counter[str]:
    done, until = Counter[str](), time.monotonic() + 60

    async def client() -> None:
        while time.monotonic() < until:
            visit = chance.choice(VISITS)
            await visit(contender)
            done[visit.__name__] += 1

    await asyncio.gather(*(client() for _ in range(_CLIENTS)))
    return done


async def sample(postgres: Postgres, contender: Contender, task_counts: IO[str]) -> Sample:
    """At rest. Tasks are the fewest of five counts, since the process's own duties come and go."""
    await asyncio.sleep(_REST_SECONDS)
    server = contender.processes.root
    for _ in range(5):
        server.send_signal(signal.SIGUSR1)
        await asyncio.sleep(0.11)
    async with connect(postgres.cluster.superuser_url) as superuser:
        sql = "SELECT count(*) FROM pg_stat_activity WHERE datname = $1 AND usename IS NOT NULL"
        connections = await superuser.fetchval(sql, contender.database)
    return Sample(
        contender.processes.resident_megabytes(),
        connections,
        server.num_fds(),
        server.num_threads(),
        min(map(int, task_counts.readlines())),
    )


def growth(samples: list[Sample]) -> list[str]:
    """What is usually higher in the last three minutes than ever in the first half."""
    columns = zip(Sample._fields, _SLACK, zip(*samples, strict=True), strict=True)
    return [
        name
        for name, slack, values in columns
        if median(values[-3:]) > max(values[: len(values) // 2]) + slack
    ]


async def main() -> int:
    done, samples, chance = Counter[str](), [], random.Random(0)
    with NamedTemporaryFile("r") as task_counts:
        os.environ["TASK_COUNTS"] = task_counts.name
        async with (
            start_postgres() as postgres,
            serving("benchmarks.servers.upstream") as (upstream_url, _),
            backstay.start(postgres, upstream_url, "benchmarks.servers.counted") as contender,
        ):
            for minute in range(1, _MINUTES + 1):
                done += await work_for_a_minute(contender, chance)
                samples.append(await sample(postgres, contender, task_counts))
                print(f"Minute {minute}: {done.total()} visits, {samples[-1]}", flush=True)
    print(f"\n{dict(done)}\n{report.hardware(postgres.version)}. `backstay audit` passed.")
    grown = growth(samples)
    print(f"GREW: {', '.join(grown)}" if grown else "Nothing grew.")
    return 1 if grown else 0


if __name__ == "__main__":
    sys.exit(uvloop.run(main()))
