"""Lets a resource, as a `GET` shows it, be sent back as the body that replaces it."""

from functools import cache
from typing import Any

import msgspec
from msgspec import Struct, defstruct, structs

# No `GET` shows a secret that Backstay makes. A caller who sends one is trying to choose it.
_NEVER_READ = {"secret"}


def without_read_only_fields(document: Any, body: Any, resource: Any) -> Any:
    """Drop the fields that the struct `resource` has and the struct `body` lacks.

    Any other unknown field stays, so that a typo is still refused. A dropped field must have the
    type that a `GET` gives it, or else this raises `msgspec.ValidationError`.
    """
    if not (isinstance(document, dict) and _is_struct(body) and _is_struct(resource)):
        return document
    shape = _read_only_part(body, resource)
    msgspec.convert(document, shape)
    return {name: each for name, each in document.items() if name not in shape.__struct_fields__}


def settable_fields(resource: object, body: type[Struct]) -> dict[str, Any]:
    """Return those fields of `resource`, as JSON values, that the struct `body` takes."""
    fields = msgspec.to_builtins(resource)
    return {name: each for name, each in fields.items() if name in body.__struct_fields__}


@cache
def _read_only_part(body: type[Struct], resource: type[Struct]) -> type[Struct]:
    others = {*body.__struct_fields__, *_NEVER_READ}
    fields = [(each.name, each.type, None) for each in structs.fields(resource)]
    return defstruct("ReadOnlyFields", [each for each in fields if each[0] not in others])


def _is_struct(shape: Any) -> bool:
    return isinstance(shape, type) and issubclass(shape, Struct)
