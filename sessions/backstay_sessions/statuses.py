"""What turns and tool runs have in common: why they wait, and why they failed."""

from typing import Literal

from msgspec import Struct

from backstay_tenancy.errors import BackstayError

# `capacity` passes by itself. It is also the reason while a payer's other calls hold their credit.
Reason = Literal["approval", "client_tool", "connection", "credit", "capacity", "children"]
NEEDS_A_PERSON: list[Reason] = ["approval", "client_tool", "connection", "credit"]
Party = Literal["user", "tenant"]


class WaitingFor(Struct, frozen=True, omit_defaults=True):
    reason: Reason
    tool_run_id: str | None = None
    approver: Party | None = None
    connector: str | None = None
    connection_id: str | None = None
    connect_url: str | None = None
    session_id: str | None = None  # of a child


class Failure(Struct, frozen=True):
    code: str
    detail: str

    @classmethod
    def of(cls, error: BackstayError) -> "Failure":
        return cls(error.code, error.detail)

    def at_retail(self) -> "Failure":
        """A provider's words can name its host, the tenant's account and the real model."""
        if not self.code.startswith(("provider_", "context_", "egress_", "secret_")):
            return self
        remedy = "Try again, or choose another."
        if self.code == "provider_rejected":  # and would be again
            remedy = "If an attached file may be damaged, delete it. Or choose another model."
        return Failure(self.code, f"The model could not answer. {remedy}")
