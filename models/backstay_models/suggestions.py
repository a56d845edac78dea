"""A model's price and context window, suggested from the data that genai-prices bundles.

That library's own look-up matches by prefix, and so prices names that do not exist. The look-up
here is exact. Importing the library costs a second and tens of megabytes, so only the `backstay
prices` command imports this module.
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, time
from decimal import ROUND_UP, Decimal
from difflib import get_close_matches
from typing import Any

import genai_prices
from genai_prices import types as listed
from genai_prices.data import providers
from msgspec import UNSET, Struct, structs

from backstay_core.errors import InvalidRequest
from backstay_models.media.kinds import Kind
from backstay_models.prices import CALL_FEE, Price, PriceTier

# These are in the order of the fields of `Price`.
_RATES = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok")
_CALLS = "requests_kcount"  # This is the price of a thousand calls.
# The data does not say what a model makes, but its name does.
_KINDS_BY_NAME: dict[Kind, str] = {
    "embedding": "embed",
    "image": r"gpt-image|dall-e",
    "speech": r"\btts\b",
    "transcription": r"whisper|transcribe",
}
# These are the data's prices for each field of `Price`. Of several, the highest counts,
# since nearly all of such a model's tokens are of the dearer sort.
_MEDIA_RATES: dict[Kind, dict[str, tuple[str, ...]]] = {
    "embedding": {"input": ("input_mtok",)},
    "image": {"input": ("input_mtok",), "output": ("output_mtok", "output_image_mtok")},
    "speech": {
        "input": ("input_mtok",),
        "output": ("output_mtok", "output_audio_mtok"),
        "characters": ("input_mchars",),
    },
    "transcription": {
        "input": ("input_mtok", "input_audio_mtok"),
        "output": ("output_mtok",),
        "minute": ("audio_hours", "input_audio_hours"),
    },
}
_FINEST_RATE = Decimal("1e-9")


class Suggestion(Struct, frozen=True):
    """A suggested price. If the price varies through the day, this is the highest."""

    price: Price
    context_window: int | None
    source: str
    caveats: list[str]
    kind: Kind = "chat"


def suggest(name: str, provider_id: str | None = None) -> Suggestion:
    """Suggest a price for the model with exactly this name.

    Raises `InvalidRequest` if the model is unknown or has no price, or if it is unclear which
    provider is meant.
    """
    provider, model = _find(name, provider_id)
    now = datetime.now(UTC)
    today = [model.get_prices(moment) for moment in _moments_of_the_day(model, now)]
    source = (
        f"for {model.id} at {provider.name}, from the data bundled with "
        f"genai-prices {genai_prices.__version__}. Check it against "
        f"{(provider.pricing_urls or ['the price list'])[0]}"
    )
    for kind, words in _KINDS_BY_NAME.items():
        if re.search(words, model.id) and (price := _media_price(kind, today)):
            return Suggestion(price, None, f"USD {source}", [], kind)
    if any(prices.input_mtok is None or prices.output_mtok is None for prices in today):
        raise InvalidRequest(
            f"genai-prices has no price for the input and output tokens of {name!r} at "
            f"{provider.id}. Take it from the provider's price list."
        )
    return Suggestion(
        price=_highest(today, model.context_window),
        context_window=model.context_window,
        source=f"USD per million tokens {source}",
        caveats=[*_variations(model, today, now), *_omissions(model, today)],
    )


def _media_price(kind: Kind, periods: list[listed.ModelPrice]) -> Price | None:
    """Return the highest price of any period, or None if the data has none for this kind."""
    fields: dict[str, Any] = {}
    for field, keys in _MEDIA_RATES[kind].items():
        rates = [_rate_above(vars(each).get(key), 0) for each in periods for key in keys]
        divisor = 60 if field == "minute" else 1  # The data has the price of an hour.
        if highest := _highest_of([rate / divisor for rate in rates if rate is not None]):
            fields[field] = highest
    return Price(**fields) if fields else None


def _find(name: str, provider_id: str | None) -> tuple[listed.Provider, listed.ModelInfo]:
    """Find the model. If several providers sell it, prefer the one that makes it."""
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
    """Yield at least one moment in each period of the day that has a price of its own."""
    yield now
    for constraint in _constraints(model):
        if isinstance(constraint, listed.TimeOfDateConstraint):
            for edge in (constraint.start_time, constraint.end_time):
                yield datetime.combine(now.date(), edge, edge.tzinfo or UTC)


def _highest(periods: list[listed.ModelPrice], window: int | None) -> Price:
    """Return the highest price of any period.

    The data has separate tiers for each kind of token, and a `Price` has one list for all kinds. So
    the result has a tier at every threshold of any kind.
    """

    def rates_above(threshold: int) -> tuple[str, str, str | None, str | None]:
        input, output, cache_read, cache_write = (
            _highest_of([_rate_above(getattr(each, key), threshold) for each in periods])
            for key in _RATES
        )
        return input or "0", output or "0", cache_read, cache_write

    rates = [getattr(each, key) for each in periods for key in _RATES]
    thresholds = sorted({tier.start for rate in rates for tier in _tiers(rate, window)} - {0})
    tiers = [PriceTier(threshold, *rates_above(threshold)) for threshold in thresholds]
    per_thousand = [_rate_above(vars(each).get(_CALLS), 0) for each in periods]
    fee = _highest_of([price / 1000 for price in per_thousand if price])
    return Price(*rates_above(0), tiers=tiers or UNSET, fees={CALL_FEE: fee} if fee else UNSET)


def _highest_of(rates: list[Decimal | None]) -> str | None:
    known = [rate for rate in rates if rate is not None]
    return f"{max(known).quantize(_FINEST_RATE, ROUND_UP).normalize():f}" if known else None


def _rate_above(rate: Decimal | listed.TieredPrices | None, threshold: int) -> Decimal | None:
    if isinstance(rate, listed.TieredPrices):
        return [rate.base, *(tier.price for tier in rate.tiers if tier.start <= threshold)][-1]
    return rate


def _tiers(rate: object, window: int | None) -> list[listed.Tier]:
    """Return the tiers that a request within the context window can reach."""
    tiers = rate.tiers if isinstance(rate, listed.TieredPrices) else []
    return [tier for tier in tiers if window is None or tier.start < window]


def _variations(
    model: listed.ModelInfo, today: list[listed.ModelPrice], now: datetime
) -> Iterator[str]:
    """Yield a caveat for each way in which the price changes over time."""
    window = model.context_window
    if any(prices != today[0] for prices in today):
        yield "The price varies with the time of day, and this is the highest."
    for constraint in _constraints(model):
        if isinstance(constraint, listed.StartDateConstraint) and not constraint.active(now):
            start = datetime.combine(constraint.start_date, time(), UTC)
            then = [model.get_prices(moment) for moment in _moments_of_the_day(model, start)]
            yield f"From {start:%Y-%m-%d} the price is {_in_words(_highest(then, window))}."


def _omissions(model: listed.ModelInfo, today: list[listed.ModelPrice]) -> Iterator[str]:
    """Yield a caveat for each kind of charge that the suggestion leaves out."""
    billed = {key for prices in today for key, rate in vars(prices).items() if rate is not None}
    if others := sorted(billed.difference(_RATES, [_CALLS])):
        yield f"The provider also has prices that this leaves out: {', '.join(others)}."
    if options := sorted({key for each in model.price_variants or [] for key in each.when}):
        yield f"This is the standard price. It changes with a request's {', '.join(options)}."


def _in_words(price: Price) -> str:
    def of_tokens(rates: Price | PriceTier) -> str:
        given = structs.asdict(rates).items()
        return ", ".join(f"{kind} {rate}" for kind, rate in given if isinstance(rate, str))

    tiers = (
        f"above {tier.above_input_tokens} input tokens, {of_tokens(tier)}"
        for tier in price.tiers or []
    )
    return "; ".join([of_tokens(price), *tiers])
