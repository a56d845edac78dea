"""How an attempt at a model call ends: kept and charged, or discarded at the tenant's cost."""

from typing import Literal

from msgspec import Struct, structs, to_builtins

from backstay_billing.holds import Bill, settle, void
from backstay_models.replies import Call
from backstay_models.transcript import Part, ReasoningPart, TextPart, ToolCallPart
from backstay_models.usage import Usage, likely_tokens
from backstay_sessions.engine.deltas import read_stored
from backstay_sessions.engine.journal import Journal
from backstay_sessions.messages import Message
from backstay_sessions.turns import Attempt, TurnState


class Produced(Struct, frozen=True):
    """What a provider sent, be it all of an answer or only its start."""

    text: str
    reasoning: str
    calls: list[Call] = []
    usage: Usage | None = None

    def __bool__(self) -> bool:
        return bool(self.text or self.reasoning or self.calls or self.usage)


async def recover_output(journal: Journal, attempt: Attempt) -> Produced:
    return Produced(*await read_stored(journal, attempt))


async def keep(
    journal: Journal,
    state: TurnState,
    produced: Produced,
    status: Literal["completed", "cancelled"],
    calls: list[ToolCallPart] | None = None,
) -> None:
    """Put the attempt's message in the transcript, and charge the user for it."""
    attempt, turn = _take(state), state.turn
    usage, estimated = _reckon(attempt, produced, whole=status == "completed")
    turn.usage += usage
    turn.charge_micros += await settle(
        journal.tx, attempt.hold, _bill(state, attempt, usage, estimated)
    )
    turn.output_text = produced.text
    parts: list[Part] = [ReasoningPart(produced.reasoning)] if produced.reasoning else []
    parts += [TextPart(produced.text)] if produced.text else []
    message = Message(
        id=attempt.message_id,
        turn_id=turn.id,
        role="assistant",
        parts=[*parts, *(calls or [])],
        model=turn.model,
        status=status,
        created_at=journal.tx.now,
    )
    journal.append(message, attempt.origin)


async def discard(journal: Journal, state: TurnState, wasted: Produced | None) -> None:
    """Leave nothing of the attempt. `wasted` is None if the provider did no work for it."""
    attempt = _take(state)
    bill = None
    if wasted is not None:
        bill = _bill(state, attempt, *_reckon(attempt, wasted, whole=False))
    await void(journal.tx, attempt.hold, bill)
    journal.emit("message.discarded", state.turn.id, message_id=attempt.message_id)


async def cut_short(journal: Journal, state: TurnState, produced: Produced) -> None:
    """Users pay for what was produced before their own cancel, and for nothing if nothing was."""
    if produced:
        await keep(journal, state, produced, "cancelled")
    else:
        await discard(journal, state, produced)


def _take(state: TurnState) -> Attempt:
    attempt, state.attempt = state.attempt, None
    assert attempt is not None
    return attempt


def _reckon(attempt: Attempt, produced: Produced, *, whole: bool) -> tuple[Usage, bool]:
    """The usage to bill, and whether any of it is our estimate.

    Counts reported in mid-stream lag behind the text, so they stand only for a whole answer.
    """
    usage = reported = produced.usage or Usage()
    if not (usage.input_tokens or usage.cache_read_tokens or usage.cache_write_tokens):
        usage = structs.replace(usage, input_tokens=attempt.likely_input_tokens)
    if not (whole and usage.output_tokens):
        written = [produced.text, produced.reasoning]
        written += [call.name + call.arguments for call in produced.calls]
        likely = min(likely_tokens(len("".join(written).encode())), attempt.max_output_tokens)
        usage = structs.replace(usage, output_tokens=max(usage.output_tokens, likely))
    return usage, usage != reported


def _bill(state: TurnState, attempt: Attempt, usage: Usage, estimated: bool) -> Bill:
    return Bill(
        charge_micros=attempt.tariff.charge(usage),
        cost_micros=attempt.tariff.cost(usage),
        usage=structs.asdict(usage),
        unit_prices=to_builtins(attempt.tariff),
        estimated=estimated,
        session_id=state.turn.session_id,
        turn_id=state.turn.id,
        model=state.turn.model,
    )
