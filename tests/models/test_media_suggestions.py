"""Suggested prices for the models that do not chat."""

import pytest

from backstay_models.media.kinds import check_price
from backstay_models.prices import Price

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "kind", "price"),
    [
        ("text-embedding-3-small", "embedding", Price(input="0.02")),
        ("gpt-image-1.5", "image", Price(input="5", output="32")),
        ("tts-1", "speech", Price(characters="15")),
        ("whisper-1", "transcription", Price(minute="0.006")),
        ("gpt-4o-transcribe", "transcription", Price(input="6", output="10")),
    ],
)
def test_a_suggestion_has_the_kind_and_a_price_that_suits_it(name, kind, price):
    from backstay_models.suggestions import suggest

    found = suggest(name, "openai")

    assert (found.kind, found.price) == (kind, price)
    check_price(found.kind, found.price)
