"""Turns a text into the terms that are stored for it, and a query into weighted terms.

A term is a 32-bit checksum of one form of a word, so the index holds no text.
"""

import asyncio
import zlib
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

from msgspec import Struct

from backstay_search.function_words import FUNCTION_WORDS

MAX_QUERY_LENGTH = 4000  # What follows this many characters is ignored.

_MAX_COUNT = 255
_LONGEST_CACHED_WORD = 40
_SHORT_TEXTS_LENGTH = 4000  # Analyzing this much takes less time than starting a thread.
# The word itself has this share of its weight, and its other forms, such as stems, have the rest.
_EXACT_SHARE = 0.2
_FUNCTION_WORD_WEIGHT = 0.1


class Terms(Struct, frozen=True):
    """The distinct terms of one text, with how often each occurs."""

    terms: bytes  # Each takes four bytes.
    counts: bytes  # Each takes one byte.
    length: int  # This is the number of words.

    def pairs(self) -> Iterable[tuple[int, int]]:
        """Return each term with its count."""
        return zip(array("i", self.terms), self.counts, strict=True)


def analyze(text: str) -> Terms:
    """Return the terms of a short text. For a long one, or for many, use `analyze_all`."""
    from backstay_search.tokens import words_of  # Its patterns would slow a cold start.

    terms: list[int] = []
    length = 0
    for word in words_of(text):
        found, parts = (_of_word if len(word) > _LONGEST_CACHED_WORD else _of_common_word)(word)
        terms += found
        length += parts
    counts = Counter(terms)
    capped = counts.values() if len(terms) <= _MAX_COUNT else map(_capped, counts.values())
    return Terms(array("i", counts).tobytes(), bytes(capped), length)


async def analyze_all(texts: Sequence[str]) -> list[Terms]:
    """Return the terms of each text, letting other tasks run meanwhile."""
    if sum(map(len, texts)) <= _SHORT_TEXTS_LENGTH:
        return [analyze(text) for text in texts]
    return await asyncio.to_thread(lambda: [analyze(text) for text in texts])


def query_terms(query: str) -> dict[int, float]:
    """Return each term of a query with its weight. The weights of one word's terms add up to 1."""
    from backstay_search.tokens import forms_of, words_of

    weights: dict[int, float] = defaultdict(float)
    for word in words_of(query[:MAX_QUERY_LENGTH]):
        weight = _FUNCTION_WORD_WEIGHT if word in FUNCTION_WORDS else 1.0
        for exact, *others in forms_of(word, asking=True):
            weights[_term(exact)] += weight * (_EXACT_SHARE if others else 1)
            for form in others:
                weights[_term(form)] += weight * (1 - _EXACT_SHARE) / len(others)
    return dict(weights)


def _of_word(word: str) -> tuple[list[int], int]:
    """Return the terms of a word, and how many parts it has."""
    from backstay_search.tokens import forms_of

    parts = forms_of(word)
    return [_term(form) for forms in parts for form in forms], len(parts)


_of_common_word = lru_cache(maxsize=20_000)(_of_word)


def _term(form: str) -> int:
    return zlib.crc32(form.encode()) - 2**31


def _capped(count: int) -> int:
    return count if count < _MAX_COUNT else _MAX_COUNT
