"""Enables the extension pgvector, which a database may lack, or gain long after it was made."""

from contextlib import suppress

import asyncpg

from backstay_core.pool import Connection

OLDEST_PGVECTOR = (0, 7)  # This version brought the type `halfvec`.


def is_new_enough(version: str) -> bool:
    return tuple(int(part) for part in version.split(".")[:2]) >= OLDEST_PGVECTOR


async def enable_pgvector(owner: Connection) -> bool:
    """Create the extension if the owner can, and say whether the database now has a usable one.

    If it does, the extension's schema is on the search path for the rest of the transaction. Only a
    superuser may create it, or on Aurora a member of `rds_superuser`, which the owner there is.
    """
    offered = await owner.fetchrow(
        """
        SELECT installed_version IS NOT NULL, coalesce(installed_version, default_version)
        FROM pg_available_extensions WHERE name = 'vector'
        """
    )
    if offered is None or not is_new_enough(offered[1]):
        return False
    if not offered[0]:
        with suppress(asyncpg.InsufficientPrivilegeError, asyncpg.InvalidSchemaNameError):
            async with owner.transaction():
                # A dump names this schema, and it is where a superuser would create it by hand.
                await owner.execute("CREATE EXTENSION vector SCHEMA public")
    path = await owner.fetchval(
        """
        SELECT set_config('search_path', 'backstay, ' || extnamespace::regnamespace, true)
        FROM pg_extension WHERE extname = 'vector'
        """
    )
    return path is not None
