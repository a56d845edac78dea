"""What every sandbox engine promises."""

from collections.abc import Callable, Mapping
from typing import Protocol

from msgspec import Struct

from backstay_sandbox.endings import Failure


class Limits(Struct, frozen=True):
    seconds: float = 30
    memory_bytes: int = 512 * 2**20
    output_bytes: int = 64 * 2**10  # for stdout and stderr together, as UTF-8
    file_bytes: int = 4 * 2**20  # of all files together, each way


class Execution(Struct, frozen=True):
    """Code that fails keeps its output and its files, and its traceback ends `stderr`.

    Every string encodes as UTF-8, but may hold U+0000.
    """

    stdout: str
    stderr: str
    truncated: bool
    seconds: float  # billed: the time the code had a worker, never above the limit
    failure: Failure | None = None
    detail: str = ""  # one short line about the failure
    files: dict[str, bytes] = {}  # by their paths under `outputs/`


class Sandbox(Protocol):
    name: str
    description: str  # the tool description that the model reads

    async def run(
        self,
        code: str,
        limits: Limits,
        on_start: Callable[[], None] = ...,
        tenant_id: str = ...,
        files: Mapping[str, bytes] = ...,
        user: str = ...,
    ) -> Execution:
        """Runs `code` in a fresh state. Cancelling the call stops the code, except on Lambda.

        `files` are by paths that have passed `workspace.fault_in_paths`.
        `on_start` is called once the code has a worker, which is when billed time begins.
        Raises `Unavailable` if the engine cannot start, in which case nothing ran.
        """
