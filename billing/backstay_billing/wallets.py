"""A payer's credit, locked for one transaction.

The arithmetic is plain Python over the payer's open grants, and `open_wallet` writes the outcome in
one statement. The schema's constraints stand behind it: no grant can be overdrawn, and no hold
charged twice.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct, convert

from backstay_billing.entries import Entry, Kind
from backstay_tenancy import outbox
from backstay_tenancy.database import Tx
from backstay_tenancy.ids import new_id

_NEVER = datetime.max.replace(tzinfo=UTC)


class CreditFreed(Struct, frozen=True):
    """Posted to the outbox when work that is parked on a payer's credit should look again."""

    payer: str


class Grant(Struct, kw_only=True):
    id: str
    payer: str
    amount_micros: int
    remaining_micros: int
    held_micros: int = 0
    expires_at: datetime | None
    reason: str | None
    external_id: str | None
    created_at: datetime

    @property
    def available_micros(self) -> int:
        return self.remaining_micros - self.held_micros


class Hold(Struct, frozen=True):
    id: str
    payer: str
    user: str
    draws: dict[str, int]  # micros by grant; they stay collectable even if the grant expires

    @property
    def amount_micros(self) -> int:
        return sum(self.draws.values())


class Wallet:
    def __init__(self, payer: str, user: str, now: datetime, grants: list[Grant], awaited: bool):
        self.payer = payer
        self.user = user
        self.now = now
        self.grants = sorted(grants, key=_spending_order)
        self.awaited = awaited
        self.freed = False
        self.entries: list[Entry] = []
        self.placed: list[Hold] = []
        self.ended: str | None = None

    @property
    def balance_micros(self) -> int:
        return sum(grant.remaining_micros for grant in self.grants)

    @property
    def available_micros(self) -> int:
        return sum(grant.available_micros for grant in self.grants)

    def add(self, grant: Grant) -> None:
        self.grants = sorted([*self.grants, grant], key=_spending_order)
        self.record("grant", grant.amount_micros, grant_id=grant.id)
        self.freed = True

    def hold(self, micros: int) -> Hold:
        draws = self._draw(micros)
        assert sum(draws.values()) == micros, "the caller checks what is available"
        for grant in self.grants:
            grant.held_micros += draws.get(grant.id, 0)
        self.placed.append(Hold(new_id("hold"), self.payer, self.user, draws))
        return self.placed[-1]

    def end(self, hold: Hold, collect: int = 0) -> int:
        """End `hold`, collecting up to `collect`: from it first, then from what is available."""
        owed = collect
        for grant in self.grants:
            pinned = hold.draws.get(grant.id, 0)
            taken = min(pinned, owed)
            grant.held_micros -= pinned
            grant.remaining_micros -= taken
            owed -= taken
        beyond = self._draw(owed)
        for grant in self.grants:
            grant.remaining_micros -= beyond.get(grant.id, 0)
        assert self.ended is None, "each hold ends in a wallet opened for it"
        self.ended = hold.id
        self.freed = True
        self.expire()
        return collect - owed + sum(beyond.values())

    def expire(self) -> None:
        for grant in self.grants:
            if grant.available_micros and (grant.expires_at or _NEVER) <= self.now:
                self.record("expiry", -grant.available_micros, grant_id=grant.id)
                grant.remaining_micros = grant.held_micros

    def record(self, kind: Kind, amount_micros: int, **details: Any) -> None:
        self.entries.append(
            Entry(
                id=new_id("ent"),
                kind=kind,
                amount_micros=amount_micros,
                user=self.user,
                payer=self.payer,
                created_at=self.now,
                **details,
            )
        )

    def _draw(self, micros: int) -> dict[str, int]:
        draws = {}
        for grant in self.grants:
            if taken := min(grant.available_micros, micros):
                draws[grant.id] = taken
                micros -= taken
        return draws


def _spending_order(grant: Grant) -> tuple[datetime, str]:
    return grant.expires_at or _NEVER, grant.id


@asynccontextmanager
async def open_wallet(tx: Tx, user: str) -> AsyncIterator[Wallet]:
    """Lock the credit that `user` spends until `tx` ends. This is the last lock in the order."""
    ((awaited, stored),) = await tx.rows("SELECT * FROM lock_account($1)", user)
    wallet = Wallet(user, user, tx.now, convert(stored, list[Grant]), awaited)
    wallet.expire()
    yield wallet

    if wallet.awaited and wallet.freed:
        wallet.awaited = False
        await outbox.post(tx, CreditFreed(wallet.payer))
    if wallet.entries or wallet.placed or wallet.ended or wallet.awaited != awaited:
        before = {
            grant["id"]: (grant["remaining_micros"], grant["held_micros"]) for grant in stored
        }
        changed = [
            grant
            for grant in wallet.grants
            if before.get(grant.id) != (grant.remaining_micros, grant.held_micros)
        ]
        await _save(tx, wallet, changed)


async def _save(tx: Tx, wallet: Wallet, changed: list[Grant]) -> None:
    ended = await tx.value(
        """
        WITH flag_waiters AS (
            UPDATE accounts SET awaited = $2 WHERE payer = $1 AND awaited <> $2
        ), save_grants AS (
            INSERT INTO grants (tenant_id, payer, id, amount_micros, remaining_micros, held_micros,
                                expires_at, reason, external_id, created_at)
            SELECT current_tenant(), $1, id, amount_micros, remaining_micros, held_micros,
                   expires_at, reason, external_id, created_at
            FROM json_populate_recordset(NULL::grants, $4)
            ON CONFLICT (tenant_id, id) DO UPDATE
                SET remaining_micros = excluded.remaining_micros, held_micros = excluded.held_micros
        ), append_entries AS (
            INSERT INTO entries
            SELECT current_tenant(), $1, $3, id, kind, amount_micros, coalesce(cost_micros, 0),
                   grant_id, hold_id, session_id, turn_id, tool_run_id, model, tool,
                   usage, unit_prices, estimated, created_at
            FROM json_populate_recordset(NULL::entries, $5)
        ), place_holds AS (
            INSERT INTO holds (tenant_id, payer, user_id, id, draws)
            SELECT current_tenant(), $1, $3, id, draws FROM json_populate_recordset(NULL::holds, $6)
        ), end_holds AS (
            DELETE FROM holds WHERE id = $7 RETURNING id
        )
        SELECT count(*) FROM end_holds
        """,
        wallet.payer, wallet.awaited, wallet.user,
        changed, wallet.entries, wallet.placed, wallet.ended,
    )  # fmt: skip
    if wallet.ended and not ended:
        raise RuntimeError("a hold was ended twice")
