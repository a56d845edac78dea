"""The program that runs code on CPython within limits, and collects its output and files.

It isolates nothing. It must run in a place that holds no secret, and that ends any process which
the code has detached. The code has this process's rights, so a `RunResult` is as untrusted as the
code is. This module needs only the standard library, and takes and returns plain data.
"""

import json
import os
import selectors
import signal
import subprocess
import sys
import time
from base64 import b64decode, b64encode
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from backstay_sandbox import endings, workspace
from backstay_sandbox.endings import Ending, FailureKind
from backstay_sandbox.handshake import READY
from backstay_sandbox.output import fit_output

_TICK_SECONDS = 0.005
_SEARCH_PATHS = ("PYTHONPATH", "LD_LIBRARY_PATH")


class RunRequest(TypedDict):
    code: str
    files: dict[str, str]  # This maps each path to its content in base64.
    seconds: float
    memory_bytes: int
    output_bytes: int
    file_bytes: int


class RunResult(TypedDict):
    stdout: str
    stderr: str
    truncated: bool
    failure: FailureKind | None
    detail: str
    files: dict[str, str]  # This maps each path under `outputs/` to its content in base64.


class _Pipes:
    """Keeps the start of what arrives on each pipe. It never waits for a pipe to be closed."""

    def __init__(self, selector: selectors.BaseSelector, output_bytes: int, **pipes: int) -> None:
        self._selector = selector
        self._output_bytes = output_bytes
        self._seen = 0
        self._kept = {name: bytearray() for name in pipes}
        for name, pipe in pipes.items():
            selector.register(pipe, selectors.EVENT_READ, name)

    @property
    def overflowed(self) -> bool:
        return self._seen > self._output_bytes + endings.OUTPUT_SLACK_BYTES

    def read(self, seconds: float) -> bool:
        """Wait up to `seconds` for data, read it, and return whether any pipe was readable."""
        events = self._selector.select(seconds)
        for key, _ in events:
            data = os.read(key.fd, 2**16)
            self._seen += len(data)
            if not data:
                self._selector.unregister(key.fd)
            elif len(self._kept[key.data]) <= 2 * self._output_bytes:
                self._kept[key.data] += data
        return bool(events)

    def text(self, name: str) -> str:
        return self._kept[name].decode(errors="replace")


def run(
    request: RunRequest,
    folder: Path,
    confine: Callable[[], None] | None = None,
    is_out_of_memory: Callable[[], bool] = lambda: False,
) -> RunResult:
    """Run the code in `folder`, which must be empty and which the caller removes afterwards.

    The last two arguments are for Lambda, where there is no supervisor to do their work. `confine`
    is called in the code's process before it starts, and `is_out_of_memory` every few milliseconds
    while it runs.
    """
    work = folder / "work"
    workspace.write_inputs(work, {path: b64decode(data) for path, data in request["files"].items()})
    request["files"].clear()  # This process's memory counts towards the run's limit.
    reader, writer = os.pipe()
    with (
        os.fdopen(reader, "rb") as report,
        selectors.DefaultSelector() as selector,
        _start(request, folder, work, writer, confine) as guest,
    ):
        assert guest.stdout and guest.stderr
        pipes = _Pipes(
            selector, request["output_bytes"],
            stdout=guest.stdout.fileno(), stderr=guest.stderr.fileno(), report=report.fileno(),
        )  # fmt: skip
        try:
            stopped = _watch(guest, pipes, folder, request, is_out_of_memory)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(guest.pid, signal.SIGKILL)
        while not pipes.overflowed and pipes.read(0):
            pass

    ending = stopped or _explain(guest.returncode, pipes.text("report"), request["memory_bytes"])
    files, overflow = workspace.collect_outputs(work, request["file_bytes"])
    failure, detail, traceback = endings.combine(ending, overflow)
    stdout, stderr, truncated = fit_output(
        [("stdout", pipes.text("stdout")), ("stderr", pipes.text("stderr"))],
        traceback,
        request["output_bytes"],
    )
    return {
        "stdout": stdout,
        "stderr": stderr,
        "truncated": truncated,
        "failure": failure,
        "detail": detail,
        "files": {name: b64encode(data).decode() for name, data in files.items()},
    }


def _start(
    request: RunRequest, folder: Path, work: Path, report: int, confine: Callable[[], None] | None
) -> subprocess.Popen[bytes]:
    script = folder / "main.py"
    script.write_bytes(request["code"].encode(errors="surrogatepass"))
    guest = Path(__file__).with_name("guest.py")
    limits = request["memory_bytes"], workspace.SCRATCH_BYTES, request["output_bytes"]
    environment = {
        "HOME": str(folder),
        "TMPDIR": str(folder),
        **{name: os.environ[name] for name in _SEARCH_PATHS if name in os.environ},
        "PYTHONUTF8": "1",
        "PYTHONIOENCODING": "utf-8:replace",
        "PYTHONUNBUFFERED": "1",  # What a killed process still buffers is lost.
        "MPLBACKEND": "agg",
        # Each further thread and arena would take tens of MiB of the address space.
        "OPENBLAS_NUM_THREADS": "1",
        "MALLOC_ARENA_MAX": "1",
    }
    try:
        return subprocess.Popen(
            [sys.executable, "-P", guest, script, *map(str, (report, *limits))],
            cwd=work,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=[report],
            start_new_session=True,
            preexec_fn=confine,
        )
    finally:
        os.close(report)


def _watch(
    guest: subprocess.Popen[bytes],
    pipes: _Pipes,
    folder: Path,
    request: RunRequest,
    is_out_of_memory: Callable[[], bool],
) -> Ending | None:
    """Return None once the code's first process has ended, or else the reason to stop the code."""
    seconds = request["seconds"]
    deadline, free_inodes = time.monotonic() + seconds, os.statvfs(folder).f_ffree
    while guest.poll() is None:
        pipes.read(_TICK_SECONDS)
        if time.monotonic() >= deadline:
            return endings.timed_out(seconds)
        if is_out_of_memory():
            return endings.out_of_memory(request["memory_bytes"])
        if pipes.overflowed:
            return endings.TOO_MUCH_OUTPUT
        if free_inodes - os.statvfs(folder).f_ffree > workspace.SCRATCH_FILES:
            return workspace.TOO_MANY_FILES
    return None


def _explain(status: int, report: str, memory_bytes: int) -> Ending:
    """Return how the code ended, from its exit status and the report that `guest` wrote."""
    kind, _, rest = report.partition("\n")
    summary, _, traceback = rest.partition("\n")
    if kind == "memory":
        return endings.out_of_memory(memory_bytes, traceback)
    if summary:
        return endings.raised(summary, traceback)
    if report or status < 0:
        return endings.CRASHED
    return endings.raised(f"The code exited with status {status}.") if status else Ending()


def main() -> None:
    """Serve one run over stdin and stdout, in the folder that this process starts in."""
    # Process 1 receives only the signals that it handles, so the code cannot interrupt it now.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.write(2, READY)  # The supervisor passes this on once it is watching the memory.
    json.dump(run(json.load(sys.stdin), Path.cwd()), sys.stdout)


if __name__ == "__main__":
    main()
