import pytest

from backstay_core.database import Database
from tests.metering.calls import Tenant


@pytest.fixture
async def tenant(own):
    """Its user `u1` has 1,000 micros. No server runs, so only the test sweeps."""
    database = Database(own.urls.app_url)
    tenant = Tenant(database, (await own.new_tenant()).id)
    await tenant.grant(1000)
    yield tenant
    await tenant.heartbeat.close()
    await database.close()
