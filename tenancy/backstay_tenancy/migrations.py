"""Applies the numbered, forward-only SQL files, and creates the application's database role.

A file whose name ends in `.pgvector.sql` needs that extension. It is passed over while the database
lacks it, and applied by the first run that finds it, perhaps after files with higher numbers. So
only another such file may depend on it.
"""

import asyncio
import hashlib
import time
from importlib.resources import files
from itertools import pairwise
from operator import attrgetter
from urllib.parse import unquote, urlsplit

from backstay_core.database import Database
from backstay_core.errors import BackstayError, Misconfigured
from backstay_core.logs import log_failure
from backstay_core.pool import Connection
from backstay_tenancy.admin import as_owner
from backstay_tenancy.pgvector import enable_pgvector

SCHEMA = files("backstay_tenancy") / "schema"
# Features add their own folders. The files of all of them are numbered in one sequence.
MIGRATION_FOLDERS = [SCHEMA]

_PREPARE = """
    SELECT pg_advisory_xact_lock(hashtext('backstay.migrations'));
    CREATE SCHEMA IF NOT EXISTS backstay;
    CREATE TABLE IF NOT EXISTS migrations (
        name       text PRIMARY KEY,
        checksum   text NOT NULL,
        applied_at timestamptz NOT NULL DEFAULT now()
    );
"""
_ESCAPES_ROW_SECURITY = """
    SELECT r.rolsuper OR r.rolbypassrls OR pg_has_role(r.oid, n.nspowner, 'MEMBER')
    FROM pg_roles r, pg_namespace n
    WHERE r.rolname = coalesce($1, current_user) AND n.nspname = 'backstay'
"""
_END_IDLE_CONNECTIONS = """
    SELECT CASE WHEN state = 'idle' THEN pg_terminate_backend(pid) ELSE false END
    FROM pg_stat_activity
    WHERE usename = current_user AND datname = current_database()
    AND pid <> pg_backend_pid() AND backend_start < $1
"""
_BUSY_CONNECTION_SECONDS = 5
_TOO_POWERFUL = (
    "The role in BACKSTAY_DATABASE_URL is a superuser, bypasses row security or owns the schema. "
    "Name a new role there, and `backstay migrate` creates it."
)


def migrations() -> dict[str, str]:
    """Return the SQL of each migration by its file's name, in the order to apply them.

    Two files with one number raise `Misconfigured`, because their order would be an accident.
    """
    found = (file for folder in MIGRATION_FOLDERS for file in folder.iterdir())
    numbered = sorted((file for file in found if file.name[0].isdigit()), key=attrgetter("name"))
    for first, second in pairwise(numbered):
        if first.name.partition("_")[0] == second.name.partition("_")[0]:
            raise Misconfigured(
                f"The migrations {first} and {second} have the same number. "
                "Give the one that has not been applied the next free number."
            )
    return {file.name: file.read_text("utf-8") for file in numbered}


def needs_pgvector(name: str) -> bool:
    return name.endswith(".pgvector.sql")


def checksum_of(sql: str) -> str:
    return hashlib.sha256(sql.encode()).hexdigest()


async def migrate(admin_url: str, app_url: str) -> list[str]:
    """Bring the schema and the role of `app_url` up to date. Return the files that were applied.

    Each file has its own transaction, under a lock, so it is safe to run this twice at once.
    """
    async with as_owner(admin_url) as owner:
        applied = [name for name, sql in migrations().items() if await _apply(owner, name, sql)]
        await _provide_role(owner, app_url)
    is_upgrade = applied and min(migrations()) not in applied
    if is_upgrade:
        await _end_old_connections(app_url)
    return applied


async def check_role(database: Database) -> None:
    """Raise `Misconfigured` if row security would not restrict the connected role."""
    escapes = await database.call(_ESCAPES_ROW_SECURITY, None)
    if escapes and escapes[0][0]:
        raise Misconfigured(_TOO_POWERFUL)


async def check_installation(database: Database) -> None:
    """Refuse to serve on an old schema, or as a role that row security would not bind."""
    await check_role(database)
    ((installed,),) = await database.call("SELECT to_regclass('migrations') IS NOT NULL")
    applied = await database.call("SELECT name FROM migrations") if installed else []
    if not all(map(needs_pgvector, migrations().keys() - {name for (name,) in applied})):
        raise Misconfigured("The database's schema is missing or old. Run `backstay migrate`.")


async def _apply(owner: Connection, name: str, sql: str) -> bool:
    """Apply one file unless it has been applied before, and return whether it was applied now."""
    checksum = checksum_of(sql)
    async with owner.transaction():
        await owner.execute(_PREPARE)
        recorded = await owner.fetchval("SELECT checksum FROM migrations WHERE name = $1", name)
        if recorded is None:
            if needs_pgvector(name) and not await enable_pgvector(owner):
                return False
            await owner.execute(sql)
            await owner.execute("INSERT INTO migrations VALUES ($1, $2)", name, checksum)
        elif recorded != checksum:
            raise Misconfigured(
                f"Migration {name} has changed since it was applied to this database. "
                "Restore the file, and put the change in a new one."
            )
    return recorded is None


async def _end_old_connections(app_url: str) -> None:
    """Make the processes that are still serving reconnect, each connection between transactions.

    PostgreSQL refuses a prepared statement whose table has since gained a column that it returns,
    so each of their connections would fail one request. Only their own role may end them.
    """
    database = Database(app_url, pool_size=1)
    give_up_at = time.monotonic() + _BUSY_CONNECTION_SECONDS
    try:
        ((migrated_at,),) = await database.call("SELECT statement_timestamp()")
        while time.monotonic() < give_up_at:
            if all(ended for (ended,) in await database.call(_END_IDLE_CONNECTIONS, migrated_at)):
                return
            await asyncio.sleep(0.05)
    except BackstayError as error:  # The schema is up to date all the same.
        log_failure("running processes were not made to reconnect", error)
    finally:
        await database.close()


async def _provide_role(owner: Connection, app_url: str) -> None:
    """Create the application's role if it is missing, and grant it its privileges."""
    address = urlsplit(app_url)
    if not address.username:
        raise Misconfigured("BACKSTAY_DATABASE_URL must name the application's role.")
    name = unquote(address.username)
    async with owner.transaction():
        await owner.execute(_PREPARE)
        role, password, database = await owner.fetchval(
            "SELECT (quote_ident($1), quote_nullable($2::text), quote_ident(current_database()))",
            name,
            address.password and unquote(address.password),
        )
        escapes = await owner.fetchval(_ESCAPES_ROW_SECURITY, name)
        if escapes:
            raise Misconfigured(_TOO_POWERFUL)
        if escapes is None:
            await owner.execute(f"CREATE ROLE {role} LOGIN PASSWORD {password}")
        privileges = (SCHEMA / "privileges.sql").read_text("utf-8")
        await owner.execute(privileges.format(role=role, database=database))
