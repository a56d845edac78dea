"""The `sweeper` function, which runs each minute.

It wakes overdue jobs, ends dead calls, fires schedules, sweeps the outbox and applies retention.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from backstay_core.database import end_stalled_transactions
from backstay_core.logs import logger
from backstay_features.calls.expiry import end_expired_calls
from backstay_features.schedules.runner import fire_due_schedules
from backstay_functions.assembly import run_housekeeping
from backstay_functions.lambdas.environment import invocation, loop, outbox, queue, runtime
from backstay_jobs.jobs import find_due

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
        async with _time_share("schedules", 2 / 3, deadline):
            await fire_due_schedules(runtime)
    finally:  # These run even if the queue has failed, since they do not need it.
        async with _time_share("calls", 1 / 3, deadline):
            await end_expired_calls(runtime.database)
        async with _time_share("the outbox", 1 / 2, deadline):
            await outbox.sweep()
        async with _time_share("retention", 1, deadline):
            await run_housekeeping(runtime.database)
    return {"woken": len(overdue)}


@asynccontextmanager
async def _time_share(name: str, share: float, deadline: float) -> AsyncIterator[None]:
    """Stop the block after `share` of the time that is left, so that it starves no later one."""
    try:
        async with asyncio.timeout(share * (deadline - time.monotonic())):
            yield
    except TimeoutError:
        logger.warning("%s ran out of time, and goes on in the next sweep", name)
