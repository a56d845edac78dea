"""A payer's plan follows from all of their subscriptions at once, so no order of events matters."""

from datetime import UTC, datetime
from functools import partial

from msgspec import Struct

from backstay_billing.periods import Subscribed
from backstay_billing.plans import DEFAULT, plan_with_price
from backstay_billing.stripe.client import StripeRefused
from backstay_billing.stripe.converging import Mismatch, converge
from backstay_billing.stripe.customers import Customer, Standing, find_customer
from backstay_billing.stripe.settings import Merchant
from backstay_billing.users import move_to_plan
from backstay_tenancy.audit_log import Deed, record
from backstay_tenancy.database import Database, Tx

_GIVES_A_PLAN = {"trialing", "active", "past_due"}


class _Recurring(Struct, frozen=True):
    usage_type: str


class _Price(Struct, frozen=True):
    id: str
    recurring: _Recurring


class _Item(Struct, frozen=True):
    price: _Price
    current_period_start: int
    current_period_end: int


class _Items(Struct, frozen=True):
    data: list[_Item]


class Subscription(Struct, frozen=True):
    id: str
    customer: str
    status: str
    currency: str
    created: int
    items: _Items
    metadata: dict[str, str]
    schedule: str | None = None


async def settle_subscriptions(database: Database, merchant: Merchant, payer: str) -> None:
    async def read() -> list[Subscription]:
        async with database.transaction(merchant.tenant_id) as tx:
            customer = await find_customer(tx, payer)
        assert customer is not None
        return await read_subscriptions(merchant, customer)

    apply = partial(_apply, merchant, payer)
    await converge(database, merchant.tenant_id, "stripe_customers", payer, read, apply)


async def read_subscriptions(merchant: Merchant, customer: Customer) -> list[Subscription]:
    try:
        found = await merchant.stripe.all(
            Subscription, lambda sdk: sdk.v1.subscriptions.list({"customer": customer.id})
        )
    except StripeRefused as refusal:
        if not refusal.names_no_customer:
            raise
        return []
    return in_force(merchant, found)


def in_force(merchant: Merchant, subscriptions: list[Subscription]) -> list[Subscription]:
    """Newest first. The first gives the plan."""
    ours = (s for s in subscriptions if merchant.made(s.metadata) and s.status in _GIVES_A_PLAN)
    return sorted(ours, key=lambda each: (each.created, each.id), reverse=True)


async def standing_from(
    tx: Tx, merchant: Merchant, subscriptions: list[Subscription]
) -> Standing | None:
    if not subscriptions:
        return None
    newest = subscriptions[0]
    if newest.currency != merchant.currency:
        raise Mismatch(
            f"{newest.id} is billed in {newest.currency}, but the ledger is in "
            f"{merchant.currency}. Replace the subscription."
        )
    items = newest.items.data
    has_meter = any(item.price.recurring.usage_type == "metered" for item in items)
    trial = newest.status == "trialing"  # whose usage Stripe does not bill
    for item in items:
        if plan := await _plan_sold_at(tx, item.price.id):
            return Standing(
                newest.id,
                plan,
                datetime.fromtimestamp(item.current_period_start, UTC),
                datetime.fromtimestamp(item.current_period_end, UTC),
                metered=has_meter and merchant.meter_event_name is not None and not trial,
                trial=trial,
            )
    prices = " or ".join(item.price.id for item in items)
    raise Mismatch(f"No plan has the price of {newest.id}. Give one `stripe_price` {prices}.")


async def _plan_sold_at(tx: Tx, price: str) -> str | None:
    """When a plan gets a new price, those who bought it at the old one keep it."""
    if plan := await plan_with_price(tx, price):
        return plan.name
    sold: str | None = await tx.value(
        """
        SELECT plan FROM stripe_links WHERE price = $1 AND plan IN (SELECT name FROM plans)
        ORDER BY created_at DESC LIMIT 1
        """,
        price,
    )
    return sold


async def _apply(merchant: Merchant, payer: str, tx: Tx, subscriptions: list[Subscription]) -> None:
    standing = await standing_from(tx, merchant, subscriptions)
    customer = await find_customer(tx, payer)
    assert customer is not None
    if (cause := standing or customer.subscription) is None:
        return  # a plan that the tenant gave is not Stripe's to end
    plan, period = DEFAULT, None
    if standing is not None:
        plan = standing.plan
        period = Subscribed(standing.starts_at, standing.ends_at, standing.metered, standing.trial)
    if await move_to_plan(tx, payer, plan, period):
        deed = Deed(
            action="change_plan",
            actor="stripe",
            user=payer,
            resource_id=cause.subscription_id,
            terms={"plan": plan},
        )
        await record(tx, deed)
    await tx.execute(
        "UPDATE stripe_customers SET subscription = $2 WHERE payer = $1", payer, standing
    )
