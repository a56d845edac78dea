"""Keeping a user's search space of memories, in which each memory is a group of one item."""

import time

from msgspec import Struct

from backstay_billing.wallets import open_wallet
from backstay_core.database import Database, Tx
from backstay_core.logs import log_failure
from backstay_search.indexing import Item, add_items
from backstay_search.removal import remove_groups
from backstay_search.spaces import ensure_space
from backstay_search.terms import analyze_all

_AT_ONCE = 100
_USERS_PER_SWEEP = 1000
_SECONDS = 10  # One sweep takes no longer, and the next goes on with the rest.


class MemoryText(Struct, frozen=True):
    name: str
    description: str | None
    content: str


def space_of(user: str) -> str:
    return f"memories:{user}"


async def lock_memories(tx: Tx, user: str) -> None:
    """Keep the user's memories still. Whoever changes them, or their space, calls this first.

    This uses the payer's account. A turn may lock that before or after it changes a memory, so a
    second lock would be taken in both orders, and could deadlock.
    """
    async with open_wallet(tx, user, review=False):
        pass


async def index_memories(tx: Tx, user: str, memories: list[MemoryText]) -> None:
    """Put these memories in the user's space, in place of any of the same names."""
    # A name and a description say what a memory is about, so their words count twice.
    terms = await analyze_all(
        [f"{each.name}\n{each.description or ''}\n" * 2 + each.content for each in memories]
    )
    await ensure_space(tx, space := space_of(user), user)
    await remove_groups(tx, space, [each.name for each in memories])
    items = [Item(each.name, 0, found) for each, found in zip(memories, terms, strict=True)]
    await add_items(tx, space, items)


async def index_old_memories(database: Database, tenant_id: str, user: str) -> None:
    """Add to the user's space those memories that an older release stored."""
    while True:
        async with database.transaction(tenant_id, user) as tx:
            await lock_memories(tx, user)
            memories = await tx.all(
                MemoryText,
                """
                UPDATE memories SET words = NULL, embedded_with = ''
                WHERE user_id = $1 AND name = ANY(ARRAY(
                    SELECT name FROM memories WHERE user_id = $1 AND words IS NOT NULL LIMIT $2
                ))
                RETURNING name, description, content
                """,
                user, _AT_ONCE,
            )  # fmt: skip
            if memories:
                await index_memories(tx, user, memories)
        if len(memories) < _AT_ONCE:
            return


async def index_all_old_memories(database: Database) -> None:
    deadline = time.monotonic() + _SECONDS
    sql = "SELECT * FROM users_with_unindexed_memories($1) ORDER BY random()"
    for tenant_id, user in await database.call(sql, _USERS_PER_SWEEP):
        if time.monotonic() > deadline:
            return
        try:
            await index_old_memories(database, tenant_id, user)
        except Exception as error:
            log_failure("indexing memories will be retried", error, tenant_id=tenant_id)
