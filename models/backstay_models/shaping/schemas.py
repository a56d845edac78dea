"""Output schemas. Providers enforce only a part of JSON Schema, so the caller still validates."""

from typing import Any

from backstay_models.unicode import encode_json

Schema = dict[str, Any]

_ENFORCED = {"type", "enum", "const", "required", "title", "description", "$ref"}
_NESTING = {"properties", "additionalProperties", "items", "anyOf", "$defs"}
_ANNOTATIONS = {"$schema", "$id", "$comment"}
_DESCRIBED = (
    {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
    | {"minLength", "maxLength", "pattern", "format"}
    | {"minItems", "maxItems", "uniqueItems", "default", "examples"}
)
_KNOWN = _ENFORCED | _NESTING | _ANNOTATIONS | _DESCRIBED


class _Unenforceable(Exception):
    pass


def as_instruction(schema: Schema) -> str:
    return (
        "Give your final answer as one JSON value that fits this JSON Schema, "
        f"with no other text and no code fence:\n{encode_json(schema).decode()}"
    )


def closed(schema: Schema) -> Schema | None:
    """The schema with its objects closed and its bounds moved into descriptions, if it can be."""
    try:
        return _close(schema, may_refer=True)
    except _Unenforceable:
        return None


def is_strict(schema: Schema) -> bool:
    """Whether OpenAI's strict mode takes the schema as it is."""
    return schema.get("type") == "object" and closed(schema) == schema and _requires_all(schema)


def _close(schema: Any, *, may_refer: bool) -> Schema:
    """A definition may not refer to another, which rules out recursion."""
    if not isinstance(schema, dict) or schema.keys() - _KNOWN or not _has_shape(schema):
        raise _Unenforceable
    if "$ref" in schema and not (may_refer and schema["$ref"].startswith("#/$defs/")):
        raise _Unenforceable
    result = {key: value for key, value in schema.items() if key in _ENFORCED}
    if bounds := {key: value for key, value in schema.items() if key in _DESCRIBED}:
        described = f"{schema.get('description', '')} {encode_json(bounds).decode()}"
        result["description"] = described.strip()
    for key, refers in (("properties", may_refer), ("$defs", False)):
        if key in schema:
            result[key] = {name: _close(s, may_refer=refers) for name, s in schema[key].items()}
    if "properties" in schema:
        result["additionalProperties"] = False
    if "items" in schema:
        result["items"] = _close(schema["items"], may_refer=may_refer)
    if "anyOf" in schema:
        result["anyOf"] = [_close(option, may_refer=may_refer) for option in schema["anyOf"]]
    return result


def _has_shape(schema: Schema) -> bool:
    """Closing an object that is meant to be open would forbid the answers that were asked for."""
    types = schema.get("type", ())
    if "object" in types:
        named = schema.get("properties", {}).keys()
        is_open = schema.get("additionalProperties", False) is not False
        return bool(named) and not is_open and named >= set(schema.get("required", ()))
    if "array" in types:
        return "items" in schema
    return bool(schema.keys() & {"type", "enum", "const", "anyOf", "$ref"})


def _requires_all(schema: Schema) -> bool:
    properties = schema.get("properties", {})
    nested = [*properties.values(), *schema.get("$defs", {}).values(), *schema.get("anyOf", ())]
    nested += [schema["items"]] if "items" in schema else []
    return properties.keys() == set(schema.get("required", ())) and all(map(_requires_all, nested))
