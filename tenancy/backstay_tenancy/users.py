"""End users, known by the wrapper app's own id. A user exists from first mention."""

from datetime import datetime

from msgspec import UNSET, Struct, UnsetType

from backstay_tenancy.database import Tx
from backstay_tenancy.errors import NotFound
from backstay_tenancy.ids import Metadata
from backstay_tenancy.pages import Page, Paging, newest_first


class User(Struct, frozen=True):
    id: str
    metadata: Metadata
    created_at: datetime


class UserChanges(Struct, frozen=True, forbid_unknown_fields=True):
    metadata: Metadata | UnsetType = UNSET


async def mention(tx: Tx, user: str) -> None:
    await tx.execute(
        "INSERT INTO users (tenant_id, id) VALUES (current_tenant(), $1) ON CONFLICT DO NOTHING",
        user,
    )


async def get_user(tx: Tx, user: str) -> User:
    if found := await tx.one(User, "SELECT * FROM users WHERE id = $1", user):
        return found
    raise NotFound("user", user)


async def list_users(tx: Tx, paging: Paging) -> Page[User]:
    return await newest_first(tx, User, "SELECT * FROM users", paging)


async def update_user(tx: Tx, user: str, changes: UserChanges) -> User:
    await mention(tx, user)
    if changes.metadata is not UNSET:
        await tx.execute("UPDATE users SET metadata = $2 WHERE id = $1", user, changes.metadata)
    return await get_user(tx, user)
