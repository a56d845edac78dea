"""A provider-neutral prompt, rendered as the request for one model. Start at `render`."""

from collections import Counter
from collections.abc import Callable
from typing import Annotated, Any, Literal

from msgspec import Meta, Raw, Struct, convert, structs

from backstay_core.streamed_bodies import StreamedBody
from backstay_models.conversations import Conversation, ModelMessage
from backstay_models.options import fit_options
from backstay_models.prompts import attachments, reasoning, role_order
from backstay_models.prompts.file_parts import FileParts, with_texts_inlined
from backstay_models.prompts.history import HistoryReader
from backstay_models.protocols.registry import PROTOCOLS
from backstay_models.quirks import Quirks, quirks_of
from backstay_models.schemas import outputs
from backstay_models.schemas.argument_names import Aliases
from backstay_models.schemas.dialects import Schema
from backstay_models.schemas.strict_tools import within_claudes_limits
from backstay_models.schemas.tools import fit_tools
from backstay_models.targets import Target
from backstay_models.transcript import Attachment, Form, Options, Prompt, Sampling
from backstay_models.unicode import encode_json
from backstay_models.usage import likely_tokens


# This counts the parts of one kind that a model is not sent as they are.
class Dropped(Struct, frozen=True, omit_defaults=True):
    # The kind is `reasoning`, `image`, `pdf` or `file`. It is `tool_call` or `tool_result` for a
    # call without its result, or a result without its call.
    kind: str
    count: int
    sent_as: Annotated[
        Literal["text", "images", "summary"] | None,
        Meta(description="What the model gets in place of these files, if anything."),
    ] = None


class RenderedPrompt(Struct, frozen=True):
    """A prompt that is encoded for one model, and whose tokens have been estimated.

    It has no output cap, because the cap depends on how much credit is left after paying for
    `tokens`.
    """

    conversation: Conversation
    fields: dict[str, Raw]  # These fields of the request body are already encoded.
    tokens: int  # This estimates the input. A file counts by its pixels, pages or text.
    file_ids: list[str]  # The request carries these files.
    dropped: list[Dropped]
    tool_names: dict[str, str]  # This maps the name that the model sees to the tool's own.
    argument_aliases: Aliases
    sampling: Sampling
    # This has a file's id and form for each time that the request carries the file.
    file_forms: list[tuple[str, Form]] = []
    file_tokens: int = 0  # This much of `tokens` is for files.
    # Images are billed for this many tokens beyond those that they take in the context window.
    unseen_tokens: int = 0
    # This replaces the placeholders in an encoded body with the files' contents.
    fill: Callable[[bytes], StreamedBody] | None = None
    # This maps each field of `Options` that the model cannot honour to a sentence that says why.
    unsupported: dict[str, str] = {}
    # The rest are for a client's own body. See `native`.
    parameters: dict[str, Any] | None = None  # These replace the target's.
    headers: dict[str, str] = {}
    answers: int = 1

    def content(self, encoded: bytes) -> bytes | StreamedBody:
        """Return the body to send, with the files' contents in place of their placeholders."""
        return self.fill(encoded) if self.fill else encoded

    @property
    def dropped_files(self) -> list[Dropped]:
        return [each for each in self.dropped if each.kind in ("image", "pdf", "file")]


