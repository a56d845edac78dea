"""What a protocol provides. None of it does I/O."""

import json
from typing import Any, Protocol, TypeVar

import msgspec

from backstay_models.conversations import Conversation
from backstay_models.protocols.drafts import Draft
from backstay_models.quirks import Quirks
from backstay_models.targets import Target

T = TypeVar("T")


class Garbled(Exception):
    """The stream broke its protocol. The message completes "The provider's stream ..."."""


class Reported(Exception):
    """The provider sent an error inside a response that began well."""

    def __init__(self, payload: Any) -> None:
        super().__init__()
        self.payload = payload


class Reader(Protocol):
    """Writes a response body into a draft. Feeding raises only `Garbled` and `Reported`."""

    def feed(self, data: bytes) -> None: ...

    def feed_eof(self) -> None: ...

    def complete(self) -> None:
        """The answer stands, so write whatever was held back."""


class WireProtocol(Protocol):
    RESERVED_PARAMETERS: frozenset[str]

    def prompt_fields(self, conversation: Conversation, quirks: Quirks) -> dict[str, Any]: ...

    def request(
        self, target: Target, quirks: Quirks, prompt: dict[str, msgspec.Raw], max_output_tokens: int
    ) -> tuple[str, dict[str, Any]]:
        """The URL and the body."""

    def headers(self, api_key: str | None, quirks: Quirks) -> dict[str, str]: ...

    def reader(self, draft: Draft) -> Reader: ...


def decode_event(data: bytes, decoder: msgspec.json.Decoder[T]) -> T:
    try:
        try:
            return decoder.decode(data)
        except ValueError:
            # msgspec refuses half a surrogate pair, whose other half may be in the next event.
            event: T = msgspec.convert(json.loads(data.decode(errors="replace")), decoder.type)
            return event
    except (ValueError, RecursionError):
        raise Garbled("held an event that could not be read") from None
