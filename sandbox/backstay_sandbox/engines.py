"""Chooses the sandbox engine. None ever stands in for another."""

from backstay_sandbox.contract import Sandbox
from backstay_sandbox.monty import MontySandbox
from backstay_tenancy.errors import Misconfigured


def open_sandbox(name: str | None) -> Sandbox:
    if name in (None, "monty"):
        return MontySandbox()
    raise Misconfigured(
        f"BACKSTAY_SANDBOX is {name!r}, which is not a sandbox engine. "
        "Set it to 'monty', or unset it."
    )
