"""Finding a user's memories by words, and by meaning if the tenant has an `embedding_model`."""

from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType

from backstay_core.pages import Paging, read_cursor, write_cursor
from backstay_features.memories.embedding import embed_batch, embedding_route
from backstay_features.memories.records import MAX_MEMORIES, Memory, best_memories, list_memories
from backstay_features.memories.word_index import index_old_memories, space_of
from backstay_jobs.statuses import Failure
from backstay_metering.search_embeddings import (
    QUERY_SECONDS,
    EmbeddingBatch,
    QueryVector,
    embed_as_extra,
)
from backstay_models.aliases import Route
from backstay_models.replies import ProviderError
from backstay_search.ranking import FUSED_DEPTH
from backstay_search.scopes import Scope
from backstay_search.vectors import nearest
from backstay_sessions.tools.redaction import redacted
from backstay_tenancy.services import Services

_Offset = Annotated[int, Meta(ge=0, le=MAX_MEMORIES)]
_BY_WORDS = "so the search was by words alone."
_UNAVAILABLE = Failure(
    "provider_unavailable", f"The embedding provider did not answer, {_BY_WORDS}"
)
_TOO_COSTLY = Failure(
    "insufficient_credit", f"The user has too little credit for any extra cost, {_BY_WORDS}"
)


class MemoryPage(Struct, frozen=True):
    data: list[Memory]
    next_cursor: str | None
    warnings: Annotated[
        list[Failure] | UnsetType,
        Meta(description="Only if a search could not use the `embedding_model`: why."),
    ] = UNSET

    def for_end_user(self) -> "MemoryPage":
        return self


async def find_memories(
    services: Services, tenant_id: str, user: str, paging: Paging, query: str | None
) -> MemoryPage:
    """List a user's memories, newest first, or with a `query`, best first."""
    database = services.database
    if query is None or not query.strip():
        async with database.transaction(tenant_id, user) as tx:
            page = await list_memories(tx, paging, user)
        return MemoryPage(page.data, page.next_cursor)
    start = 0 if paging.cursor is None else read_cursor(paging.cursor, _Offset)
    async with database.transaction(tenant_id, user) as tx:
        sql = """
            SELECT EXISTS (SELECT FROM memories WHERE user_id = $1),
                EXISTS (SELECT FROM memories WHERE user_id = $1 AND words IS NOT NULL)
        """
        ((has_any, has_old),) = await tx.rows(sql, user)
        if not has_any:
            return MemoryPage([], None)
        route = await embedding_route(tx)
    if has_old:
        await index_old_memories(database, tenant_id, user)
    meaning = await _embed(services, tenant_id, user, route, query) if route else None
    async with database.snapshot(tenant_id, user) as tx:
        neighbours = {}
        if isinstance(meaning, QueryVector):
            scope = Scope([space_of(user)])
            neighbours = await nearest(tx, scope, meaning.model, meaning.values, FUSED_DEPTH)
        found = await best_memories(tx, user, query, start, paging.limit + 1, neighbours)
    return MemoryPage(
        found[: paging.limit],
        write_cursor(start + paging.limit) if len(found) > paging.limit else None,
        [meaning] if isinstance(meaning, Failure) else UNSET,
    )


async def _embed(
    services: Services, tenant_id: str, user: str, route: Route, query: str
) -> QueryVector | Failure:
    """Embed the query, and a batch of memories that the sweeper has not got to yet."""
    if route.is_failing:
        return _UNAVAILABLE
    batch = EmbeddingBatch(route, [redacted(query)], is_query=True)
    try:
        vectors = await embed_as_extra(services, tenant_id, user, batch, seconds=QUERY_SECONDS)
    except ProviderError:
        return _UNAVAILABLE
    if vectors is None:
        return _TOO_COSTLY
    await embed_batch(services, tenant_id, user, route, QUERY_SECONDS)
    return QueryVector(batch.identity, vectors[0])
