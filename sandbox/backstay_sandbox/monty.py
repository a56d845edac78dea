"""Runs a subset of Python on Monty, an interpreter with no access to files or the network.

Each run has a worker process of its own, which Monty starts with an empty environment.
pydantic_monty is imported on first use, to stay out of the API's cold start.
"""

from __future__ import annotations

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING, NamedTuple

from backstay_sandbox.contract import Execution, Failure, Limits
from backstay_sandbox.echo import with_echo
from backstay_sandbox.output import fit_output
from backstay_tenancy.errors import Unavailable

if TYPE_CHECKING:
    from pydantic_monty import AsyncMontySession, MontyError

_START_SECONDS = 10
_GRACE_SECONDS = 0.25  # for the worker to stop by itself and hand over an unfinished line
_OUTPUT_SLACK_BYTES = 8 * 2**20  # printing this far past the output limit fails the run
_DETAIL_LENGTH = 200
_OUT_OF_MEMORY = ("MemoryError: memory limit exceeded", "MemoryError: the worker exceeded")


class _Ending(NamedTuple):
    failure: Failure | None = None
    detail: str = ""
    traceback: str = ""


class MontySandbox:
    name = "monty"
    description = (
        "Run Python code and get what it prints. Each run starts fresh, with no files, network, "
        "input() or third-party packages. Modules: math, statistics, decimal, random, datetime, "
        "time, json, csv, re, collections, itertools, functools, dataclasses, hashlib, base64. "
        "Not supported: yield, del, method decorators, subclassing built-in types or exceptions."
    )

    def __init__(self, workers: int = 8) -> None:
        self._slots = asyncio.Semaphore(workers)
        # No tenant can take more than half, so a flood leaves room for the others.
        self._shares = defaultdict[str, asyncio.Semaphore](
            lambda: asyncio.Semaphore(math.ceil(workers / 2))
        )

    async def run(
        self,
        code: str,
        limits: Limits,
        on_start: Callable[[], None] = lambda: None,
        tenant_id: str = "",
    ) -> Execution:
        async with self._shares[tenant_id], self._slots, _worker(limits) as worker:
            on_start()
            return await _execute(worker, code, limits)

    async def close(self) -> None:
        """No worker outlives its run, so there is nothing to release."""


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


async def _execute(worker: AsyncMontySession, code: str, limits: Limits) -> Execution:
    from pydantic_monty import CollectStreams, MontyError

    # A Python callback would run on the event loop, where endless printing starves everything.
    collector_bytes = limits.output_bytes + _OUTPUT_SLACK_BYTES
    printed = CollectStreams(collector_bytes)
    program = with_echo(code, limits.output_bytes)
    timed_out = _Ending("timeout", f"The code ran for more than {limits.seconds:g} seconds.")

    started = time.monotonic()
    try:
        async with asyncio.timeout(limits.seconds + _GRACE_SECONDS):
            await worker.feed_run(program, print_callback=printed)
        ending = _Ending()
    except TimeoutError:
        ending = timed_out
    except MontyError as error:
        ending = _explain(error, limits, collector_bytes)
    seconds = time.monotonic() - started
    # Our clock decides: Monty's leaves out sleep, and code can raise TimeoutError itself.
    if seconds >= limits.seconds:
        ending = timed_out

    output = fit_output(printed.output, ending.traceback, limits.output_bytes)
    return Execution(*output, min(seconds, limits.seconds), ending.failure, ending.detail)


def _explain(error: MontyError, limits: Limits, collector_bytes: int) -> _Ending:
    from pydantic_monty import MontyRuntimeError, MontySyntaxError

    if not isinstance(error, MontyRuntimeError | MontySyntaxError):
        return _Ending("exception", "The interpreter crashed while running the code.")
    summary = error.display("type-msg")[:_DETAIL_LENGTH].splitlines()[0]
    if not summary.startswith(_OUT_OF_MEMORY):
        return _Ending("exception", summary, error.display())
    if summary.endswith(f"> {collector_bytes} bytes"):  # a full collector reports the same error
        return _Ending("exception", "The code printed far more than the output limit.")
    detail = f"The code needed more than {limits.memory_bytes / 2**20:g} MiB of memory."
    return _Ending("memory_limit", detail, error.display())
