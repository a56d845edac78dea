"""The built-in tools `remember`, `recall` and `forget`."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from backstay_core.database import Tx
from backstay_core.errors import InvalidRequest, NotFound
from backstay_core.pages import Paging
from backstay_features.memories import records
from backstay_features.memories.finding import find_memories
from backstay_features.memories.records import (
    MAX_CONTENT,
    MAX_DESCRIPTION,
    MAX_NAME,
    MAX_QUERY,
    MemorySettings,
    TooManyMemories,
)
from backstay_jobs.runtime import Runtime
from backstay_jobs.statuses import Failure
from backstay_sessions.builtin_tools import (
    OutsideTool,
    TransactionTool,
    object_schema,
    string_schema,
)
from backstay_sessions.tools.runs import Outcome, ToolRun

_RECALLED = Paging(limit=10)


async def _run(tool: Callable[..., Awaitable[object]], tx: Tx, run: ToolRun) -> Outcome:
    try:
        return Outcome(await tool(tx, run.user, **run.input))
    except InvalidRequest as error:
        return Outcome(error=Failure("invalid_input", error.detail))
    except TooManyMemories as error:
        return Outcome(error=Failure("too_many_memories", error.detail))
    except NotFound:
        return Outcome(error=Failure("not_found", "There is no memory of that name."))


async def _remember(
    tx: Tx, user: str, name: str, content: str, description: str | None = None
) -> object:
    await records.put_memory(tx, user, name, MemorySettings(content, description))
    return {"remembered": name}


async def _recall(
    runtime: Runtime, tenant_id: str, run: ToolRun, seconds: float, on_start: Callable[[], None]
) -> Outcome:
    """This runs outside any transaction, since its query may have to be embedded."""
    on_start()
    async with asyncio.timeout(seconds):
        page = await find_memories(runtime, tenant_id, run.user, _RECALLED, run.input.get("query"))
    memories = [
        {
            "name": each.name,
            "description": each.description,
            "content": each.content,
            "updated_at": each.updated_at.date().isoformat(),
        }
        for each in page.data
    ]
    output = {"memories": memories, "more": page.next_cursor is not None}
    warnings = {"warnings": [each.detail for each in page.warnings]} if page.warnings else {}
    return Outcome(output | warnings)


async def _forget(tx: Tx, user: str, name: str) -> object:
    await records.delete_memory(tx, user, name)
    return {"forgotten": name}


REMEMBER = TransactionTool(
    name="remember",
    description=(
        "Keeps a fact about the user for later conversations. One of the same name is replaced."
    ),
    input_schema=object_schema(
        "name",
        "content",
        name=string_schema("A short name, such as `diet`.", minLength=1, maxLength=MAX_NAME),
        content=string_schema("What to keep.", minLength=1, maxLength=MAX_CONTENT),
        description=string_schema("One line for the index of memories.", maxLength=MAX_DESCRIPTION),
    ),
    run=partial(_run, _remember),
)
RECALL = OutsideTool(
    name="recall",
    description=(
        "Finds what was remembered of the user, best first. Use words that a memory would have. "
        "With no query, it gives the newest memories."
    ),
    input_schema=object_schema(
        query=string_schema("Words to look for, or a memory's name.", maxLength=MAX_QUERY)
    ),
    run=_recall,
    external=True,
    keeps_whole_result=True,
)
FORGET = TransactionTool(
    name="forget",
    description="Deletes one of the user's memories.",
    input_schema=object_schema(
        "name", name=string_schema("The memory's name.", minLength=1, maxLength=MAX_NAME)
    ),
    run=partial(_run, _forget),
)
