"""Keeping a user's search space of earlier chats, in which each session is a group.

The space holds no text. An item's position names a message and a passage within it, and the tool
reads that from the transcript, so it can never give what has since been hidden or deleted.
"""

import asyncio
import re
import time

from msgspec import Struct

from backstay_core import outbox
from backstay_core.database import Database, Tx
from backstay_core.outbox import OutboxMessage, OutboxTask
from backstay_features.history_search.batches import SESSIONS_AT_ONCE, Stretch, read_stretches
from backstay_jobs.runtime import Runtime
from backstay_search.indexing import Item, add_items
from backstay_search.removal import remove_groups
from backstay_search.spaces import ensure_space, lock_space
from backstay_search.terms import analyze_all

PASSAGE_LENGTH = 1000
PASSAGES_IN_A_MESSAGE = 256  # The rest of a longer message is not indexed.
_MOST_POSITION = 2**31 // PASSAGES_IN_A_MESSAGE - 1
_BREAK = re.compile(r"[\s\u3001\u3002\uff0c]")
_TASK_SECONDS = 20
_HIDDEN = """(
    SELECT coalesce(sum(hashint8(position)), 0) FROM messages
    WHERE session_id = s.id AND position <= {through} AND hidden
)"""


class IndexHistory(OutboxTask, frozen=True):
    """This task brings a user's space up to date."""

    kind = "IndexHistory"

    user: str


class ChatsDeleted(OutboxMessage, frozen=True):
    """The trigger `post_chats_deleted` posts this, for sessions that were in a space."""

    kind = "ChatsDeleted"

    space: int
    session_ids: list[str]


class _Stale(Struct, frozen=True):
    """A session that has changed since it was last indexed."""

    id: str
    version: int
    row_version: str | None  # Any change to its row of `indexed_chats` changes this.
    after: int | None  # This is None if its group must be made afresh, as after a rewind.


def space_of(user: str) -> str:
    return f"history:{user}"  # The trigger `post_chats_deleted` knows this name too.


def passage_of(text: str, number: int) -> str:
    """Return one of a text's passages, which end between words where that is possible."""

    def start_of(number: int) -> int:
        start = number * PASSAGE_LENGTH
        found = _BREAK.search(text, start, start + PASSAGE_LENGTH // 10) if start else None
        return found.end() if found else start

    return text[start_of(number) : start_of(number + 1)].strip()


async def catch_up(
    database: Database, tenant_id: str, user: str, seconds: float, leaving_out: str | None = None
) -> bool:
    """Index the user's changed sessions, newest first. Return False if the time ran out first."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        async with database.transaction(tenant_id, user) as tx:
            if not (stale := await _find_stale(tx, user, leaving_out)):
                return True
            stretches = await read_stretches(tx, {each.id: each.after or 0 for each in stale})
        items = await _items_of(stretches)
        async with database.transaction(tenant_id, user) as tx:
            is_stored = await _store(tx, user, stale[: len(stretches)], stretches, items)
        if not is_stored:
            await asyncio.sleep(0.05)
    return False


async def index_history(runtime: Runtime, tenant_id: str, task: IndexHistory) -> None:
    if not await catch_up(runtime.database, tenant_id, task.user, _TASK_SECONDS):
        async with runtime.database.transaction(tenant_id) as tx:
            await outbox.enqueue(tx, task)


async def remove_deleted_chats(tx: Tx, message: ChatsDeleted) -> None:
    sql = "SELECT name FROM search_spaces WHERE number = $1 FOR NO KEY UPDATE"
    if space := await tx.value(sql, message.space):
        # An import can have brought a session back under the same id.
        sql = "SELECT session_id FROM indexed_chats WHERE session_id = ANY($1)"
        back = {id for (id,) in await tx.rows(sql, message.session_ids)}
        await remove_groups(tx, space, [id for id in message.session_ids if id not in back])


async def _find_stale(tx: Tx, user: str, leaving_out: str | None) -> list[_Stale]:
    """A child session is left out, because the user has said and seen nothing in it."""
    await tx.execute("SELECT plan_by_keys()")
    return await tx.all(
        _Stale,
        f"""
        SELECT s.id, s.version, c.xmin::text AS row_version,
            CASE WHEN c.hidden = {_HIDDEN.format(through="c.through")} THEN c.through END AS after
        FROM sessions s LEFT JOIN indexed_chats c ON c.session_id = s.id
        WHERE s.user_id = $1 AND s.parent_session_id IS NULL AND s.id IS DISTINCT FROM $2
            AND s.version > 0 AND c.version IS DISTINCT FROM s.version
        ORDER BY s.last_active_at DESC LIMIT $3
        """,
        user, leaving_out, SESSIONS_AT_ONCE,
    )  # fmt: skip


async def _items_of(stretches: dict[str, Stretch]) -> list[Item]:
    passages = {
        (id, message.position * PASSAGES_IN_A_MESSAGE + number): passage
        for id, stretch in stretches.items()
        for message in stretch.messages
        if not message.hidden and message.position <= _MOST_POSITION and (text := message.text)
        for number in range(min(PASSAGES_IN_A_MESSAGE, len(text) // PASSAGE_LENGTH + 1))
        if (passage := passage_of(text, number))
    }
    terms = await analyze_all(list(passages.values()))
    return [Item(*place, each) for place, each in zip(passages, terms, strict=True)]


async def _store(
    tx: Tx, user: str, stale: list[_Stale], stretches: dict[str, Stretch], items: list[Item]
) -> bool:
    """Store the items of the sessions that are as they were read. Return whether any was."""
    # While a session is locked, no erasure can finish, so none is followed by a new space.
    sql = "SELECT id FROM sessions WHERE id = ANY($1) FOR KEY SHARE SKIP LOCKED"
    locked = {id for (id,) in await tx.rows(sql, list(stretches))}
    if not locked:
        return False
    await ensure_space(tx, space := space_of(user), user)
    if await lock_space(tx, space) is None:
        return False  # An erasure has just dropped it.
    read = [
        {
            "id": each.id,
            "version": each.version,
            "row_version": each.row_version,
            "through": stretches[each.id].through,
            "is_last": stretches[each.id].is_last,
        }
        for each in stale
        if each.id in locked
    ]
    rows = await tx.rows(
        f"""
        INSERT INTO indexed_chats (tenant_id, user_id, session_id, version, through, hidden)
        SELECT s.tenant_id, s.user_id, s.id, CASE WHEN is_last THEN s.version END, read.through,
            {_HIDDEN.format(through="read.through")}
        FROM json_to_recordset($1)
            AS read (id text, version bigint, row_version text, through bigint, is_last boolean)
        JOIN sessions s ON s.id = read.id AND s.version = read.version
        WHERE row_version IS NOT DISTINCT FROM (
            SELECT xmin::text FROM indexed_chats WHERE session_id = s.id
        )
        ON CONFLICT (session_id, tenant_id) DO UPDATE
            SET version = excluded.version, through = excluded.through, hidden = excluded.hidden
        RETURNING session_id
        """,
        read,
    )
    unchanged = {id for (id,) in rows}
    afresh = [each.id for each in stale if each.after is None and each.id in unchanged]
    await remove_groups(tx, space, afresh)
    await add_items(tx, space, [item for item in items if item.group in unchanged])
    return bool(unchanged)
