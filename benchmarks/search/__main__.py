"""Runs the parts that the arguments name, or all of them. Exits 1 if a target is missed."""

import sys
import time
from tempfile import TemporaryDirectory

import uvloop

from benchmarks import report
from benchmarks.contenders.backstay import install
from benchmarks.postgres import start_postgres
from benchmarks.search.growth import growth
from benchmarks.search.ingestion import ingestion
from benchmarks.search.quality import embeddings, memories, words
from benchmarks.search.sites import DATABASE, Figure, Site

PARTS = {part.__name__: part for part in (words, memories, embeddings, growth, ingestion)}


def _line(figure: Figure) -> str:
    least = "" if figure.least is None else f"at least {figure.least:.3f}"
    most = "" if figure.most is None else f"at most {figure.most}"
    return f"{figure.name:<48} {figure.value:>9.3f}  {least}{most}{'  MISSED' * figure.is_missed}"


async def main(wanted: list[str]) -> int:
    if not PARTS.keys() >= set(wanted):
        sys.exit(f"The parts are: {', '.join(PARTS)}.")
    missed = []
    with TemporaryDirectory(prefix="backstay-bench-", dir="/var/tmp") as files:
        async with start_postgres() as postgres:
            env = await install(postgres.cluster.database(DATABASE))
            site = Site(postgres, env | {"BACKSTAY_FILES": files})
            for name in wanted or PARTS:
                started = time.perf_counter()
                async for figure in PARTS[name](site):
                    print(_line(figure).rstrip(), flush=True)
                    missed += [figure.name] * figure.is_missed
                print(f"({name} took {time.perf_counter() - started:.0f} s)\n", flush=True)
            print(report.hardware(postgres.version))
    print(f"MISSED: {'; '.join(missed)}" if missed else "Every target holds.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(uvloop.run(main(sys.argv[1:])))
