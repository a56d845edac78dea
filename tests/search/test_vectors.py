"""Vectors are stored with their model, and found as the application's role under row security."""

import asyncio
from array import array

import asyncpg
import numpy as np
import pytest

from backstay_core.database import Database
from backstay_search.indexing import Item, add_items, publish_group
from backstay_search.removal import PurgeSpace, erase_spaces, finish_purge, remove_groups
from backstay_search.scopes import Scope
from backstay_search.spaces import ensure_space, find_spaces, open_spaces
from backstay_search.terms import analyze
from backstay_search.vectors import (
    Place,
    has_vectors_of_another_model,
    items_without_vectors,
    nearest,
    store_vectors,
)
from backstay_tenancy.users import ensure_user

MODEL = "first"
_READ = """
    SELECT sum(seq_scan)::int, sum(seq_tup_read + idx_tup_fetch)::int FROM pg_stat_xact_user_tables
    WHERE relname IN ('search_vectors', 'search_cells')
"""


class Tenant:
    """Items are numbered in the order in which they are added to their space."""

    def __init__(self, database, id):
        self.database, self.id = database, id

    def transaction(self, user=None):
        return self.database.transaction(self.id, user)

    async def add(self, space, vectors, group="g", user=None, model=MODEL, **of_group):
        terms = analyze("text")
        for start in range(0, len(vectors), 1000):
            places = [Place(group, n) for n in range(len(vectors))[start : start + 1000]]
            async with self.transaction() as tx:
                if user:
                    await ensure_user(tx, user)
                await ensure_space(tx, space, user)
                await add_items(tx, space, [Item(*place, terms) for place in places], **of_group)
                values = {place: array("d", vectors[place.position]) for place in places}
                assert await store_vectors(tx, space, model, values) == len(places)

    async def find(self, space, query, limit=10, user=None, model=MODEL, **filters):
        async with self.transaction(user) as tx:
            found = await nearest(tx, Scope([space], **filters), model, array("d", query), limit)
        return [each.item for each in found]

    async def cost(self, space, query, user=None):
        """Return how many scans of whole tables a search makes, and how many rows it reads."""
        async with self.transaction(user) as tx:
            before = await tx.row(_READ)
            await nearest(tx, Scope([space]), MODEL, array("d", query), 10)
            after = await tx.row(_READ)
        return after[0] - before[0], after[1] - before[1]

    async def rows(self, user=None):
        async with self.transaction(user) as tx:
            sql = "SELECT (SELECT count(*) FROM search_vectors), count(*) FROM search_cells"
            return tuple(await tx.row(sql))


@pytest.fixture
async def new_tenant(shared):
    database = Database(shared.urls.app_url, pool_size=3)

    async def new_tenant():
        return Tenant(database, (await shared.new_tenant()).id)

    yield new_tenant
    await database.close()


@pytest.fixture
async def tenant(new_tenant):
    return await new_tenant()


def on_topics(count, seed=0, dimensions=32):
    """Return vectors of length 1 that gather loosely around topics, as those of texts do."""
    topics = np.random.default_rng(0).normal(size=(200, dimensions))
    random = np.random.default_rng(seed + 1)
    vectors = topics[random.integers(200, size=count)] + random.normal(0, 0.7, (count, dimensions))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def truly_nearest(vectors, query, limit=10):
    return np.argsort(-(vectors @ query))[:limit].tolist()


@pytest.mark.parametrize("dimensions", [384, 1536, 4096])
async def test_vectors_are_ranked_by_cosine_whatever_their_size(tenant, dimensions):
    along, across = np.zeros((2, dimensions))
    along[-1] = across[0] = 1
    await tenant.add("s", [-along, 1e9 * (along + across), 0 * along, 1e-9 * along])

    async with tenant.transaction() as tx:
        found = await nearest(tx, Scope(["s", "missing"]), MODEL, array("d", 3 * along), 10)

    assert [each.item for each in found] == [3, 1, 2, 0]
    assert list(found.values()) == pytest.approx([1, 0.707, 0, -1], abs=0.001)


async def test_vectors_of_two_models_are_never_compared(tenant):
    await tenant.add("s", [[1, 0], [0, 1]])
    async with tenant.transaction() as tx:
        assert await has_vectors_of_another_model(tx, "s", "second")
        first, second = await items_without_vectors(tx, "s", "second", 10)
        assert await items_without_vectors(tx, "s", "second", 10, after=first.item) == [second]
        await store_vectors(tx, "s", "second", {second.place: [1, 0]})

    assert await tenant.find("s", [1, 0]) == [0]
    assert await tenant.find("s", [1, 0], model="second") == [1]
    assert await tenant.find("s", [1, 0, 0]) == []

    async with tenant.transaction() as tx:
        assert await items_without_vectors(tx, "s", "second", 10) == [first]
        await store_vectors(tx, "s", "second", {first.place: [0, 1]})
        assert not await has_vectors_of_another_model(tx, "s", "second")


