"""The engine's vocabulary. Planning a job gives a step to take, or a reason not to."""

from datetime import datetime
from typing import Protocol

from msgspec import Struct

from backstay_billing.holds import Shortfall
from backstay_sessions.engine.journal import Journal
from backstay_sessions.engine.leases import Lease
from backstay_sessions.engine.runtime import Runtime
from backstay_sessions.statuses import Reason
from backstay_tenancy.errors import InsufficientCredit


class Step(Protocol):
    """A call to the outside, whose intent and hold were committed when it was planned."""

    async def perform(self, runtime: Runtime, lease: Lease) -> None:
        """Make the call, with no transaction open, and remember its outcome."""

    async def is_intended(self, journal: Journal, lease: Lease) -> bool:
        """Whether the stored intent is this step's, and still has no result."""

    async def record(self, journal: Journal, lease: Lease) -> None:
        """Write that outcome and its charge."""


class Wait(Struct, frozen=True):
    """Park the job until something changes for `subject`: a payer, a tool run or a model."""

    reason: Reason
    subject: str
    tool_run_id: str | None = None
    refusal: InsufficientCredit | None = None

    @classmethod
    def for_credit(cls, shortfall: Shortfall, tool_run_id: str | None = None) -> "Wait":
        reason: Reason = "credit" if shortfall.refusal else "capacity"
        return cls(reason, shortfall.payer, tool_run_id, shortfall.refusal)


class Yield(Struct, frozen=True):
    """Let the job go: `until` a retry is due, or because a step could outlast this process."""

    until: datetime | None = None


Plan = Step | Wait | Yield
