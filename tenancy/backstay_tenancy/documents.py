"""JSON from outside: a request's body, or the arguments that a model wrote."""

from typing import Any

import msgspec

from backstay_tenancy.errors import InvalidRequest

MAX_DEPTH = 64
_TOO_DEEP = f"The JSON is nested more than {MAX_DEPTH} deep. Flatten it."


def parse_json(text: str) -> Any:
    try:
        document = msgspec.json.decode(text)
    except RecursionError:
        raise InvalidRequest(_TOO_DEEP) from None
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
    raise InvalidRequest(_TOO_DEEP)
