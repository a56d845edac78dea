"""The interface that each wire format's module implements. None of its functions does I/O."""

from collections.abc import Mapping, Set
from typing import Any, Protocol

from msgspec import Raw, Struct

from backstay_models.conversations import Conversation
from backstay_models.options import provider_can_stop
from backstay_models.prompts.attachments import FileLimits
from backstay_models.quirks import Quirks
from backstay_models.streams.builder import ReplyBuilder
from backstay_models.streams.readers import Reader
from backstay_models.targets import Target
from backstay_models.transcript import Options, Sampling

Json = dict[str, Any]

SSE_HEADERS = {"accept": "text/event-stream, application/json"}


class RequestSpec(Struct, frozen=True):
    """Everything from which a protocol builds one request."""

    target: Target
    quirks: Quirks
    conversation: Conversation
    fields: dict[str, Raw]  # This is what `prompt_fields` returned, already encoded.
    max_output_tokens: int
    sampling: Sampling

    @property
    def options(self) -> Options:
        return self.conversation.options

    @property
    def stop(self) -> list[str]:
        """The stop sequences to send. There are none if the provider would refuse them."""
        sequences = self.options.stop
        return sequences if sequences and provider_can_stop(sequences, self.quirks) else []

    def tune(self, parameters: Json, names: Mapping[str, str]) -> None:
        """Add the options in `names` that the tenant has not set, under their names on the wire."""
        for option, name in names.items():
            if (value := getattr(self.options, option)) is not None and option not in parameters:
                parameters.setdefault(name, value)

    def parameters(self, reserved: Set[str], need_tools: Set[str] = frozenset()) -> Json:
        """Return a copy of the tenant's parameters, without the `reserved` ones.

        Those in `need_tools` are also left out if the request has no tools, since the provider
        would refuse them.
        """
        unwanted = reserved if self.conversation.tools else reserved | need_tools
        return {k: v for k, v in self.target.parameters.items() if k not in unwanted}

    def sample(self, parameters: Json, top_p: str = "top_p") -> None:
        """Add the request's sampling, unless the tenant has set it. `top_p` is the field's name."""
        if self.sampling.temperature is not None:
            parameters.setdefault("temperature", self.sampling.temperature)
        if self.sampling.top_p is not None and "top_p" not in parameters:
            parameters.setdefault(top_p, self.sampling.top_p)


class WireProtocol(Protocol):
    """The names that a wire format's module defines."""

    DEFAULT_URL: str
    HEADERS: dict[str, str]
    # A tenant may not set these fields of the body in a model's `parameters`.
    RESERVED_PARAMETERS: frozenset[str]
    FILE_LIMITS: FileLimits

    def prompt_fields(self, conversation: Conversation, quirks: Quirks) -> Json:
        """Return the fields of the body that count as input. Bytes in them are sent as base64."""

    def request(self, spec: RequestSpec) -> tuple[str, Json]:
        """Return the URL and the whole body."""

    def reader(self, builder: ReplyBuilder) -> Reader:
        """Return a reader for one response."""


def section(body: Json, name: str) -> Json:
    """Return the object under `name` for changing, and create it if it is missing.

    It is replaced with a copy first, because it may belong to the tenant's parameters.
    """
    copy = body[name] = dict(body[name]) if isinstance(body.get(name), dict) else {}
    return copy
