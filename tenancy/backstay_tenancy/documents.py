"""JSON from outside: a request's body, the arguments that a model wrote, or a tool's output."""

from datetime import UTC, datetime
from typing import Any
from urllib.parse import unquote

import msgspec
from msgspec import Struct, structs

from backstay_tenancy.errors import InvalidRequest

MAX_DEPTH = 64
TOO_DEEP = f"The JSON is nested more than {MAX_DEPTH} deep. Flatten it."
MAX_TOOL_OUTPUT_BYTES = 2**20


def parse_json(text: str) -> Any:
    try:
        document = msgspec.json.decode(text)
    except RecursionError:
        raise InvalidRequest(TOO_DEEP) from None
    except msgspec.ValidationError as error:
        raise InvalidRequest(f"{error}. Send so large a number as a string.") from None
    except msgspec.DecodeError as error:
        raise InvalidRequest(
            f"{error}. Send valid JSON, in which every surrogate has its pair."
        ) from None
    level = [document]
    for _ in range(MAX_DEPTH + 1):
        containers = [value for value in level if isinstance(value, dict | list)]
        if not containers:
            return document
        level = [
            value
            for container in containers
            for value in (container.values() if isinstance(container, dict) else container)
        ]
    raise InvalidRequest(TOO_DEEP)


def at_pointer(document: Any, pointer: str) -> Any:
    """What a JSON Pointer names, as a URL's fragment spells it. Raises `LookupError`."""
    start, *steps = unquote(pointer).split("/")
    node = {"": document}[start]
    try:
        for step in steps:
            key = step.replace("~1", "/").replace("~0", "~")
            node = node[int(key)] if isinstance(node, list) else node[key]
    except (TypeError, ValueError):
        raise LookupError from None
    return node


def conform(document: Any, shape: Any) -> Any:
    """`document` as a `shape`, with its times in UTC. Raises `msgspec.ValidationError`."""
    return _in_utc(msgspec.convert(document, shape))


def _in_utc(value: Any) -> Any:
    """RFC 3339 has offsets that PostgreSQL refuses, and times that Python could not read back."""
    match value:
        case datetime():
            try:
                return value.astimezone(UTC)
            except OverflowError:
                raise msgspec.ValidationError("A time must be in the years 1 to 9999 UTC") from None
        case Struct():
            fields = structs.asdict(value)
            return structs.replace(value, **{name: _in_utc(fields[name]) for name in fields})
        case list() | tuple():
            return type(value)(map(_in_utc, value))
        case _:
            return value
