"""Agents: a named model, instructions and tools, of which each new session takes a snapshot."""

from datetime import datetime
from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType, structs

from backstay_models.aliases import UnknownModel
from backstay_sessions.tools.catalog import ToolNames, check_tool_names
from backstay_tenancy.database import Tx, violating
from backstay_tenancy.errors import Conflict, NotFound
from backstay_tenancy.ids import Name
from backstay_tenancy.pages import Page, Paging, newest_first

DEFAULT_MAX_STEPS = 25


class AgentSettings(Struct, frozen=True, forbid_unknown_fields=True):
    model: Name
    instructions: str | None = None
    tools: ToolNames = []
    max_steps: Annotated[
        int, Meta(ge=1, le=1000, description="The most model calls that one turn may complete.")
    ] = DEFAULT_MAX_STEPS


class Agent(Struct, frozen=True, kw_only=True):
    name: str
    version: int
    model: str
    instructions: str | UnsetType | None = UNSET
    tools: list[str]
    max_steps: int
    created_at: datetime

    def at_retail(self) -> "Agent":
        return structs.replace(self, instructions=UNSET)


async def put_agent(tx: Tx, name: str, settings: AgentSettings) -> Agent:
    check_tool_names(settings.tools)
    with violating("agents_model", UnknownModel(settings.model)):
        await tx.execute(
            """
            INSERT INTO agents AS old (tenant_id, name, model, instructions, tools, max_steps)
            VALUES (current_tenant(), $1, $2, $3, $4, $5)
            ON CONFLICT (tenant_id, name) DO UPDATE
                SET version = old.version + 1, model = $2, instructions = $3, tools = $4,
                    max_steps = $5
                WHERE (old.model, old.instructions, old.tools, old.max_steps)
                    IS DISTINCT FROM ($2, $3, $4, $5)
            """,
            name, settings.model, settings.instructions, settings.tools, settings.max_steps,
        )  # fmt: skip
    return await get_agent(tx, name)


async def find_agent(tx: Tx, name: str) -> Agent | None:
    return await tx.one(Agent, "SELECT * FROM agents WHERE name = $1", name)


async def get_agent(tx: Tx, name: str) -> Agent:
    if agent := await find_agent(tx, name):
        return agent
    raise NotFound("agent", name)


async def list_agents(tx: Tx, paging: Paging) -> Page[Agent]:
    return await newest_first(tx, Agent, "SELECT * FROM agents", paging, key="name")


async def delete_agent(tx: Tx, name: str) -> None:
    in_use = Conflict(f"{name!r} is the tenant's `default_agent`. Change that first.")
    with violating("tenants_default_agent", in_use):
        if not await tx.value("DELETE FROM agents WHERE name = $1 RETURNING true", name):
            raise NotFound("agent", name)
