"""Estimating the tokens that a model call used, where its provider has not said.

Most providers report usage in their last chunk, so a call that is stopped or breaks has none. The
estimates lean low, because stopping a call must not cost a user more than finishing it would.
"""

import time
from decimal import Decimal
from typing import Any

from msgspec import Struct, structs

from backstay_models.aliases import Route
from backstay_models.replies import Reply, RequestedCall
from backstay_models.streams.readers import value_at
from backstay_models.unicode import fix_surrogates
from backstay_models.usage import Usage, likely_tokens

# Hosted models write faster than the first rate, which is therefore safe to charge for. The second
# is for deciding when unseen reasoning has used up a hold, where too low a rate is the risk.
_SLOW_TOKENS_PER_SECOND = 25
_USUAL_TOKENS_PER_SECOND = 100
_QUEUEING_SECONDS = 0.5
_INPUT_TOKENS_READ_PER_SECOND = 20_000
_LEAST_HIDDEN_TOKENS = 64

# These paths in a model's `parameters` turn reasoning on, unless their value is in `_OFF`.
_REASONING_SWITCHES = (
    ("reasoning_effort",),
    ("reasoning", "effort"),
    ("reasoning", "max_tokens"),
    ("thinking", "type"),
    ("additionalModelRequestFields", "thinking", "type"),
    ("generationConfig", "thinkingConfig", "thinkingBudget"),
    ("generationConfig", "thinkingConfig", "thinkingLevel"),
)
_OFF = (None, 0, "none", "minimal", "disabled")


class ProviderOutput(Struct, frozen=True):
    """What a provider sent, which may be only the start of an answer. It is false when empty."""

    text: str
    reasoning: str
    calls: list[RequestedCall] = []
    usage: Usage | None = None
    unseen_reasoning_tokens: int = 0  # `ReasoningClock` estimates these from the time taken.
    uses: dict[str, int] = {}  # These count what has a fee, such as web searches.
    cost: Decimal | None = None  # Some providers report what the call cost.
    unbilled: bool = False  # The provider does not bill for this call.
    dispatched: bool = False  # It is known that the provider had the whole request.
    lacks_cached_share: bool = False  # The input was counted, but not yet its cached part.
    other_answers: str = ""  # This has all but the first, if several were asked for.

    @classmethod
    def of(cls, reply: Reply, unseen_reasoning_tokens: int = 0) -> "ProviderOutput":
        return cls(
            text=reply.text,
            reasoning=reply.reasoning,
            calls=reply.calls,
            usage=reply.usage,
            unseen_reasoning_tokens=unseen_reasoning_tokens,
            uses=reply.uses,
            cost=reply.cost,
            unbilled=reply.unbilled,
            dispatched=reply.dispatched,
            other_answers=fix_surrogates("".join(reply.other_answers)),
        )

    def __bool__(self) -> bool:
        return bool(self.text or self.reasoning or self.calls or self.usage or self.other_answers)

    @property
    def reports_input(self) -> bool:
        return bool(self.usage and self.usage.total_input_tokens)

    @property
    def likely_reasoning_tokens(self) -> int:
        return max(_tokens_in(self.reasoning), self.unseen_reasoning_tokens)

    @property
    def likely_output_tokens(self) -> int:
        calls = "".join(call.name + call.arguments for call in self.calls)
        return self.likely_reasoning_tokens + _tokens_in(self.text + calls + self.other_answers)


class ReasoningClock:
    """Times a model's silence before its answer, to estimate reasoning that is not streamed."""

    def __init__(self, route: Route, input_tokens: int, reply: Reply) -> None:
        self._route = route
        self._reply = reply
        self._reading_seconds = _QUEUEING_SECONDS + input_tokens / _INPUT_TOKENS_READ_PER_SECOND
        self._dispatched_at: float | None = None
        self._seconds = 0.0

    def tick(self) -> None:
        """Update the length of the silence. Call this a few times a second during the call."""
        reply, now = self._reply, time.monotonic()
        if reply.dispatched and not (reply.deltas["text"] or reply.partial_calls):
            self._dispatched_at = self._dispatched_at or now
            self._seconds = max(now - self._dispatched_at - self._reading_seconds, 0)

    @property
    def least_tokens(self) -> int:
        """The unseen reasoning that can be charged for.

        Silence alone is not enough, since a provider may be stuck. The model must be known to
        reason.
        """
        route, reply = self._route, self._reply
        is_reasoning = reply.reasoning_began or _asks_for_reasoning(route.model.parameters)
        # Chat servers that stream reasoning stream all of it. The other protocols give summaries.
        is_all_shown = route.endpoint.protocol == "openai_chat" and reply.deltas["reasoning"]
        if route.hides_reasoning or (is_reasoning and not is_all_shown):
            return int(self._seconds * _SLOW_TOKENS_PER_SECOND)
        return 0

    @property
    def likely_tokens(self) -> int:
        """The reasoning that a model has probably done, beyond what it has streamed."""
        if self._route.hides_reasoning or not self._reply.deltas["reasoning"]:
            return int(self._seconds * _USUAL_TOKENS_PER_SECOND)
        return 0


def lacks_cached_share(route: Route, reply: Reply) -> bool:
    """Say whether the reply's count of input may still leave out how much of it was cached.

    Gemini counts the input in every chunk, but may give its cached share only in the last.
    """
    is_early = route.endpoint.protocol == "gemini" and reply.finish_reason is None
    return is_early and not (reply.usage and reply.usage.cache_read_tokens)


def shows_hidden_reasoning(reply: Reply) -> bool:
    """Say whether the provider billed much more reasoning than it streamed."""
    billed = reply.usage.reasoning_tokens if reply.usage else 0
    return billed > _LEAST_HIDDEN_TOKENS + 3 * _tokens_in(reply.reasoning)


def complete_usage(output: ProviderOutput, input: Usage | None, most: int, *, whole: bool) -> Usage:
    """Return the reported usage, with estimates for what is missing.

    `input` is the estimate of the input, and no estimate of the output exceeds `most` tokens.
    Counts reported in mid-stream lag behind the text, so they are trusted only for a `whole`
    answer.
    """
    usage = output.usage or Usage()
    if input and (output.lacks_cached_share or not output.reports_input):
        cached = input.cache_read_tokens
        usage = structs.replace(usage, input_tokens=input.input_tokens, cache_read_tokens=cached)
    if whole and usage.output_tokens:
        return usage
    written = max(usage.output_tokens, min(output.likely_output_tokens, most))
    reasoning = max(usage.reasoning_tokens, min(output.likely_reasoning_tokens, written))
    return structs.replace(usage, output_tokens=written, reasoning_tokens=reasoning)


def _asks_for_reasoning(parameters: dict[str, Any]) -> bool:
    return any(value_at(parameters, *path) not in _OFF for path in _REASONING_SWITCHES)


def _tokens_in(text: str) -> int:
    return likely_tokens(len(text.encode()))
