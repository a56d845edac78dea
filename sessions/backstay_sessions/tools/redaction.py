"""Taking credentials out of what a tool returned, before a model reads it."""

import re
from typing import Any

import msgspec

from backstay_sessions.citations.sources import sources_in

_MARK = "[redacted]"
_SHORTEST_SECRET = len("sk-") + 16
_SHORTEST_FIELD = len("secret")
_WITH_TEXT = frozenset({str, list, dict})
_SECRET_FIELD = re.compile(
    r"authorization|password|(access|refresh|id)_?token|api[-_]?key|(client_?)?secret", re.I
)
_SECRET_TEXT = re.compile(
    r"""
    (?<![\w-]) (?:
        Bearer[ ][\w.~+/=-]{16,}
      | (?: bsk_ | whsec_ | sk- | [sr]k_live_ | gh[opsur]_ | github_pat_
          | xox[abeprs]- | AIza | ya29\. )
        [\w.+/=-]{16,}
      | AKIA[0-9A-Z]{16}
      | eyJ[\w-]{8,} \. [\w-]{8,} \. [\w-]+
    )
    """,
    re.VERBOSE | re.ASCII,
)


def redacted(value: Any) -> Any:
    """Replace credentials, which are known by a field's name or by a well-known kind of key."""
    if isinstance(value, msgspec.Raw):  # See `outputs.packed`.
        return _redacted(msgspec.json.decode(value))
    return _redacted(value)


def redacted_sources(output: Any) -> Any:
    """Like `redacted`, but keep each source's address up to its query.

    A path such as `/sk-hynix-posts-a-profit` looks like a key, and a citation needs it whole.
    """
    clean = redacted(output)
    for source, cleaned in zip(sources_in(output), sources_in(clean), strict=True):
        address, mark, query = source.get("url", "").partition("?")
        if address:
            cleaned["url"] = address + mark + redacted(query)
    return clean


def _redacted(value: Any) -> Any:
    """This runs for each of up to half a million values, so it avoids calls where it can."""
    kind = type(value)
    if kind is str:
        return value if len(value) < _SHORTEST_SECRET else _SECRET_TEXT.sub(_MARK, value)
    if kind is list:
        return [_redacted(item) if item and type(item) in _WITH_TEXT else item for item in value]
    if kind is not dict:
        return value
    fields = {}
    for name, item in value.items():
        if len(name) >= _SHORTEST_FIELD and _SECRET_FIELD.fullmatch(name):
            fields[name] = _MARK
        else:
            fields[name if len(name) < _SHORTEST_SECRET else _redacted(name)] = _redacted(item)
    return fields
