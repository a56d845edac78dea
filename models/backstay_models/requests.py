"""Turns a provider-neutral prompt into the prompt of one target."""

from collections import Counter

from msgspec import Raw, Struct

from backstay_models.conversations import Conversation, Message
from backstay_models.protocols.registry import PROTOCOLS
from backstay_models.quirks import Quirks, quirks_of
from backstay_models.shaping import attachments, replays, schemas, turns
from backstay_models.shaping.history import HistoryReader
from backstay_models.shaping.names import portable_name
from backstay_models.targets import Target
from backstay_models.transcript import Attachment, Prompt, Sampling, ToolSpec
from backstay_models.unicode import encode_json
from backstay_models.usage import likely_tokens


class Dropped(Struct, frozen=True):
    kind: str  # reasoning, image, pdf, file, or a tool_call or tool_result without its other half
    count: int


class Rendered(Struct, frozen=True):
    """Holds no output cap, because the cap depends on the credit that `tokens` leaves over."""

    conversation: Conversation
    fields: dict[str, Raw]  # of the request body, already encoded
    tokens: int  # of input, probably. The same with and without the bytes of the files
    file_ids: list[str]  # the files that it carries
    dropped: list[Dropped]
    tool_names: dict[str, str]  # ours, by the name that the model sees
    sampling: Sampling


def render(prompt: Prompt, target: Target) -> Rendered:
    protocol, quirks = PROTOCOLS[target.protocol], quirks_of(target)
    dropped: Counter[str] = Counter()
    has_sandbox = any(tool.name == attachments.SANDBOX_TOOL for tool in prompt.tools)
    room = attachments.Allowance(
        prompt.files, target.capabilities, protocol.FILE_LIMITS, dropped, has_sandbox=has_sandbox
    )
    reader = HistoryReader(
        target.origin,
        room,
        dropped,
        prompt.result_bytes,
        plain_reasoning=quirks.needs_reasoning_back,
    )
    messages = _repair(reader.read(prompt.history), prompt, quirks, dropped)
    instructions, schema = _place_schema(prompt, target, quirks)
    conversation = Conversation(instructions, messages, list(map(_portable, prompt.tools)), schema)
    if quirks.binds_reasoning:
        conversation = replays.drop_stale(conversation, dropped)

    shaped = protocol.prompt_fields(conversation, quirks)
    fields = {name: Raw(encode_json(value)) for name, value in shaped.items()}
    files = [file.attachment for file in room.admitted]
    text_bytes = sum(map(len, fields.values())) - sum(_base64_size(file.data) for file in files)
    text_bytes += len(encode_json(schema)) if schema else 0
    return Rendered(
        conversation=conversation,
        fields=fields,
        tokens=likely_tokens(text_bytes) + sum(map(attachments.likely_file_tokens, files)),
        file_ids=sorted({file.id for file in room.admitted}),
        dropped=[Dropped(kind, count) for kind, count in sorted(dropped.items()) if count],
        tool_names={portable_name(tool.name): tool.name for tool in prompt.tools},
        sampling=prompt.sampling,
    )


def reserved_parameters(protocol: str) -> frozenset[str]:
    return PROTOCOLS[protocol].RESERVED_PARAMETERS


def refusal_of(attachment: Attachment, target: Target) -> str | None:
    """Why the target cannot take the file, and what to do about it."""
    limits = PROTOCOLS[target.protocol].FILE_LIMITS
    return attachments.refusal(attachment, target.capabilities, limits)


def _repair(
    messages: list[Message], prompt: Prompt, quirks: Quirks, dropped: Counter[str]
) -> list[Message]:
    if quirks.needs_tools_for_calls and not prompt.tools:
        messages, thoughts = turns.narrate_calls(messages)
        dropped["reasoning"] += thoughts
    if quirks.needs_assistant_after_results:
        messages = turns.answer_every_result(messages)
    if quirks.needs_prompted_answers:
        messages = turns.prompt_every_answer(messages)
    return messages


def _place_schema(
    prompt: Prompt, target: Target, quirks: Quirks
) -> tuple[str | None, schemas.Schema | None]:
    """The instructions, and the schema to enforce. One that cannot be enforced is asked for."""
    instructions = prompt.instructions if (prompt.instructions or "").strip() else None
    schema = prompt.output_schema
    if schema is None:
        return instructions, None
    is_taken = quirks.takes_schema and (quirks.takes_schema_with_tools or not prompt.tools)
    enforced = schemas.closed(schema) if quirks.needs_closed_schema else schema
    is_object = schema.get("type") == "object"  # all that OpenAI takes at the top
    if target.capabilities.structured_output and is_taken and is_object and enforced:
        return instructions, enforced
    return "\n\n".join(filter(None, [instructions, schemas.as_instruction(schema)])), None


def _portable(tool: ToolSpec) -> ToolSpec:
    schema = {"type": "object", **tool.input_schema}
    return ToolSpec(portable_name(tool.name), tool.description, schema)


def _base64_size(data: bytes) -> int:
    return 4 * -(-len(data) // 3)
