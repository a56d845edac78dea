"""Stores files whose bytes come inside a message, and come again whenever it is repeated."""

from hashlib import sha256

import msgspec

from backstay_files.inspector import inspect_for_request
from backstay_files.records import MAX_FILE_BYTES, NewFile, create_file
from backstay_files.storage import FileStorage
from backstay_files.uploads import store_bytes
from backstay_tenancy.users import ensure_user


async def store_inline(
    storage: FileStorage, tenant_id: str, place: list[str], new: NewFile, data: bytes
) -> str:
    """Store and inspect the file, unless that has been done before, and return its id.

    The id is a digest of the file and of `place`, which says where it was sent. So a repeated
    message finds the file that it made the first time.
    """
    assert new.user
    storage.require_store()
    identity = msgspec.json.encode([tenant_id, place, new, sha256(data).hexdigest()])
    id = f"file_{sha256(identity).hexdigest()[:30]}"
    async with storage.database.transaction(tenant_id, new.user) as tx:
        await ensure_user(tx, new.user)
        await tx.execute("SELECT FROM users WHERE id = $1 FOR NO KEY UPDATE", new.user)
        status = await tx.value("SELECT status FROM files WHERE id = $1", id)
        if status is None:
            # One request may bring a whole history's files, so a small one counts as only a
            # fraction of an upload toward the rate limit.
            await create_file(tx, id, new.user, new, uploads=max(new.size / MAX_FILE_BYTES, 0.1))
    if status in (None, "pending"):
        await store_bytes(storage, tenant_id, {id: data})
    await inspect_for_request(storage, tenant_id, new.user, [id])
    return id
