"""What every sandbox engine promises."""

from collections.abc import Callable
from typing import Literal, Protocol

from msgspec import Struct

Failure = Literal["exception", "timeout", "memory_limit"]


class Limits(Struct, frozen=True):
    seconds: float = 30
    memory_bytes: int = 512 * 2**20
    output_bytes: int = 64 * 2**10  # for stdout and stderr together, as UTF-8


class Execution(Struct, frozen=True):
    """Code that fails keeps its output, and its traceback ends `stderr`.

    Every string encodes as UTF-8, but may hold U+0000.
    """

    stdout: str
    stderr: str
    truncated: bool
    seconds: float  # billed: the time the code had a worker, never above the limit
    failure: Failure | None = None
    detail: str = ""  # one short line about the failure


class Sandbox(Protocol):
    name: str
    description: str  # the tool description that the model reads

    async def run(
        self, code: str, limits: Limits, on_start: Callable[[], None] = ..., tenant_id: str = ...
    ) -> Execution:
        """Runs `code` in a fresh state. Cancelling the call stops the code.

        `on_start` is called once the code has a worker, which is when billed time begins.
        Raises `Unavailable` if the engine cannot start, in which case nothing ran.
        """

    async def close(self) -> None: ...
