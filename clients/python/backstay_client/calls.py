"""A request as a value, so that every try sends the same one."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urlencode
from uuid import uuid4


@dataclass(frozen=True)
class Call:
    method: str
    url: str  # a path of the API, or a signed URL, to which the credential is not sent
    headers: Mapping[str, str] = field(default_factory=dict)
    content: bytes | None = None

    @classmethod
    def to(
        cls,
        method: str,
        route: str,
        in_path: Sequence[str | int],
        *,
        query: Mapping[str, Any] | None = None,
        body: Mapping[str, Any] | None = None,
        key: str | None = None,
    ) -> "Call":
        values = map(_segment, in_path)
        url = "/".join(next(values) if "{" in each else each for each in route.split("/"))
        if given := {name: each for name, each in (query or {}).items() if each is not None}:
            url += f"?{urlencode(given)}"
        headers = {"Idempotency-Key": key or str(uuid4())} if method == "POST" else {}
        if body is None:
            return cls(method, url, headers)
        headers["Content-Type"] = "application/json"
        return cls(method, url, headers, json.dumps(body, ensure_ascii=False).encode())

    @property
    def key(self) -> str | None:
        return self.headers.get("Idempotency-Key")


def _segment(value: str | int) -> str:
    if value in (None, "", ".", ".."):
        raise ValueError(f"{value!r} cannot be a name or an id: it would lead to another route.")
    return quote(str(value), safe="")
