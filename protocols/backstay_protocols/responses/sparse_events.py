"""Fills in the fields that the protocol requires and some servers, such as llama.cpp, leave out.

The SDKs fail on an event that does not say which item and part it is about. Nothing that a provider
did send is changed.
"""

from backstay_protocols.responses.output import Json

_ITEM_DEFAULTS: dict[str, Json] = {
    "message": {"role": "assistant", "content": []},
    "reasoning": {"summary": []},
    "function_call": {"arguments": ""},
}
_TEXT_PART: Json = {"type": "output_text", "text": "", "annotations": [], "logprobs": []}
# This maps the start of an event's type to the field that numbers its part, if it has parts.
_PART_INDEXES = {
    "content_part": "content_index",
    "output_text": "content_index",
    "refusal": "content_index",
    "reasoning": "content_index",
    "reasoning_text": "content_index",
    "reasoning_summary_part": "summary_index",
    "reasoning_summary_text": "summary_index",
    "function_call_arguments": None,
}


def whole_item(item: Json, id: str, status: str = "completed") -> Json:
    """Return the item with what it lacks. `id` is for one that has neither an id nor a call's."""
    kind = str(item.get("type"))
    if kind not in _ITEM_DEFAULTS:
        return item
    defaults = {"id": item.get("call_id") or id, **_ITEM_DEFAULTS[kind]}
    whole = defaults | ({} if kind == "reasoning" else {"status": status}) | item
    if isinstance(whole.get("content"), list):
        whole["content"] = list(map(_whole_part, whole["content"]))
    return whole


def _whole_part(part: object) -> object:
    is_text = isinstance(part, dict) and part.get("type") == "output_text"
    return _TEXT_PART | part if isinstance(part, dict) and is_text else part


class EventFiller:
    """Completes one response's events, which it must be given in order."""

    def __init__(self, response_id: str) -> None:
        self._response_id = response_id
        self._ids: list[str] = []  # These are the items' ids, in the order of `output`.
        self._places: dict[str, int] = {}
        self._last_parts: dict[tuple[str, str], int] = {}  # The key is an item and an index field.

    def id_at(self, place: int) -> str:
        """Return the id of the item at this place, or make one up if it came with none."""
        return self._ids[place] if place < len(self._ids) else f"{self._response_id}_{place}"

    def fill(self, type: str, event: Json) -> list[tuple[str, Json]]:
        """Return the event, after any that should have come before it."""
        _, subject, step = (*type.split(".", 2), "", "")[:3]
        if subject == "output_item" and isinstance(event.get("item"), dict):
            return [(type, self._fill_item(event, is_new=step == "added"))]
        if subject not in _PART_INDEXES or not self._ids:
            return [(type, event)]
        place = self._place_of(event, event.get("item_id"))
        where: Json = {"output_index": place, "item_id": self.id_at(place)}
        missing = []
        if field := _PART_INDEXES[subject]:
            key = where["item_id"], field
            if step == "added":
                self._last_parts[key] = self._last_parts.get(key, -1) + 1
            elif subject == "output_text" and key not in self._last_parts:
                self._last_parts[key] = 0
                missing = [("response.content_part.added", where | {field: 0, "part": _TEXT_PART})]
            where[field] = self._last_parts.get(key, 0)
        if subject == "output_text" and step in ("delta", "done"):
            where["logprobs"] = []
        if "part" in event:
            event = event | {"part": _whole_part(event["part"])}
        return [*missing, (type, where | event)]

    def _fill_item(self, event: Json, *, is_new: bool) -> Json:
        item = event["item"]
        if is_new:
            place = len(self._ids)
            item = whole_item(item, self.id_at(place), "in_progress")
            self._ids.append(str(item.get("id") or self.id_at(place)))
            self._places[self._ids[place]] = place
        else:
            place = self._place_of(event, item.get("id") or item.get("call_id"))
            item = whole_item(item, self.id_at(place))
        return {"output_index": place} | event | {"item": item}

    def _place_of(self, event: Json, id: object) -> int:
        """An event that names no item is about the last one."""
        given = event.get("output_index")
        if isinstance(given, int) and given >= 0:
            return given
        return self._places.get(str(id), max(len(self._ids) - 1, 0))
