"""Running `backstay import` on ChatGPT's export, whose one array must be read as a stream."""

import asyncio
import json
import os
import random
import sys
import time
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from benchmarks.contenders.contender import Contender

_TOPICS = [f"topic{number}" for number in range(2000)]
_MESSAGES = 10
_WORDS = 60
_SAMPLE_SECONDS = 0.02


async def import_seconds_and_megabytes(
    contender: Contender, *sizes: int
) -> list[tuple[float, float]]:
    """For each number of chats, give the command's time from start to exit, and its peak memory."""
    key = (await contender.call("POST", "/v1/keys", {"name": "import"}))["key"]
    env = os.environ | {"BACKSTAY_URL": contender.url, "BACKSTAY_API_KEY": key}
    with TemporaryDirectory() as folder:
        file = Path(folder, "conversations.json")
        return [await asyncio.to_thread(_import, file, size, env) for size in sizes]


def _import(file: Path, size: int, env: dict[str, str]) -> tuple[float, float]:
    _write(file, size)
    command = [sys.executable, "-m", "backstay_cli", "import", file, f"--user=mover{size}"]
    started = time.perf_counter()
    peak = 0
    with psutil.Popen(command, env=env, stdout=PIPE, text=True) as process:
        # The kernel's own figure for the peak would include this process, which it was forked from.
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(_SAMPLE_SECONDS)
        elapsed, output = time.perf_counter() - started, process.stdout.read()
    if f"Added {size:,} sessions, {size * _MESSAGES:,} messages" not in output:
        raise RuntimeError(f"The import of {size} chats ended with: {output}")
    return elapsed, peak / 1e6


def _write(file: Path, size: int) -> None:
    chance = random.Random(0)
    with file.open("w") as out:
        for at in range(size):
            out.write(("," if at else "[") + json.dumps(_conversation(chance, at)))
        out.write("]")


def _conversation(chance: random.Random, at: int) -> dict[str, Any]:
    began = 1_700_000_000.5 + 3600 * at
    mapping: dict[str, Any] = {"0": {"parent": None, "message": None}}
    for step in range(1, _MESSAGES + 1):
        text = " ".join(chance.sample(_TOPICS, _WORDS))
        message = {
            "author": {"role": "user" if step % 2 else "assistant"},
            "create_time": began + step,
            "content": {"content_type": "text", "parts": [text]},
        }
        mapping[str(step)] = {"parent": str(step - 1), "message": message}
    return {
        "conversation_id": f"chat{at}",
        "title": f"Chat {at}",
        "create_time": began,
        "mapping": mapping,
        "current_node": str(_MESSAGES),
    }
