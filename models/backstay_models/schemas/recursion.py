"""Recursive schemas, which keep their references for a provider that follows them.

Any other provider gets the schema inlined, with an open object where it would repeat itself.
"""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any

from backstay_models.quirks import Quirks
from backstay_models.schemas.dialects import Schema

_MAX_NESTED = 10_000
_TABLES = ("$defs", "definitions")
_NARROW_KEYWORDS = (
    {"$ref", "$defs", "type", "title", "description", "enum", "format", "anyOf"}
    | {"properties", "required", "additionalProperties"}
    | {"items", "minItems", "maxItems", "minimum", "maximum"}
)
_KEYWORDS = (
    _NARROW_KEYWORDS
    | {"definitions", "const", "default", "pattern", "minLength", "maxLength"}
    | {"exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
)
_STRICT_KEYWORDS = _KEYWORDS - {"default"}
_STRICT_FORMATS = (
    *("date-time", "time", "date", "duration"),
    *("email", "hostname", "ipv4", "ipv6", "uuid"),
)


def with_references(schema: Schema, quirks: Quirks) -> Schema | None:
    """Return a recursive schema as it was written, or None if it must be inlined instead."""
    if not quirks.takes_references or not (root := as_written(schema)):
        return None
    targets = _targets(root)
    references = {
        name: {each["$ref"] for each in nested(target) if isinstance(each.get("$ref"), str)}
        for name, target in targets.items()
    }
    if not _has_cycle(references):
        return None
    keywords = _NARROW_KEYWORDS if quirks.needs_narrow_schemas else _KEYWORDS
    for each in _all_of(root):
        if not each.keys() <= keywords or (each.get("type") == "array" and "items" not in each):
            return None
        if quirks.needs_narrow_schemas and not _suits_gemini(each):
            return None
    return root


def as_written(schema: Schema) -> Schema | None:
    """Return the schema with a plain object at its top, if it is small and its references hold.

    Pydantic puts a reference at the top of a recursive model's schema, which OpenAI refuses.
    """
    root = {keyword: value for keyword, value in schema.items() if keyword != "$schema"}
    targets = _targets(root)
    if isinstance(reference := root.pop("$ref", None), str):
        root = targets.get(reference, {}) | root
    if root.get("type") != "object" or root.keys() & {"$ref", "anyOf", "oneOf", "allOf", "enum"}:
        return None
    for count, each in enumerate(_all_of(root)):
        if count > _MAX_NESTED or str(each.get("$ref", "#")) not in targets:
            return None
    return root


def is_closed(root: Schema) -> bool:
    """Return whether each object forbids other properties and requires all of its own.

    This is what OpenAI's strict mode asks of a schema.
    """
    for each in _all_of(root):
        if not each.keys() & {"type", "anyOf", "$ref"} or each.keys() & {"oneOf", "allOf"}:
            return False
        if each.get("type") == "object" or "properties" in each:
            names = _table(each, "properties").keys()
            if each.get("additionalProperties") is not False or names != _required(each):
                return False
    return True


def has_only_strict_keywords(root: Schema) -> bool:
    """Return whether OpenAI's strict mode knows every keyword and format in the schema."""
    return all(
        each.keys() <= _STRICT_KEYWORDS and each.get("format", "date") in _STRICT_FORMATS
        for each in _all_of(root)
    )


def nested(schema: Schema) -> Iterator[Schema]:
    """Yield a schema and those inside it, without its definitions."""
    waiting: list[Any] = [schema]
    while waiting:
        if isinstance(each := waiting.pop(), dict):
            yield each
            waiting += [each.get("items"), each.get("additionalProperties")]
            waiting += _table(each, "properties").values()
            waiting += each["anyOf"] if isinstance(each.get("anyOf"), list) else ()


def _all_of(root: Schema) -> Iterator[Schema]:
    for target in _targets(root).values():
        yield from nested(target)


def _targets(root: Schema) -> dict[str, Schema]:
    """Return the root and its definitions, each under the reference that names it."""
    return {"#": root} | {
        f"#/{table}/{name}": definition
        for table in _TABLES
        for name, definition in _table(root, table).items()
        if isinstance(definition, dict)
    }


def _has_cycle(references: dict[str, set[str]]) -> bool:
    try:
        TopologicalSorter(references).prepare()
    except CycleError:
        return True
    return False


def _suits_gemini(schema: Schema) -> bool:
    """Gemini unrolls a cycle a few times, so it must be free to leave the last one out."""
    if isinstance(schema.get("type"), list) or ("$ref" in schema and len(schema) > 1):
        return False
    properties = _table(schema, "properties")
    required = (properties.get(name) for name in _required(schema))
    return not any("$ref" in each for one in required if one for each in nested(one))


def _table(schema: Schema, keyword: str) -> dict[str, Any]:
    table = schema.get(keyword)
    return table if isinstance(table, dict) else {}


def _required(schema: Schema) -> set[str]:
    names = schema.get("required")
    return set(map(str, names)) if isinstance(names, list) else set()
