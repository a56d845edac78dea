"""Lists, newest first, paged by key so that the last page costs what the first does."""

import base64
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from msgspec import Meta, Struct

from backstay_tenancy.database import Tx
from backstay_tenancy.documents import conform, parse_json
from backstay_tenancy.errors import InvalidRequest

T = TypeVar("T")
U = TypeVar("U")

_Place = tuple[Annotated[datetime, Meta(tz=True)], str]


class Paging(Struct, frozen=True):
    limit: int
    cursor: str | None = None


class Page(Struct, Generic[T], frozen=True):
    data: list[T]
    next_cursor: str | None

    def map(self, change: Callable[[T], U]) -> "Page[U]":
        return Page([change(item) for item in self.data], self.next_cursor)


def write_cursor(place: object) -> str:
    return base64.urlsafe_b64encode(msgspec.json.encode(place)).decode().rstrip("=")


def read_cursor(cursor: str, shape: Any) -> Any:
    try:
        return conform(parse_json(base64.urlsafe_b64decode(cursor + "==").decode()), shape)
    except (ValueError, msgspec.ValidationError, InvalidRequest):
        raise InvalidRequest("`cursor` is not a `next_cursor` that this list gave.") from None


async def newest_first(
    tx: Tx,
    shape: type[T],
    select: str | list[str],
    paging: Paging,
    *,
    key: str = "id",
    where: Mapping[str, object] = {},
    given: Sequence[object] = (),
) -> Page[T]:
    """Page the rows of `select`, whose columns include `created_at`, `key` and those in `where`.

    Several selects are merged. `given` are the arguments of `select` itself.
    A filter whose value is None is left out of the SQL, so each combination gets its own plan.
    """
    filters = {column: value for column, value in where.items() if value is not None}
    conditions = [f"{column} = ${number}" for number, column in enumerate(filters, len(given) + 1)]
    arguments = [*given, *filters.values()]
    if paging.cursor is not None:
        arguments += read_cursor(paging.cursor, _Place)
        conditions.append(f"(created_at, {key}) < (${len(arguments) - 1}, ${len(arguments)})")
    newest = f"ORDER BY created_at DESC, {key} DESC LIMIT ${len(arguments) + 1}"
    # A page of each, because Postgres would sort the whole of a union.
    pages = " UNION ALL ".join(
        f"(SELECT * FROM ({each}) listed WHERE {' AND '.join(conditions) or 'true'} {newest})"
        for each in ([select] if isinstance(select, str) else select)
    )
    await tx.execute("SELECT plan_by_values()")
    rows = await tx.rows(f"SELECT * FROM ({pages}) pages {newest}", *arguments, paging.limit + 1)
    shown = rows[: paging.limit]
    more = len(rows) > paging.limit
    return Page(
        [msgspec.convert(dict(row), shape) for row in shown],
        write_cursor((shown[-1]["created_at"], shown[-1][key])) if more else None,
    )
