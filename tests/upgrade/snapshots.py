"""Reads all that a tenant has through the API, and says what a later reading has lost."""

import asyncio
import re
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

_NOT_DATA = ("/v1/sessions/{id}/stream",)  # it never ends, and its events are also a list
_ITEM_KEYS = {"providers": "name", "models": "alias", "versions": "version"}
_ITEM_KEYS |= {"bindings": "connector"}
# A list shows each of its items whole, so only this many of them are also read one by one.
_ITEMS_READ_ALONE = 2
# These are signed or made anew for each answer. Tests use the old ones instead of comparing them.
_MADE_ANEW = re.compile(r".*\.(download_url|upload\.url|next_cursor|parts\[\d+\]\.url)")


async def find_paths(app, openapi):
    """For each `GET` of the document, the paths at which this tenant has something to read."""
    templates = [
        template
        for template, operations in openapi["paths"].items()
        if "get" in operations and template.startswith("/v1/") and template not in _NOT_DATA
    ]
    found, listed = {}, {}

    async def expand(template):
        head, _, tail = template.rpartition("/{")
        if not head:
            return [template]
        rest = tail.partition("}")[2]
        collection = head.rpartition("/")[2]
        if head in templates:
            lists = {path: listed[path] for path in await expand(head) if path in listed}
        else:  # Turns and ledger entries are listed under their owners, and read by id alone.
            owned = [items for path, items in listed.items() if path.endswith(f"/{collection}")]
            lists = {head: [item for items in owned for item in items]}
        return [
            f"{path}/{quote(str(_key_of(item, collection)), safe='')}{rest}"
            for path, items in lists.items()
            for item in (items if rest else items[:_ITEMS_READ_ALONE])
        ]

    for template in sorted(templates, key=lambda each: (each.endswith("}"), each.count("/"))):
        found[template] = []
        for path in await expand(template):
            page, cursor = path, True
            while cursor and (response := await app.request("GET", page)).is_success:
                body = response.json()
                found[template].append(page)
                listed.setdefault(path, []).extend(body.get("data", []))
                cursor = body.get("next_cursor")
                page = f"{path}?cursor={cursor}"
    # Reading an export adds a record to the audit log, so the log is read action by action.
    actions = {record["action"] for record in listed["/v1/audit-log"]} - {"export_user"}
    found["/v1/audit-log"] = [f"/v1/audit-log?action={action}" for action in sorted(actions)]
    # Without dates, a report covers the days up to the moment at which it is read.
    today = datetime.now(UTC).date()
    dates = f"from={today - timedelta(days=1)}T00:00:00Z&to={today + timedelta(days=2)}T00:00:00Z"
    found["/v1/usage"] = [f"/v1/usage?{dates}&group_by=user,model,tool"]
    return found


async def read(client, paths):
    """A refusal is kept as its status alone, since its wording may change."""
    at_once = asyncio.Semaphore(4)

    async def answer(path):
        async with at_once:
            response = await client.request("GET", path)
        return response.json() if response.is_success else response.status_code

    return dict(zip(paths, await asyncio.gather(*map(answer, paths)), strict=True))


def changes(old, new, place=""):
    """Names each value that is gone or different. New fields are no change, and new items are."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name, value in old.items():
            inner = f"{place}.{name}" if place else f"{name} "
            if name in new:
                yield from changes(value, new[name], inner)
            else:
                yield f"{inner} is gone"
    elif isinstance(old, list) and isinstance(new, list):
        # An item with a new name is reported by itself, so that the others are still compared.
        names = {_name_of(item) for item in old} | {None}
        added = [item for item in new if _name_of(item) not in names]
        yield from (f"{place} gained {item['name']}" for item in added)
        new = [item for item in new if item not in added]
        if len(old) != len(new):
            yield f"{place} had {len(old)} items, and has {len(new)}"
        else:
            for index, (item, later) in enumerate(zip(old, new, strict=True)):
                label = item.get("name", index) if isinstance(item, dict) else index
                yield from changes(item, later, f"{place}[{label}]")
    elif type(old) is not type(new) or (old != new and not _MADE_ANEW.fullmatch(place)):
        yield f"{place} was {old!r:.200}, and is {new!r:.200}"


def _name_of(item):
    return item.get("name") if isinstance(item, dict) else None


def _key_of(item, collection):
    return item[_ITEM_KEYS.get(collection) or ("id" if "id" in item else "name")]
