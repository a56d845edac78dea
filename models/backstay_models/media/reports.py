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
        """Add the `usage` of one part of the answer, such as one image."""
        part = Report()
        part.note_usage(usage)
        if part.tokens is not None:
            self.tokens = (self.tokens or Usage()) + part.tokens
        if part.cost is not None:
            self.cost = (self.cost or 0) + part.cost

    def note_usage(self, usage: Any) -> None:
        """Take a `usage` in any of OpenAI's shapes for the total so far. Zeros are no report."""
        tokens = read_usage(usage, "input_tokens", "output_tokens")
        if tokens == Usage():
            tokens = read_usage(usage, "prompt_tokens", "completion_tokens")
        if tokens != Usage():
            self.tokens = tokens
        if (cost := read_cost(usage)) is not None:
            self.cost = cost
        self.note_seconds(value_at(usage, "seconds"))

    def note_seconds(self, seconds: Any) -> None:
        """Take this for the length of the audio, if it can be one."""
        if type(seconds) in (int, float) and 0 < seconds < _MAX_SECONDS:
            self.milliseconds = ceil(Decimal(repr(seconds)) * 1000)
