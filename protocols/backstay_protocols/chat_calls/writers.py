"""The interface through which a protocol turns a model's reply into its own bytes."""

from collections.abc import Callable

from msgspec import Struct

from backstay_models.aliases import Route
from backstay_models.replies import FinishReason, PartKind, Reply
from backstay_models.usage import Usage


class Opening(Struct, frozen=True, kw_only=True):
    """What is known of an answer before the provider has sent any of it."""

    call_id: str
    route: Route  # The answer's `model` is `route.model.alias`, and never the provider's name.
    is_native: bool  # The provider was sent the request's native body.
    input_tokens: int  # This is an estimate.
    max_output_tokens: int  # This cap was sent.
    reply: Reply  # This is filled as the answer arrives.


class AnsweredCall(Struct, frozen=True):
    """A tool call, as the client is told of it."""

    id: str
    name: str
    arguments: str  # This is JSON text, and never empty. A model may have written it wrongly.


class Answer(Struct, frozen=True, kw_only=True):
    """A finished reply."""

    text: str
    reasoning: str
    calls: list[AnsweredCall]
    finish_reason: FinishReason  # It is `stop` for tool calls too.
    usage: Usage  # This is what is charged, with estimates for what the provider left out.
    # Put this where the client will send it back. See `reasoning`. There may be one even if there
    # is no text of reasoning.
    reasoning_token: str | None


class Writer:
    """Writes one attempt's answer. Each method returns the bytes for the client, which may be none.

    A writer of a whole answer needs only `finish`. A writer of a stream puts its opening events
    before the first bytes that it returns, because the call cannot be retried after those. By the
    time of `finish`, the other methods have been given all the text, reasoning and calls.
    """

    def delta(self, kind: PartKind, text: str) -> bytes:
        """Write the next piece of text or reasoning."""
        return b""

    def begin_call(self, index: int, id: str, name: str) -> bytes:
        """Write the start of a tool call. Calls are numbered from 0, and never overlap."""
        return b""

    def arguments(self, index: int, text: str) -> bytes:
        """Write the next piece of the arguments of the call that began last."""
        return b""

    def native_event(self, data: bytes) -> bytes:
        """Take the data of one of the provider's own events, if it was sent the native body.

        The methods above are still called for what the event holds, after this one.
        """
        return b""

    def finish(self, answer: Answer) -> bytes:
        """Return a whole answer's body, or a stream's closing events."""
        raise NotImplementedError


NewWriter = Callable[[Opening], Writer]
