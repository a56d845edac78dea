"""Made-up text whose words are as unevenly common as a language's."""

import random
from itertools import accumulate

_VOCABULARY = 50_000
_SYLLABLES = [consonant + vowel for consonant in "bcdfghjklmnprstvwz" for vowel in "aeiou"]


def _vocabulary() -> list[str]:
    """Return the words, commonest first. Those are the shortest, as in a real language."""
    chance, words = random.Random(0), dict[str, None]()
    while len(words) < _VOCABULARY:
        syllables = 1 if len(words) < 30 else chance.randint(2, 4)
        words["".join(chance.choices(_SYLLABLES, k=syllables))] = None
    return list(words)


WORDS = _vocabulary()
_ZIPF = list(accumulate(1 / rank for rank in range(1, _VOCABULARY + 1)))


def prose(chance: random.Random, words: int) -> str:
    return " ".join(chance.choices(WORDS, cum_weights=_ZIPF, k=words))
