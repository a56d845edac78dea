"""What users were given, what they have left, and what they were charged."""

from litestar import Response, get, post
from litestar.params import FromPath, FromQuery, JSONBody

from backstay_api.calls import USERS_TOO, Call
from backstay_api.parameters import PAGE_SIZE, Cursor, Limit
from backstay_billing import entries, grants
from backstay_billing.entries import Entry, Kind
from backstay_billing.grants import Balance, NewGrant
from backstay_billing.wallets import Grant
from backstay_tenancy.ids import new_id
from backstay_tenancy.pages import Page, Paging


@post("/v1/users/{user:str}/grants")
async def create_grant(
    request: Call, user: FromPath[str], data: JSONBody[NewGrant]
) -> Response[Grant]:
    """Give a user credit. An `external_id` is granted once, for ever."""
    user = request.user_named(user)
    grant = await request.once(
        new_id("grant"),
        lambda tx, id: grants.create_grant(tx, id, user, data),
        lambda tx, id: grants.get_grant(tx, id, user),
    )
    return request.answer(grant)


@get("/v1/users/{user:str}/grants")
async def list_grants(
    request: Call, user: FromPath[str], limit: Limit = PAGE_SIZE, cursor: Cursor = None
) -> Page[Grant]:
    """List a user's grants, with those that are spent or expired."""
    return await request.within(grants.list_grants, request.user_named(user), Paging(limit, cursor))


@get("/v1/users/{user:str}/grants/{id:str}")
async def get_grant(request: Call, user: FromPath[str], id: FromPath[str]) -> Grant:
    """Read a grant."""
    return await request.within(grants.get_grant, id, request.user_named(user))


@get("/v1/users/{user:str}/balance", opt=USERS_TOO)
async def get_balance(request: Call, user: FromPath[str]) -> Response[Balance]:
    """Read a user's credit, and how much of it calls in flight are holding."""
    return request.answer(await request.within(grants.get_balance, request.user_named(user)))


@get("/v1/users/{user:str}/ledger", opt=USERS_TOO)
async def list_entries(
    request: Call,
    user: FromPath[str],
    kind: FromQuery[Kind | None] = None,
    session_id: FromQuery[str | None] = None,
    turn_id: FromQuery[str | None] = None,
    limit: Limit = PAGE_SIZE,
    cursor: Cursor = None,
) -> Response[Page[Entry]]:
    """List a user's ledger entries, whose amounts sum to the balance."""
    user = request.user_named(user)
    async with request.transaction() as tx:
        await grants.get_balance(tx, user)  # books what has expired
        page = await entries.list_entries(
            tx, user, Paging(limit, cursor), kind, session_id, turn_id
        )
    return request.answer(page)


@get("/v1/ledger/{id:str}", opt=USERS_TOO)
async def get_entry(request: Call, id: FromPath[str]) -> Response[Entry]:
    """Read a ledger entry."""
    return request.answer(await request.within(entries.get_entry, id))


ROUTES = [create_grant, list_grants, get_grant, get_balance, list_entries, get_entry]
