"""What a measurement may ask of a server."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import Any

from msgspec import Struct

from benchmarks.processes import ProcessTree
from benchmarks.script import Pace

USERS = [f"user{number}" for number in range(16)]
MEMBERS = [f"member{number}" for number in range(16)]  # who all spend the first user's credit
CREDIT_MICROS = 10**9

Call = Callable[[str, str, object], Awaitable[Any]]  # from a method, a path and a body to JSON


class Contender(Struct, frozen=True, kw_only=True):
    name: str
    database: str
    processes: ProcessTree
    open_session: Callable[[str], Awaitable[str]]  # for one of USERS or MEMBERS
    take_turn: Callable[[str, Pace], Awaitable[float]]  # gives the seconds until the first token
    start_cold: Callable[[str], Awaitable[float]]  # the seconds until a session's first answer
    prune_deltas: Callable[[], Awaitable[object]]  # as if they had all expired
    call: Call | None = None  # for what only Backstay's API has
    add_tenant: "Callable[[], AbstractAsyncContextManager[Contender]] | None" = None
