"""Replaces each `item_reference` with the item of a stored response that it names.

An item's id is the prefix of its type, the digits of its response's id, and those of its message or
tool run. So it can be found with no index over all messages.
"""

import re

from msgspec import Struct

from backstay_core.database import Tx, to_json
from backstay_core.errors import TooLarge
from backstay_models.transcript import Part, TextPart
from backstay_protocols.common.errors import FieldError, convert_field, invalid
from backstay_protocols.responses.items import Reference, type_of
from backstay_protocols.responses.output import Json
from backstay_sessions.tools.runs import RunState

_MAX_CHARACTERS = 16 * 2**20
_ITEM_ID = re.compile(r"(?:msg|rs|fc)_([0-9a-f]{30})([0-9a-f]{30})")


class _Found(Struct):
    id: str
    parts: list[Part] | None
    state: RunState | None


def response_of(item_id: object) -> str | None:
    """Return the id of the response that an item's id names, if it has the form of ours."""
    found = _ITEM_ID.fullmatch(item_id) if isinstance(item_id, str) else None
    return f"resp_{found[1]}" if found else None


def references_in(items: list[Json], start: int = 0) -> dict[int, str]:
    """Return the id in each reference from `start` on, by its index."""
    return {
        index: convert_field(item, Reference, f"input[{index}]").id
        for index, item in enumerate(items[start:], start)
        if type_of(item) == "item_reference"
    }


async def with_references_resolved(
    tx: Tx, user: str, items: list[Json], references: dict[int, str]
) -> list[Json]:
    """Raise `FieldError` for a reference to anything but an item of one of the user's responses."""
    found = await _find_items(tx, user, {id for id in references.values() if response_of(id)})
    resolved, size = list(items), 0
    for index, id in references.items():
        if id not in found:
            raise invalid(
                f"input[{index}].id",
                f"No stored response of the user {user!r} has the item {id!r}. It may have been "
                "deleted, or made elsewhere or with `store: false`. Send the item itself.",
            )
        resolved[index] = item = found[id]
        size += len(item.get("content") or item.get("arguments") or "")
        if size > _MAX_CHARACTERS:
            detail = f"The references name over {_MAX_CHARACTERS:,} characters. Send fewer."
            raise FieldError(f"input[{index}]", TooLarge(detail))
    return resolved


async def _find_items(tx: Tx, user: str, ids: set[str]) -> dict[str, Json]:
    rows = await tx.all(
        _Found,
        """
        SELECT item.id, message.parts, run.state
        FROM unnest($2::text[]) item (id)
        JOIN responses r ON r.id = 'resp_' || left(right(item.id, 60), 30) AND r.user_id = $1
        LEFT JOIN tool_runs run ON item.id LIKE 'fc%'
            AND run.id = 'run_' || right(item.id, 30) AND run.session_id = r.session_id
        LEFT JOIN LATERAL (
            SELECT parts FROM messages
            WHERE item.id NOT LIKE 'fc%' AND session_id = r.session_id AND position > r.position
                AND id = 'msg_' || right(item.id, 30) AND role = 'assistant'
            ORDER BY position LIMIT 1
        ) message ON true
        WHERE run.id IS NOT NULL OR message.parts IS NOT NULL
        """,
        user, list(ids),
    )  # fmt: skip
    return {row.id: _as_input(row) for row in rows}


def _as_input(found: _Found) -> Json:
    if found.state:
        run = found.state.run
        call = {"call_id": run.id, "name": run.tool, "arguments": to_json(run.input)}
        return {"type": "function_call", **call}
    if found.id.startswith("rs_"):
        return {"type": "reasoning", "summary": []}  # Supplied history goes without its reasoning.
    text = "".join(part.text for part in found.parts or [] if isinstance(part, TextPart))
    return {"type": "message", "role": "assistant", "content": text}
