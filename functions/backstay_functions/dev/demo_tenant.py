"""What the demo tenant starts with. What is deleted comes back; what is changed is left alone."""

import os

from msgspec import Struct, ValidationError, convert

from backstay_billing.grants import NewGrant, create_grant
from backstay_functions.dev import scripted_model
from backstay_models.aliases import Model, ModelSettings, get_model, put_model
from backstay_models.prices import Price
from backstay_models.providers import ProviderSettings, put_provider
from backstay_sessions.agents import AgentSettings, find_agent, put_agent
from backstay_sessions.engine.runtime import Runtime
from backstay_sessions.tools.catalog import ToolSettings, put_tool
from backstay_tenancy.database import Tx
from backstay_tenancy.errors import BackstayError, Misconfigured, NotFound
from backstay_tenancy.ids import new_id
from backstay_tenancy.tenants import TenantChanges, update_tenant

USER = "demo-user"
AGENT = "assistant"
SCRIPTED, SCRIPTED_LARGE, REAL = "demo", "demo-large", "real"

_DEMO_PRICE = Price("1.00", "4.00")
_SCRIPTED_PROVIDER = "scripted"
_SCRIPTED_MODELS = {
    SCRIPTED: ("Demo", _DEMO_PRICE),
    SCRIPTED_LARGE: ("Demo large", Price("5.00", "20.00")),
}


class RealModel(Struct, frozen=True):
    name: str
    provider: ProviderSettings


def real_model_from_environment() -> RealModel | None:
    name, api_key, base_url = (
        os.environ.get(f"OPENAI_{suffix}", "").strip() or None
        for suffix in ("MODEL", "API_KEY", "BASE_URL")
    )
    if name is None:
        return None
    if not (api_key or base_url):
        raise Misconfigured("OPENAI_MODEL is set, so set OPENAI_API_KEY or OPENAI_BASE_URL too.")
    given = {"protocol": "openai_chat", "base_url": base_url, "api_key": api_key}
    try:
        return RealModel(name, convert(given, ProviderSettings))
    except ValidationError as error:
        raise Misconfigured(f"OPENAI_API_KEY or OPENAI_BASE_URL is not valid: {error}.") from None


async def stock(tx: Tx, runtime: Runtime, url: str, real: RealModel | None) -> None:
    # Providers follow this run's port and environment.
    scripted = ProviderSettings("openai_chat", url + scripted_model.BASE_PATH)
    await put_provider(tx, runtime.vault, runtime.egress, _SCRIPTED_PROVIDER, scripted)
    for alias, (label, price) in _SCRIPTED_MODELS.items():
        if await _find_model(tx, alias) is None:
            label = f"{label} (scripted, not a real model)"
            await put_model(tx, alias, _settings(_SCRIPTED_PROVIDER, alias, label, price))
    if real:
        await _offer_real(tx, runtime, real)

    if await find_agent(tx, AGENT) is None:
        await put_agent(tx, AGENT, AgentSettings(model=SCRIPTED, tools=["run_python"]))
    if await _grant_once(tx):
        python = ToolSettings(user_callable=True, price_micros=100, price_micros_per_second=50)
        await put_tool(tx, runtime.sandbox, "run_python", python)
        await update_tenant(tx, TenantChanges(default_agent=AGENT))


async def _offer_real(tx: Tx, runtime: Runtime, real: RealModel) -> None:
    try:
        await put_provider(tx, runtime.vault, runtime.egress, REAL, real.provider)
    except BackstayError as error:
        raise Misconfigured(f"OPENAI_BASE_URL cannot be used. {error.detail}") from None
    offered = await _find_model(tx, REAL)
    if offered is None or (offered.provider, offered.model) != (REAL, real.name):
        label = f"{real.name} (demo price)"
        await put_model(tx, REAL, _settings(REAL, real.name, label, _DEMO_PRICE))


async def _grant_once(tx: Tx) -> bool:
    """True on the first start only: a grant is the one thing that a developer cannot delete."""
    id = new_id("grant")
    credit = NewGrant(5_000_000, reason="Demo credit", external_id="demo-credit")
    return (await create_grant(tx, id, USER, credit)).id == id


async def _find_model(tx: Tx, alias: str) -> Model | None:
    try:
        return await get_model(tx, alias)
    except NotFound:
        return None


def _settings(provider: str, model: str, label: str, price: Price) -> ModelSettings:
    return ModelSettings(
        provider=provider,
        model=model,
        display_name=label,
        context_window=128_000,
        max_output_tokens=2048,
        price=price,
        markup_percent=20,
    )
