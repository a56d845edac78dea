"""Puts the layers together. Every way to start goes through here, and adds only its wake-up."""

from backstay_billing.wallets import CreditFreed
from backstay_functions.settings import Settings
from backstay_sandbox.engines import open_sandbox
from backstay_sessions.engine.jobs import wake_for_credit
from backstay_sessions.engine.runtime import Runtime
from backstay_sessions.events import prune_deltas
from backstay_tenancy.database import Database
from backstay_tenancy.egress.guard import Egress
from backstay_tenancy.idempotency import forget_expired
from backstay_tenancy.outbox import Outbox
from backstay_tenancy.vault import Vault


def assemble(settings: Settings, pool_size: int) -> tuple[Runtime, Outbox]:
    database = Database(settings.database_url, pool_size=pool_size)
    runtime = Runtime(
        database,
        Vault(settings.master_key),
        Egress(settings.egress_allow),
        open_sandbox(settings.sandbox),
        settings.lease_seconds,
    )
    outbox = Outbox(database)
    outbox.handle(CreditFreed, wake_for_credit)
    return runtime, outbox


async def apply_retention(database: Database) -> None:
    await prune_deltas(database)
    await forget_expired(database)
