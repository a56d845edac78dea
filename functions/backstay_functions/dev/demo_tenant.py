"""What the demo tenant starts with. What a developer has changed since is left alone."""

import os

from msgspec import Struct, ValidationError, convert

from backstay_billing.grants import NewGrant, create_grant
from backstay_functions.dev import scripted_model
from backstay_models.aliases import ModelSettings, put_model
from backstay_models.prices import Price
from backstay_models.providers import ProviderSettings, put_provider
from backstay_sessions.agents import AgentSettings, find_agent, put_agent
from backstay_sessions.engine.runtime import Runtime
from backstay_sessions.tools.catalog import ToolSettings, put_tool
from backstay_tenancy.database import Tx
from backstay_tenancy.errors import Misconfigured
from backstay_tenancy.ids import new_id
from backstay_tenancy.tenants import TenantChanges, update_tenant

USER = "demo-user"
AGENT = "assistant"
SCRIPTED, SCRIPTED_LARGE, REAL = "demo", "demo-large", "real"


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
    async def offer(alias: str, provider: str, model: str, label: str, price: Price) -> None:
        settings = ModelSettings(
            provider=provider,
            model=model,
            display_name=label,
            context_window=128_000,
            max_output_tokens=2048,
            price=price,
            markup_percent=20,
        )
        await put_model(tx, alias, settings)

    # Providers follow this run's port and environment.
    scripted = ProviderSettings("openai_chat", url + scripted_model.BASE_PATH)
    await put_provider(tx, runtime.vault, runtime.egress, "scripted", scripted)
    if real:
        await put_provider(tx, runtime.vault, runtime.egress, REAL, real.provider)
        await offer(REAL, REAL, real.name, f"{real.name} (demo price)", Price("1.00", "4.00"))

    if await find_agent(tx, AGENT) is None:
        label = "(scripted, not a real model)"
        await offer(SCRIPTED, "scripted", SCRIPTED, f"Demo {label}", Price("1.00", "4.00"))
        await offer(
            SCRIPTED_LARGE,
            "scripted",
            SCRIPTED_LARGE,
            f"Demo large {label}",
            Price("5.00", "20.00"),
        )
        python = ToolSettings(user_callable=True, price_micros=100, price_micros_per_second=50)
        await put_tool(tx, runtime.sandbox, "run_python", python)
        await put_agent(tx, AGENT, AgentSettings(model=SCRIPTED, tools=["run_python"]))
        await update_tenant(tx, TenantChanges(default_agent=AGENT))
        credit = NewGrant(5_000_000, reason="Demo credit", external_id="demo-credit")
        await create_grant(tx, new_id("grant"), USER, credit)
