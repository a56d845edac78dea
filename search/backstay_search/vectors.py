"""Stores the vectors of a space's items, and finds those that are nearest to a query's.

An item has at most one vector, which is deleted with it. Each is stored with the identity of the
model that made it, and is compared only with vectors of the same model and length. The cells that
keep a search short are explained in `0027_vectors.pgvector.sql`.

A database may lack pgvector. Ask `has_vectors` or `require_vectors` before anything else here.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from backstay_core.database import Tx, to_json
from backstay_core.errors import InvalidRequest
from backstay_core.pacing import pace
from backstay_search.scopes import ItemId, Scope

MOST_DIMENSIONS = 4096

# This SQL says whether vectors can be stored. Add it to another query to save a round trip.
HAS_VECTORS = "to_regclass('search_vectors') IS NOT NULL"

# Cells are split after each statement, so one must add far fewer vectors than a cell holds.
_STORED_AT_ONCE = 64
_LARGEST_NUMBER = 2047  # Half precision holds every whole number up to this one.


class NoVectors(InvalidRequest):
    def __init__(self) -> None:
        super().__init__(
            "This installation's PostgreSQL has no pgvector, so it cannot search with embeddings. "
            "Leave `embedding_model` out to search by words, or run `backstay doctor` to see how "
            "to add pgvector."
        )


class Place(NamedTuple):
    """An item of a space, as its feature knows it."""

    group: str
    position: int


class Unembedded(NamedTuple):
    """An item that needs a vector. `item` is the `after` with which to go on from it."""

    place: Place
    item: int


async def has_vectors(tx: Tx) -> bool:
    return bool(await tx.value(f"SELECT {HAS_VECTORS}"))


async def require_vectors(tx: Tx) -> None:
    if not await has_vectors(tx):
        raise NoVectors


async def store_vectors(
    tx: Tx, space: str, model: str, vectors: Mapping[Place, Sequence[float]]
) -> int:
    """Store or replace these items' vectors, and return how many of the items still exist.

    The vectors must have one length, of at most `MOST_DIMENSIONS`. The space stays locked until
    `tx` ends.
    """
    places, stored = list(vectors), 0
    lengths = {len(vector) for vector in vectors.values()}
    if len(lengths) > 1 or max(lengths, default=0) > MOST_DIMENSIONS:
        raise ValueError(f"Vectors of the lengths {sorted(lengths)} cannot be stored.")
    for start in range(0, len(places), _STORED_AT_ONCE):
        some = places[start : start + _STORED_AT_ONCE]
        await pace(8 * len(some) * max(lengths))
        stored += await tx.value(
            "SELECT store_vectors($1, $2, $3, $4, $5)",
            space, model,
            [group for group, _ in some],
            [str(position) for _, position in some],
            [_as_text(vectors[place]) for place in some],
        )  # fmt: skip
    return stored


async def items_without_vectors(
    tx: Tx, space: str, model: str, limit: int, *, after: int = -1
) -> list[Unembedded]:
    """Return the oldest items that have no vector from `model`, hidden ones included.

    It reads all the items between `after` and the last that it returns, so a job should keep
    `after` between its batches.
    """
    rows = await tx.rows(
        """
        SELECT name, position, item FROM (
            SELECT (SELECT name FROM search_groups WHERE number = i.group_number), position, item
            FROM search_items i
            WHERE space = (SELECT number FROM search_spaces WHERE name = $1) AND item > $4
            AND $2 IS DISTINCT FROM (
                SELECT (SELECT model FROM search_cells WHERE number = v.cell)
                FROM search_vectors v WHERE v.space = i.space AND v.item = i.item
            )
        ) lacking
        WHERE name IS NOT NULL ORDER BY item LIMIT $3
        """,
        space, model, limit, after,
    )  # fmt: skip
    return [Unembedded(Place(group, position), item) for group, position, item in rows]


async def has_vectors_of_another_model(tx: Tx, space: str, model: str) -> bool:
    """Say whether some of the space must be embedded again before `model` can find it."""
    return await tx.any(
        """
        WITH target AS (SELECT number FROM search_spaces WHERE name = $1)
        SELECT FROM search_cells WHERE space = (TABLE target) AND model < $2
        UNION ALL
        SELECT FROM search_cells WHERE space = (TABLE target) AND model > $2
        LIMIT 1
        """,
        space, model,
    )  # fmt: skip


async def nearest(
    tx: Tx, scope: Scope, model: str, query: Sequence[float], limit: int
) -> dict[ItemId, float]:
    """Return the items that are nearest to `query`, best first, each with its cosine.

    The result is exact for a space of up to 4,000 items. In a larger one, it is the best of the
    vectors in the nearest cells, whose number grows as the square root of the space's size.
    """
    rows = await tx.rows(
        """
        SELECT * FROM nearest_vectors($1::text[]::bigint[], $2, $3, $4, $5, $6)
        ORDER BY cosine DESC, space, item LIMIT $6
        """,
        *scope.arguments(), list(scope.spaces), model, _as_text(query), limit,
    )  # fmt: skip
    return {ItemId(space, item): cosine for space, item, cosine in rows}


def _as_text(vector: Sequence[float]) -> str:
    """Write the vector's direction for pgvector, in whole numbers.

    The driver would look up a type that it does not know, and that pins a connection of RDS Proxy.
    So may a value over 16 KB, and whole numbers keep 3,072 dimensions below that.
    """
    largest = max(map(abs, vector)) or 1
    return to_json([round(each / largest * _LARGEST_NUMBER) for each in vector])
