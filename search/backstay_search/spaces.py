"""Spaces: the sets of items that are searched, each of which has one owner."""

from collections.abc import Sequence

from msgspec import Struct

from backstay_core.database import Tx


class Space(Struct, frozen=True):
    number: int
    name: str
    items: int  # This includes those that are hidden, or not yet purged.
    length: int


async def ensure_space(
    tx: Tx, name: str, user: str | None = None, *, is_shared: bool = False
) -> None:
    """Make a space, unless it exists. With no `user`, it is the tenant's.

    If `is_shared`, whoever is in the team of `user` at the time of a search can read it.
    """
    await tx.execute(
        """
        INSERT INTO search_spaces (tenant_id, name, user_id, is_shared)
        VALUES (current_tenant(), $1, $2, $3) ON CONFLICT DO NOTHING
        """,
        name, user, is_shared,
    )  # fmt: skip


async def open_spaces(tx: Tx, names: Sequence[str]) -> None:
    """Let the acting user read these of the tenant's spaces, until `tx` ends or opens others.

    This never opens a space of another user's, or of a team's.
    """
    await tx.execute("SELECT open_spaces($1)", names)


async def find_spaces(tx: Tx, names: Sequence[str]) -> list[Space]:
    """Return those of the spaces that exist and may be read. From now on, `tx` plans by keys."""
    await plan_by_keys(tx)
    sql = "SELECT number, name, items, length FROM search_spaces WHERE name = ANY($1) ORDER BY 1"
    return await tx.all(Space, sql, names)


async def lock_space(tx: Tx, name: str) -> Space | None:
    """Wait for the space's other writers. Return None if it is missing, or may not be changed."""
    await plan_by_keys(tx)
    sql = "SELECT number, name, items, length FROM search_spaces WHERE name = $1 FOR NO KEY UPDATE"
    return await tx.one(Space, sql, name)


async def plan_by_keys(tx: Tx) -> None:
    """Make the rest of `tx` use indexes, whatever the statistics say of the tables' sizes."""
    await tx.execute("SELECT plan_by_keys()")
