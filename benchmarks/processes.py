"""Servers in processes of their own, and what the operating system says they have used."""

import asyncio
import os
import socket
import sys
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import aiohttp
import psutil

_HOST = "127.0.0.1"
_START_SECONDS = 60

Program = str | Path  # a module, or an executable


class ProcessTree:
    def __init__(self, pid: int) -> None:
        self.root = psutil.Process(pid)

    def cpu_seconds(self) -> float:
        """User and system time, with that of the children that have ended."""
        total = 0.0
        for process in self._processes():
            with suppress(psutil.NoSuchProcess):
                times = process.cpu_times()
                total += times.user + times.system + times.children_user + times.children_system
        return total

    def resident_megabytes(self) -> float:
        return sum(float(process.memory_info().rss) for process in self._processes()) / 1e6

    def _processes(self) -> list[psutil.Process]:
        return [self.root, *self.root.children(recursive=True)]


@asynccontextmanager
async def serving(
    program: Program, *arguments: str, env: Mapping[str, str] = {}
) -> AsyncIterator[tuple[str, ProcessTree]]:
    """Run it with a port as its last argument, and give its URL once it answers."""
    with socket.create_server((_HOST, 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://{_HOST}:{port}"
    log = tempfile.TemporaryFile("w+")  # noqa: SIM115
    process = await _spawn(
        program,
        *arguments,
        str(port),
        env=env,
        stdout=asyncio.subprocess.DEVNULL,
        stderr=log.fileno(),
    )
    try:
        async with asyncio.timeout(_START_SECONDS):
            while not await _answers(url):
                if process.returncode is not None:
                    raise RuntimeError(f"{program} did not start")
                await asyncio.sleep(0.05)
        yield url, ProcessTree(process.pid)
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
        await process.wait()
        with log:
            log.seek(0)
            remarks = [line for line in log if " INFO " not in line]
        sys.stderr.writelines(remarks)
    if any(" ERROR " in line for line in remarks):
        raise RuntimeError(f"{program} logged an error")


async def run(program: Program, *arguments: str, env: Mapping[str, str]) -> str:
    """It must succeed. Returns what it printed."""
    process = await _spawn(program, *arguments, env=env, stdout=asyncio.subprocess.PIPE)
    output = (await process.communicate())[0].decode()
    if process.returncode:
        raise RuntimeError(f"`{program} {arguments[0]}` failed:\n{output}")
    return output


async def _spawn(
    program: Program,
    *arguments: str,
    env: Mapping[str, str],
    stdout: int | None = None,
    stderr: int | None = None,
) -> asyncio.subprocess.Process:
    # The figures are for default settings, whatever the shell has exported.
    inherited = {name: value for name, value in os.environ.items() if "BACKSTAY_" not in name}
    command = [str(program)] if isinstance(program, Path) else [sys.executable, "-m", program]
    return await asyncio.create_subprocess_exec(
        *command, *arguments, env={**inherited, **env}, stdout=stdout, stderr=stderr
    )


async def _answers(url: str) -> bool:
    try:
        async with aiohttp.request("GET", url):
            return True
    except aiohttp.ClientConnectionError:
        return False
