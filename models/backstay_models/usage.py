"""Counts of what a call used, and estimates for when a provider reports none."""

from msgspec import Struct, structs

BYTES_PER_TOKEN = 4


class Usage(Struct, frozen=True):
    """The first four counts are disjoint. Reasoning is part of output."""

    input_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    reasoning_tokens: int = 0

    @property
    def total_input_tokens(self) -> int:
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*map(sum, zip(structs.astuple(self), structs.astuple(other), strict=True)))


class Units(Struct, frozen=True, omit_defaults=True):
    """What a call used besides tokens. `milliseconds` is the length of its audio."""

    images: int = 0
    milliseconds: int = 0
    characters: int = 0


def likely_tokens(size: int) -> int:
    """Estimate the tokens in `size` bytes of UTF-8, rounding up."""
    return -(-size // BYTES_PER_TOKEN)
