"""How postings are packed and stored. Whoever changes them must hold the lock on their space.

A posting says that an item has a term. It is the item's number, and a one-byte code for the term's
count and the item's length. New postings are appended to their term's row. When that is full, they
are sealed into blocks, by tiers of how much they score, so that a search can read the best first.
"""

import asyncio
import math
from array import array
from bisect import bisect
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import compress

from backstay_core.database import Tx
from backstay_search import sql_arrays
from backstay_search.ranking import saturation
from backstay_search.terms import Terms

BLOCK_POSTINGS = 256  # A block of this many stays below the size at which PostgreSQL compresses.
# This is the highest saturation in each tier. In an item of the mean length, the tiers hold about
# one, two, up to four, and more occurrences.
TIER_CEILINGS = (0.47, 0.62, 0.75, 1.0)

# A code has three bits for one of these counts, and five for the logarithm of the length.
_COUNTS = (1, 2, 3, 4, 6, 9, 15, 30)
_COUNT_BITS = bytes(max(bisect(_COUNTS, count) - 1, 0) << 5 for count in range(256))
_LENGTH_STEP = 1.3
_TERMS_AT_ONCE = 5000
_FEW_BYTES = 20_000  # So few terms are turned around in less time than a thread takes to start.

_Block = tuple[int, int, int, bytes, bytes]  # The term, the tier, the last item, items and codes.
_Head = tuple[int, list[int], bytes, bytes]  # The term, its sealed counts, items and codes.


def saturations(mean_length: float) -> list[float]:
    """Return about what share of its term's weight a posting earns, for each code."""
    return [
        saturation(_COUNTS[code >> 5], _LENGTH_STEP ** (code & 31), mean_length)
        for code in range(256)
    ]


async def add_postings(tx: Tx, space: int, items: Mapping[int, Terms], mean_length: float) -> None:
    """Store the postings of new items, which come in the order of their numbers."""
    postings = await _by_term(items)
    for start in range(0, len(postings), _TERMS_AT_ONCE):
        full = await tx.rows(
            """
            WITH appended AS (
                INSERT INTO search_terms AS t (tenant_id, space, term, items, codes)
                SELECT (SELECT current_tenant()), $1, *
                FROM unnest($3::text::integer[], $4::text::bytea[], $5::text::bytea[])
                ON CONFLICT (space, term, tenant_id) DO UPDATE
                    SET items = t.items || excluded.items, codes = t.codes || excluded.codes
                RETURNING term, in_blocks, items, codes
            )
            SELECT term, to_json(in_blocks), items, codes FROM appended WHERE length(codes) >= $2
            """,
            space, BLOCK_POSTINGS, *sql_arrays.columns(postings[start:][:_TERMS_AT_ONCE], 3),
        )  # fmt: skip
        if full:
            await _seal(tx, space, [tuple(row) for row in full], mean_length)


async def remove_postings(tx: Tx, space: int, items: Mapping[int, Terms]) -> None:
    """Delete the postings of items. This reads a term's blocks from the first item to the last."""
    postings = await _by_term(items)
    for start in range(0, len(postings), _TERMS_AT_ONCE):
        spans = {
            term: array("i", numbers) for term, numbers, _ in postings[start:][:_TERMS_AT_ONCE]
        }
        await _remove(tx, space, spans, set(items))


async def _by_term(items: Mapping[int, Terms]) -> list[tuple[int, bytes, bytes]]:
    """Return each term of `items`, with its postings."""

    def invert() -> list[tuple[int, bytes, bytes]]:
        postings: dict[int, bytearray] = defaultdict(bytearray)
        for number, item in items.items():
            length = min(round(math.log(max(item.length, 1), _LENGTH_STEP)), 31)
            packed = {
                count: array("i", [number]).tobytes() + bytes([_COUNT_BITS[count] | length])
                for count in set(item.counts)
            }
            for term, count in item.pairs():
                postings[term] += packed[count]
        inverted = []
        for term, both in sorted(postings.items()):
            codes = bytes(both[4::5])
            del both[4::5]
            inverted.append((term, bytes(both), codes))
        return inverted

    is_small = sum(len(item.terms) for item in items.values()) < _FEW_BYTES
    return invert() if is_small else await asyncio.to_thread(invert)


async def _seal(tx: Tx, space: int, full: list[_Head], mean_length: float) -> None:
    tiers = [bisect(TIER_CEILINGS, share) for share in saturations(mean_length)]
    masks = [bytes(each == tier for each in tiers) for tier in range(len(TIER_CEILINGS))]
    blocks, heads = [], []
    for term, sealed, items, codes in full:
        counts = sealed or [0] * len(masks)
        for tier, mask in enumerate(masks):
            numbers, chosen = _select(items, codes, codes.translate(mask))
            counts[tier] += len(chosen)
            for at in range(0, len(chosen), BLOCK_POSTINGS):
                part = numbers[at : at + BLOCK_POSTINGS]
                blocks.append((term, tier, part[-1], part.tobytes(), chosen[at : at + len(part)]))
        heads.append((term, counts, b"", b""))
        await asyncio.sleep(0)
    await _store_blocks(tx, space, blocks)
    await _store_heads(tx, space, heads)


