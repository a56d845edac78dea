"""A tenant that makes metered calls as the application's role.

Run as a program, it starts a call that never ends, so that a test can kill its process.
"""

import asyncio
import os
import sys
from datetime import timedelta

from backstay_billing.grants import NewGrant, create_grant, get_balance
from backstay_billing.heartbeat import Heartbeat
from backstay_billing.holds import Bill, Quote
from backstay_core.database import Database
from backstay_core.ids import new_id
from backstay_metering.calls import Meter, metered_call

LEASE = timedelta(minutes=10)


def bill(micros):
    """The tenant's cost is half of the charge."""
    return Bill(charge_micros=micros, cost_micros=micros // 2, usage={}, unit_prices={})


class Tenant:
    def __init__(self, database, id, lease=LEASE):
        self.database, self.id = database, id
        self.heartbeat = Heartbeat(database, lease)

    def meter(self, user="u1"):
        return Meter(self.database, self.heartbeat, self.id, user)

    def call(self, most, least=None, user="u1", **terms):
        quote = Quote(most, most if least is None else least, **terms)
        return metered_call(self.meter(user), quote)

    async def do(self, function, *arguments):
        async with self.database.transaction(self.id) as tx:
            return await function(tx, *arguments)

    async def grant(self, micros, user="u1"):
        await self.do(create_grant, new_id("grant"), user, NewGrant(micros))

    async def credit(self, user="u1"):
        """Return the user's balance, and how much of it is held."""
        balance = await self.do(get_balance, user)
        return balance.balance_micros, balance.held_micros

    async def entries(self, kind, column="-amount_micros"):
        sql = f"SELECT {column} FROM entries WHERE kind = $1 ORDER BY created_at, id"
        return [value for (value,) in await self.do(lambda tx: tx.rows(sql, kind))]


async def kill_in_mid_call(installation, tenant_id, micros):
    process = await asyncio.create_subprocess_exec(
        sys.executable, __file__, tenant_id, str(micros),
        env=installation.env, stdout=asyncio.subprocess.PIPE,
    )  # fmt: skip
    try:
        assert await process.stdout.readline() == b"calling\n"
    finally:
        process.kill()
        await process.wait()


async def _call_for_ever(tenant_id, micros):
    tenant = Tenant(Database(os.environ["BACKSTAY_DATABASE_URL"]), tenant_id)
    async with tenant.call(micros) as call:
        call.bill = bill(micros)
        print("calling", flush=True)
        await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(_call_for_ever(sys.argv[1], int(sys.argv[2])))
