"""The step that calls a model."""

import asyncio
import random
from datetime import timedelta
from functools import partial

from backstay_billing.holds import Shortfall, place_hold
from backstay_models.aliases import find_route
from backstay_models.calls import call_model
from backstay_models.replies import ProviderError, Reply
from backstay_sessions.engine import attempts
from backstay_sessions.engine.deltas import Deltas
from backstay_sessions.engine.jobs import MAX_FAILURES
from backstay_sessions.engine.journal import Journal
from backstay_sessions.engine.leases import Lease
from backstay_sessions.engine.prompts import Draft, draft_call
from backstay_sessions.engine.run_states import admit_runs, read_call
from backstay_sessions.engine.runtime import Runtime
from backstay_sessions.engine.steps import Plan, Wait, Yield
from backstay_sessions.engine.turn_states import resume_turn
from backstay_sessions.statuses import Failure
from backstay_sessions.turns import Attempt, TurnState
from backstay_tenancy.ids import new_id
from backstay_tenancy.vault import SecretUnreadable

_LONGEST_CALL_SECONDS = 600
_LONGEST_RETRY_SECONDS = 900  # the most that SQS can delay a wake-up
_FIRST_RETRY_SECONDS = 0.25
_UNCERTAIN = ("provider_timeout", "provider_stream_broken")  # the rest are outright refusals


async def plan_model_call(
    runtime: Runtime, journal: Journal, lease: Lease, state: TurnState
) -> Plan:
    seconds = lease.allowance(_LONGEST_CALL_SECONDS)
    if seconds is None:
        return Yield()
    turn = state.turn
    assert turn.model is not None
    draft = await draft_call(runtime, journal, await find_route(journal.tx, turn.model))
    hold = await place_hold(journal.tx, turn.user, draft.quote)
    if isinstance(hold, Shortfall):
        return Wait.for_credit(hold)

    resume_turn(journal, state)
    cap = draft.output_cap(hold.amount_micros)
    state.attempt = Attempt(
        message_id=new_id("msg"),
        first_event_id=journal.next_event_id,
        origin=draft.route.target.origin,
        hold=hold,
        tariff=draft.tariff,
        likely_input_tokens=draft.likely_input_tokens,
        max_output_tokens=cap,
        capped_by_credit=cap < draft.route.model.max_output_tokens,
    )
    message_id = state.attempt.message_id
    journal.emit("message.started", turn.id, message_id=message_id, model=turn.model)
    return ModelCall(draft, state.attempt, seconds, Deltas(lease, message_id, journal.tx.now))


class ModelCall:
    def __init__(self, draft: Draft, attempt: Attempt, seconds: float, deltas: Deltas) -> None:
        self._draft = draft
        self._attempt = attempt
        self._seconds = seconds
        self._deltas = deltas
        self._reply = Reply()
        self._error: ProviderError | None = None

    async def perform(self, runtime: Runtime, lease: Lease) -> None:
        try:
            await lease.unless_interrupted(
                self._call(runtime, lease), tick=partial(self._deltas.store, runtime.database)
            )
        except ProviderError as error:
            self._error = error
        except SecretUnreadable as error:
            self._error = ProviderError(error.code, error.detail)
        except TimeoutError:
            detail = f"The provider did not finish within {self._seconds:.0f} seconds."
            self._error = ProviderError("provider_timeout", detail, retryable=True)

    async def is_intended(self, journal: Journal, lease: Lease) -> bool:
        return journal.turns[lease.job_id].attempt == self._attempt

    async def record(self, journal: Journal, lease: Lease) -> None:
        state, reply = journal.turns[lease.job_id], self._reply
        produced = attempts.Produced(reply.text, reply.reasoning, reply.calls, reply.usage)
        if self._error:
            may_have_worked = produced or self._error.code in _UNCERTAIN
            await attempts.discard(journal, state, produced if may_have_worked else None)
            self._retry_or_fail(journal, state, self._error)
            return
        for frame in self._deltas.unstored:
            journal.log(frame)
        if reply.finish_reason is None:
            await attempts.cut_short(journal, state, produced)
            return

        # A reply that was cut off or refused may hold half a call, so none of its calls run.
        whole_calls = reply.calls if reply.finish_reason == "stop" else []
        asked = [read_call(journal, call) for call in whole_calls]
        await attempts.keep(journal, state, produced, "completed", [part for part, _ in asked])
        admit_runs(journal, state, asked)
        state.steps += 1
        journal.jobs[lease.job_id].failures = 0
        if not asked:
            out_of_credit = reply.finish_reason == "length" and self._attempt.capped_by_credit
            state.turn.finish_reason = "credit_limit" if out_of_credit else reply.finish_reason

    async def _call(self, runtime: Runtime, lease: Lease) -> None:
        route = self._draft.route
        async with asyncio.timeout(self._seconds):
            await call_model(
                runtime.egress,
                route.target,
                route.endpoint.credentials(runtime.vault, lease.tenant_id),
                self._draft.rendered,
                max_output_tokens=self._attempt.max_output_tokens,
                idle_seconds=route.endpoint.timeout_seconds,
                reply=self._reply,
                on_delta=self._deltas.add,
            )

    @staticmethod
    def _retry_or_fail(journal: Journal, state: TurnState, error: ProviderError) -> None:
        job = journal.jobs[state.turn.id]
        backoff = _FIRST_RETRY_SECONDS * 2**job.failures * random.uniform(0.5, 1)
        delay = max(backoff, error.retry_after or 0)
        job.failures += 1
        if error.retryable and job.failures < MAX_FAILURES and delay <= _LONGEST_RETRY_SECONDS:
            journal.schedule(job, journal.tx.now + timedelta(seconds=delay))
        else:
            state.turn.error = Failure.of(error)
