"""The hold of a call whose process has died or stalled expires, by the database's clock."""

import asyncio
from datetime import timedelta

import pytest

from backstay_billing.expiring_holds import void_expired_holds
from backstay_tenancy.admin import as_owner
from tests.conftest import CREDIT
from tests.functions.test_lambda import aws, sqs  # noqa: F401
from tests.metering.calls import Tenant, bill, kill_in_mid_call
from tests.support.provider import Gate, says


async def test_a_killed_calls_hold_is_voided_once_it_expires_and_a_waiting_turn_goes_on(
    own, new_app
):
    await own.serve()
    app = await new_app(own)
    await kill_in_mid_call(own, app.tenant_id, CREDIT)
    turn = await app.send(await app.new_session())
    await own.until("SELECT count(*) FROM jobs WHERE waiting_on = 'u1'")
    assert await own.audit() == []

    await own.move_clock(minutes=11)

    assert (await app.settled(turn))["status"] == "completed"
    assert (await app.charges(), (await app.balance())["held_micros"]) == ([20], 0)


async def test_the_sweeper_on_lambda_voids_a_hold_only_once_it_has_expired(own, tenant, aws):  # noqa: F811
    await kill_in_mid_call(own, tenant.id, 600)

    await own.move_clock(minutes=9)
    await aws.sweep()
    assert await tenant.credit() == (1000, 600)

    await own.move_clock(minutes=2)
    await aws.sweep()
    assert await tenant.credit() == (1000, 0)


async def test_the_heartbeat_keeps_a_hold_for_as_long_as_its_call_runs(own, tenant):
    async with Tenant(tenant.database, tenant.id, lease=timedelta(seconds=0.3)).call(600):
        ((first_expiry,),) = await own.sql("SELECT expires_at FROM holds")

        await own.until("SELECT expires_at > $1 FROM holds", first_expiry)


async def test_the_hold_of_a_turn_never_expires(own, tenant, new_app, provider):
    await own.serve(BACKSTAY_LEASE_SECONDS="3600")
    app = await new_app(own)
    provider.script([gate := Gate(), says("Done.")])
    turn = await app.send(await app.new_session())
    await gate.reached()

    await own.move_clock(minutes=30)
    await void_expired_holds(tenant.database)

    assert (await app.balance())["held_micros"] > 0
    assert await own.audit() == []
    await own.sql("UPDATE holds SET expires_at = clock() + interval '1 day'")
    assert f"{turn['id']} has lost its hold" in "".join(await own.audit())
    await own.sql("UPDATE holds SET expires_at = NULL")


@pytest.mark.parametrize(("spent_meanwhile", "charged"), [(0, 600), (900, 100), (1000, 0)])
async def test_a_late_bill_is_charged_once_and_only_from_the_credit_that_is_left(
    own, tenant, spent_meanwhile, charged
):
    async with tenant.call(600) as late:
        await own.move_clock(minutes=11)
        await void_expired_holds(tenant.database)
        async with tenant.call(1000) as other:
            other.bill = bill(spent_meanwhile)
        late.bill = bill(600)
    assert await tenant.credit() == (1000 - spent_meanwhile - charged, 0)

    await tenant.grant(1000)
    await tenant.meter().end(late.hold, late.charge)

    assert late.charged_micros == charged
    assert await tenant.entries("charge") == [spent_meanwhile, charged]
    assert sum(await tenant.entries("absorbed", "cost_micros")) == (600 - charged) // 2


async def test_a_late_bill_takes_nothing_that_another_call_holds(own, tenant):
    late = tenant.call(600)
    (await late.__aenter__()).bill = bill(600)
    await own.move_clock(minutes=11)
    await void_expired_holds(tenant.database)

    async with tenant.call(900):
        await late.__aexit__(None, None, None)
        assert await tenant.credit() == (900, 900)


@pytest.mark.parametrize("first", ["bill", "sweep"])
async def test_a_bill_that_races_two_sweepers_is_charged_once(own, tenant, caplog, first):
    metered = tenant.call(600)
    (await metered.__aenter__()).bill = bill(250)
    await own.move_clock(minutes=11)
    racers = [void_expired_holds(tenant.database), void_expired_holds(tenant.database)]
    racers.insert(0 if first == "bill" else 2, metered.__aexit__(None, None, None))

    tasks = []
    async with as_owner(own.urls.admin_url) as owner, owner.transaction():
        await owner.execute("SELECT FROM accounts FOR UPDATE")
        for racer in racers:
            tasks.append(asyncio.create_task(racer))
            await own.until("SELECT count(*) = $1 FROM pg_locks WHERE NOT granted", len(tasks))
    await asyncio.gather(*tasks)

    assert (await tenant.entries("charge"), await tenant.credit()) == ([250], (750, 0))
    assert caplog.records == []


async def test_a_hold_that_is_renewed_while_the_sweeper_comes_for_it_is_left_alone(own, tenant):
    async with tenant.call(600):
        await own.move_clock(minutes=11)
        async with as_owner(own.urls.admin_url) as owner, owner.transaction():
            await owner.execute("SELECT FROM accounts FOR UPDATE")
            sweep = asyncio.create_task(void_expired_holds(tenant.database))
            await own.until("SELECT count(*) FROM pg_locks WHERE NOT granted")
            await owner.execute("UPDATE holds SET expires_at = clock() + interval '1 minute'")
        await sweep

        assert await tenant.credit() == (1000, 600)


async def test_a_hold_that_cannot_be_voided_holds_up_no_other_and_the_audit_names_it(own, tenant):
    other = Tenant(tenant.database, (await own.new_tenant()).id)
    await other.grant(1000)
    async with tenant.call(600) as damaged, other.call(600):
        await own.move_clock(minutes=11)
        assert await own.audit() == []
        await own.sql("UPDATE accounts SET standing = '0' WHERE tenant_id = $1", tenant.id)

        await void_expired_holds(tenant.database)
        await own.move_clock(minutes=15)

        assert await other.credit() == (1000, 0)
        (finding,) = await own.audit()
        assert f"hold {damaged.hold.id} expired at" in finding
        await own.sql("UPDATE accounts SET standing = '{}'")
