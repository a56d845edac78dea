"""Holds: credit is set aside before a call goes out, and settled or voided with its outcome."""

from typing import Any

from msgspec import Struct

from backstay_billing.wallets import Hold, open_wallet
from backstay_tenancy.database import Tx
from backstay_tenancy.errors import InsufficientCredit


class Quote(Struct, frozen=True):
    """What a call may cost at most, and the least that makes it worth starting."""

    most_micros: int
    least_micros: int


class Shortfall(Struct, frozen=True):
    """No hold was placed. `CreditFreed` will be posted when it is worth asking again."""

    payer: str
    lacks_credit: bool  # False when only other holds are in the way


class Bill(Struct, frozen=True, kw_only=True):
    """What one attempt used. These fields go into its entry."""

    charge_micros: int
    cost_micros: int
    usage: dict[str, Any]
    unit_prices: dict[str, Any]
    estimated: bool = False
    session_id: str | None
    turn_id: str | None
    tool_run_id: str | None = None
    model: str | None = None
    tool: str | None = None


async def require_credit(tx: Tx, user: str, quote: Quote) -> None:
    async with open_wallet(tx, user) as wallet:
        if wallet.balance_micros < quote.least_micros:
            raise InsufficientCredit(
                f"The balance is {wallet.balance_micros} micros, and this needs at least "
                f"{quote.least_micros}. Add credit with POST /v1/users/{{user}}/grants."
            )


async def place_hold(tx: Tx, user: str, quote: Quote) -> Hold | Shortfall:
    """Hold the most that the call may cost, or else the whole balance if that is enough to start.

    Other holds never shrink this one. They end soon, and mostly come back, so it waits for them.
    """
    async with open_wallet(tx, user) as wallet:
        micros = min(quote.most_micros, wallet.balance_micros)
        lacks_credit = wallet.balance_micros < quote.least_micros
        if lacks_credit or micros > wallet.available_micros:
            wallet.awaited = True
            return Shortfall(wallet.payer, lacks_credit)
        return wallet.hold(micros)


async def settle(tx: Tx, hold: Hold, bill: Bill) -> int:
    """Charge for an attempt, as far as the credit goes. Returns what was charged."""
    async with open_wallet(tx, hold.user) as wallet:
        charged = wallet.end(hold, collect=bill.charge_micros)
        unpaid = bill.charge_micros - charged
        absorbed = bill.cost_micros * unpaid // bill.charge_micros if unpaid else 0
        details = _details(hold, bill)
        wallet.record("charge", -charged, cost_micros=bill.cost_micros - absorbed, **details)
        if unpaid:
            wallet.record("absorbed", 0, cost_micros=absorbed, **details | {"usage": None})
    return charged


async def void(tx: Tx, hold: Hold, wasted: Bill | None = None) -> None:
    """Give the credit back. What the attempt used anyway is the tenant's cost."""
    async with open_wallet(tx, hold.user) as wallet:
        wallet.end(hold)
        if wasted:
            wallet.record("absorbed", 0, cost_micros=wasted.cost_micros, **_details(hold, wasted))


async def absorb(tx: Tx, user: str, bill: Bill) -> None:
    """Record the cost of work that the tenant does for `user` without charging for it."""
    async with open_wallet(tx, user) as wallet:
        wallet.record("absorbed", 0, cost_micros=bill.cost_micros, **_details(None, bill))


def _details(hold: Hold | None, bill: Bill) -> dict[str, Any]:
    fields = (field for field in bill.__struct_fields__ if not field.endswith("_micros"))
    return {"hold_id": hold and hold.id} | {field: getattr(bill, field) for field in fields}
