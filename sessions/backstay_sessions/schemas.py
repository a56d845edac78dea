"""JSON Schemas: those of tools, and those that tenants give for an agent's answer."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NoReturn

from backstay_tenancy.database import to_json
from backstay_tenancy.documents import parse_json
from backstay_tenancy.errors import InvalidRequest

if TYPE_CHECKING:
    from jsonschema_rs import Validator

_CODE_FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL)


def check_schema(name: str, schema: dict[str, Any]) -> None:
    try:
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


@lru_cache(maxsize=256)
def _validator(schema: str) -> "Validator":
    import jsonschema_rs

    # Patterns run in linear time, so no tenant's schema can stall the process.
    return jsonschema_rs.validator_for(
        parse_json(schema), retriever=_refuse_to_fetch, pattern_options=jsonschema_rs.RegexOptions()
    )


def _refuse_to_fetch(uri: str) -> NoReturn:
    raise ValueError("references to other documents are not followed")
