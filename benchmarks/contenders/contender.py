"""What a measurement may ask of a server."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import Any, NoReturn

from msgspec import Struct

from benchmarks.processes import ProcessTree
from benchmarks.script import Pace

USERS = [f"user{number}" for number in range(16)]
MEMBERS = [f"member{number}" for number in range(16)]  # who all spend the first user's credit
CREDIT_MICROS = 10**9

Call = Callable[[str, str, object], Awaitable[Any]]  # from a method, a path and a body to JSON


def _lacking(*_: object) -> NoReturn:
    raise NotImplementedError("This contender has no such API.")


class Contender(Struct, frozen=True, kw_only=True):
    name: str
    database: str
    processes: ProcessTree
    open_session: Callable[[str], Awaitable[str]]  # for one of USERS or MEMBERS
    take_turn: Callable[[str, Pace], Awaitable[float]]  # gives the seconds until the first token
    start_cold: Callable[[str], Awaitable[float]]  # the seconds until a session's first answer
    prune_deltas: Callable[[], Awaitable[object]]  # as if they had all expired
    # Only Backstay has these.
    url: str = ""
    call: Call = _lacking
    add_tenant: Callable[[], AbstractAsyncContextManager["Contender"]] = _lacking

    async def send(self, session: str, pace: Pace) -> str:
        """Queue a turn, and give its id."""
        turn = await self.call("POST", f"/v1/sessions/{session}/turns", {"input": pace})
        return str(turn["id"])
