"""Which search service a tenant uses, and its key."""

from datetime import datetime
from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType

from backstay_core.database import Tx
from backstay_core.errors import InvalidRequest, NotFound
from backstay_search.web.vendors import VENDORS, Kind
from backstay_tenancy.sealed import SealedColumn
from backstay_tenancy.services import Services
from backstay_tenancy.vault import Vault

API_KEY = SealedColumn("web_search_settings", "sealed_api_key", str, "kind", "base_url")


class WebSearchSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """An `api_key` that is left out is kept, unless `kind` or `base_url` changes."""

    kind: Kind
    base_url: Annotated[
        Annotated[str, Meta(max_length=2048)] | None,
        Meta(description="`searxng` needs this. The others default to their vendor's."),
    ] = None
    api_key: Annotated[str, Meta(pattern=r"^[!-~]+$(?!\n)", max_length=1024)] | UnsetType | None = (
        UNSET
    )


class WebSearch(Struct, frozen=True):
    kind: Kind
    base_url: str
    has_api_key: bool
    created_at: datetime


class Service(Struct, frozen=True):
    """The settings as a search needs them."""

    kind: Kind
    base_url: str
    sealed_api_key: bytes | None

    def api_key(self, vault: Vault, tenant_id: str) -> str | None:
        if self.sealed_api_key is None:
            return None
        return API_KEY.open(vault, tenant_id, self.sealed_api_key, self.kind, self.base_url)


async def put_web_search(tx: Tx, services: Services, new: WebSearchSettings) -> WebSearch:
    vendor = VENDORS[new.kind]
    base_url = (new.base_url or vendor.base_url or "").rstrip("/")
    if not base_url:
        raise InvalidRequest(f"Give `base_url`: the address of your own {new.kind} server.")
    services.egress.check_url(base_url)
    if "?" in base_url or "#" in base_url:
        raise InvalidRequest("`base_url` cannot have a query or a fragment. End it before those.")

    old = await tx.one(Service, "SELECT * FROM web_search_settings FOR NO KEY UPDATE")
    sealed = None
    if new.api_key is UNSET and old and (old.kind, old.base_url) == (new.kind, base_url):
        sealed = old.sealed_api_key
    elif new.api_key:
        sealed = API_KEY.seal(services.vault, tx.tenant_id, new.api_key, new.kind, base_url)
    if sealed is None and vendor.base_url:
        raise InvalidRequest(
            f"Give `api_key`, which {new.kind} needs. A stored one is kept only while `kind` and "
            "`base_url` stay the same."
        )
    await tx.execute(
        """
        INSERT INTO web_search_settings VALUES (current_tenant(), $1, $2, $3)
        ON CONFLICT (tenant_id) DO UPDATE SET kind = $1, base_url = $2, sealed_api_key = $3
        """,
        new.kind, base_url, sealed,
    )  # fmt: skip
    return await get_web_search(tx)


async def get_web_search(tx: Tx) -> WebSearch:
    sql = "SELECT *, sealed_api_key IS NOT NULL AS has_api_key FROM web_search_settings"
    found = await tx.one(WebSearch, sql)
    if found is None:
        raise NotFound("setting", "web-search")
    return found


async def find_service(tx: Tx) -> Service | None:
    return await tx.one(Service, "SELECT * FROM web_search_settings")


async def delete_web_search(tx: Tx) -> None:
    if not await tx.value("DELETE FROM web_search_settings RETURNING true"):
        raise NotFound("setting", "web-search")
