"""Importing memories with their dates. One that the user already has is never replaced."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from backstay_core.database import Tx
from backstay_core.ids import UserId
from backstay_features.memories.records import MemorySettings, get_memory, put_memory

MAX_BATCH = 100

_Time = Annotated[datetime, Meta(tz=True)]


class ImportedMemory(MemorySettings, frozen=True, kw_only=True):
    """The fields are those of a memory in an export."""

    user: UserId
    name: str
    created_at: _Time | None = None
    updated_at: _Time | None = None


class MemoryImport(Struct, frozen=True, forbid_unknown_fields=True):
    memories: Annotated[list[ImportedMemory], Meta(max_length=MAX_BATCH)]


class MemoryImportResult(Struct, frozen=True):
    created: bool
    notes: Annotated[list[str], Meta(description="What could not be kept as it was.")] = []


async def import_memories(tx: Tx, batch: MemoryImport) -> list[MemoryImportResult]:
    return [await _import(tx, each) for each in batch.memories]


async def find_memories(tx: Tx, batch: MemoryImport) -> list[MemoryImportResult]:
    """Answer a repeated request. Raises `NotFound` if a memory has been deleted since."""
    for each in batch.memories:
        await get_memory(tx, each.user, each.name)
    return [MemoryImportResult(created=False) for _ in batch.memories]


async def _import(tx: Tx, new: ImportedMemory) -> MemoryImportResult:
    sql = "SELECT content, description FROM memories WHERE user_id = $1 AND name = $2"
    if present := await tx.row(sql, new.user, new.name):
        if tuple(present) == (new.content, new.description):
            return MemoryImportResult(created=False)
        return MemoryImportResult(False, ["The user has another memory of that name, which stays."])
    await put_memory(tx, new.user, new.name, new)
    await tx.execute(
        """
        UPDATE memories SET created_at = coalesce($3, created_at),
            updated_at = coalesce($4, $3, updated_at)
        WHERE user_id = $1 AND name = $2
        """,
        new.user, new.name, new.created_at, new.updated_at,
    )  # fmt: skip
    return MemoryImportResult(created=True)
