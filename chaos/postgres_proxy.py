"""A proxy between one worker and PostgreSQL, which causes faults around the commit of a write."""

import asyncio
import re
from collections.abc import Callable
from typing import Protocol, cast

from chaos.faults import AT_COMMIT, ArmedFaults, Fault

_WROTE = re.compile(rb"C\0\0\0.(INSERT|UPDATE|DELETE) ", re.DOTALL)  # This is CommandComplete.
_AT_ANY_COMMIT = tuple(set(AT_COMMIT) - {Fault.STALL_BEFORE_MODEL_CALL})


class Victim(Protocol):
    """The worker whose connection this is."""

    is_up: bool

    def kill(self) -> None: ...
    def stall(self) -> asyncio.Task[None]: ...


class PostgresProxy(asyncio.Protocol):
    """One of the worker's connections. `_PostgresSide` is its other half."""

    def __init__(
        self, victim: Victim, armed: ArmedFaults, postgres_port: Callable[[], int]
    ) -> None:
        self._victim, self._armed, self._postgres_port = victim, armed, postgres_port
        self._postgres: asyncio.Transport | None = None
        self._early = b""
        self._wrote = self._calls_model = False
        self._at_answer: Fault | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._worker = cast(asyncio.Transport, transport)
        self._connecting = asyncio.create_task(self._connect())

    def connection_lost(self, exc: Exception | None) -> None:
        self.close()

    def close(self) -> None:
        self._worker.close()
        if self._postgres:
            self._postgres.close()

    def data_received(self, data: bytes) -> None:
        """Pass on what the worker sent, unless it is a commit that a fault stops or delays."""
        fault = None
        # A call's row is written inside a SELECT, whose answer does not show that it wrote.
        self._wrote |= b'"id":"call_' in data
        self._calls_model |= b"message.started" in data or b'"kind":"chat"' in data
        if data.endswith((b"COMMIT;\0", b"ROLLBACK;\0")):
            if self._wrote and self._victim.is_up and b"COMMIT" in data:
                fault = self._armed.take(AT_COMMIT if self._calls_model else _AT_ANY_COMMIT)
            self._wrote = self._calls_model = False
        match fault:
            case Fault.KILL_BEFORE_COMMIT:
                self._victim.kill()
                self.close()
            case Fault.LOSE_COMMIT:
                self.close()
            case Fault.STALL_BEFORE_COMMIT:  # The worker stalls with its locks held.
                self._victim.stall().add_done_callback(lambda _: self._forward(data))
            case _:
                self._at_answer = fault
                self._forward(data)

    def answered(self, data: bytes) -> None:
        """Pass on PostgreSQL's answer, after causing any fault that was waiting for it."""
        self._wrote = self._wrote or bool(_WROTE.search(data))
        fault, self._at_answer = self._at_answer, None
        match fault:
            case Fault.KILL_AFTER_COMMIT:
                self._victim.kill()
            case Fault.LOSE_ACKNOWLEDGEMENT:
                self.close()
            case Fault.STALL_BEFORE_MODEL_CALL:
                self._victim.stall()
        if not self._worker.is_closing():
            self._worker.write(data)

    def _forward(self, data: bytes) -> None:
        if self._postgres is None:
            self._early += data
        elif not self._postgres.is_closing():
            self._postgres.write(data)

    async def _connect(self) -> None:
        try:
            self._postgres, _ = await asyncio.get_running_loop().create_connection(
                lambda: _PostgresSide(self), "127.0.0.1", self._postgres_port()
            )
        except OSError:
            self._worker.close()
        if self._worker.is_closing():
            self.close()
        self._forward(self._early)


class _PostgresSide(asyncio.Protocol):
    def __init__(self, wire: PostgresProxy) -> None:
        self._wire = wire

    def data_received(self, data: bytes) -> None:
        self._wire.answered(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._wire.close()
