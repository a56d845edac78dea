"""The assembly of whole tool calls from streamed fragments.

No field can be trusted alone: providers give parallel calls one index, give every call one id or
none, and repeat the id and the name on every fragment.
"""

import json
from collections.abc import Mapping

from msgspec import Struct

from backstay_models.replies import PartialCall


class _Slot(Struct):
    call: PartialCall
    id: str
    just_named: bool = False  # The name has just arrived, and no arguments have come since.


class CallAssembler:
    """Decides which call each fragment belongs to, and appends new calls to `calls`."""

    def __init__(self, calls: list[PartialCall], tool_names: Mapping[str, str]) -> None:
        self._calls = calls
        self._tool_names = tool_names
        self._by_id: dict[tuple[int | None, str], _Slot] = {}
        # The key None holds the latest call of any index.
        self._by_index: dict[int | None, _Slot] = {}

    def add(self, index: int | None, id: str, name: str, arguments: str) -> bool:
        """Add a fragment to its call, and return whether it held anything new."""
        if not (name or arguments or id):
            return False
        name = self._tool_names.get(name, name)
        slot = self._by_id.get((index, id)) or self._by_index.get(index)
        if slot is None and not (id or name):
            slot = self._by_index.get(None)
        before = len(self._calls)
        if slot is None or _begins_another(slot, id, name, arguments):
            slot = _Slot(PartialCall(name or (slot.call.name if slot else ""), []), id)
            self._calls.append(slot.call)
        self._by_index[index] = self._by_index[None] = slot
        if id:
            self._by_id[index, id] = slot
        slot.call.name = slot.call.name or name
        slot.call.id = slot.call.id or id
        slot.just_named = not arguments and (bool(name) or slot.just_named)
        if arguments:
            slot.call.fragments.append(arguments)
        return bool(arguments) or len(self._calls) > before


def _begins_another(slot: _Slot, id: str, name: str, arguments: str) -> bool:
    if name and slot.call.name and (name != slot.call.name or (id and slot.id and id != slot.id)):
        return True
    # The same tool again under the same id and index shows only as a second JSON object.
    is_named = bool(name) or slot.just_named
    return is_named and arguments.lstrip().startswith("{") and is_whole(slot.call)


def is_whole(call: PartialCall) -> bool:
    """Return whether the call's arguments are complete JSON."""
    try:
        json.loads("".join(call.fragments))
    except (ValueError, RecursionError):
        return False
    return True
