"""Server processes that a run kills and stalls. They fork from a parent that has their imports."""

import asyncio
import multiprocessing
import os
import signal
import socket
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from chaos.faults import AT_WAKE_UP, ArmedFaults, Fault
from chaos.launcher import launch
from chaos.postgres_proxy import PostgresProxy
from chaos.seen import LEASE_SECONDS

_STALL_SECONDS = 2 * LEASE_SECONDS

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(["chaos.launcher"])


class Worker:
    """One address, and whichever process now serves it."""

    def __init__(
        self,
        env: dict[str, str],
        log: Path,
        bug: str | None,
        armed: ArmedFaults,
        postgres_port: Callable[[], int],
    ) -> None:
        self._env, self._log, self._bug = dict(env), log, bug
        self._new_proxy = lambda: PostgresProxy(self, armed, postgres_port)
        self._ordered, self._struck = (_forks.RawArray("i", len(AT_WAKE_UP)) for _ in range(2))
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.is_up = self.is_stalled = False

    async def __aenter__(self) -> Self:
        self._proxy = await asyncio.get_running_loop().create_server(
            self._new_proxy, "127.0.0.1", 0
        )
        url, port = self._env["BACKSTAY_DATABASE_URL"], self._proxy.sockets[0].getsockname()[1]
        proxied = url.replace(f":{urlsplit(url).port}/", f":{port}/").partition("?")[0]
        self._env["BACKSTAY_DATABASE_URL"] = f"{proxied}?sslmode=disable"
        self._env["BACKSTAY_LEASE_SECONDS"] = str(LEASE_SECONDS)
        self._fork()
        self._recovery = asyncio.create_task(self._come_up())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._recovery.cancel()
        self._process.kill()
        self._process.join()
        self._proxy.close()
        self._listener.close()

    @property
    def wake_ups_struck(self) -> Counter[Fault]:
        return Counter(dict(zip(AT_WAKE_UP, self._struck, strict=True)))

    def order_wake_up_fault(self, fault: Fault) -> None:
        """Have the process apply this fault to one of its next wake-ups."""
        self._ordered[AT_WAKE_UP.index(fault)] += 1

    def kill(self) -> None:
        """Kill the process, and start another on the same address."""
        self.is_up = self.is_stalled = False
        self._recovery.cancel()
        self._process.kill()
        self._process.join()
        self._fork()
        self._recovery = asyncio.create_task(self._come_up())

    def stall(self) -> asyncio.Task[None]:
        """Freeze the process for longer than a lease. Return the task that ends the stall."""
        self._recovery.cancel()
        self._signal(signal.SIGSTOP)
        self.is_up, self.is_stalled = False, True
        self._recovery = asyncio.create_task(self._thaw())
        return self._recovery

    async def _thaw(self) -> None:
        await asyncio.sleep(_STALL_SECONDS)
        self._signal(signal.SIGCONT)
        self.is_stalled = False
        await self._come_up()

    def _signal(self, number: int) -> None:
        assert self._process.pid is not None
        os.kill(self._process.pid, number)

    def _fork(self) -> None:
        given = (self._listener, self._env, self._log, self._bug, self._ordered, self._struck)
        self._process = _forks.Process(target=launch, args=given, daemon=True)
        self._process.start()

    async def _come_up(self) -> None:
        """Wait until the server answers. Restart one that exits because PostgreSQL is down."""
        reader, writer = await asyncio.open_connection(*self._listener.getsockname())
        try:
            writer.write(b"GET /health HTTP/1.1\r\nHost: chaos\r\n\r\n")
            while not self.is_up:
                with suppress(TimeoutError):
                    await asyncio.wait_for(reader.readline(), 0.5)
                    self.is_up = True
                if not self._process.is_alive():
                    self._fork()
        finally:
            writer.close()
