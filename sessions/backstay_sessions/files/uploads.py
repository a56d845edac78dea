"""Noticing that uploads have finished, which no client has to report."""

import asyncio

from msgspec import structs

from backstay_sessions.engine.runtime import Runtime
from backstay_sessions.files.records import File, mark_ready
from backstay_sessions.files.store import Blob, Store


async def has_arrived(store: Store, tenant_id: str, file: File) -> bool:
    return await store.size_of(Blob(tenant_id, file.id)) == file.size


async def notice_uploads(runtime: Runtime, tenant_id: str, files: list[File]) -> list[File]:
    """The same files, with those whose bytes have arrived made ready. Asks the store."""
    pending = [file for file in files if file.status == "pending"]
    answers = await asyncio.gather(*(has_arrived(runtime.files, tenant_id, f) for f in pending))
    arrived = [file.id for file, there in zip(pending, answers, strict=True) if there]
    if arrived:
        async with runtime.database.transaction(tenant_id) as tx:
            await mark_ready(tx, arrived)
    return [structs.replace(file, status="ready") if file.id in arrived else file for file in files]
