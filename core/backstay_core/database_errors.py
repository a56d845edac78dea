"""Translates the database driver's errors into ours, and retries after a deadlock or an outage.

An outage, a deadlock and a statement that ran too long are all `Unavailable`, because the work may
succeed later, and so a worker should keep it. Each has its own class and its own words in the log.
"""

import asyncio
import random
import time
import traceback
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import asyncpg

from backstay_core.errors import InvalidRequest, Misconfigured, Unavailable
from backstay_core.logs import Outage, log_interruption
from backstay_core.pool import Connection, PoolTimeout

T = TypeVar("T")

_DEADLOCK_TRIES = 3
_LONGEST_PAUSE_SECONDS = 0.1
_OUTAGE_SECONDS = 60  # A result that was paid for is kept this long for the database to return.
_RETRY_SECONDS = 0.5

_LOST_SERVER = (
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.StatementCompletionUnknownError,
    asyncpg.IdleInTransactionSessionTimeoutError,
    asyncpg.ReadOnlySQLTransactionError,  # The old writer raises this just after a failover.
    asyncpg.InternalClientError,  # The server sent something unexpected, as when it hangs up.
)
_NUL_IN_TEXT = (asyncpg.CharacterNotInRepertoireError, asyncpg.UntranslatableCharacterError)


class Deadlock(Unavailable):
    """PostgreSQL rolled the transaction back so that another could go on."""


class StatementTimeout(Unavailable):
    """A statement ran, or waited for a lock, for longer than the role's timeout."""


async def retrying_deadlocks(attempt: Callable[[], Awaitable[T]]) -> T:
    """Call `attempt`, and again if it loses a deadlock. It must be safe to repeat after one."""
    for _ in range(_DEADLOCK_TRIES - 1):
        try:
            return await attempt()
        except Deadlock:
            await asyncio.sleep(random.uniform(0, _LONGEST_PAUSE_SECONDS))
    return await attempt()


async def retrying_outages(
    attempt: Callable[[], Awaitable[T]],
    deadline: float,
    may_retry: Callable[[], bool] = lambda: True,
) -> T:
    """Call `attempt`, and again while it raises `Unavailable`, for a minute or until `deadline`.

    A try that seemed to fail may have committed, so the next one must look at what is stored.
    `may_retry` is called after each failure, and can end the retries sooner.
    """
    give_up_at = min(time.monotonic() + _OUTAGE_SECONDS, deadline)
    while True:
        try:
            return await attempt()
        except Unavailable:
            if time.monotonic() > give_up_at or not may_retry():
                raise
        await asyncio.sleep(_RETRY_SECONDS)


@contextmanager
def translate_errors(connection: "Connection | None" = None) -> Iterator[None]:
    """Turn the driver's errors into ours. Any other error is a bug, and passes through.

    The driver's own error is left out of ours, because its text may quote a row.
    """
    try:
        yield
    except _NUL_IN_TEXT:
        raise InvalidRequest("Names, ids and settings cannot contain U+0000. Remove it.") from None
    except (asyncpg.InvalidAuthorizationSpecificationError, asyncpg.InvalidCatalogNameError):
        raise Misconfigured(
            "PostgreSQL refused the role, password or database in BACKSTAY_DATABASE_URL. "
            "Check them, and run `backstay migrate`, which creates the role."
        ) from None
    except (asyncpg.DuplicatePreparedStatementError, asyncpg.InvalidSQLStatementNameError):
        raise Misconfigured(
            "A connection pooler has mixed up prepared statements. "
            "Add the option statement_cache=off to BACKSTAY_DATABASE_URL."
        ) from None
    # These two are logged here, since a caller that tries again would never report them.
    except (asyncpg.DeadlockDetectedError, asyncpg.SerializationError) as error:
        log_interruption("a transaction lost a deadlock", error)
        raise Deadlock("The work lost a deadlock in the database. Try again.") from None
    except asyncpg.QueryCanceledError as error:
        log_interruption("a statement was cancelled, or reached the statement timeout", error)
        raise StatementTimeout(
            "A query reached the database's statement timeout. Ask for less, or try again shortly."
        ) from None
    except PoolTimeout as error:
        raise Outage("Every database connection is busy. Try again shortly.", error) from None
    except Exception as error:
        if not _has_lost_server(error, connection):
            raise
        if connection is not None:
            # It may be in mid-statement, or its server may be gone or demoted.
            connection.terminate()
        raise Outage("The database is not answering. Try again shortly.", error) from None


def _has_lost_server(error: Exception, connection: "Connection | None") -> bool:
    if type(error) is asyncpg.InterfaceError:  # On an open connection, this error is our own bug.
        return connection is None or connection.is_closed()
    # The code inside the transaction can also raise an OSError or a TimeoutError, so only one that
    # came through the driver counts.
    if isinstance(error, OSError):
        frames = traceback.walk_tb(error.__traceback__)
        return any(frame.f_globals.get("__package__") == "asyncpg" for frame, _ in frames)
    return isinstance(error, _LOST_SERVER)
