"""What a search looks in, and what it finds."""

import json
from collections.abc import Mapping, Sequence
from hashlib import blake2b
from typing import NamedTuple

from msgspec import Struct

# This SQL condition holds for a row `g` of `search_groups` that a search may return. It takes
# `Scope.arguments()` as $1 and $2.
IN_SCOPE = "g.is_visible AND g.labels @> $1::text[]::bigint[] AND g.name <> ALL($2::text[])"


class Scope(Struct, frozen=True):
    """The spaces to search, by name. One that is missing, or may not be read, has no results."""

    spaces: Sequence[str]
    labels: Mapping[str, object] = {}  # A group must have each of these keys, with an equal value.
    excluded_groups: Sequence[str] = ()

    def arguments(self) -> tuple[list[str], list[str]]:
        return label_digests(self.labels), list(self.excluded_groups)


class ItemId(NamedTuple):
    """The key of a row of `search_items`."""

    space: int
    item: int


class Hit(Struct, frozen=True):
    """An item that was found. Scores can be compared only within one search."""

    space: str
    group: str
    position: int
    score: float


def label_digests(labels: Mapping[str, object]) -> list[str]:
    """Return a number for each key with its JSON value, so that SQL can compare any of them."""
    pairs = (json.dumps([key, _plain(value)], sort_keys=True) for key, value in labels.items())
    digests = (blake2b(pair.encode(), digest_size=8).digest() for pair in pairs)
    return [str(int.from_bytes(digest, signed=True)) for digest in digests]


def _plain(value: object) -> object:
    """JSON has one kind of number, so 2.0 equals 2."""
    return int(value) if isinstance(value, float) and value.is_integer() else value