async def test_only_visible_groups_in_scope_are_found(tenant):
    await tenant.add("s", [[1, 3]], "old", labels={"lang": "en"})
    await tenant.add("s", [[1, 2]], "other", labels={"lang": "de"})
    await tenant.add("s", [[1, 1]], "new", labels={"lang": "en"}, visible=False)

    assert await tenant.find("s", [1, 0]) == [1, 0]
    assert await tenant.find("s", [1, 0], labels={"lang": "en"}) == [0]
    assert await tenant.find("s", [1, 0], excluded_groups=["other"]) == [0]

    async with tenant.transaction() as tx:
        await publish_group(tx, "s", "new", replacing=["old"])
        assert await store_vectors(tx, "s", MODEL, {Place("old", 0): [1, 0]}) == 0
    assert await tenant.find("s", [1, 0]) == [2, 1]


async def test_vectors_are_seen_only_by_those_who_may_read_their_space(tenant, new_tenant):
    await tenant.add("own", [[1, 0]], user="u1")
    await tenant.add("tenant's", [[1, 0]])

    assert await tenant.find("own", [1, 0], user="u1") == [0]
    assert await tenant.find("own", [1, 0], user="u2") == []
    assert [await tenant.rows(user) for user in (None, "u1", "u2")] == [(2, 2), (1, 1), (0, 0)]
    assert await (await new_tenant()).rows() == (0, 0)

    async with tenant.transaction("u2") as tx:
        await open_spaces(tx, ["own", "tenant's"])
        assert len(await nearest(tx, Scope(["own", "tenant's"]), MODEL, [1, 0], 10)) == 1
        assert await store_vectors(tx, "tenant's", MODEL, {Place("g", 0): [0, 1]}) == 0
        assert await tx.execute("DELETE FROM search_vectors") == "DELETE 0"
        with pytest.raises(asyncpg.InsufficientPrivilegeError):
            await tx.execute("INSERT INTO search_vectors SELECT * FROM search_vectors")


async def test_removal_and_erasure_leave_no_vector_and_no_centre(tenant):
    await tenant.add("removed", on_topics(200))
    await tenant.add("erased", on_topics(200), user="u1")
    assert await tenant.rows() == (400, 4)

    async with tenant.transaction() as tx:
        await remove_groups(tx, "removed", ["g"])
        while await erase_spaces(tx, "u1"):
            pass
        (removed,) = await find_spaces(tx, ["removed"])
    await finish_purge(tenant.database, tenant.id, PurgeSpace(removed.number))

    assert await tenant.rows() == (0, 0)


@pytest.mark.slow
async def test_copies_of_one_vector_are_divided_among_cells(tenant):
    await tenant.add("s", [[1, 2, 3]] * 1000)

    async with tenant.transaction() as tx:
        sizes = await tx.rows("SELECT count(*) FROM search_vectors GROUP BY cell")
    assert max(size for (size,) in sizes) <= 160
    assert len(await tenant.find("s", [1, 0, 0], 1000)) == 1000


@pytest.mark.slow
async def test_writers_that_race_in_one_space_lose_nothing(tenant):
    await tenant.add("s", on_topics(200), "removed")

    async def remove():
        async with tenant.transaction() as tx:
            await remove_groups(tx, "s", ["removed"])

    await asyncio.gather(
        tenant.add("s", on_topics(500, 1), "a"), remove(), tenant.add("s", on_topics(500, 2), "b")
    )

    assert len(await tenant.find("s", on_topics(1)[0], 2000)) == 1000


@pytest.mark.slow
async def test_a_search_reads_a_bounded_part_of_its_own_space_and_misses_little(tenant, new_tenant):
    few, rare, many = on_topics(20, 1), on_topics(20, 2), on_topics(12_000, 3)
    queries = on_topics(20, 4)
    await tenant.add("few", few, user="u1")
    alone = await tenant.cost("few", queries[0], "u1")
    await (await new_tenant()).add("few", np.repeat(queries, 25, axis=0))
    await tenant.add("many", many, user="u1", labels={"kind": "common"})
    await tenant.add("many", rare, "rare", user="u1", labels={"kind": "rare"})

    assert await tenant.cost("few", queries[0], "u1") == alone == (0, 21)
    assert await tenant.find("few", queries[0], 50, "u1") == truly_nearest(few, queries[0], 20)
    of_rare = await tenant.find("many", queries[0], 50, "u1", labels={"kind": "rare"})
    assert [item - len(many) for item in of_rare] == truly_nearest(rare, queries[0], 20)

    scans, rows = await tenant.cost("many", queries[0], "u1")
    assert scans == 0 and rows < 4300
    for filters in ({"excluded_groups": ["rare"]}, {"labels": {"kind": "common"}}):
        right = [
            set(await tenant.find("many", query, user="u1", **filters))
            & set(truly_nearest(many, query))
            for query in queries
        ]
        assert sum(map(len, right)) >= 0.95 * 10 * len(queries)
