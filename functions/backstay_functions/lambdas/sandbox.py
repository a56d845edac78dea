"""The `sandbox` function, which runs untrusted code once for each invocation.

Lambda is the security boundary, and gives an environment to one user only. The code has this
process's rights, so what is done here keeps runs from disturbing one another, and is not a second
boundary. This module may import only the standard library and `backstay_sandbox`.
"""

import ctypes
import json
import os
import signal
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from backstay_sandbox import pieces, runner
from backstay_sandbox.memory import MemoryGuard, forbid_huge_pages
from backstay_sandbox.seccomp import try_to_filter_this_process

_PR_SET_DUMPABLE, _PR_SET_CHILD_SUBREAPER = 4, 36
_CREDENTIALS = (
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN",
)
_KILLING_SECONDS = 2

_libc = ctypes.CDLL(None)
_libc.getenv.restype = ctypes.c_void_p


def handler(event: dict[str, Any], context: object) -> runner.RunResult | pieces.Missing:
    """Take a request, or one piece of a request that is too large for an event."""
    pieces.remove_abandoned()
    if "upload" not in event:
        return _run(cast(runner.RunRequest, event))
    request = pieces.receive(cast(pieces.Piece, event))
    return _run(json.loads(request)) if isinstance(request, bytes) else request


def _run(event: runner.RunRequest) -> runner.RunResult:
    """Run the event's code in a new folder, and then kill every process that it left behind."""
    guard = MemoryGuard(event["memory_bytes"], _reaper)

    def is_out_of_memory() -> bool:
        guard.check()
        return guard.exceeded

    with tempfile.TemporaryDirectory(prefix="run-", ignore_cleanup_errors=True) as folder:
        try:
            return runner.run(event, Path(folder), _confine, is_out_of_memory)
        finally:
            _kill_leftovers()


def _confine() -> None:
    """Restrict the code's process. If Lambda refuses, the function's memory size is the limit."""
    forbid_huge_pages()
    try_to_filter_this_process()


def _hide_credentials() -> None:
    """Remove AWS credentials from the environment, and from the first copy, which /proc shows."""
    for name in _CREDENTIALS:
        if address := _libc.getenv(name.encode()):
            ctypes.memset(address, 0, len(ctypes.string_at(address)))
        os.environ.pop(name, None)
    _libc.prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)  # This closes our memory and descriptors to the code.


def _find_reaper() -> int:
    """Return the id of the process that inherits the code's orphans.

    That is this process, or, if Lambda refuses that, Lambda's init, which is our parent.
    """
    refused = _libc.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0
    return 1 if refused and os.getppid() == 1 else os.getpid()


def _children() -> set[int]:
    """Return our children and the reaper's. When one is killed, its own children join them."""
    found = set()
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            parent = int(stat.read_bytes().rpartition(b")")[2].split()[1])
            if parent in (_reaper, os.getpid()):
                found.add(int(stat.parent.name))
    return found


def _kill_leftovers() -> None:
    give_up_at = time.monotonic() + _KILLING_SECONDS
    while leftovers := _children() - _already_running:
        if time.monotonic() > give_up_at:
            os._exit(1)  # Lambda then resets the environment, which ends every process.
        for pid in leftovers:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)


_hide_credentials()
_reaper = _find_reaper()
_already_running = _children()
# This lets the code import the libraries in the bundle.
os.environ["PYTHONPATH"] = str(Path(runner.__file__).parents[1])
