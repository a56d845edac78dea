"""The results as Markdown, ready for the docs, and whether they meet the targets."""

import platform
import re
from pathlib import Path

import psutil

from benchmarks.contenders import backstay, relay
from benchmarks.measurements import BURST_CPU, IDLE_MEMORY, STATEMENTS
from benchmarks.rounds import Results


def table(results: Results) -> str:
    names = list(results[BURST_CPU])
    others = [name for name in names if name != backstay.NAME]
    head = ["", *names, *(f"÷ {name}" for name in others)]
    rows = [
        [
            figure,
            *(f"{values[name]:.1f}" for name in names),
            *(f"{values[backstay.NAME] / values[name]:.2f}" for name in others),
        ]
        for figure, values in results.items()
    ]
    widths = [max(map(len, column)) for column in zip(head, *rows, strict=True)]
    rule = ["-" * widths[0], *(":".rjust(width, "-") for width in widths[1:])]
    return "\n".join(_line(cells, widths) for cells in (head, rule, *rows))


def targets(results: Results) -> dict[str, bool]:
    cpu = results[BURST_CPU]
    return {
        "at most 20 SQL statements a burst turn": results[STATEMENTS][backstay.NAME] <= 20,
        "at most twice the relay's CPU a burst turn": cpu[backstay.NAME] <= 2 * cpu[relay.NAME],
        "at most 90 MB when idle": results[IDLE_MEMORY][backstay.NAME] <= 90,
    }


def hardware(postgres_version: str) -> str:
    return (
        f"{_processor()}, {psutil.cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 1e9:.0f} GB, {platform.system()}, "
        f"Python {platform.python_version()}, PostgreSQL {postgres_version} with fsync on"
    )


def _line(cells: list[str], widths: list[int]) -> str:
    padded = [cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:])]
    return f"| {' | '.join(padded)} |"


def _processor() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return named[1] if named else platform.machine()
