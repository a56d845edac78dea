"""The schema of a model's answer, in a form that its provider can enforce.

Providers enforce only a part of JSON Schema, so the caller must still validate the answer.
"""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from backstay_models.quirks import Quirks
from backstay_models.schemas.dialects import Schema
from backstay_models.schemas.recursion import with_references
from backstay_models.schemas.tools import fit_output
from backstay_models.unicode import encode_json

ANY_OBJECT = "Give your final answer as one JSON object, with no other text and no code fence."

# In a closed schema, any other keyword goes into the description.
_ENFORCED = {"type", "enum", "required", "title", "description"}
_NESTING = {"properties", "additionalProperties", "items", "anyOf"}

_CLAUDE_MAX_OPTIONAL = 24
_CLAUDE_MAX_UNIONS = 16
_STRICT_MAX_DEPTH = 10
_STRICT_MAX_PROPERTIES = 5000
_STRICT_MAX_ENUM_VALUES = 1000
_STRICT_MAX_TEXT = 120_000  # This counts the characters of all names and enum values.
_STRICT_LONG_ENUM = 250  # An enum with more values than this has a limit of its own.
_STRICT_MAX_LONG_ENUM_TEXT = 15_000


class _Unenforceable(Exception):
    """A nested schema cannot be closed, and so neither can the whole."""


def as_instruction(schema: Schema) -> str:
    """Return words that ask for the schema, for a provider that cannot enforce it."""
    return (
        "Give your final answer as one JSON value that fits this JSON Schema, "
        f"with no other text and no code fence:\n{encode_json(schema).decode()}"
    )


def enforceable(schema: Schema, quirks: Quirks) -> Schema | None:
    """Return the schema as this provider can enforce it, or None if the provider cannot."""
    # Claude follows references in a tool's schema, but cannot enforce a recursive one.
    if not quirks.needs_closed_schema and (recursive := with_references(schema, quirks)):
        return recursive
    if schema.get("type") != "object":  # OpenAI takes nothing else at the top.
        return None
    fitted = fit_output(schema, quirks)
    if not quirks.needs_closed_schema:
        return fitted
    return closed(fitted) if is_simple_enough_for_claude([fitted]) else None


def closed(fitted: Schema) -> Schema | None:
    """Forbid additional properties, and move bounds such as `minimum` into descriptions.

    Return None if the schema has an object that is meant to be open, or a value without a type.
    """
    try:
        return _close(fitted)
    except _Unenforceable:
        return None


def is_strict(fitted: Schema) -> bool:
    """Return whether OpenAI's strict mode accepts the schema as it is."""
    if closed(fitted) != fitted:
        return False
    names: list[str] = []
    values: list[Any] = []
    for schema, depth in _walk(fitted):
        properties, enum = schema.get("properties", {}), schema.get("enum", [])
        if depth >= _STRICT_MAX_DEPTH or properties.keys() != set(schema.get("required", ())):
            return False
        if len(enum) > _STRICT_LONG_ENUM and _length(enum) > _STRICT_MAX_LONG_ENUM_TEXT:
            return False
        names += properties
        values += enum
    return (
        len(names) <= _STRICT_MAX_PROPERTIES
        and len(values) <= _STRICT_MAX_ENUM_VALUES
        and _length(names) + _length(values) <= _STRICT_MAX_TEXT
    )


def is_simple_enough_for_claude(enforced: list[Schema]) -> bool:
    """Return whether Claude can enforce all of these schemas in one request."""
    optional = unions = 0
    for schema, _ in chain.from_iterable(map(_walk, enforced)):
        optional += len(schema.get("properties", ())) - len(schema.get("required", ()))
        unions += "anyOf" in schema or isinstance(schema.get("type"), list)
    return optional <= _CLAUDE_MAX_OPTIONAL and unions <= _CLAUDE_MAX_UNIONS


def _close(schema: Schema) -> Schema:
    if not schema.keys() & {"type", "anyOf"}:
        raise _Unenforceable
    result = {key: value for key, value in schema.items() if key in _ENFORCED}
    if bounds := {key: schema[key] for key in schema if key not in result and key not in _NESTING}:
        described = f"{schema.get('description', '')} {encode_json(bounds).decode()}"
        result["description"] = described.strip()
    if "properties" in schema:
        # Closing an object that is meant to be open would forbid the answers that were asked for.
        if not schema["properties"] or schema.get("additionalProperties", False) is not False:
            raise _Unenforceable
        result["properties"] = {name: _close(each) for name, each in schema["properties"].items()}
        result["additionalProperties"] = False
    if "items" in schema:
        result["items"] = _close(schema["items"])
    if "anyOf" in schema:
        result["anyOf"] = list(map(_close, schema["anyOf"]))
    return result


def _walk(schema: Schema, depth: int = 0) -> Iterator[tuple[Schema, int]]:
    yield schema, depth
    items = [schema["items"]] if "items" in schema else []
    for nested in [*schema.get("properties", {}).values(), *items]:
        yield from _walk(nested, depth + 1)
    for option in schema.get("anyOf", ()):
        yield from _walk(option, depth)


def _length(values: list[Any]) -> int:
    return sum(len(str(value)) for value in values)
