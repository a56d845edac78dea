"""Adding items to a space, and making a group of them visible.

The writers of one space take turns, from their first call here until they commit. Take that lock
after any others, and take those of several spaces in the order of their names.
"""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from backstay_core.database import Tx
from backstay_core.errors import NotFound
from backstay_search import sql_arrays
from backstay_search.postings import add_postings
from backstay_search.removal import remove_groups
from backstay_search.scopes import ItemId, label_digests
from backstay_search.spaces import Space, lock_space
from backstay_search.terms import Terms


class Item(Struct, frozen=True):
    group: str
    position: int  # This is the caller's own number for it, within the group.
    terms: Terms


async def add_items(
    tx: Tx,
    space: str,
    items: Sequence[Item],
    *,
    visible: bool = True,
    labels: Mapping[str, object] | None = None,
) -> list[ItemId]:
    """Add items, and return their ids. One whose group and position exist is left as it was.

    A group that is new gets `visible` and `labels`. Each call rewrites one row for each distinct
    term, so several hundred items at once cost far less than one at a time.
    """
    locked = await _lock(tx, space)
    names = list(dict.fromkeys(item.group for item in items))
    groups = await _ensure_groups(tx, locked.number, names, visible, label_digests(labels or {}))
    places = [(groups[item.group], item.position) for item in items]
    numbers = await _numbers_at(tx, places)
    new = {at: item.terms for at, item in zip(places, items, strict=True) if at not in numbers}
    if new:
        numbers |= await _insert(tx, locked.number, new)
    return [ItemId(locked.number, numbers[place]) for place in places]


async def publish_group(tx: Tx, space: str, group: str, replacing: Sequence[str] = ()) -> None:
    """Make a group visible, and remove those that it replaces, both at the commit of `tx`."""
    locked = await _lock(tx, space)
    sql = "UPDATE search_groups SET is_visible = true WHERE space = $1 AND name = $2"
    await tx.execute(sql, locked.number, group)
    await remove_groups(tx, space, [name for name in replacing if name != group])


async def relabel_group(tx: Tx, space: str, group: str, labels: Mapping[str, object]) -> None:
    """Replace the labels of a group, if it exists."""
    if locked := await lock_space(tx, space):
        sql = """
            UPDATE search_groups SET labels = $3::text[]::bigint[] WHERE space = $1 AND name = $2
        """
        await tx.execute(sql, locked.number, group, label_digests(labels))


async def _lock(tx: Tx, name: str) -> Space:
    if (space := await lock_space(tx, name)) is None:
        raise NotFound("search space", name)
    return space


async def _ensure_groups(
    tx: Tx, space: int, names: list[str], visible: bool, labels: list[str]
) -> dict[str, int]:
    rows = await tx.rows(
        """
        WITH made AS (
            INSERT INTO search_groups (tenant_id, space, name, is_visible, labels)
            SELECT (SELECT current_tenant()), $1, unnest($2::text[]), $3, $4::text[]::bigint[]
            ON CONFLICT DO NOTHING RETURNING name, number
        )
        SELECT * FROM made
        UNION ALL SELECT name, number FROM search_groups WHERE space = $1 AND name = ANY($2)
        """,
        space, names, visible, labels,
    )  # fmt: skip
    return {row["name"]: row["number"] for row in rows}


async def _numbers_at(tx: Tx, places: list[tuple[int, int]]) -> dict[tuple[int, int], int]:
    """Return the number of each item that is stored at one of these groups and positions."""
    rows = await tx.rows(
        """
        SELECT w.*, (
            SELECT item FROM search_items WHERE (group_number, position) = (w.number, w.position)
        ) FROM unnest($1::text::bigint[], $2::text::integer[]) AS w (number, position)
        """,
        *sql_arrays.columns(places, 2),
    )  # fmt: skip
    return {(group, position): item for group, position, item in rows if item is not None}


async def _insert(
    tx: Tx, space: int, new: dict[tuple[int, int], Terms]
) -> dict[tuple[int, int], int]:
    ((first, mean_length),) = await tx.rows(
        """
        UPDATE search_spaces
        SET next_item = next_item + $2, items = items + $2, length = length + $3
        WHERE number = $1 RETURNING next_item - $2, greatest(length, 1)::float / items
        """,
        space, len(new), sum(each.length for each in new.values()),
    )  # fmt: skip
    numbers = {place: number for number, place in enumerate(new, first)}
    rows = [(numbers[at], *at, each.length, each.terms, each.counts) for at, each in new.items()]
    await tx.execute(
        """
        INSERT INTO search_items
            (tenant_id, space, item, group_number, position, length, terms, counts)
        SELECT (SELECT current_tenant()), $1, * FROM unnest(
            $2::text::integer[], $3::text::bigint[], $4::text::integer[],
            $5::text::integer[], $6::text::bytea[], $7::text::bytea[]
        )
        """,
        space, *sql_arrays.columns(rows, 6),
    )  # fmt: skip
    await add_postings(tx, space, dict(enumerate(new.values(), first)), mean_length)
    return numbers
