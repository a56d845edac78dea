"""The interface that every sandbox engine implements."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping

from msgspec import Struct

from backstay_core.fair_slots import FairSlots
from backstay_sandbox.endings import FailureKind


class Limits(Struct, frozen=True):
    seconds: float = 30
    memory_bytes: int = 512 * 2**20
    output_bytes: int = 64 * 2**10  # This covers stdout and stderr together, as UTF-8.
    file_bytes: int = 4 * 2**20  # This covers all output files together.


class Execution(Struct, frozen=True):
    """The result of one run.

    Code that fails keeps its output and its files, and its traceback is at the end of `stderr`.
    Every string can be encoded as UTF-8, but may hold U+0000.
    """

    stdout: str
    stderr: str
    truncated: bool
    seconds: float  # This is billed. It is how long the code had a worker, up to the limit.
    failure: FailureKind | None = None
    detail: str = ""  # This is one short line about the failure.
    files: dict[str, bytes] = {}  # The keys are paths under `outputs/`.


class RunArguments(Struct, frozen=True):
    """What `Sandbox.run` was called with."""

    code: str
    limits: Limits
    on_start: Callable[[], None]
    tenant_id: str
    files: Mapping[str, bytes]
    user: str


class Sandbox(ABC):
    """The base class of the engines, each of which implements `_execute`."""

    name: str
    description: str  # The model reads this as the tool's description.

    async def run(
        self,
        code: str,
        limits: Limits,
        on_start: Callable[[], None] = lambda: None,
        tenant_id: str = "",
        files: Mapping[str, bytes] = {},
        user: str = "",
    ) -> Execution:
        """Run `code` in a fresh state. Cancelling the call stops the code, except on Lambda.

        The keys of `files` are paths that have passed `workspace.find_path_problem`. `on_start` is
        called once the code has a worker, which is when billed time begins. Code that fails is
        reported in the result. If the engine cannot start, this raises `Unavailable`, and nothing
        has run.
        """
        return await self._execute(RunArguments(code, limits, on_start, tenant_id, files, user))

    @abstractmethod
    async def _execute(self, run: RunArguments) -> Execution: ...


def run_slots(count: int) -> FairSlots:
    """Return `count` slots, of which a tenant gets at most half, and a user three quarters of that.

    A run may last 30 seconds, so one caller's flood of runs must leave a slot free for others.
    """
    per_tenant = math.ceil(count / 2)
    return FairSlots(count, per_tenant=per_tenant, per_user=max(1, per_tenant * 3 // 4))
