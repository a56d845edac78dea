"""The providers that serve a tenant's models, with their URLs and encrypted credentials."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from backstay_core.database import Tx, refuse_on_violation
from backstay_core.egress.guard import Egress
from backstay_core.errors import Conflict, InvalidRequest, NotFound, or_not_found
from backstay_core.ids import Secret, Word
from backstay_core.pages import Page, Paging, newest_first
from backstay_models import health
from backstay_models.protocols.registry import PROTOCOLS
from backstay_models.targets import Credentials
from backstay_tenancy.sealed import SealedColumn
from backstay_tenancy.vault import Vault

_OUR_HEADERS = {"host", "content-length", "content-type", "transfer-encoding", "connection"}
API_KEY = SealedColumn("providers", "sealed_api_key", str, "name", "base_url")
HEADERS = SealedColumn("providers", "sealed_headers", dict[str, str], "name", "base_url")
# A query that joins `providers p` selects these for an `Endpoint`.
ENDPOINT_COLUMNS = "p.protocol, p.base_url, p.timeout_seconds, p.sealed_api_key, p.sealed_headers"
_COLUMNS = """
    name, protocol, base_url, timeout_seconds, created_at,
    sealed_api_key IS NOT NULL AS has_api_key, sealed_headers IS NOT NULL AS has_headers
"""


class ProviderSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """A secret that is left out is kept, unless `base_url` changes. Null removes it."""

    protocol: Literal["openai_chat", "openai_responses", "anthropic", "gemini", "bedrock"]
    base_url: Annotated[str, Meta(min_length=1, max_length=2048)] | None = None
    api_key: Secret | UnsetType | None = UNSET
    headers: dict[Word, Secret] | UnsetType | None = UNSET
    timeout_seconds: Annotated[
        float,
        Meta(
            gt=0,
            le=600,
            description="How long a call may stay silent. With keep-alives, it may go ten times "
            "as long without progress.",
        ),
    ] = 120


class Provider(Struct, frozen=True):
    name: str
    protocol: str
    base_url: str
    timeout_seconds: float
    has_api_key: bool
    has_headers: bool
    created_at: datetime


class Endpoint(Struct, frozen=True):
    """A provider as a call needs it.

    Its URL and its secrets come from one read, so a secret never goes to a URL that it was not
    saved for.
    """

    provider: str
    protocol: str
    base_url: str
    timeout_seconds: float
    sealed_api_key: bytes | None
    sealed_headers: bytes | None

    def credentials(self, vault: Vault, tenant_id: str) -> Credentials:
        """Decrypt the provider's key and headers."""
        key, headers = self.sealed_api_key, self.sealed_headers
        place = (self.provider, self.base_url)
        return Credentials(
            api_key=None if key is None else API_KEY.open(vault, tenant_id, key, *place),
            headers={} if headers is None else HEADERS.open(vault, tenant_id, headers, *place),
        )


async def put_provider(
    tx: Tx, vault: Vault, egress: Egress, name: str, settings: ProviderSettings
) -> Provider:
    """Create or replace a provider.

    This fails if the egress guard refuses the URL, or if a header is one that Backstay sets.
    """
    base_url = (settings.base_url or PROTOCOLS[settings.protocol].DEFAULT_URL).rstrip("/")
    egress.check_url(base_url)
    if ours := _OUR_HEADERS.intersection(map(str.lower, settings.headers or {})):
        raise InvalidRequest(f"Backstay sets the header {min(ours)!r}. Remove it from `headers`.")

    key, headers, place = settings.api_key, settings.headers, (name, base_url)
    (provider,) = await tx.all(
        Provider,
        f"""
        INSERT INTO providers AS old
            (tenant_id, name, protocol, base_url, timeout_seconds, sealed_api_key, sealed_headers)
        VALUES (current_tenant(), $1, $2, $3, $4, $5, $6)
        ON CONFLICT (tenant_id, name) DO UPDATE SET
            protocol = $2, base_url = $3, timeout_seconds = $4,
            sealed_api_key = CASE WHEN $7 AND old.base_url = $3 THEN old.sealed_api_key ELSE $5 END,
            sealed_headers = CASE WHEN $8 AND old.base_url = $3 THEN old.sealed_headers ELSE $6 END
        RETURNING {_COLUMNS}
        """,
        name, settings.protocol, base_url, settings.timeout_seconds,
        API_KEY.seal(vault, tx.tenant_id, key, *place) if key else None,
        HEADERS.seal(vault, tx.tenant_id, headers, *place) if headers else None,
        key is UNSET, headers is UNSET,
    )  # fmt: skip
    await health.note_success(tx, name)  # The new settings may have fixed the failures.
    return provider


async def get_provider(tx: Tx, name: str) -> Provider:
    found = await tx.one(Provider, f"SELECT {_COLUMNS} FROM providers WHERE name = $1", name)
    return or_not_found(found, "provider", name)


async def list_providers(tx: Tx, paging: Paging) -> Page[Provider]:
    return await newest_first(tx, Provider, f"SELECT {_COLUMNS} FROM providers", paging, key="name")


async def delete_provider(tx: Tx, name: str) -> None:
    """Delete a provider. Raises `Conflict` if a model uses it, and `NotFound` if it is missing."""
    in_use = Conflict(f"A model uses the provider {name!r}. Change or delete that model first.")
    with refuse_on_violation("models_provider", in_use):
        if not await tx.value("DELETE FROM providers WHERE name = $1 RETURNING true", name):
            raise NotFound("provider", name)
