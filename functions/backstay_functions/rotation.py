"""Moving every stored secret to the current master key."""

from backstay_models.providers import reseal_providers
from backstay_sessions.tools.catalog import reseal_tools
from backstay_tenancy.admin import as_tenant
from backstay_tenancy.database import Connection
from backstay_tenancy.errors import Misconfigured
from backstay_tenancy.tenants import list_tenants
from backstay_tenancy.vault import SecretUnreadable, Vault


async def rotate(owner: Connection, vault: Vault) -> int:
    """Safe beside live traffic, and to run again. Returns how many secrets there are."""
    count, unreadable = 0, []
    for tenant in await list_tenants(owner):
        try:
            async with as_tenant(owner, tenant.id) as tx:
                count += await reseal_providers(tx, vault) + await reseal_tools(tx, vault)
        except SecretUnreadable:
            unreadable.append(tenant.id)
    if unreadable:
        raise Misconfigured(
            f"A secret of {', '.join(unreadable)} opens with neither BACKSTAY_MASTER_KEY nor "
            "BACKSTAY_SECOND_MASTER_KEY, so theirs are unchanged. Check the keys, and run it again."
        )
    return count
