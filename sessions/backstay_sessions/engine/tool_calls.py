"""The step that runs a tool, for a turn or directly."""

import math
import time

from backstay_billing.holds import Bill, Quote, Shortfall, place_hold, settle, void
from backstay_sandbox.contract import Execution, Limits
from backstay_sessions.engine.journal import Journal
from backstay_sessions.engine.leases import Lease
from backstay_sessions.engine.run_states import CANCELLED, end_run, move_run
from backstay_sessions.engine.runtime import Runtime
from backstay_sessions.engine.steps import Plan, Wait, Yield
from backstay_sessions.engine.turn_states import resume_turn
from backstay_sessions.statuses import Failure
from backstay_sessions.tools.catalog import ToolSettings, get_settings
from backstay_sessions.tools.runs import Dispatch, RunState, ToolRun
from backstay_tenancy.errors import Unavailable
from backstay_tenancy.ids import new_id

_SHORTEST_RUN_SECONDS = 1


def quote_run(settings: ToolSettings) -> Quote:
    shortest = min(settings.timeout_seconds, _SHORTEST_RUN_SECONDS)
    return Quote(
        most_micros=settings.price_micros + _time_price(settings, settings.timeout_seconds),
        least_micros=settings.price_micros + _time_price(settings, shortest),
    )


async def plan_tool_call(journal: Journal, lease: Lease, state: RunState) -> Plan:
    run = state.run
    turn = journal.turns[run.turn_id] if run.turn_id else None
    if turn and run.tool in turn.doubtful_tools and not run.decided_by:
        return Wait("approval", run.id, run.id)
    settings = await get_settings(journal.tx, run.tool)
    seconds = lease.allowance(settings.timeout_seconds)
    if seconds is None:
        return Yield()

    hold, quote = None, quote_run(settings)
    if quote.most_micros:
        placed = await place_hold(journal.tx, run.user, quote)
        if isinstance(placed, Shortfall):
            return Wait.for_credit(placed, run.id)
        hold = placed
        if hold.amount_micros < quote.most_micros:
            for_time = hold.amount_micros - settings.price_micros
            seconds = min(seconds, for_time * 1000 // settings.price_micros_per_second / 1000)

    if turn:
        resume_turn(journal, turn)
    state.dispatch = Dispatch(new_id("try"), settings, seconds, hold)
    move_run(journal, run, "running")
    return ToolCall(run, state.dispatch)


class ToolCall:
    def __init__(self, run: ToolRun, dispatch: Dispatch) -> None:
        self._run = run
        self._dispatch = dispatch
        self._outcome: Execution | Unavailable | None = None  # None if it was stopped
        self._started_at: float | None = None
        self._seconds = 0.0

    async def perform(self, runtime: Runtime, lease: Lease) -> None:
        limits = Limits(seconds=self._dispatch.seconds)
        work = runtime.sandbox.run(
            self._run.input["code"], limits, self._start_clock, lease.tenant_id
        )
        try:
            self._outcome = await lease.unless_interrupted(work, may_stop=self._may_stop)
        except Unavailable as error:
            self._outcome = error
        if isinstance(self._outcome, Execution):
            self._seconds = self._outcome.seconds
        elif self._outcome is None and self._started_at is not None:
            self._seconds = min(time.monotonic() - self._started_at, limits.seconds)

    async def is_intended(self, journal: Journal, lease: Lease) -> bool:
        open_runs = journal.turns[lease.job_id].open_runs if lease.session_id else [lease.job_id]
        if self._run.id not in open_runs:
            return False
        return (await journal.run(self._run.id)).dispatch == self._dispatch

    async def record(self, journal: Journal, lease: Lease) -> None:
        state = await journal.run(self._run.id)
        state.dispatch, run, outcome = None, state.run, self._outcome
        error: Failure | None = CANCELLED
        if isinstance(outcome, Unavailable):
            error = Failure.of(outcome)
        elif outcome:
            error = Failure(outcome.failure, outcome.detail) if outcome.failure else None
            run.output = {
                "stdout": outcome.stdout,
                "stderr": outcome.stderr,
                "truncated": outcome.truncated,
                "files": [],
            }
        await self._charge(journal, run, succeeded=error is None)
        journal.jobs[lease.job_id].failures = 0
        if outcome is None:
            end_run(journal, run, "cancelled", error)
        else:
            end_run(journal, run, "failed" if error else "succeeded", error)

    def _may_stop(self) -> bool:
        """Only what could be run again may be stopped halfway. The rest ends with its result."""
        return self._dispatch.settings.idempotent or self._started_at is None

    def _start_clock(self) -> None:
        self._started_at = time.monotonic()

    async def _charge(self, journal: Journal, run: ToolRun, *, succeeded: bool) -> None:
        """Time in the sandbox is always paid for, and the run's own price only on success."""
        hold, settings = self._dispatch.hold, self._dispatch.settings
        if hold is None:
            return
        micros = _time_price(settings, self._seconds) + settings.price_micros * succeeded
        if not micros:
            await void(journal.tx, hold)
            return
        bill = Bill(
            charge_micros=micros,
            cost_micros=0,
            usage={"runs": int(succeeded), "milliseconds": _milliseconds(self._seconds)},
            unit_prices={
                "price_micros": settings.price_micros,
                "price_micros_per_second": settings.price_micros_per_second,
            },
            session_id=run.session_id,
            turn_id=run.turn_id,
            tool_run_id=run.id,
            tool=run.tool,
        )
        run.charge_micros = await settle(journal.tx, hold, bill)


def _milliseconds(seconds: float) -> int:
    return math.ceil(round(seconds * 1000, 6))


def _time_price(settings: ToolSettings, seconds: float) -> int:
    return -(-settings.price_micros_per_second * _milliseconds(seconds) // 1000)
