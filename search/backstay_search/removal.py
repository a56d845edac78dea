"""Removing groups and spaces. Each loses its name at once, and its rows are purged in batches.

The first batch goes in the caller's transaction, and an outbox task sees to the rest.
"""

import time
from collections.abc import Sequence

from backstay_core import outbox
from backstay_core.database import Database, Tx
from backstay_core.outbox import OutboxTask
from backstay_search import sql_arrays
from backstay_search.postings import remove_postings
from backstay_search.spaces import lock_space, plan_by_keys
from backstay_search.terms import Terms

_ITEMS_INLINE = 50  # The caller waits for these, and holds its own locks meanwhile.
_ITEMS_AT_ONCE = 250
# One batch's items are at most this far apart, since it reads the postings between them.
_SPAN_AT_ONCE = 10_000
_ROWS_AT_ONCE = 5000
_TASK_SECONDS = 20
# These are the tables of a space, each before those that it refers to.
_TABLES = ("search_blocks", "search_terms", "search_items", "search_groups")


class PurgeSpace(OutboxTask, frozen=True):
    """This task deletes the rows of what has been removed from a space."""

    kind = "PurgeSpace"

    space: int


async def remove_groups(tx: Tx, space: str, names: Sequence[str]) -> None:
    """Remove groups, with their items. Their names are free at once. Missing ones are ignored."""
    if not names or (locked := await lock_space(tx, space)) is None:
        return
    sql = """
        UPDATE search_groups SET name = NULL, is_visible = false WHERE space = $1 AND name = ANY($2)
        RETURNING true
    """
    removed = await tx.rows(sql, locked.number, names)
    if removed and await _purge_groups(tx, locked.number, _ITEMS_INLINE):
        await outbox.enqueue(tx, PurgeSpace(locked.number))


async def drop_space(tx: Tx, name: str) -> None:
    """Remove a space, if it exists, with all that is in it. Its name is free at once."""
    if (locked := await lock_space(tx, name)) is None:
        return
    await tx.execute("UPDATE search_spaces SET name = NULL WHERE number = $1", locked.number)
    if await _purge_space(tx, locked.number):
        await outbox.enqueue(tx, PurgeSpace(locked.number))


async def erase_spaces(tx: Tx, user: str) -> bool:
    """Delete a batch of the rows of a user's spaces. Return whether there were any."""
    await plan_by_keys(tx)
    sql = """
        UPDATE search_spaces SET name = NULL
        WHERE number = (SELECT number FROM search_spaces WHERE user_id = $1 LIMIT 1)
        RETURNING number
    """
    if (number := await tx.value(sql, user)) is not None:
        await _purge_space(tx, number)
    return number is not None


async def finish_purge(database: Database, tenant_id: str, task: PurgeSpace) -> None:
    """Purge for a while, in a transaction for each batch, and leave the rest to another task."""
    deadline = time.monotonic() + _TASK_SECONDS
    while True:
        async with database.transaction(tenant_id) as tx:
            await plan_by_keys(tx)
            sql = "SELECT name IS NULL FROM search_spaces WHERE number = $1 FOR NO KEY UPDATE"
            is_dropped = await tx.value(sql, task.space)
            purge = _purge_space if is_dropped else _purge_groups
            if is_dropped is None or not await purge(tx, task.space):
                return
            if time.monotonic() > deadline:
                await outbox.enqueue(tx, task)
                return


async def _purge_groups(tx: Tx, space: int, most: int = _ITEMS_AT_ONCE) -> bool:
    """Delete a batch of the items of removed groups. Return whether more may remain."""
    sql = "SELECT number FROM search_groups WHERE space = $1 AND name IS NULL LIMIT $2"
    groups = [number for (number,) in await tx.rows(sql, space, most)]
    sql = "SELECT item FROM search_items WHERE group_number = ANY($1::text::bigint[]) LIMIT $2"
    found = sorted(item for (item,) in await tx.rows(sql, sql_arrays.numbers(groups), most))
    batch = [item for item in found if item < found[0] + _SPAN_AT_ONCE]
    rows = await tx.rows(
        """
        WITH gone AS (
            DELETE FROM search_items WHERE space = $1 AND item = ANY($2::text::integer[])
            RETURNING item, terms, counts, length
        ), counted AS (
            UPDATE search_spaces SET items = items - (SELECT count(*) FROM gone),
                length = length - (SELECT coalesce(sum(length), 0) FROM gone)
            WHERE number = $1
        )
        SELECT * FROM gone ORDER BY item
        """,
        space, sql_arrays.numbers(batch),
    )  # fmt: skip
    await remove_postings(tx, space, {item: Terms(*terms) for item, *terms in rows})
    emptied = await tx.rows(
        """
        DELETE FROM search_groups g WHERE number = ANY($1::text::bigint[])
            AND (SELECT true FROM search_items WHERE group_number = g.number LIMIT 1) IS NULL
        RETURNING true
        """,
        sql_arrays.numbers(groups),
    )
    return len(emptied) < len(groups) or len(groups) == most


async def _purge_space(tx: Tx, space: int) -> bool:
    """Delete a batch of the rows of a dropped space. Return whether more may remain."""
    for table in _TABLES:
        deleted = await tx.value(
            f"""
            WITH gone AS (
                DELETE FROM {table}
                WHERE ctid = ANY(ARRAY(SELECT ctid FROM {table} WHERE space = $1 LIMIT $2))
                RETURNING true
            )
            SELECT count(*) FROM gone
            """,
            space, _ROWS_AT_ONCE,
        )  # fmt: skip
        if deleted == _ROWS_AT_ONCE:
            return True
    await tx.execute("DELETE FROM search_spaces WHERE number = $1", space)
    return False
