"""Making up a value for a JSON Schema, as the scripted model's tool input or structured answer."""

from typing import Any

_MAX_DEPTH = 8
_MAX_VALUES = 1000
_MAX_LENGTH = 1000
_FORMATS = {
    "date": "2030-01-01",
    "date-time": "2030-01-01T12:00:00Z",
    "email": "demo@example.com",
    "uri": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


def example_of(root: Any, text: str) -> Any:
    """Return a small value that fits the usual keywords. Its strings are `text`."""
    values_left = _MAX_VALUES

    def example(schema: Any, depth: int) -> Any:
        nonlocal values_left
        values_left -= 1
        if not isinstance(schema, dict) or depth > _MAX_DEPTH or values_left < 0:
            return None
        if reference := schema.get("$ref"):
            return example(_resolve(root, str(reference)), depth + 1)
        if "const" in schema or schema.get("enum"):
            return schema["const"] if "const" in schema else schema["enum"][0]
        if choices := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
            # Null is taken where it is offered, since it ends a schema that refers to itself.
            return None if {"type": "null"} in choices else example(choices[0], depth + 1)
        kind = schema.get("type", "object")
        match kind[0] if isinstance(kind, list) else kind:
            case "object":
                properties, required = schema.get("properties", {}), schema.get("required", [])
                return {name: example(properties.get(name), depth + 1) for name in required}
            case "array":
                count = min(int(schema.get("minItems", depth < 2)), _MAX_LENGTH)
                return [example(schema.get("items"), depth + 1) for _ in range(count)]
            case "string":
                padded = text.ljust(min(int(schema.get("minLength", 0)), _MAX_LENGTH), ".")
                return _FORMATS.get(schema.get("format", "")) or padded[: schema.get("maxLength")]
            case "integer" | "number":
                least = max(1, schema.get("minimum", 1), schema.get("exclusiveMinimum", 0) + 1)
                return min(least, schema["maximum"]) if "maximum" in schema else least
            case "boolean":
                return True
        return None

    return example(root, 0)


def _resolve(root: Any, reference: str) -> Any:
    for name in reference.split("/")[1:]:
        root = root.get(name) if isinstance(root, dict) else None
    return root