async def _remove(tx: Tx, space: int, spans: Mapping[int, "array[int]"], gone: set[int]) -> None:
    """`spans` has the numbers of the items that go, in order, by term."""
    rows = await tx.rows(
        """
        SELECT term, to_json(in_blocks), items, codes FROM search_terms
        WHERE space = $1 AND term = ANY($2::text::integer[])
        """,
        space, sql_arrays.numbers(spans),
    )  # fmt: skip
    sealed = {term: counts for term, counts, _, _ in rows}
    # Since a term's blocks are in order, only one that ends after the last item can still have it.
    found = await tx.rows(
        """
        SELECT w.term, w.tier, b.* FROM unnest(
            $2::text::integer[], $3::text::integer[], $4::text::integer[], $5::text::integer[]
        ) AS w (term, tier, first, last), LATERAL (
            (SELECT last_item, items, codes FROM search_blocks
             WHERE (space, term, tier) = ($1, w.term, w.tier)
                AND last_item >= w.first AND last_item < w.last)
            UNION ALL
            (SELECT last_item, items, codes FROM search_blocks
             WHERE (space, term, tier) = ($1, w.term, w.tier) AND last_item >= w.last
             ORDER BY last_item LIMIT 1)
        ) b
        """,
        space, *sql_arrays.columns([
            (term, tier, spans[term][0], spans[term][-1])
            for term, counts in sealed.items() for tier, count in enumerate(counts) if count
        ], 4),
    )  # fmt: skip

    def without_gone(items: bytes, codes: bytes) -> tuple[bytes, bytes]:
        numbers, kept = _select(items, codes, [item not in gone for item in array("i", items)])
        return numbers.tobytes(), kept

    def rewrite() -> tuple[list[_Block], list[_Head]]:
        blocks = []
        for term, tier, last_item, items, codes in found:
            numbers, kept = without_gone(items, codes)
            if len(kept) < len(codes):
                sealed[term][tier] -= len(codes) - len(kept)
                blocks.append((term, tier, last_item, numbers, kept))
        return blocks, [(term, sealed[term], *without_gone(*both)) for term, _, *both in rows]

    blocks, heads = await asyncio.to_thread(rewrite)
    await _store_blocks(tx, space, [block for block in blocks if block[-1]])
    await _store_heads(tx, space, [head for head in heads if head[-1] or any(head[1])])
    await tx.execute(
        """
        WITH blocks AS (
            DELETE FROM search_blocks WHERE ctid = ANY(ARRAY(
                SELECT (
                    SELECT ctid FROM search_blocks
                    WHERE (space, term, tier, last_item) = ($1, w.term, w.tier, w.last_item)
                ) FROM unnest($3::text::integer[], $4::text::integer[], $5::text::integer[])
                    AS w (term, tier, last_item)
            ))
        )
        DELETE FROM search_terms WHERE space = $1 AND term = ANY($2::text::integer[])
        """,
        space,
        sql_arrays.numbers(term for term, counts, _, codes in heads if not any([codes, *counts])),
        *sql_arrays.columns([block for block in blocks if not block[-1]], 3),
    )  # fmt: skip


async def _store_blocks(tx: Tx, space: int, blocks: list[_Block]) -> None:
    if blocks:
        await tx.execute(
            """
            INSERT INTO search_blocks (tenant_id, space, term, tier, last_item, items, codes)
            SELECT (SELECT current_tenant()), $1, *
            FROM unnest(
                $2::text::integer[], $3::text::integer[], $4::text::integer[],
                $5::text::bytea[], $6::text::bytea[]
            )
            ON CONFLICT (space, term, tier, last_item, tenant_id) DO UPDATE
                SET items = excluded.items, codes = excluded.codes
            """,
            space, *sql_arrays.columns(blocks, 5),
        )  # fmt: skip


async def _store_heads(tx: Tx, space: int, heads: list[_Head]) -> None:
    # An upsert always goes by the key, where an UPDATE would leave a join to the planner.
    if heads:
        rows = [(term, sql_arrays.numbers(sealed), *rest) for term, sealed, *rest in heads]
        await tx.execute(
            """
            INSERT INTO search_terms (tenant_id, space, term, in_blocks, items, codes)
            SELECT (SELECT current_tenant()), $1, term, counts::integer[], items, codes
            FROM unnest($2::text::integer[], $3::text::text[], $4::text::bytea[], $5::text::bytea[])
                AS given (term, counts, items, codes)
            ON CONFLICT (space, term, tenant_id) DO UPDATE
                SET in_blocks = excluded.in_blocks, items = excluded.items, codes = excluded.codes
            """,
            space, *sql_arrays.columns(rows, 4),
        )  # fmt: skip


def _select(items: bytes, codes: bytes, mask: Sequence[object]) -> tuple["array[int]", bytes]:
    return array("i", compress(array("i", items), mask)), bytes(compress(codes, mask))
