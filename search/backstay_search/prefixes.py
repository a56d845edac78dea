"""The keys by which an index narrows a search for the starts of words.

A text that matches a `words.Query` has all of that query's keys. The reverse need not hold, so the
caller checks each candidate. A key is a 32-bit hash, salted with the tenant, so that one tenant's
common word costs another nothing.
"""

from collections.abc import Iterable, Iterator
from zlib import crc32

from backstay_search.words import UNSPACED, Query

# A word has a key for its start at each of these lengths. A term uses the longest that it reaches.
_PREFIX_LENGTHS = (1, 2, 3, 5, 7, 10, 14, 20)
_FIRST_IDEOGRAPH = "\u2e80"


class Keys:
    """Makes the keys of one tenant."""

    def __init__(self, tenant_id: str) -> None:
        self._salt = crc32(tenant_id.encode())

    def of_words(self, words: Iterable[str]) -> set[int]:
        """Return the keys of words that are already folded."""
        return self._hashed({piece for word in words for piece in _pieces(word)})

    def of_symbols(self, text: str) -> set[int]:
        """Return the keys of what is no part of a word, such as an emoji."""
        return self._hashed(each for each in set(text) if not (each.isalnum() or each.isspace()))

    def of_user(self, user: str | None) -> set[int]:
        return set() if user is None else self._hashed([f"user {user}"])

    def of_overflow(self) -> set[int]:
        """Return the key that stands in for all those of a text that has too many."""
        return self._hashed(["too many"])

    def of_query(self, query: Query) -> set[int]:
        if query.is_literal:
            return self.of_symbols("".join(query.terms))
        pieces = [list(_pieces(term)) for term in query.terms]
        return self._hashed(
            piece for each in pieces for piece in each if len(piece) == len(each[-1])
        )

    def _hashed(self, pieces: Iterable[str]) -> set[int]:
        return {crc32(each.encode(errors="surrogatepass"), self._salt) - 2**31 for each in pieces}


def _pieces(word: str) -> Iterator[str]:
    """Yield the parts of a word by which it can be found, the shortest first."""
    if not UNSPACED.match(word):
        yield from (word[:length] for length in _PREFIX_LENGTHS if length <= len(word))
        return
    # Any part of such a word matches. Ideographs are so many that two already say enough.
    for length in (1, 2, 3):
        for start in range(len(word) - length + 1):
            if length < 3 or word[start] < _FIRST_IDEOGRAPH:
                yield word[start : start + length]
