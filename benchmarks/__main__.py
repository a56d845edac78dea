"""Takes every measurement, or those named, of every contender. Exits 1 if a target is missed."""

import sys
from contextlib import AsyncExitStack

import uvloop

from benchmarks import measurements, report
from benchmarks.contenders import backstay, litellm, relay, turnstone
from benchmarks.postgres import start_postgres
from benchmarks.processes import serving
from benchmarks.rounds import Results, measure
from benchmarks.streams import open_client


def choose(names: list[str]) -> list[measurements.Measurement]:
    known = [each.name for each in measurements.ALL if each is not measurements.WARM_UP]
    if unknown := set(names).difference(known):
        sys.exit(f"There is no measurement {min(unknown)!r}. Choose from {', '.join(known)}.")
    wanted = [measurements.WARM_UP.name, *(names or known)]
    return [each for each in measurements.ALL if each.name in wanted]


async def main(chosen: list[measurements.Measurement]) -> int:
    results: Results = {}
    needed = {name for each in chosen if each is not measurements.WARM_UP for name in each.of}
    async with (
        start_postgres() as postgres,
        serving("benchmarks.servers.upstream") as (upstream_url, _),
        open_client(upstream_url) as upstream,
        AsyncExitStack() as running,
    ):
        contenders = [
            await running.enter_async_context(each.start(postgres, upstream_url))
            for each in (relay, turnstone, litellm, backstay)
            if each.NAME in needed
        ]
        bench = measurements.Bench(postgres, upstream)
        try:
            for measurement in chosen:
                print(f"{measurement.name}...", file=sys.stderr)
                results |= await measure(bench, contenders, measurement)
        finally:  # A measurement that fails must not cost the figures of those before it.
            print(f"\n{report.table(results)}\n\n{report.hardware(postgres.version)}.")

    print("Every answer's text and ending were right, and `backstay audit` passed.\n")
    targets = report.targets(results)
    for target, holds in targets.items():
        print(f"- {'Holds' if holds else 'MISSED'}: {target}")
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(uvloop.run(main(choose(sys.argv[1:]))))
