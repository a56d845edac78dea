"""Runs the checks in order, and skips those that an earlier problem would only repeat."""

from collections.abc import Awaitable, Callable
from typing import Literal

import asyncpg
from msgspec import Struct

from backstay_cli.doctor import backlog, database, payments, serving, storage
from backstay_cli.doctor.installation import Installation, NotChecked
from backstay_core.database import Database
from backstay_core.errors import BackstayError, Misconfigured
from backstay_functions.assembly import open_vault
from backstay_functions.settings import Settings

# Each entry has a subject, its check, and the subject that must be right first.
_CHECKS: list[tuple[str, Callable[[Installation], Awaitable[str]], str | None]] = [
    ("database", database.check_database, None),
    ("connections", database.check_connections, "database"),
    ("role", database.check_role, "database"),
    ("migrations", database.check_migrations, "role"),
    ("pgvector", database.check_pgvector, "migrations"),
    ("row security", database.check_row_security, "migrations"),
    ("jobs", backlog.check_jobs, "row security"),
    ("outbox", backlog.check_outbox, "row security"),
    ("owner", database.check_owner, None),
    ("secrets", storage.check_secrets, "owner"),
    ("Stripe", payments.check_stripe, "secrets"),
    ("files", storage.check_files, None),
    ("sandbox", serving.check_sandbox, None),
    ("public URL", serving.check_public_url, None),
    ("queue", backlog.check_queue, None),
]


class Finding(Struct, frozen=True):
    """The result of one check, which prints as one line of the report."""

    subject: str
    verdict: Literal["ok", "PROBLEM", "not checked"]
    detail: str

    def __str__(self) -> str:
        return f"{self.verdict:<13}{self.subject:<14}{self.detail}"


async def run_checks() -> list[Finding]:
    """Check the installation that the environment describes, and return every finding."""
    try:
        settings = Settings.read()
        vault = open_vault(settings)
        installation = Installation(settings, Database(settings.database_url, pool_size=1), vault)
    except Misconfigured as error:
        return [Finding("settings", "PROBLEM", f"{error.detail} Nothing else was checked.")]

    found = {"settings": Finding("settings", "ok", "All are well formed.")}
    try:
        for subject, check, needs in _CHECKS:
            if needs and found[needs].verdict != "ok":
                found[subject] = Finding(subject, "not checked", f'See "{needs}".')
            else:
                found[subject] = await _run_check(subject, check(installation))
    finally:
        await installation.database.close()
    return list(found.values())


async def _run_check(subject: str, check: Awaitable[str]) -> Finding:
    try:
        return Finding(subject, "ok", await check)
    except NotChecked as reason:
        return Finding(subject, "not checked", str(reason))
    except BackstayError as error:
        return Finding(subject, "PROBLEM", error.detail)
    except (asyncpg.PostgresError, asyncpg.ClientConfigurationError) as error:
        advice = "Check the options in the database's URL, and PostgreSQL's log."
        return Finding(subject, "PROBLEM", f"{type(error).__name__}. {advice}")
