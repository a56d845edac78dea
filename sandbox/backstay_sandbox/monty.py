"""Runs a subset of Python on Monty, an interpreter with no access to the host or the network.

Each run has a worker process of its own, which Monty starts with an empty environment, and a
temporary folder, which Monty lets it see and nothing else.
pydantic_monty is imported on first use, to stay out of the API's cold start.
"""

from __future__ import annotations

import asyncio
import math
import subprocess
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from backstay_sandbox import endings, workspace
from backstay_sandbox.contract import Execution, Limits
from backstay_sandbox.echo import with_echo
from backstay_sandbox.endings import Ending
from backstay_sandbox.output import fit_output
from backstay_sandbox.slots import Slots
from backstay_tenancy.errors import Unavailable

if TYPE_CHECKING:
    from pydantic_monty import AsyncMontySession, MontyError

_START_SECONDS = 10
_GRACE_SECONDS = 0.25  # for the worker to stop by itself and hand over an unfinished line
_FILE_OPERATIONS = 1000
_OUT_OF_MEMORY = ("MemoryError: memory limit exceeded", "MemoryError: the worker exceeded")


class MontySandbox:
    name = "monty"
    description = (
        "Run Python code and get what it prints. Each run starts fresh, with no network, input() "
        "or third-party packages. Modules: math, statistics, decimal, random, datetime, "
        "time, json, csv, re, collections, itertools, functools, dataclasses, hashlib, base64. "
        "Not supported: yield, del, method decorators, subclassing built-in types or exceptions. "
        f"{workspace.HOW_TO_USE_FILES} A run may make {_FILE_OPERATIONS} file operations, so "
        "write each file in one call."
    )

    def __init__(self, workers: int = 8) -> None:
        self._slots = Slots(workers)

    async def run(
        self,
        code: str,
        limits: Limits,
        on_start: Callable[[], None] = lambda: None,
        tenant_id: str = "",
        files: Mapping[str, bytes] = {},
        user: str = "",
    ) -> Execution:
        async with self._slots.take(tenant_id), _folder(files) as folder, _worker(limits) as worker:
            on_start()
            return await _execute(worker, code, limits, folder)


@asynccontextmanager
async def _folder(files: Mapping[str, bytes]) -> AsyncIterator[Path]:
    """One thread fills and removes it, so a cancel cannot make the two overlap."""
    thread = ThreadPoolExecutor(1)
    async with AsyncExitStack() as stack:
        stack.callback(thread.shutdown, wait=False)
        try:
            folder = Path(tempfile.mkdtemp(prefix="backstay-run-"))
            stack.push_async_callback(lambda: asyncio.wrap_future(thread.submit(_remove, folder)))
            await asyncio.wrap_future(thread.submit(workspace.lay_out, folder, files))
        except OSError as error:
            raise Unavailable(
                f"The sandbox's temporary folder cannot be used: {error.strerror}. "
                "Try again, or ask the operator to check TMPDIR."
            ) from None
        yield folder


def _remove(folder: Path) -> None:
    """Code can nest folders deeper than `shutil.rmtree` can recurse."""
    subprocess.run(["/bin/rm", "-rf", folder], env={}, check=False)


@asynccontextmanager
async def _worker(limits: Limits) -> AsyncIterator[AsyncMontySession]:
    """Leaving the block ends the process, even in the middle of a run."""
    async with AsyncExitStack() as stack:
        try:
            from pydantic_monty import AsyncMonty

            pool = await stack.enter_async_context(
                AsyncMonty(min_processes=0, max_processes=1, max_checkouts_per_worker=1)
            )
            checkout = pool.checkout(
                # The worker keeps its own time limit too, in case this process is killed.
                limits={
                    "max_memory": limits.memory_bytes,
                    "max_feed_duration_secs": limits.seconds,
                    "max_suspensions": _FILE_OPERATIONS,
                },
                print_flush_interval=0,  # what a killed worker still buffers is lost
                os_policy={"sleep_system_max": math.inf},  # else long sleeps silently end early
            )
            async with asyncio.timeout(_START_SECONDS):
                worker = await stack.enter_async_context(checkout)
                await worker.get_session_id()  # a round trip: later failures are the code's
        except Exception as error:
            raise Unavailable(
                "The Monty sandbox did not start, so no code ran. Try again; if this persists, "
                "reinstall pydantic-monty or point MONTY_BIN at its program."
            ) from error
        yield worker


async def _execute(worker: AsyncMontySession, code: str, limits: Limits, folder: Path) -> Execution:
    from pydantic_monty import CollectStreams, MontyError, MountDir

    # A Python callback would run on the event loop, where endless printing starves everything.
    collector_bytes = limits.output_bytes + endings.OUTPUT_SLACK_BYTES
    printed = CollectStreams(collector_bytes)
    program = with_echo(code, limits.output_bytes)
    mount = MountDir(
        host_path=folder,
        virtual_path="/work",
        mode="read-write",
        write_bytes_limit=workspace.SCRATCH_BYTES,
    )

    started = time.monotonic()
    try:
        with mount:
            async with asyncio.timeout(limits.seconds + _GRACE_SECONDS):
                await worker.feed_run(program, print_callback=printed, mount=mount)
        ending = Ending()
    except TimeoutError:
        ending = endings.timed_out(limits.seconds)
    except MontyError as error:
        ending = _explain(error, limits, collector_bytes)
    seconds = time.monotonic() - started
    # Our clock decides: Monty's leaves out sleep, and code can raise TimeoutError itself.
    if seconds >= limits.seconds:
        ending = endings.timed_out(limits.seconds)

    files, overflow = await asyncio.to_thread(workspace.collect, folder, limits.file_bytes)
    failure, detail, traceback = endings.together(ending, overflow)
    output = fit_output(printed.output, traceback, limits.output_bytes)
    return Execution(*output, min(seconds, limits.seconds), failure, detail, files)


def _explain(error: MontyError, limits: Limits, collector_bytes: int) -> Ending:
    from pydantic_monty import MontyRuntimeError, MontySyntaxError

    if not isinstance(error, MontyRuntimeError | MontySyntaxError):
        return endings.CRASHED
    ending = endings.raised(error.display("type-msg"), error.display())
    if not ending.detail.startswith(_OUT_OF_MEMORY):
        return ending
    if ending.detail.endswith(f"> {collector_bytes} bytes"):  # a full collector says the same
        return endings.FLOODED
    return endings.out_of_memory(limits.memory_bytes, ending.traceback)
