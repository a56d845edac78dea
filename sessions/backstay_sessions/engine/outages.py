"""Checking, before a turn's user is charged for a failure, whether its provider is down."""

from msgspec import structs

from backstay_jobs.leases import Lease
from backstay_jobs.runtime import Runtime
from backstay_metering.outage_probes import PROBE_SECONDS, OutageCheck, probe
from backstay_models.aliases import Route


async def check_for_outage(runtime: Runtime, lease: Lease, route: Route) -> OutageCheck:
    """Probe the route. If there is no time left for that, the provider counts as down."""
    seconds = lease.seconds_for_step(PROBE_SECONDS)
    if seconds is None:
        return OutageCheck(is_down=True)
    check = await probe(runtime, runtime.storage, lease.tenant_id, route, seconds)
    ids = {"session_id": lease.session_id, "turn_id": lease.job_id}
    return OutageCheck(check.is_down, check.bill and structs.replace(check.bill, **ids))
