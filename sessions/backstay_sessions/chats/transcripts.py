"""A whole chat, for a client that opens it afresh."""

import msgspec
from msgspec import Struct, structs

from backstay_models.transcript import FilePart
from backstay_sessions.borrowed_waits import borrowed_runs
from backstay_sessions.chats.answers import session_of
from backstay_sessions.messages import Message
from backstay_sessions.sessions import lock_session
from backstay_sessions.tools.runs import ToolRun, find_runs
from backstay_sessions.turns import Turn, TurnState
from backstay_tenancy.database import Tx


class Transcript(Struct, frozen=True):
    messages: list[Message]  # with the input of turns that have not started
    turns: dict[str, Turn]
    runs: dict[str, ToolRun]
    active_turn_id: str | None
    borrowed: list[ToolRun]  # what the active turn's children ask

    @property
    def active(self) -> Turn | None:
        return self.turns.get(self.active_turn_id or "")

    @property
    def file_ids(self) -> list[str]:
        parts = (part for message in self.messages for part in message.parts)
        return [part.file_id for part in parts if isinstance(part, FilePart)]

    def at_retail(self) -> "Transcript":
        return structs.replace(self, turns={id: t.at_retail() for id, t in self.turns.items()})


async def read_transcript(tx: Tx, user: str, chat_id: str) -> Transcript:
    session_id = await session_of(tx, user, chat_id)
    queue = (await lock_session(tx, session_id)).queue
    sql = "SELECT * FROM messages WHERE session_id = $1 AND NOT hidden AND role <> 'tool'"
    messages = await tx.all(Message, f"{sql} ORDER BY position", session_id)
    rows = await tx.rows("SELECT id, state FROM turns WHERE session_id = $1", session_id)
    states = {id: msgspec.convert(state, TurnState) for id, state in rows}
    for state in (states[id] for id in queue if states[id].input):
        turn = state.turn
        waiting = Message(
            id=f"{turn.id}-input",
            turn_id=turn.id,
            role="user",
            parts=list(state.input),
            external_id=turn.external_id,
            created_at=turn.created_at,
        )
        messages.append(waiting)
    turns = {id: state.turn for id, state in states.items()}
    borrowed = list((await borrowed_runs(tx, turns[queue[0]])).values()) if queue else []
    runs = await find_runs(tx, "session_id = $1", session_id)
    return Transcript(messages, turns, runs, next(iter(queue), None), borrowed)