def render(prompt: Prompt, target: Target) -> RenderedPrompt:
    """Fit the prompt to what the target accepts, and encode it in the target's protocol.

    This does no I/O. Whatever the target cannot take is left out or converted, and is counted in
    `dropped`.
    """
    protocol, quirks = PROTOCOLS[target.protocol], quirks_of(target)
    dropped: Counter[str] = Counter()
    budget = file_budget(target, prompt.file_tokens, prompt.context_window)
    files = FileParts(prompt, budget, dropped)
    options, unsupported = fit_options(prompt, target, quirks)
    is_toolless = options.tool_choice == "none" and not quirks.takes_unused_tools
    offered = [] if is_toolless else prompt.tools
    tools = fit_tools(offered, quirks, verbatim=prompt.verbatim)
    reader = HistoryReader(
        target.origin, quirks, files, tools.aliases, prompt.result_bytes, dropped, prompt.verbatim
    )
    instructions, messages = prompt.instructions, reader.read(prompt.history)
    if not quirks.takes_system_messages:
        instructions, messages = role_order.lift_system_messages(instructions, messages)
    if quirks.needs_tools_for_calls and not offered:
        messages = role_order.calls_as_text(messages, dropped)
    instructions, schema = _place_schema(instructions, prompt, target, quirks)
    if options.json_object:
        instructions, options = _place_json_object(instructions, options, prompt, target, quirks)
    may_prefill = not (schema or options.forces_call or options.wants_reasoning)
    messages = _repair(messages, prompt, quirks, as_prefill=may_prefill and quirks.takes_prefill)
    specs = (
        within_claudes_limits(tools.specs, schema) if quirks.needs_closed_schema else tools.specs
    )
    conversation = Conversation(instructions, messages, specs, schema, options, prompt.verbatim)
    if quirks.binds_reasoning:
        conversation = reasoning.drop_stale_reasoning(conversation, dropped)

    inlined = with_texts_inlined(conversation) if files.shown else conversation
    shaped = protocol.prompt_fields(inlined, quirks)
    fields = {name: Raw(encode_json(value)) for name, value in shaped.items()}
    forms = [option for _, option in files.shown]
    pieces = [piece for option in forms for piece in option.form.pieces]
    file_tokens = sum(option.load.tokens for option in forms)
    text_bytes = sum(map(len, fields.values())) - sum(map(_encoded_size, pieces))
    text_bytes += len(encode_json(schema)) if schema else 0
    return RenderedPrompt(
        conversation=conversation,
        fields=fields,
        tokens=likely_tokens(text_bytes) + file_tokens,
        file_ids=sorted({id for id, _ in files.shown}),
        dropped=[_dropped(key, count) for key, count in sorted(dropped.items()) if count],
        tool_names={sent.name: own.name for sent, own in zip(tools.specs, offered, strict=True)},
        argument_aliases=tools.aliases,
        sampling=prompt.sampling,
        file_forms=[(id, option.form) for id, option in files.shown],
        file_tokens=file_tokens,
        unseen_tokens=sum(option.billed_tokens for option in forms) - file_tokens,
        unsupported=unsupported,
    )


def file_budget(target: Target, tokens: int, window: int) -> attachments.FileBudget:
    """Return the budget for files in one request, in which they may take up to `tokens`."""
    return attachments.FileBudget(target, PROTOCOLS[target.protocol].FILE_LIMITS, tokens, window)


def _repair(
    messages: list[ModelMessage], prompt: Prompt, quirks: Quirks, *, as_prefill: bool
) -> list[ModelMessage]:
    """Rearrange the messages for a provider that is strict about the order of roles."""
    last = messages[-1] if messages else None
    is_unfinished = prompt.verbatim and last and last.role == "assistant" and not last.exchanges
    if is_unfinished:
        messages = role_order.continue_last_answer(messages, as_prefill=as_prefill)
    if quirks.needs_assistant_after_results:
        messages = role_order.answer_every_result(messages)
    if quirks.needs_prompted_answers:
        messages = role_order.prompt_every_answer(messages)
        if is_unfinished and as_prefill:
            messages.pop()  # That prompt for a new answer would end the one to be continued.
    return messages


def _place_schema(
    instructions: str | None, prompt: Prompt, target: Target, quirks: Quirks
) -> tuple[str | None, Schema | None]:
    """Return the instructions, and the output schema for the provider to enforce.

    If the provider cannot enforce the schema, the instructions ask for it instead.
    """
    instructions = instructions if (instructions or "").strip() else None
    schema = prompt.output_schema
    if schema is None:
        return instructions, None
    if _takes_format(prompt, target, quirks) and (enforced := outputs.enforceable(schema, quirks)):
        return instructions, enforced
    return "\n\n".join(filter(None, [instructions, outputs.as_instruction(schema)])), None


def _place_json_object(
    instructions: str | None, options: Options, prompt: Prompt, target: Target, quirks: Quirks
) -> tuple[str | None, Options]:
    """Ask for a JSON object in words, and keep the option only if the provider enforces it."""
    if prompt.output_schema is not None:
        return instructions, structs.replace(options, json_object=False)
    # A provider that needs a schema, as Claude does, has no mode for JSON of any shape.
    is_taken = _takes_format(prompt, target, quirks) and not quirks.needs_closed_schema
    instructions = "\n\n".join(filter(None, [instructions, outputs.ANY_OBJECT]))
    return instructions, structs.replace(options, json_object=is_taken)


def _takes_format(prompt: Prompt, target: Target, quirks: Quirks) -> bool:
    is_taken = quirks.takes_schema and (quirks.takes_schema_with_tools or not prompt.tools)
    return is_taken and target.capabilities.structured_output


def _dropped(key: str, count: int) -> Dropped:
    """Parse a key of the counter, which is a kind such as `pdf`, or a pair such as `pdf:text`."""
    kind, _, sent_as = key.partition(":")
    return convert({"kind": kind, "count": count, "sent_as": sent_as or None}, Dropped)


def _encoded_size(piece: Attachment) -> int:
    """Return how many bytes of the request body this piece's `data` takes."""
    if attachments.kind_of(piece.media_type) == "file":
        return len(encode_json(piece.data.decode())) - len('""')
    return 4 * -(-len(piece.data) // 3)
