"""Batches of turns and of calls. Turns are prepared first, so that only they are measured."""

import asyncio
from typing import Self

from msgspec import Struct, structs

from benchmarks.contenders.contender import USERS, Contender
from benchmarks.script import Pace


class Load(Struct, frozen=True):
    contender: Contender
    pace: Pace
    clients: list[list[str]]  # they run at once, and each takes a turn in each session it lists

    @classmethod
    async def prepare(
        cls,
        contender: Contender,
        pace: Pace,
        *,
        at_once: int,
        sessions_each: int,
        turns_each: int,
        users: list[str] = USERS,
    ) -> Self:
        """Sessions are new and have had one turn, so that every round sees the same history."""
        clients = [
            [await contender.open_session(users[client % len(users)]) for _ in range(sessions_each)]
            for client in range(at_once)
        ]
        await cls(contender, "burst", clients).run()
        return cls(contender, pace, clients).repeated(turns_each)

    def repeated(self, times: int) -> Self:
        return structs.replace(self, clients=[sessions * times for sessions in self.clients])

    @property
    def turns(self) -> int:
        return sum(map(len, self.clients))

    async def run(self) -> list[float]:
        """Each turn's seconds until its first token."""

        async def converse(sessions: list[str]) -> list[float]:
            return [await self.contender.take_turn(session, self.pace) for session in sessions]

        by_client = await asyncio.gather(*map(converse, self.clients))
        return [seconds for waits in by_client for seconds in waits]


async def run_calls(contender: Contender, users: list[str], *, each: int) -> list[float]:
    """Have the users call at once, `each` times in a row. Return the times to first token."""

    async def call_in_a_row(user: str) -> list[float]:
        return [await contender.make_call(user, "burst") for _ in range(each)]

    by_user = await asyncio.gather(*map(call_in_a_row, users))
    return [seconds for waits in by_user for seconds in waits]
