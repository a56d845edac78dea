"""Translates a request's `messages` for a provider of another protocol."""

from collections.abc import Set
from typing import Literal

from msgspec import Struct

from backstay_models.transcript import FilePart, Part, PromptMessage, ReasoningPart, TextPart
from backstay_protocols.chat_calls.history import HistoryBuilder
from backstay_protocols.chat_calls.reasoning import ReasoningTokens
from backstay_protocols.chat_calls.requests import Json
from backstay_protocols.chat_completions.file_parts import FileSlot
from backstay_protocols.common.errors import FieldError, convert_field, invalid

_COMMON = {"role", "content", "name", "cache_control"}
_FIELDS = {
    "system": _COMMON,
    "developer": _COMMON,
    "user": _COMMON,
    "tool": _COMMON | {"tool_call_id"},
    # Clients send an answer back as they got it, with what their SDK has added.
    "assistant": _COMMON
    | {"tool_calls", "refusal", "reasoning_content", "reasoning", "reasoning_details"}
    | {"annotations", "parsed"},
}
# Backstay marks the places to cache by itself, so a client's marks only turn caching on.
_PART_FIELDS = {
    "type",
    "text",
    "refusal",
    "annotations",
    "cache_control",
    "prompt_cache_breakpoint",
}


class _Function(Struct):
    name: str
    arguments: str = ""


class _Call(Struct):
    id: str
    function: _Function
    type: Literal["function"] = "function"


class _Message(Struct):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    name: str | None = None
    tool_call_id: str = ""
    tool_calls: list[_Call] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning_details: list[Json] | None = None


def untranslatable(field: str) -> FieldError:
    return invalid(
        field,
        f"`{field[:200]}` cannot be sent to this model, whose provider does not speak Chat "
        "Completions. Leave it out, or set the provider's own field in the alias's `parameters`.",
    )


def refuse_others(fields: Json, known: Set[str], within: str) -> None:
    """Raise `FieldError` for a field that is not `known`, unless it is null or empty."""
    for name, value in fields.items():
        if name not in known and value not in (None, [], {}):
            raise untranslatable(f"{within}.{name}".lstrip("."))


def translate_messages(
    messages: list[Json], tokens: ReasoningTokens
) -> tuple[str | None, list[PromptMessage]]:
    """Return the instructions and the history. The first are the leading system messages."""
    instructions, history = list[str](), HistoryBuilder()
    for index, fields in enumerate(messages):
        at = f"messages[{index}]"
        message = convert_field(fields, _Message, at)
        refuse_others(fields, _FIELDS[message.role], at)
        texts, files = _read_content(fields.get("content"), f"{at}.content")
        if message.role == "user":
            named = [f"{message.name}:"] if message.name else []
            history.user([*map(TextPart, named + texts), *files])
        elif message.role == "tool":
            history.result(message.tool_call_id, "\n\n".join(texts), files, f"{at}.tool_call_id")
        elif message.role == "assistant":
            _add_answer(history, message, "".join(texts), tokens, at)
        elif index == len(instructions):
            instructions.append("\n\n".join(texts))
        else:
            history.system("\n\n".join(texts))
    if len(instructions) == len(messages):
        # OpenAI answers instructions alone, and other providers need a message from the user.
        history.user([TextPart(instructions.pop())])
    return "\n\n".join(instructions) or None, history.finish(may_prefill=True)


def _add_answer(
    history: HistoryBuilder, message: _Message, text: str, tokens: ReasoningTokens, at: str
) -> None:
    parts: list[Part] = [TextPart(text or message.refusal or "")]
    if message.reasoning_content:
        parts.insert(0, ReasoningPart(message.reasoning_content))
    for index, call in enumerate(message.tool_calls or ()):
        function = call.function
        parts.append(
            history.call(call.id, function.name, function.arguments, f"{at}.tool_calls[{index}]")
        )
    carried = (tokens.read(detail.get("data")) for detail in message.reasoning_details or ())
    history.assistant(parts, next(filter(None, carried), None), at)


def _read_content(content: object, at: str) -> tuple[list[str], list[FilePart]]:
    if content is None or isinstance(content, str):
        return [content] if content else [], []
    texts, files = [], []
    for index, part in enumerate(convert_field(content, list, at)):
        if isinstance(part, FileSlot):
            files.append(part.file)
            continue
        if part["type"] not in ("text", "refusal"):
            raise untranslatable(f"{at}[{index}].type")
        refuse_others(part, _PART_FIELDS, f"{at}[{index}]")
        texts.append(convert_field(part.get(part["type"]), str, f"{at}[{index}].{part['type']}"))
    return texts, files
