import pytest

from backstay_core.database import Database
from backstay_search.indexing import Item, add_items
from backstay_search.queries import search
from backstay_search.scopes import Scope
from backstay_search.spaces import ensure_space
from backstay_search.terms import analyze


class Index:
    """One new tenant's search index, reached as the application's role."""

    def __init__(self, database, tenant_id):
        self.database, self.tenant_id = database, tenant_id

    def transaction(self, user=None):
        return self.database.transaction(self.tenant_id, user)

    async def run(self, change, *arguments, user=None, **options):
        async with self.transaction(user) as tx:
            return await change(tx, *arguments, **options)

    async def value(self, sql, user=None):
        async with self.transaction(user) as tx:
            return await tx.value(sql)

    async def add(self, group, texts, *, space="s", start=0, **options):
        items = [Item(group, at, analyze(text)) for at, text in enumerate(texts, start)]
        async with self.transaction() as tx:
            await ensure_space(tx, space)
            return await add_items(tx, space, items, **options)

    async def hits(self, query, spaces=("s",), *, user=None, limit=10, near=None, **filters):
        return await self.run(search, Scope(spaces, **filters), query, limit, near, user=user)

    async def groups(self, *arguments, **options):
        return [hit.group for hit in await self.hits(*arguments, **options)]

    async def row_counts(self, user=None):
        tables = ("spaces", "groups", "items", "terms", "blocks")
        return {
            each: await self.value(f"SELECT count(*) FROM search_{each}", user) for each in tables
        }


@pytest.fixture(scope="session")
async def database(shared):
    database = Database(shared.urls.app_url)
    yield database
    await database.close()


@pytest.fixture
async def index(shared, database):
    return Index(database, (await shared.new_tenant()).id)
