"""What a provider has said that a request used."""

from decimal import Decimal
from math import ceil
from typing import Any

from msgspec import Struct

from backstay_models.protocols.openai import read_usage
from backstay_models.streams.charges import read_cost
from backstay_models.streams.readers import value_at
from backstay_models.usage import Usage

_MAX_SECONDS = 10**7  # Anything above this is nonsense, and must not reach the ledger.


class Report(Struct):
    """It is filled as the answer arrives, so that a failed call can be priced. None is unknown."""

    has_output: bool = False
    tokens: Usage | None = None
    cost: Decimal | None = None
    milliseconds: int | None = None
    images: int = 0

    def add_usage(self, usage: Any) -> None:
        """Add a `usage` object in any of OpenAI's shapes. Counts of zero are no report."""
        tokens = read_usage(usage, "input_tokens", "output_tokens")
        if tokens == Usage():
            tokens = read_usage(usage, "prompt_tokens", "completion_tokens")
        if tokens != Usage():
            self.tokens = (self.tokens or Usage()) + tokens
        if (cost := read_cost(usage)) is not None:
            self.cost = (self.cost or 0) + cost
        self.note_seconds(value_at(usage, "seconds"))

    def note_seconds(self, seconds: Any) -> None:
        """Take this for the length of the audio, unless the provider has already stated one."""
        if (
            self.milliseconds is None
            and type(seconds) in (int, float)
            and 0 < seconds < _MAX_SECONDS
        ):
            self.milliseconds = ceil(Decimal(repr(seconds)) * 1000)
