"""The tools that a tenant can offer, with its own settings for each. So far: `run_python`."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, convert, structs

from backstay_models.transcript import ToolSpec
from backstay_sandbox.contract import Sandbox
from backstay_sessions.schemas import fault_in
from backstay_tenancy.database import Tx, to_json
from backstay_tenancy.errors import InvalidRequest, NotFound, TooLarge
from backstay_tenancy.ids import Name

ToolNames = Annotated[list[Name], Meta(max_length=128)]
_Micros = Annotated[int, Meta(ge=0, le=10**12)]
_MAX_INPUT_LENGTH = 100_000

_SCHEMAS: dict[str, dict[str, Any]] = {
    "run_python": {
        "type": "object",
        "properties": {"code": {"type": "string", "description": "The Python code to run."}},
        "required": ["code"],
        "additionalProperties": False,
    }
}


class ToolSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    kind: Literal["builtin"] = "builtin"
    idempotent: Annotated[
        bool, Meta(description="Whether a run whose outcome is unknown may be sent again.")
    ] = True
    user_callable: bool = False
    timeout_seconds: Annotated[float, Meta(gt=0, le=30)] = 30
    price_micros: _Micros = 0
    price_micros_per_second: _Micros = 0


class Tool(ToolSettings, frozen=True, kw_only=True):
    name: str
    description: str
    input_schema: dict[str, Any]
    created_at: datetime


def check_tool_names(names: list[str]) -> None:
    for name in names:
        if name not in _SCHEMAS:
            raise InvalidRequest(f"There is no tool {name!r}. Choose from: {', '.join(_SCHEMAS)}.")
    if len(set(names)) < len(names):
        raise InvalidRequest("`tools` names a tool twice. Name each once.")


def check_input(name: str, input: object) -> None:
    if len(to_json(input)) > _MAX_INPUT_LENGTH:
        raise TooLarge(f"The input of {name} is over {_MAX_INPUT_LENGTH} characters. Shorten it.")
    if fault := fault_in(input, _SCHEMAS[name]):
        raise InvalidRequest(f"The input of {name} does not fit its schema: {fault}")


def specify(sandbox: Sandbox, name: str) -> ToolSpec:
    return ToolSpec(name, sandbox.description, _SCHEMAS[name])


async def get_settings(tx: Tx, name: str) -> ToolSettings:
    stored = await tx.value("SELECT settings FROM tools WHERE name = $1", name)
    return convert(stored or {}, ToolSettings)


async def get_tool(tx: Tx, sandbox: Sandbox, name: str) -> Tool:
    if name not in _SCHEMAS:
        raise NotFound("tool", name)
    return Tool(
        **structs.asdict(await get_settings(tx, name)),
        **structs.asdict(specify(sandbox, name)),
        created_at=await tx.value("SELECT created_at FROM tenants"),
    )


async def list_tools(tx: Tx, sandbox: Sandbox) -> list[Tool]:
    return [await get_tool(tx, sandbox, name) for name in _SCHEMAS]


async def put_tool(tx: Tx, sandbox: Sandbox, name: str, settings: ToolSettings) -> Tool:
    check_tool_names([name])
    await tx.execute(
        """
        INSERT INTO tools (tenant_id, name, settings) VALUES (current_tenant(), $1, $2)
        ON CONFLICT (tenant_id, name) DO UPDATE SET settings = $2
        """,
        name, settings,
    )  # fmt: skip
    return await get_tool(tx, sandbox, name)


async def reset_tool(tx: Tx, name: str) -> None:
    if name not in _SCHEMAS:
        raise NotFound("tool", name)
    await tx.execute("DELETE FROM tools WHERE name = $1", name)
