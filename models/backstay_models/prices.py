"""What tokens cost the tenant, and what its user is charged for them.

A price per million tokens is, conveniently, a price in micros per token. Arithmetic is decimal,
and each result is rounded up once.
"""

from decimal import Decimal
from math import ceil
from typing import Annotated

from msgspec import Meta, Struct

from backstay_models.usage import Usage

DecimalString = Annotated[str, Meta(pattern=r"^[0-9]{1,7}(\.[0-9]{1,9})?$(?!\n)")]


class Price(Struct, frozen=True, forbid_unknown_fields=True):
    """Per million tokens, as decimal strings. A missing cache price is the input price."""

    input: DecimalString
    output: DecimalString
    cache_read: DecimalString | None = None
    cache_write: DecimalString | None = None


class Tariff(Struct, frozen=True):
    """The prices of one call, fixed when its credit is held."""

    input: Decimal
    output: Decimal
    cache_read: Decimal
    cache_write: Decimal
    markup_percent: Decimal

    @classmethod
    def of(cls, price: Price, markup_percent: Decimal) -> "Tariff":
        return cls(
            input=Decimal(price.input),
            output=Decimal(price.output),
            cache_read=Decimal(price.cache_read or price.input),
            cache_write=Decimal(price.cache_write or price.input),
            markup_percent=markup_percent,
        )

    def cost(self, usage: Usage) -> int:
        return ceil(self._exact_cost(usage))

    def charge(self, usage: Usage) -> int:
        return ceil(self._exact_cost(usage) * self._markup)

    def ceiling(self, input_tokens: int, output_tokens: int) -> int:
        """The most that a call can be charged, however the provider caches its input."""
        return ceil(
            (self._dearest_input * input_tokens + self.output * output_tokens) * self._markup
        )

    def output_covered(self, micros: int, input_tokens: int) -> int:
        """The inverse of `ceiling`, for a tariff whose output is not free."""
        left = micros - self._dearest_input * input_tokens * self._markup
        return int(left // (self.output * self._markup))

    def retail(self) -> Price:
        rates = (self.input, self.output, self.cache_read, self.cache_write)
        return Price(*(f"{(rate * self._markup).normalize():f}" for rate in rates))

    def _exact_cost(self, usage: Usage) -> Decimal:
        return (
            self.input * usage.input_tokens
            + self.cache_read * usage.cache_read_tokens
            + self.cache_write * usage.cache_write_tokens
            + self.output * usage.output_tokens
        )

    @property
    def _dearest_input(self) -> Decimal:
        return max(self.input, self.cache_read, self.cache_write)

    @property
    def _markup(self) -> Decimal:
        return 1 + self.markup_percent / 100
