"""Translates a request's `system` and `messages` for a provider of another protocol."""

from msgspec import Struct

from backstay_models.streams.readers import value_at
from backstay_models.transcript import FilePart, Part, PromptMessage, ReasoningPart, TextPart
from backstay_protocols.chat_calls.history import HistoryBuilder
from backstay_protocols.chat_calls.reasoning import CarriedReasoning, ReasoningTokens
from backstay_protocols.chat_calls.requests import Json
from backstay_protocols.common.errors import convert_field, invalid
from backstay_protocols.messages.bodies import Body
from backstay_protocols.messages.errors import refuse_others, untranslatable
from backstay_protocols.messages.file_blocks import Block, FileSlot
from backstay_protocols.messages.signatures import SIGNED_FIELD

# Backstay marks the places to cache by itself, so a client's marks ask for nothing more.
_COMMON = {"type", "cache_control"}
_FIELDS = {
    # Clients send an answer back as they got it, with what their SDK has added.
    "text": _COMMON | {"text", "citations", "parsed_output"},
    "image": _COMMON,
    "document": _COMMON | {"source", "title", "context", "citations"},
    "search_result": _COMMON | {"source", "title", "content", "citations"},
    "tool_use": _COMMON | {"id", "name", "input", "caller"},
    "tool_result": _COMMON | {"tool_use_id", "content", "is_error"},
}


class _Text(Struct):
    text: str


class _Thinking(Struct):
    thinking: str = ""


class _ToolUse(Struct):
    id: str
    name: str
    input: Json


class _ToolResult(Struct):
    tool_use_id: str
    is_error: bool | None = None


class _SearchResult(Struct):
    source: str
    title: str
    content: list[_Text]


def translate_history(
    body: Body, tokens: ReasoningTokens
) -> tuple[str | None, list[PromptMessage]]:
    """Return the instructions and the history, which ends with an answer if that is a prefill."""
    instructions, history = _texts(body.system, "system"), HistoryBuilder()
    for index, message in enumerate(body.messages):
        at = f"messages[{index}]"
        refuse_others(message, {"role", "content", "cache_control"}, at)
        content, at = message.get("content", ""), f"{at}.content"
        if message["role"] == "system":
            history.system("\n\n".join(_texts(content, at)))
        elif message["role"] == "user":
            _add_user(history, _as_blocks(content), at)
        else:
            _add_answer(history, _as_blocks(content), at, tokens)
    return "\n\n".join(instructions) or None, history.finish(may_prefill=True)


def _as_blocks(content: str | list[Block]) -> list[Block]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _checked(block: Block, at: str, *kinds: str) -> Json:
    """Return the block's fields, if it is of one of these kinds and asks for nothing more."""
    fields = block.block if isinstance(block, FileSlot) else block
    if fields["type"] not in kinds:
        raise untranslatable(f"{at}.type")
    refuse_others(fields, _FIELDS[fields["type"]], at)
    if value_at(fields, "citations", "enabled"):
        raise untranslatable(f"{at}.citations")
    return fields


def _text(block: Block, at: str) -> str:
    return convert_field(_checked(block, at, "text"), _Text, at).text


def _texts(content: str | list[Block], at: str) -> list[str]:
    texts = (_text(block, f"{at}[{index}]") for index, block in enumerate(_as_blocks(content)))
    return list(filter(None, texts))


def _add_user(history: HistoryBuilder, blocks: list[Block], at: str) -> None:
    parts: list[Part] = []
    for index, block in enumerate(blocks):
        if isinstance(block, dict) and block["type"] == "tool_result":
            _add_result(history, block, f"{at}[{index}]")
        else:
            parts += _parts(block, f"{at}[{index}]")
    if parts or not blocks:
        history.user(parts)


def _add_result(history: HistoryBuilder, block: Json, at: str) -> None:
    result = convert_field(_checked(block, at, "tool_result"), _ToolResult, at)
    parts = _all_parts(block.get("content") or [], f"{at}.content")
    history.result(
        result.tool_use_id,
        "\n\n".join(part.text for part in parts if isinstance(part, TextPart)),
        [part for part in parts if isinstance(part, FilePart)],
        f"{at}.tool_use_id",
        is_error=bool(result.is_error),
    )


def _all_parts(content: str | list[Block], at: str) -> list[TextPart | FilePart]:
    blocks = enumerate(_as_blocks(content))
    return [part for index, block in blocks for part in _parts(block, f"{at}[{index}]")]


def _parts(block: Block, at: str) -> list[TextPart | FilePart]:
    """Translate a block of a user's message, or of a tool's result."""
    fields = _checked(block, at, "text", "image", "document", "search_result")
    if fields["type"] == "text":
        return [TextPart(convert_field(fields, _Text, at).text)]
    if fields["type"] == "search_result":
        found = convert_field(fields, _SearchResult, at)
        lines = [f"[Search result: {found.title}, from {found.source}]"]
        return [TextPart("\n".join(lines + [each.text for each in found.content]))]
    about = " ".join(filter(None, [fields.get("title"), fields.get("context")]))
    heading: list[TextPart | FilePart] = [TextPart(f"[Document: {about}]")] if about else []
    if isinstance(block, FileSlot):
        return [*heading, block.file]
    source = fields["source"]
    content = source["data"] if source["type"] == "text" else source["content"]
    return heading + _all_parts(content, f"{at}.source.content")


def _add_answer(
    history: HistoryBuilder, blocks: list[Block], at: str, tokens: ReasoningTokens
) -> None:
    text, thinking, calls = list[str](), list[str](), list[Part]()
    carried: CarriedReasoning | None = None
    for index, block in enumerate(blocks):
        place = f"{at}[{index}]"
        if isinstance(block, dict) and (field := SIGNED_FIELD.get(block["type"])):
            thinking.append(convert_field(block, _Thinking, place).thinking)
            # A streamed answer has its model's data in only one of its signatures.
            if not (carried and carried.opaque):
                carried = tokens.read(block.get(field)) or carried
        elif isinstance(block, dict) and block["type"] == "tool_use":
            use = convert_field(_checked(block, place, "tool_use"), _ToolUse, place)
            if not use.name:
                raise invalid(f"{place}.name", "A tool call needs the name of its tool.")
            calls.append(history.call(use.id, use.name, use.input, place))
        else:
            text.append(_text(block, place))
    parts: list[Part] = [ReasoningPart("".join(thinking))] if any(thinking) else []
    history.assistant([*parts, TextPart("".join(text)), *calls], carried, at)
