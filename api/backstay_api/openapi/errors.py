"""The ways in which an operation is refused: most follow from its shape, and the rest are data."""

from importlib.resources import files

import msgspec

from backstay_api.openapi.schemas import Json

# By status: the response's name among the components, its code, and when it is given.
_COMMON = {
    "400": ("InvalidRequest", "invalid_request", "A field or parameter is wrong or unknown."),
    "401": ("Unauthenticated", "unauthenticated", "The credential is missing, wrong or expired."),
    "403": ("Forbidden", "forbidden", "The credential may not do it, or its tenant is suspended."),
    "404": ("NotFound", "not_found", "It does not exist, or another tenant or user owns it."),
    "413": ("TooLarge", "too_large", "The request is over a limit."),
    "422": ("KeyReused", "idempotency_key_reused", "The key was used for another request."),
    "503": ("Unavailable", "unavailable", "Something is down. Try again after `Retry-After`."),
}
_PARTICULAR = msgspec.yaml.decode((files(__package__) / "errors.yaml").read_bytes())


def common_errors() -> Json:
    return {name: problem(f"`{code}`: {when}") for name, code, when in _COMMON.values()}


def errors_of(operation: Json, method: str, path: str) -> Json:
    parameters, has_body = operation.get("parameters", []), "requestBody" in operation
    is_guarded = bool(operation["security"])
    # A PUT creates what the end of its path names.
    looks_up = "{" in (path.rpartition("/")[0] if method == "put" else path)
    applies = {
        "400": is_guarded,
        "401": is_guarded,
        "403": is_guarded,
        "404": looks_up or any(each.get("name") == "user" for each in parameters),
        "413": has_body,
        "422": method == "post",
        "503": is_guarded,
    }
    errors = {
        status: {"$ref": f"#/components/responses/{name}"}
        for status, (name, _, _) in _COMMON.items()
        if applies[status]
    }
    for status, when in _PARTICULAR.get(operation["operationId"], {}).items():
        errors[str(status)] = problem(when)
    return dict(sorted(errors.items()))


def problem(description: str) -> Json:
    schema = {"$ref": "#/components/schemas/Problem"}
    return {"description": description, "content": {"application/problem+json": {"schema": schema}}}
