"""JSON Schemas: those of tools, and those that tenants give for an agent's answer."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NoReturn

from backstay_tenancy.database import to_json
from backstay_tenancy.documents import at_pointer, parse_json
from backstay_tenancy.errors import InvalidRequest

if TYPE_CHECKING:
    from jsonschema_rs import Validator

_CODE_FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL)
_MAX_EXPANDED_VALUES = 20_000


def check_schema(name: str, schema: dict[str, Any]) -> None:
    try:
        _check_references(schema)
        _validator(to_json(schema))
    except ValueError as error:
        reason = str(error).partition("\n")[0][:500]
        raise InvalidRequest(f"`{name}` is not a usable JSON Schema: {reason}") from None


def fault_in(value: object, schema: dict[str, Any]) -> str | None:
    error = next(_validator(to_json(schema)).iter_errors(value), None)
    if error is None:
        return None
    place = "".join(f"/{step}" for step in error.instance_path)
    return f"{error.message}{place and f' at {place}'}"[:500]


def read_answer(text: str, schema: dict[str, Any]) -> Any:
    """The value of a model's answer, which it may have put in a code fence."""
    fenced = _CODE_FENCE.fullmatch(text.strip())
    value = parse_json(fenced[1] if fenced else text)
    if fault := fault_in(value, schema):
        raise InvalidRequest(fault)
    return value


def _check_references(schema: dict[str, Any]) -> None:
    """Validation runs on the event loop, and through references it can take exponential time.

    So a schema must stay small when written out in full, which one that refers to itself cannot.
    """
    pending: list[Any] = [schema]
    for _ in range(_MAX_EXPANDED_VALUES):
        if not pending:
            return
        value = pending.pop()
        if isinstance(value, list):
            pending += value
        elif isinstance(value, dict):
            pending += value.values()
            for keyword in ("$dynamicRef", "$recursiveRef", *(["$id"] * (value is not schema))):
                if isinstance(value.get(keyword), str):
                    raise ValueError(f"`{keyword}` is not supported there")
            if isinstance(reference := value.get("$ref"), str):
                pending.append(_resolve(schema, reference))
    raise ValueError("it refers to itself, or is too large once its references are written out")


def _resolve(schema: dict[str, Any], reference: str) -> Any:
    with suppress(LookupError):
        if reference.startswith("#"):
            return at_pointer(schema, reference[1:])
    raise ValueError(f"{reference!r} is not a `#/...` path within this schema")


@lru_cache(maxsize=256)
def _validator(schema: str) -> "Validator":
    import jsonschema_rs

    # Patterns run in linear time, so no tenant's schema can stall the process.
    return jsonschema_rs.validator_for(
        parse_json(schema), retriever=_refuse_to_fetch, pattern_options=jsonschema_rs.RegexOptions()
    )


def _refuse_to_fetch(uri: str) -> NoReturn:
    raise ValueError("references to other documents are not followed")
