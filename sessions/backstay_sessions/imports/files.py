"""Declaring the files that imported messages name. Their bytes are uploaded as any file's are."""

from backstay_core.database import Tx
from backstay_core.errors import Conflict
from backstay_files.records import REVIEWED_AFTER, File, NewFile, create_file, get_file
from backstay_sessions.imports.bodies import FileImport
from backstay_sessions.imports.ids import begin_import, our_ids_in


async def import_files(tx: Tx, batch: FileImport) -> list[File]:
    """Return a file for each one given. It is `ready` if an earlier import brought its bytes."""
    ids = await begin_import(tx, {each.user for each in batch.files}, our_ids_in(batch))
    files = []
    for each in batch.files:
        id = ids[each.user].of("file", each.id)
        status = await tx.value("SELECT status FROM files WHERE id = $1", id)
        if status == "deleted":
            raise Conflict(
                f"The file {each.name!r} was imported and then deleted. "
                "It can be imported again in a day."
            )
        if status is None:
            new = NewFile(name=each.name, media_type=each.media_type, size=each.size)
            # The limit on uploads a minute is for users, and would stall a tenant's import.
            await create_file(tx, id, each.user, new, uploads=0)
        elif status == "pending":
            # A file takes its bytes only in its first hour, and the earlier import may be older.
            sql = "UPDATE files SET created_at = clock(), review_at = clock() + $2 WHERE id = $1"
            await tx.execute(sql, id, REVIEWED_AFTER)
        files.append(await get_file(tx, id))
    return files


async def find_files(tx: Tx, batch: FileImport) -> list[File]:
    """Answer a repeated request. Raises `NotFound` if a file has been deleted since."""
    ids = await begin_import(tx, {each.user for each in batch.files}, our_ids_in(batch))
    return [await get_file(tx, ids[each.user].of("file", each.id)) for each in batch.files]
