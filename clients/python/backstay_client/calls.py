"""A request as a value, so that every try sends the same one."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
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
        given = [
            (name, _in_query(each))
            for name, value in (query or {}).items()
            for each in (value if isinstance(value, list | tuple) else [value])
            if each is not None
        ]
        if given:
            url += f"?{urlencode(given)}"
        headers = (
            {"Idempotency-Key": _checked(key) if key else str(uuid4())} if method == "POST" else {}
        )
        if body is None:
            return cls(method, url, headers)
        headers["Content-Type"] = "application/json"
        content = json.dumps(body, ensure_ascii=False, default=_time).encode()
        return cls(method, url, headers, content)

    @property
    def key(self) -> str | None:
        return self.headers.get("Idempotency-Key")


def _segment(value: str | int) -> str:
    if value in (None, "", ".", ".."):
        raise ValueError(f"{value!r} cannot be a name or an id: it would lead to another route.")
    return quote(str(value), safe="")


def _in_query(value: object) -> str:
    if isinstance(value, str):
        return value
    return _time(value) if isinstance(value, date) else json.dumps(value)


def _time(value: object) -> str:
    if not isinstance(value, date):
        raise TypeError(f"A {type(value).__name__} cannot be sent. Give JSON's own types.")
    return value.isoformat()


def _checked(key: str) -> str:
    if not re.fullmatch(r"[ -~]+", key) or key != key.strip():
        raise ValueError("An idempotency key must be printable ASCII, with no space at either end.")
    return key
