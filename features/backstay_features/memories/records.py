"""Keeping and finding memories. Each statement names the user, since a secret key is no user."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from backstay_core.database import Tx
from backstay_core.errors import Conflict, InvalidRequest, or_not_found
from backstay_core.pages import Page, Paging, newest_first
from backstay_features.memories.word_index import (
    MemoryText,
    index_memories,
    lock_memories,
    space_of,
)
from backstay_search.queries import search
from backstay_search.removal import remove_groups
from backstay_search.scopes import ItemId, Scope
from backstay_tenancy.services import Services
from backstay_tenancy.user_content import erase_rows
from backstay_tenancy.users import ensure_user

MAX_MEMORIES = 2000  # This is for each user.
MAX_NAME = 100
MAX_DESCRIPTION = 200
MAX_CONTENT = 4000
MAX_QUERY = 500

# A name must be able to stand in a URL's path.
_NAME = re.compile(rf"(?!\.\.?$)(?! )[^/\x00-\x1f]{{1,{MAX_NAME}}}(?<! )")
_COLUMNS = "user_id AS user, name, description, content, created_at, updated_at"


class MemorySettings(Struct, frozen=True, forbid_unknown_fields=True):
    """A session's index shows the `description`, or else the start of the `content`."""

    content: Annotated[str, Meta(min_length=1, max_length=MAX_CONTENT)]
    description: Annotated[str, Meta(max_length=MAX_DESCRIPTION)] | None = None


class Memory(Struct, frozen=True):
    user: str
    name: str
    description: str | None
    content: str
    created_at: datetime
    updated_at: datetime


class TooManyMemories(Conflict):
    """The user has `MAX_MEMORIES` memories, so only one of those can be replaced."""


async def put_memory(
    tx: Tx, user: str, name: str, new: MemorySettings, *, said_at: datetime | None = None
) -> Memory:
    """Store a memory. No refusal comes from Postgres, so the transaction can go on after one.

    If it was learned from a chat, `said_at` is when the user said it.
    """
    _check_name(name)
    await ensure_user(tx, user)
    await lock_memories(tx, user)
    memory = await tx.one(
        Memory,
        f"""
        INSERT INTO memories (tenant_id, user_id, name, description, content, said_at)
        SELECT current_tenant(), $1, $2, $3, $4, $5
        WHERE (SELECT count(*) FROM memories WHERE user_id = $1 AND name <> $2) < $6
        ON CONFLICT (tenant_id, user_id, name) DO UPDATE SET description = excluded.description,
            content = excluded.content, said_at = excluded.said_at, updated_at = clock(),
            words = NULL, embedded_with = '', embed_tries = 0, embed_after = '-infinity'
        RETURNING {_COLUMNS}
        """,
        user, name, new.description, new.content, said_at, MAX_MEMORIES,
    )  # fmt: skip
    if memory is None:
        raise TooManyMemories(
            f"The user has {MAX_MEMORIES} memories, which is the limit. Remove one, or replace one."
        )
    await index_memories(tx, user, [MemoryText(name, new.description, new.content)])
    return memory


async def get_memory(tx: Tx, user: str, name: str) -> Memory:
    sql = f"SELECT {_COLUMNS} FROM memories WHERE user_id = $1 AND name = $2"
    return or_not_found(await tx.one(Memory, sql, user, name), "memory", name)


async def delete_memory(tx: Tx, user: str, name: str) -> None:
    _check_name(name)
    # This comes first, since taking the lock would create a mistyped user.
    await get_memory(tx, user, name)
    await lock_memories(tx, user)
    await remove_memories(tx, user, [name])
    await tx.execute(
        """
        INSERT INTO memory_deletions VALUES (current_tenant(), $1, clock())
        ON CONFLICT (tenant_id, user_id) DO UPDATE SET deleted_at = excluded.deleted_at
        """,
        user,
    )


async def remove_memories(tx: Tx, user: str, names: list[str]) -> None:
    """Delete memories, and their place in the user's space. Call `lock_memories` first."""
    await tx.execute("DELETE FROM memories WHERE user_id = $1 AND name = ANY($2)", user, names)
    await remove_groups(tx, space_of(user), names)


async def has_deleted_since(tx: Tx, user: str, time: datetime) -> bool:
    sql = "SELECT FROM memory_deletions WHERE user_id = $1 AND deleted_at >= $2"
    return await tx.any(sql, user, time)


async def erase_memories(tx: Tx, services: Services, user: str) -> bool:
    await tx.execute("DELETE FROM memory_deletions WHERE user_id = $1", user)
    return await erase_rows("memories", key="name")(tx, services, user)


async def list_memories(tx: Tx, paging: Paging, user: str) -> Page[Memory]:
    select = f"SELECT {_COLUMNS} FROM memories WHERE user_id = $1"
    return await newest_first(tx, Memory, select, paging, key="name", given=[user])


async def best_memories(
    tx: Tx, user: str, query: str, start: int, limit: int, neighbours: Mapping[ItemId, float]
) -> list[Memory]:
    """Return the memories that match `query`, from the place `start`. One of that name is first."""
    hits = await search(tx, Scope([space_of(user)]), query, start + limit, neighbours)
    names = [query] * is_valid_name(query) + [hit.group for hit in hits if hit.group != query]
    return await tx.all(
        Memory,
        f"""
        SELECT found.* FROM unnest($2::text[]) WITH ORDINALITY AS best (wanted, place), LATERAL (
            SELECT {_COLUMNS} FROM memories WHERE user_id = $1 AND name = wanted LIMIT 1
        ) found ORDER BY place OFFSET $3 LIMIT $4
        """,
        user, names, start, limit,
    )  # fmt: skip


def is_valid_name(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def _check_name(name: str) -> None:
    if not is_valid_name(name):
        raise InvalidRequest(
            f"A memory's name is 1 to {MAX_NAME} characters, with no `/`, control character or "
            "space at either end, and is not `.` or `..`. Choose another."
        )
