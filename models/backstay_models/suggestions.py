"""A model's price and window, suggested from the data that genai-prices bundles.

Its own look-up matches by prefix, and so prices names that do not exist. This one is exact.
Importing it costs a second and tens of megabytes, so only `backstay prices` does.
"""

from collections.abc import Iterator
from datetime import UTC, datetime, time
from decimal import ROUND_UP, Decimal
from difflib import get_close_matches

import genai_prices
from genai_prices import types as listed
from genai_prices.data import providers
from msgspec import Struct

from backstay_models.prices import Price
from backstay_tenancy.errors import InvalidRequest

_RATES = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok")  # in Price's order
_FINEST_RATE = Decimal("1e-9")


class Suggestion(Struct, frozen=True):
    """Where a price varies, `price` is the highest, so that no call is charged below its cost."""

    price: Price
    context_window: int | None
    source: str
    caveats: list[str]


def suggest(name: str, provider_id: str | None = None) -> Suggestion:
    provider, model = _find(name, provider_id)
    now = datetime.now(UTC)
    today = [model.get_prices(moment) for moment in _moments_of_the_day(model, now)]
    if any(prices.input_mtok is None or prices.output_mtok is None for prices in today):
        raise InvalidRequest(
            f"genai-prices has no price for the input and output tokens of {name!r} at "
            f"{provider.id}. Take it from the provider's price list."
        )
    return Suggestion(
        price=_highest(today, model.context_window),
        context_window=model.context_window,
        source=(
            f"USD per million tokens for {model.id} at {provider.name}, from the data bundled with "
            f"genai-prices {genai_prices.__version__}. Check it against "
            f"{(provider.pricing_urls or ['the price list'])[0]}"
        ),
        caveats=[*_variations(model, today, now), *_omissions(model, today)],
    )


def _find(name: str, provider_id: str | None) -> tuple[listed.Provider, listed.ModelInfo]:
    searched = [provider for provider in providers if provider_id in (None, provider.id)]
    if not searched:
        known = ", ".join(provider.id for provider in providers)
        raise InvalidRequest(f"genai-prices has no provider {provider_id!r}. It has {known}.")
    found = [
        (provider, model)
        for provider in searched
        if (model := _by_name(provider).get(name.lower()))
    ]
    if not found:
        raise _unknown(name, searched)
    makers = [(provider, model) for provider, model in found if _makes(provider, name)]
    if len(makers or found) > 1:
        sellers = ", ".join(provider.id for provider, _ in found)
        raise InvalidRequest(f"Several providers sell {name!r}. Choose with --provider: {sellers}.")
    return (makers or found)[0]


def _by_name(provider: listed.Provider) -> dict[str, listed.ModelInfo]:
    aliases = {name: model for model in provider.models for name in _whole_names(model.match)}
    return aliases | {model.id.lower(): model for model in provider.models}


def _whole_names(clause: listed.MatchLogic) -> Iterator[str]:
    if isinstance(clause, listed.ClauseEquals):
        yield clause.equals.lower()
    elif isinstance(clause, listed.ClauseOr):
        for alternative in clause.or_:
            yield from _whole_names(alternative)


def _makes(provider: listed.Provider, name: str) -> bool:
    return provider.model_match is not None and provider.model_match.is_match(name.lower())


def _unknown(name: str, searched: list[listed.Provider]) -> InvalidRequest:
    ids = {model.id for provider in searched for model in provider.models}
    near = get_close_matches(name.lower(), ids)
    return InvalidRequest(
        f"genai-prices has no model named exactly {name!r}. "
        + (f"Near matches: {', '.join(near)}. " if near else "")
        + "Check the spelling, or take the price from the provider's price list."
    )


def _constraints(model: listed.ModelInfo) -> list[object]:
    return [each.constraint for each in model.prices] if isinstance(model.prices, list) else []


def _moments_of_the_day(model: listed.ModelInfo, now: datetime) -> Iterator[datetime]:
    """At least one in each period that has a price of its own."""
    yield now
    for constraint in _constraints(model):
        if isinstance(constraint, listed.TimeOfDateConstraint):
            for edge in (constraint.start_time, constraint.end_time):
                yield datetime.combine(now.date(), edge, edge.tzinfo or UTC)


def _highest(periods: list[listed.ModelPrice], window: int | None) -> Price:
    def highest(key: str) -> str | None:
        rates = [rate for each in periods for rate in _rates(getattr(each, key), window)]
        return f"{max(rates).quantize(_FINEST_RATE, ROUND_UP).normalize():f}" if rates else None

    input, output, cache_read, cache_write = map(highest, _RATES)
    return Price(input or "0", output or "0", cache_read, cache_write)


def _rates(rate: Decimal | listed.TieredPrices | None, window: int | None) -> list[Decimal]:
    if isinstance(rate, listed.TieredPrices):
        return [rate.base, *(tier.price for tier in _tiers(rate, window))]
    return [] if rate is None else [rate]


def _tiers(rate: object, window: int | None) -> list[listed.Tier]:
    """Those that a request inside the window can reach."""
    tiers = rate.tiers if isinstance(rate, listed.TieredPrices) else []
    return [tier for tier in tiers if window is None or tier.start < window]


def _variations(
    model: listed.ModelInfo, today: list[listed.ModelPrice], now: datetime
) -> Iterator[str]:
    window = model.context_window
    rates = [getattr(prices, key) for prices in today for key in _RATES]
    if starts := [tier.start for rate in rates for tier in _tiers(rate, window)]:
        yield (
            "Long prompts cost more, and this is the highest tier. With a context_window of at "
            f"most {min(starts)}, the price is {_in_words(_highest(today, min(starts)))}."
        )
    if any(prices != today[0] for prices in today):
        yield "The price varies with the time of day, and this is the highest."
    for constraint in _constraints(model):
        if isinstance(constraint, listed.StartDateConstraint) and not constraint.active(now):
            start = datetime.combine(constraint.start_date, time(), UTC)
            then = [model.get_prices(moment) for moment in _moments_of_the_day(model, start)]
            yield f"From {start:%Y-%m-%d} the price is {_in_words(_highest(then, window))}."


def _omissions(model: listed.ModelInfo, today: list[listed.ModelPrice]) -> Iterator[str]:
    billed = {key for prices in today for key, rate in vars(prices).items() if rate is not None}
    if others := sorted(billed.difference(_RATES)):
        yield f"The provider also has prices that this leaves out: {', '.join(others)}."
    if options := sorted({key for each in model.price_variants or [] for key in each.when}):
        yield f"This is the standard price. It changes with a request's {', '.join(options)}."


def _in_words(price: Price) -> str:
    rates = ((field, getattr(price, field)) for field in price.__struct_fields__)
    return ", ".join(f"{field} {rate}" for field, rate in rates if rate)
