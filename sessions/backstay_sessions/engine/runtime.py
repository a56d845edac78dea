"""What a process needs to accept and run work. It holds nothing that matters if it dies."""

from backstay_sandbox.contract import Sandbox
from backstay_sessions.engine.leases import Leases
from backstay_sessions.engine.watchers import Watchers
from backstay_tenancy.database import Database
from backstay_tenancy.egress.guard import Egress
from backstay_tenancy.vault import Vault


class Runtime:
    def __init__(
        self,
        database: Database,
        vault: Vault,
        egress: Egress,
        sandbox: Sandbox,
        lease_seconds: float,
    ) -> None:
        self.database = database
        self.vault = vault
        self.egress = egress
        self.sandbox = sandbox
        self.leases = Leases(database, lease_seconds)
        self.watchers = Watchers(database)

    async def close(self) -> None:
        await self.leases.close()
        await self.sandbox.close()
        await self.egress.close()
        await self.database.close()
