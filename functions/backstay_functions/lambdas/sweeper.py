"""The `sweeper` function, each minute: wakes overdue work, drains the outbox, applies retention."""

from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from backstay_functions.assembly import apply_retention
from backstay_functions.lambdas.environment import logger, loop, outbox, queue, runtime
from backstay_sessions.engine.jobs import find_due

_JOBS_PER_TENANT = 1000


@logger.inject_lambda_context(log_event=False)
def handler(event: dict[str, Any], context: LambdaContext) -> dict[str, int]:
    return loop.run_until_complete(_sweep())


async def _sweep() -> dict[str, int]:
    overdue = await find_due(runtime.database, _JOBS_PER_TENANT)
    try:
        await queue.wake(*overdue)
    finally:  # these need no queue
        await outbox.sweep()
        await apply_retention(runtime.database)
    return {"woken": len(overdue)}
