"""The `sweeper` function, which runs each minute.

It wakes overdue jobs, does the features' periodic work, sweeps the outbox and applies retention.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from backstay_core.database import end_stalled_transactions
from backstay_core.logs import logger
from backstay_functions.assembly import periodic_work
from backstay_functions.lambdas.environment import invocation, loop, outbox, queue, runtime
from backstay_jobs.jobs import find_due
from backstay_jobs.periodic import PeriodicWork

_JOBS_PER_TENANT = 1000
_CLOSING_SECONDS = 3


def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, int]:
    with invocation(context.aws_request_id, context.get_remaining_time_in_millis()) as deadline:
        return loop.run_until_complete(_sweep(deadline - _CLOSING_SECONDS))


async def _sweep(deadline: float) -> dict[str, int]:
    overdue = []
    try:
        async with _time_share("waking", 1 / 2, deadline):
            await end_stalled_transactions(runtime.database)
            overdue = await find_due(runtime.database, _JOBS_PER_TENANT)
            await queue.wake(*overdue)
    finally:  # The rest runs even if the queue has failed, since it does not need the queue.
        await _run_all(periodic_work(outbox), deadline)
    return {"woken": len(overdue)}


async def _run_all(work: list[PeriodicWork], deadline: float) -> None:
    """Run each piece of work in turn. A failure is raised only after the rest have run."""
    if not work:
        return
    first, *rest = work
    try:
        async with _time_share(first.name, 1 / 2 if rest else 1, deadline):
            await first.run(runtime)
    finally:
        await _run_all(rest, deadline)


@asynccontextmanager
async def _time_share(name: str, share: float, deadline: float) -> AsyncIterator[None]:
    """Stop the block after `share` of the time that is left, so that it starves no later one."""
    try:
        async with asyncio.timeout(share * (deadline - time.monotonic())):
            yield
    except TimeoutError:
        logger.warning("%s ran out of time, and goes on in the next sweep", name)
