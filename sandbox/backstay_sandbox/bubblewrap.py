"""Runs full CPython: the runner, in a jail that is built for one run."""

import asyncio
import os
import shutil
import signal
import socket
import subprocess
import time
from asyncio import StreamReader, StreamWriter
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from importlib.machinery import PathFinder

from backstay_sandbox import endings, exchange
from backstay_sandbox.contract import Execution, Limits
from backstay_sandbox.jail import PACKAGES, jailed_python
from backstay_sandbox.runner import READY
from backstay_sandbox.slots import Slots
from backstay_sandbox.workspace import HOW_TO_USE_FILES
from backstay_tenancy.errors import Misconfigured, Unavailable

LIBRARIES = ("numpy", "pandas", "matplotlib")

_START_SECONDS = 10
_GRACE_SECONDS = 2  # for the runner to stop the code by itself and hand over what it left
_ENVIRONMENT = {"LC_ALL": "C"}  # bubblewrap's own: not even it is given ours


class BubblewrapSandbox:
    name = "bubblewrap"

    def __init__(self, workers: int = 8) -> None:
        """Raises `Misconfigured` where bubblewrap cannot build the jail."""
        self._python = _working_jail()
        self._slots = Slots(workers)
        self.libraries = [name for name in LIBRARIES if PathFinder.find_spec(name, PACKAGES)]
        self.description = describe(self.libraries)

    async def run(
        self,
        code: str,
        limits: Limits,
        on_start: Callable[[], None] = lambda: None,
        tenant_id: str = "",
        files: Mapping[str, bytes] = {},
        user: str = "",
    ) -> Execution:
        async with self._slots.take(tenant_id), _runner(self._python) as (reader, writer):
            on_start()
            started = time.monotonic()
            try:
                async with asyncio.timeout(limits.seconds + _GRACE_SECONDS):
                    request = exchange.write_request(code, files, limits)
                    answer = await _ask(reader, writer, request, exchange.longest_result(limits))
            except TimeoutError:
                return exchange.without_result(endings.timed_out(limits.seconds), limits.seconds)
            return exchange.read_result(answer, limits, time.monotonic() - started)


def _working_jail() -> list[str]:
    if (bwrap := shutil.which("bwrap")) is None:
        raise Misconfigured("`bwrap` is not on the PATH")
    python = jailed_python(bwrap)
    try:
        probe = subprocess.run(
            [*python, "-S", "-c", "import backstay_sandbox"],
            env=_ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_START_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Misconfigured(f"`bwrap` did not run ({type(error).__name__})") from None
    if probe.returncode:
        said = probe.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise Misconfigured(f"`bwrap` failed with {said or probe.returncode!r}")
    return python


def describe(libraries: list[str]) -> str:
    available = ", ".join(["The standard library", *libraries])
    charts = " Save charts as PNG, with savefig." if "matplotlib" in libraries else ""
    return (
        "Run Python code on CPython and get what it prints. Each run starts fresh, with no "
        f"network, shell, pip or input(). Available: {available}. {HOW_TO_USE_FILES}{charts}"
    )


@asynccontextmanager
async def _runner(python: list[str]) -> AsyncIterator[tuple[StreamReader, StreamWriter]]:
    """Leaving the block ends every process in the jail, even in the middle of a run.

    asyncio's own way to start a process can be cancelled halfway, and would then strand the jail.
    """
    async with AsyncExitStack() as stack:
        try:
            ours, theirs = socket.socketpair()
            with theirs:
                stack.push_async_callback(_end, _start(python, theirs))
            reader, writer = await asyncio.open_connection(sock=ours)
            stack.callback(writer.transport.abort)
            async with asyncio.timeout(_START_SECONDS):
                await reader.readuntil(READY)  # later failures are the code's
        except (OSError, asyncio.IncompleteReadError) as error:
            raise Unavailable(
                "The bubblewrap sandbox did not start, so no code ran. Try again; if this "
                "persists, ask the operator to restart Backstay, which checks the sandbox."
            ) from error
        yield reader, writer


def _start(python: list[str], line: socket.socket) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [*python, "-S", "-P", "-m", "backstay_sandbox.runner"],
        env=_ENVIRONMENT,
        stdin=line.fileno(),
        stdout=line.fileno(),
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


async def _ask(reader: StreamReader, writer: StreamWriter, request: bytes, most: int) -> bytes:
    try:
        if not writer.is_closing():
            writer.write(request)
            writer.write_eof()
        return await reader.readexactly(most)
    except asyncio.IncompleteReadError as ended:
        return ended.partial
    except OSError:
        return b""


async def _end(jail: subprocess.Popen[bytes]) -> None:
    """A jail that is half built does not yet die with its parent.

    It is still in the parent's group, or else it goes on to start a runner that gets no request.
    """
    with suppress(ProcessLookupError):
        os.killpg(jail.pid, signal.SIGKILL)
    await asyncio.to_thread(jail.wait)
