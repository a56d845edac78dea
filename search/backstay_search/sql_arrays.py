"""Passes arrays to SQL as text, which a statement casts: `$1::text::integer[]`.

The driver would look up the type of any array but one of texts, and that pins a connection of RDS
Proxy. For the same reason, a statement returns an array as JSON.
"""

from collections.abc import Iterable, Sequence
from typing import Any


def numbers(values: Iterable[int]) -> str:
    return f"{{{','.join(map(str, values))}}}"


def columns(rows: Sequence[tuple[Any, ...]], width: int) -> list[str]:
    """Return the first `width` columns, for `unnest`. Each holds numbers, bytes or array texts."""
    if not rows:
        return ["{}"] * width
    return [_array([row[at] for row in rows]) for at in range(width)]


def _array(values: list[Any]) -> str:
    if isinstance(values[0], int):
        return numbers(values)
    if isinstance(values[0], bytes):
        return r"{\\x" + r",\\x".join(map(bytes.hex, values)) + "}"
    return '{"' + '","'.join(values) + '"}'
