"""Gives each imported thing an id that depends only on its tenant, its user and its source's id."""

import re
from collections.abc import Iterable
from hashlib import sha256
from typing import Any

import msgspec
from msgspec import Struct

from backstay_core.database import Tx

_OUR_ID = re.compile(r"[a-z]+_([0-9a-f]{14})[0-9a-f]{16}")
_QUOTED_ID = re.compile(rb'"((file|ses)_[0-9a-f]{30})"')


class Ids(Struct, frozen=True):
    """The ids of one user's imported things."""

    tenant_id: str
    user: str
    # The user still has these sessions and files, since the export was made in this very tenant.
    originals: set[str]

    def of(self, prefix: str, source_id: str) -> str:
        if source_id in self.originals:
            return source_id
        digest = sha256(msgspec.json.encode([self.tenant_id, self.user, source_id])).hexdigest()
        # Our own ids start with the time, which is kept so that they still sort as they did.
        ours = _OUR_ID.fullmatch(source_id)
        return f"{prefix}_{ours[1] if ours else digest[:14]}{digest[14:30]}"

    def within(self, value: Any) -> Any:
        """Replace the ids of files and sessions in a tool's input or output."""

        def replace(found: re.Match[bytes]) -> bytes:
            return f'"{self.of(found[2].decode(), found[1].decode())}"'.encode()

        text, count = _QUOTED_ID.subn(replace, msgspec.json.encode(value))
        return msgspec.json.decode(text) if count else value


def our_ids_in(value: object) -> set[str]:
    """Return every string in `value` that is the id of a file or a session of some Backstay."""
    return {id.decode() for id, _ in _QUOTED_ID.findall(msgspec.json.encode(value))}


async def begin_import(tx: Tx, users: Iterable[str], source_ids: set[str]) -> dict[str, Ids]:
    """Return each user's `Ids`, after waiting for the tenant's other import batches to end."""
    await tx.execute("SELECT pg_advisory_xact_lock(hashtext($1), hashtext('import'))", tx.tenant_id)
    await tx.execute("SELECT analyze_after_growth()")
    ids = {user: Ids(tx.tenant_id, user, set()) for user in users}
    sql = """
        SELECT user_id, id FROM sessions WHERE id = ANY($1)
        UNION ALL SELECT user_id, id FROM files WHERE id = ANY($1) AND status = 'ready'
    """
    for user, id in await tx.rows(sql, list(source_ids)):
        if user in ids:
            ids[user].originals.add(id)
    return ids
