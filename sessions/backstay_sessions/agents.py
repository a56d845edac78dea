"""Agents: a named model, instructions and tools, which a session copies or, if live, follows."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, structs

from backstay_billing.users import plan_of
from backstay_connectors.connectors import require_connector
from backstay_core.database import Tx, refuse_on_violation
from backstay_core.errors import Conflict, InvalidRequest, NotFound, or_not_found
from backstay_core.ids import Name
from backstay_core.json_schemas import check_schema
from backstay_core.pages import Page, Paging, newest_first
from backstay_core.patches import patched
from backstay_models.aliases import UnknownModel, find_route
from backstay_sessions.collection_ids import CollectionIds, check_collections
from backstay_sessions.tools.catalog import ToolNames, require_tools
from backstay_sessions.variables import DeclaredVariables, check_size
from backstay_tenancy.policies import Policies

DEFAULT_MAX_STEPS = 25
VersionChoice = Annotated[int, Meta(ge=1, le=2**31 - 1)] | Literal["latest"]
_CURRENT = """
    SELECT name, version, v.model, v.title_model, instructions, tools, max_steps, output_schema,
           v.memory_model, approvals, connectors, delegates, v.live, variables, collections,
           a.created_at
    FROM agents a JOIN agent_versions v USING (tenant_id, name, version)
"""


class AgentSettings(Struct, frozen=True, forbid_unknown_fields=True):
    model: Name
    instructions: str | None = None
    tools: ToolNames = []
    connectors: Annotated[list[Name], Meta(max_length=32)] = []
    delegates: Annotated[list[Name], Meta(max_length=32)] = []
    max_steps: Annotated[
        int, Meta(ge=1, le=1000, description="The most model calls that one turn may complete.")
    ] = DEFAULT_MAX_STEPS
    approvals: Policies = {}
    output_schema: dict[str, Any] | None = None
    title_model: Name | None = None
    memory_model: Annotated[
        Name | None,
        Meta(description="After each turn, it updates the user's memories, at your cost."),
    ] = None
    live: Annotated[
        bool,
        Meta(description="Its sessions take this version at their next turn, but for the model."),
    ] = False
    variables: DeclaredVariables = {}
    collections: CollectionIds = []


class Agent(Struct, frozen=True, kw_only=True):
    name: str
    version: int
    model: str
    instructions: str | UnsetType | None = UNSET
    tools: list[str]
    connectors: list[str]
    delegates: list[str]
    max_steps: int
    approvals: Policies
    output_schema: dict[str, Any] | None
    title_model: str | None
    memory_model: str | None
    live: bool
    variables: dict[str, str | None] | UnsetType = UNSET
    collections: list[str] | UnsetType = UNSET
    created_at: datetime

    def for_end_user(self) -> "Agent":
        return structs.replace(self, instructions=UNSET, variables=UNSET, collections=UNSET)


async def put_agent(tx: Tx, name: str, settings: AgentSettings) -> Agent:
    """Create or replace an agent. A change makes a new version, and an equal body makes none."""
    check_size(settings.variables)
    await require_tools(tx, settings.tools)
    for connector in settings.connectors:
        await require_connector(tx, connector)
    for other in settings.delegates:
        if other != name and await find_agent(tx, other) is None:
            raise InvalidRequest(f"There is no agent {other!r} to delegate to. Create it first.")
    if settings.output_schema is not None:
        check_schema("output_schema", settings.output_schema)
    with (
        refuse_on_violation("agents_model", UnknownModel(settings.model)),
        refuse_on_violation("agents_title_model", UnknownModel(settings.title_model or "")),
        refuse_on_violation("agents_memory_model", UnknownModel(settings.memory_model or "")),
    ):
        await tx.execute(
            """
            INSERT INTO agents (tenant_id, name, version, model, title_model, live, memory_model)
            VALUES (current_tenant(), $1, 0, $2, $3, $4, $5)
            ON CONFLICT (tenant_id, name) DO UPDATE
                SET model = $2, title_model = $3, live = $4, memory_model = $5
            """,
            name, settings.model, settings.title_model, settings.live, settings.memory_model,
        )  # fmt: skip
    # The foreign keys have locked the models, so their kinds cannot change after this check.
    for alias in filter(None, (settings.model, settings.title_model, settings.memory_model)):
        await find_route(tx, alias)
    current = await find_agent(tx, name)
    await check_collections(tx, settings.collections, None, (current and current.collections) or [])
    if current is None or patched(current, settings) != current:
        await tx.execute(
            """
            WITH raised AS (UPDATE agents SET version = version + 1 WHERE name = $1 RETURNING *)
            INSERT INTO agent_versions (tenant_id, name, version, model, title_model, live,
                memory_model,
                instructions, tools, max_steps, output_schema, approvals, connectors, delegates,
                variables, collections)
            SELECT tenant_id, name, version, model, title_model, live, memory_model,
                $2, $3, $4, $5, $6, $7, $8, $9, $10
            FROM raised
            """,
            name, settings.instructions, settings.tools, settings.max_steps, settings.output_schema,
            settings.approvals, settings.connectors, settings.delegates, settings.variables,
            settings.collections,
        )  # fmt: skip
    return await get_agent(tx, name)


async def find_agent(tx: Tx, name: str) -> Agent | None:
    return await tx.one(Agent, f"{_CURRENT} WHERE name = $1", name)


async def list_versions(tx: Tx, name: str, paging: Paging) -> Page[Agent]:
    await get_agent(tx, name)
    select = "SELECT version::text AS label, * FROM agent_versions"
    return await newest_first(tx, Agent, select, paging, key="label", where={"name": name})


async def get_version(tx: Tx, name: str, version: int) -> Agent:
    sql = "SELECT * FROM agent_versions WHERE name = $1 AND version = $2"
    agent = await tx.one(Agent, sql, name, version)
    return or_not_found(agent, "agent version", f"{name}/{version}")


async def choose_version(tx: Tx, name: str | None, version: VersionChoice) -> Agent:
    """Return the version of an agent that a request's body names, or raise `InvalidRequest`."""
    if name is None:
        raise InvalidRequest("The session has no agent, so leave `agent_version` out.")
    newest = await find_agent(tx, name)
    if newest is None:
        raise InvalidRequest(f"There is no agent {name!r}. Choose one from GET /v1/agents.")
    if version == "latest":
        return newest
    if version > newest.version:
        raise InvalidRequest(
            f"`agent_version` is {version}, but the newest of {name!r} is {newest.version}."
        )
    return await get_version(tx, name, version)


async def get_agent(tx: Tx, name: str) -> Agent:
    return or_not_found(await find_agent(tx, name), "agent", name)


async def list_agents(tx: Tx, paging: Paging) -> Page[Agent]:
    """List all agents, or for a user's token, those that the user's plan includes."""
    only = None if tx.user is None else (await plan_of(tx, tx.user)).agents
    select = f"{_CURRENT} WHERE $1::text[] IS NULL OR name = ANY($1)"
    return await newest_first(tx, Agent, select, paging, key="name", given=[only])


async def delete_agent(tx: Tx, name: str) -> None:
    in_use = Conflict(f"{name!r} is the tenant's `default_agent`. Change that first.")
    with refuse_on_violation("tenants_default_agent", in_use):
        if not await tx.value("DELETE FROM agents WHERE name = $1 RETURNING true", name):
            raise NotFound("agent", name)
