"""The step that calls a model, for an answer or for a summary that makes room for one."""

from functools import partial

from msgspec import structs

from backstay_billing.holds import Shortfall, place_hold
from backstay_models.aliases import Route
from backstay_models.replies import ProviderError, Reply
from backstay_models.transcript import TextPart
from backstay_sessions.engine import attempts, outcomes
from backstay_sessions.engine.compaction import choose_cut, draft_compaction, fit_results
from backstay_sessions.engine.connecting import plan_connectors
from backstay_sessions.engine.deltas import Deltas
from backstay_sessions.engine.journal import Journal
from backstay_sessions.engine.leases import Lease
from backstay_sessions.engine.prompts import Draft, draft_answer
from backstay_sessions.engine.routing import (
    Unsuitable,
    announce_route,
    check_affordable,
    check_capable,
    choose_route,
    rule_out,
)
from backstay_sessions.engine.runtime import Runtime
from backstay_sessions.engine.slots import leave_line, take_slot
from backstay_sessions.engine.steps import Plan, Wait, Yield
from backstay_sessions.engine.turn_states import resume_turn
from backstay_sessions.turns import Attempt, TurnState
from backstay_tenancy.ids import new_id

_LONGEST_CALL_SECONDS = 600


async def plan_model_call(
    runtime: Runtime, journal: Journal, lease: Lease, state: TurnState
) -> Plan | None:
    """None if there is no call to make, in which case the turn has its finish reason or error."""
    needs_connectors = journal.session.bindings and not state.compact_before
    if needs_connectors and (first := await plan_connectors(runtime, journal, lease, state)):
        return first
    seconds = lease.allowance(_LONGEST_CALL_SECONDS)
    if seconds is None:
        return Yield()
    while isinstance(route := await choose_route(journal, state), Route):
        try:
            return await _plan_on(runtime, journal, lease, state, route, seconds)
        except Unsuitable as reason:
            rule_out(state, route.model.alias, reason)
    return route


async def _plan_on(
    runtime: Runtime, journal: Journal, lease: Lease, state: TurnState, route: Route, seconds: float
) -> Plan | None:
    chosen = await _choose_request(runtime, journal, state, route)
    if chosen is None:
        return None
    (draft, through), turn, job = chosen, state.turn, journal.jobs[lease.job_id]

    if route.model.alias != state.model:
        await check_affordable(journal, state, draft)
    quote = structs.replace(draft.quote, agent=journal.session.agent).within(turn.budget_micros)
    if quote is None:
        turn.finish_reason = "credit_limit"
        return None
    if full := await take_slot(journal, job, route.model):
        return full
    hold = await place_hold(journal.tx, turn.user, quote)
    if isinstance(hold, Shortfall):
        await leave_line(journal, job)
        return Wait.for_credit(hold)

    resume_turn(journal, state)
    announce_route(journal, state, route.model.alias)
    cap = draft.output_cap(hold.amount_micros)
    attempt = state.attempt = Attempt(
        message_id=new_id("msg"),
        first_event_id=journal.next_event_id,
        model=route.model.alias,
        origin=route.target.origin,
        summarises_through=through,
        hold=hold,
        tariff=draft.tariff,
        likely_input_tokens=draft.rendered.tokens,
        max_output_tokens=cap,
        capped_by_credit=cap < draft.max_output_tokens,
    )
    if not through:
        journal.emit("message.started", turn.id, message_id=attempt.message_id, model=attempt.model)
    return ModelCall(draft, attempt, seconds, Deltas(lease, attempt.message_id, journal.tx.now))


async def _choose_request(
    runtime: Runtime, journal: Journal, state: TurnState, route: Route
) -> tuple[Draft, int | None] | None:
    """The request to send and, if it asks for a summary, the position that the summary reaches."""
    history, turn = await journal.history(), state.turn
    budget = min(route.model.input_budget, state.token_budget or route.model.input_budget)

    if state.compact_before:  # a turn that does nothing else
        if state.obstacle and not state.may_compact:
            turn.error = state.obstacle
        elif compaction := draft_compaction(route, history, state.compact_before, budget):
            return compaction.draft, compaction.through
        else:
            turn.finish_reason = "stop"
        return None

    repairing = state.repair and history.lines[-1].role == "assistant"
    note = [TextPart(state.repair)] if state.repair and repairing else []
    answer = await draft_answer(runtime, journal, route, history, note)
    if route.model.alias != state.model:
        await check_capable(journal, state, answer)
    if answer.rendered.tokens > budget:
        answer = fit_results(answer, history, budget)
    if answer.rendered.tokens <= budget:
        return answer, None
    # The budget leaves a margin, so a request above it may still fit.
    too_long = bool(state.token_budget) or answer.rendered.tokens > route.model.context_window
    before = choose_cut(answer, history, budget, urgent=too_long) if state.may_compact else None
    if before and (compaction := draft_compaction(route, history, before, budget)):
        return compaction.draft, compaction.through
    if state.obstacle and too_long:
        turn.error = state.obstacle
        return None
    return answer, None


class ModelCall:
    def __init__(self, draft: Draft, attempt: Attempt, seconds: float, deltas: Deltas) -> None:
        self._draft = draft
        self._attempt = attempt
        self._seconds = seconds
        self._deltas = deltas
        self._reply = Reply()
        self._error: ProviderError | None = None

    async def perform(self, runtime: Runtime, lease: Lease) -> None:
        send = partial(
            self._draft.send,
            runtime,
            lease.tenant_id,
            self._reply,
            cap=self._attempt.max_output_tokens,
            seconds=self._seconds,
        )
        try:
            self._error = await lease.unless_interrupted(
                send() if self._attempt.summarises_through else send(on_delta=self._deltas.add),
                tick=partial(self._deltas.store, runtime.database),
            )
        finally:
            self._deltas.flush()

    async def is_intended(self, journal: Journal, lease: Lease) -> bool:
        return journal.turns[lease.job_id].attempt == self._attempt

    async def record(self, journal: Journal, lease: Lease) -> bool:
        state, attempt, reply = journal.turns[lease.job_id], self._attempt, self._reply
        if self._error:
            await outcomes.record_failure(journal, state, attempt, reply, self._error)
            return True
        for frame in self._deltas.unstored:
            journal.log(frame)
        if reply.finish_reason is None:
            await attempts.cut_short(journal, state, attempts.Produced.of(reply))
            return True
        journal.jobs[lease.job_id].failures = 0
        state.setbacks.pop(attempt.model, None)
        record = outcomes.record_summary if attempt.summarises_through else outcomes.record_answer
        await record(journal, state, attempt, reply)
        return True
