"""Reading a tenant's configuration, in the form in which it is applied."""

from contextlib import suppress
from typing import Any

from backstay_core.database import Tx
from backstay_core.errors import NotFound
from backstay_core.read_only_fields import settable_fields
from backstay_features.configuration.changes import Configuration
from backstay_features.configuration.kinds import KINDS, UNNAMED
from backstay_jobs.runtime import Runtime


async def read_configuration(tx: Tx, runtime: Runtime) -> Configuration:
    """Secrets are left out, and so are kept if this is applied."""
    # This waits for a configuration that is being applied, so as not to show half of it.
    await tx.execute("SELECT FROM tenants FOR SHARE")
    sections: dict[str, Any] = {}
    for section, kind in KINDS.items():
        items = {}
        for name in sorted(await kind.existing(tx)):
            with suppress(NotFound):  # It has just been deleted through its own route.
                items[name] = settable_fields(await kind.read(tx, runtime, name), kind.shape)
        sections[section] = items if kind.is_named else items[UNNAMED]
    return Configuration(**sections)
