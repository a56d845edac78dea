"""What a client needs to know of the OpenAPI document, in any language."""

import re
from typing import Any

from msgspec import Struct

Json = dict[str, Any]

_JSON, _EVENTS = "application/json", "text/event-stream"
_OURS = re.compile(r"/v1/(?!chat(/|$))")  # the other protocols have clients of their own


class Operation(Struct, frozen=True):
    name: str
    method: str
    path: str
    about: str
    in_path: Json  # a schema for each name, in order
    query: Json  # an object's schema
    body: Json | None
    needs_body: bool
    answer: Json | None
    streams: bool

    @property
    def is_paged(self) -> bool:
        return self.name.startswith("list_") and "cursor" in self.query["properties"]


def operations_of(document: Json) -> list[Operation]:
    return [
        _operation(document, method.upper(), path, described)
        for path, methods in document["paths"].items()
        if _OURS.match(path)
        for method, described in methods.items()
    ]


def schemas_of(document: Json, operations: list[Operation]) -> dict[str, Json]:
    """Those that the operations lead to."""
    found: dict[str, Json] = {}
    pending: list[object] = [operations]
    while pending:
        for name in set(re.findall(r"#/components/schemas/(\w+)", repr(pending.pop()))):
            if name not in found:
                found[name] = document["components"]["schemas"][name]
                pending.append(found[name])
    found.pop("UnknownType", None)
    return dict(sorted(found.items()))


def name_of(reference: Json) -> str:
    return str(reference["$ref"]).rpartition("/")[2]


def members_of(union: Json) -> list[Json]:
    """Without the stand-in for future types, which would stop `type` from narrowing a union."""
    return [each for each in union["anyOf"] if not each.get("$ref", "").endswith("/UnknownType")]


def one_line(text: str) -> str:
    return " ".join(text.split())


def _operation(document: Json, method: str, path: str, described: Json) -> Operation:
    parameters = described.get("parameters", [])
    query = [each for each in parameters if each.get("in") == "query"]
    body = described.get("requestBody", {}).get("content", {}).get(_JSON, {}).get("schema")
    body = members_of(body)[0] if body and "anyOf" in body else body  # the other is null
    answers = described["responses"][min(described["responses"])].get("content", {})
    return Operation(
        name=described["operationId"],
        method=method,
        path=path,
        about=one_line(f"{described['summary']}. {described.get('description', '')}"),
        in_path={each["name"]: each["schema"] for each in parameters if each.get("in") == "path"},
        query={
            "properties": {each["name"]: each["schema"] for each in query},
            "required": [each["name"] for each in query if each["required"]],
        },
        body=body,
        needs_body=bool(body and "required" in document["components"]["schemas"][name_of(body)]),
        answer=answers.get(_JSON, {}).get("schema"),
        streams=_EVENTS in answers,
    )
