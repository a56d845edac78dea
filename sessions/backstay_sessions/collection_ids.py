"""The collections that an agent or a session names. A feature stores them and searches them."""

from collections.abc import Collection
from typing import Annotated

from msgspec import Meta

from backstay_core.database import Tx
from backstay_core.errors import InvalidRequest
from backstay_core.ids import Name
from backstay_sessions.hooks import SESSION_HOOKS

MAX_COLLECTIONS = 16

CollectionIds = Annotated[list[Name], Meta(max_length=MAX_COLLECTIONS)]


async def check_collections(
    tx: Tx, ids: list[str], user: str | None, already: Collection[str] = ()
) -> None:
    """Refuse a collection that the caller may not give to `user`'s session, or to an agent.

    Those that it has `already` pass, so that what was read can be sent back after one is deleted.
    """
    if len(set(ids)) < len(ids):
        raise InvalidRequest("`collections` names a collection twice. Name each once.")
    if added := [id for id in ids if id not in already]:
        for hooks in SESSION_HOOKS:
            await hooks.check_collections(tx, added, user)
