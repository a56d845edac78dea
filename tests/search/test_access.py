"""Who may read and change a space, as row security decides it."""

import asyncpg
import pytest

from backstay_core.errors import NotFound
from backstay_search.indexing import Item, add_items
from backstay_search.queries import search
from backstay_search.removal import erase_spaces
from backstay_search.scopes import Scope
from backstay_search.spaces import ensure_space, open_spaces
from backstay_search.terms import analyze
from tests.search.conftest import Index

SPACES = {"own": ("ann", True), "team": ("team", True), "private": ("team", False)}
ALL = [*SPACES, "tenant"]


@pytest.fixture
async def index(index):
    """Ann is in a team, and Bob is not. Each space has a group of its own name."""
    await index.value(
        """
        INSERT INTO users (tenant_id, id, payer) SELECT current_tenant(), *
        FROM (VALUES ('team', NULL), ('ann', 'team'), ('bob', NULL)) AS given
        """
    )
    for name, (user, is_shared) in SPACES.items():
        await index.run(ensure_space, name, user, is_shared=is_shared)
    for name in ALL:
        await index.add(name, ["word"] * 256, space=name)
    return index


async def readable(index, user, opened=()):
    async with index.transaction(user) as tx:
        await open_spaces(tx, opened)
        return {name for name in ALL if await search(tx, Scope([name]), "word", 1)}


async def test_a_member_reads_their_teams_space_until_they_leave(index):
    assert await readable(index, "ann") == {"own", "team"}
    assert await readable(index, "team") == {"team", "private"}

    await index.value("UPDATE users SET payer = NULL WHERE id = 'ann'")

    assert await readable(index, "ann", opened=["team"]) == {"own"}


async def test_a_user_reads_the_tenants_space_only_where_it_was_opened(index):
    assert await readable(index, "bob", opened=ALL) == {"tenant"}
    assert await readable(index, "bob") == set()
    assert await readable(index, None) == set(ALL)


async def test_no_row_is_seen_by_another_user_or_tenant(index, shared):
    other = Index(index.database, (await shared.new_tenant()).id)

    assert all((await index.row_counts("ann")).values())
    assert not any((await index.row_counts("bob")).values())
    assert not any((await other.row_counts()).values())


async def test_a_member_cannot_change_what_they_can_read(index):
    items = [Item("new", 0, analyze("word"))]
    before = await index.row_counts()
    team = "(SELECT number FROM search_spaces WHERE name = 'team')"

    with pytest.raises(NotFound):
        await index.run(add_items, "team", items, user="ann")
    with pytest.raises(asyncpg.InsufficientPrivilegeError):
        await index.run(ensure_space, "forged", "team", is_shared=True, user="ann")
    await index.value(f"DELETE FROM search_blocks WHERE space = {team}", "ann")

    assert await index.row_counts() == before
    assert await index.run(add_items, "own", items, user="ann")


async def test_erasing_a_user_deletes_their_spaces_and_no_other(index):
    before = await index.row_counts()

    while await index.run(erase_spaces, "team"):
        pass

    assert await readable(index, None) == {"own", "tenant"}
    assert await index.row_counts() == {table: count // 2 for table, count in before.items()}
