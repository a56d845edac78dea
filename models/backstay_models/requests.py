"""Turns a provider-neutral prompt into the prompt of one target."""

from msgspec import Raw, Struct

from backstay_models.conversations import portable_name, prepare
from backstay_models.protocols.registry import PROTOCOLS
from backstay_models.quirks import quirks_of
from backstay_models.targets import Target
from backstay_models.transcript import Attachment, Prompt
from backstay_models.unicode import encode_json
from backstay_models.usage import likely_tokens

__all__ = ["RESERVED_PARAMETERS", "Dropped", "Rendered", "Target", "refusal_of", "render"]

RESERVED_PARAMETERS: frozenset[str] = frozenset().union(
    *(protocol.RESERVED_PARAMETERS for protocol in PROTOCOLS.values())
)


class Dropped(Struct, frozen=True):
    kind: str  # reasoning, or a tool_call or tool_result that lacks its other half
    count: int


class Rendered(Struct, frozen=True):
    """Holds no output cap, because the cap depends on the credit that `size` leaves over."""

    fields: dict[str, Raw]  # of the request body, already encoded
    size: int
    tokens: int
    file_ids: list[str]
    dropped: list[Dropped]
    tool_names: dict[str, str]  # ours, by the name that the model sees


def render(prompt: Prompt, target: Target) -> Rendered:
    quirks = quirks_of(target.base_url)
    reasoning_of = target.origin if quirks.needs_reasoning_back else None
    conversation, dropped = prepare(prompt, reasoning_of=reasoning_of)
    shaped = PROTOCOLS[target.protocol].prompt_fields(conversation, quirks)
    fields = {name: Raw(encode_json(value)) for name, value in shaped.items()}
    return Rendered(
        fields=fields,
        size=sum(map(len, fields.values())),
        tokens=likely_tokens(sum(map(len, fields.values()))),
        file_ids=[],
        dropped=[Dropped(kind, count) for kind, count in sorted(dropped.items())],
        tool_names={portable_name(tool.name): tool.name for tool in prompt.tools},
    )


def reserved_parameters(protocol: str) -> frozenset[str]:
    return PROTOCOLS[protocol].RESERVED_PARAMETERS


def refusal_of(attachment: Attachment, target: Target) -> str | None:
    return "This model takes no files. Send the content as text."
