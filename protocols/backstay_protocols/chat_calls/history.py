"""Builds a prompt's history from a client's messages, and refuses one that would lose a part."""

from backstay_core.errors import TooLarge
from backstay_core.json_input import parse_json
from backstay_core.large_json import MAX_VALUES
from backstay_models.transcript import (
    FilePart,
    Part,
    PromptMessage,
    TextPart,
    ToolCallPart,
    ToolResultPart,
)
from backstay_protocols.chat_calls.reasoning import CarriedReasoning
from backstay_protocols.chat_calls.requests import Json
from backstay_protocols.common.errors import convert_field, for_field, invalid


class HistoryBuilder:
    """Takes a request's messages in order. Each `at` is the field to name in a `FieldError`."""

    def __init__(self) -> None:
        self._messages: list[PromptMessage] = []
        # This maps the client's id of each call that awaits its result to our id and its field.
        self._open_calls: dict[str, tuple[str, str]] = {}
        self._ids: set[str] = set()
        self._answer_at = ""
        self._values = 0

    def system(self, text: str) -> None:
        self._messages.append(PromptMessage("system", [TextPart(text)]))

    def user(self, parts: list[Part]) -> None:
        # An empty message would be left out, and the model would answer the one before it.
        self._messages.append(PromptMessage("user", parts or [TextPart("")]))

    def assistant(self, parts: list[Part], carried: CarriedReasoning | None, at: str) -> None:
        """Add all of one reply as one message. Make its calls with `call`."""
        origin, opaque = (carried.origin, carried.opaque) if carried else (None, None)
        self._messages.append(PromptMessage("assistant", parts, origin, opaque))
        self._answer_at = at

    def call(self, id: str, name: str, arguments: str | Json, at: str) -> ToolCallPart:
        """Return the part for a tool call, whose arguments are an object or its JSON."""
        if id in self._open_calls:
            raise invalid(at, f"Two open tool calls have the id {id[:128]!r}. Give each its own.")
        if isinstance(arguments, str):
            with for_field(at):
                self._count_values(arguments)
                arguments = convert_field(parse_json(arguments.strip() or "{}"), dict, at)
        # Some servers use the same ids in each reply, and Claude refuses a history that does.
        own = id if id and id not in self._ids else f"{id}_{len(self._ids)}"
        self._ids.add(own)
        self._open_calls[id] = own, at
        return ToolCallPart(own, name, arguments)

    def result(
        self, id: str, text: str, files: list[FilePart], at: str, *, is_error: bool = False
    ) -> None:
        if id not in self._open_calls:
            raise invalid(at, f"No earlier tool call with the id {id[:128]!r} awaits a result.")
        own, _ = self._open_calls.pop(id)
        part = ToolResultPart(own, text, is_error, file_ids=[file.file_id for file in files])
        self._messages.append(PromptMessage("tool", [part]))

    def finish(self, *, may_prefill: bool = False) -> list[PromptMessage]:
        """Return the history, unless it has a call with no result.

        Only if `may_prefill` may it end with an answer, which the model is to continue.
        """
        for id, (_, at) in self._open_calls.items():
            raise invalid(at, f"The tool call {id[:128]!r} has no result. Add one after it.")
        if not may_prefill and self._messages and self._messages[-1].role == "assistant":
            detail = "An answer cannot be begun for this model. End with the user's message."
            raise invalid(self._answer_at, detail)
        return self._messages

    def _count_values(self, arguments: str) -> None:
        """Bound the JSON inside strings, which the limits on a body's own JSON do not see."""
        self._values += sum(map(arguments.count, ",[{"))
        if self._values > MAX_VALUES:
            raise TooLarge(f"The calls' arguments have over {MAX_VALUES:,} values. Send fewer.")
