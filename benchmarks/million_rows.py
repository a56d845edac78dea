"""Lists, balances, turns and the sweep, with 1,000,000 messages and entries, and with a tenth.

Two installations are timed in alternation, so that a change in the machine's load hits them alike.
The heavy user, the team and the long session grow with the tables. An ordinary user does not.
"""

import asyncio
import json
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from importlib.resources import files
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import aiohttp
import asyncpg
from msgspec import Struct

from backstay_functions.assembly import apply_retention
from backstay_sessions.engine.jobs import find_due
from backstay_sessions.schedules.firing import find_due_schedules
from backstay_tenancy.database import Database, end_stalled_transactions
from backstay_tenancy.outbox import Outbox
from backstay_tenancy.pages import write_cursor
from backstay_tenancy.vault import new_master_key
from benchmarks.contenders.contender import CREDIT_MICROS
from benchmarks.postgres import Postgres, connect
from benchmarks.processes import run, serving
from benchmarks.streams import open_client, stream_turn

LIST_GROWTH = "Worst list, 1,000,000 rows ÷ 100,000"
BALANCE_GROWTH = "Worst balance, 1,000,000 rows ÷ 100,000"
TURN_GROWTH = "Worst streamed turn, 1,000,000 rows ÷ 100,000"
SWEEP_GROWTH = "Worst sweep, 1,000,000 rows ÷ 100,000"
TARGETS = [
    ("ten times the rows make no list over 1.5 times as slow", LIST_GROWTH, 1.5),
    ("ten times the rows make no balance over 1.5 times as slow", BALANCE_GROWTH, 1.5),
    ("ten times the rows make no turn over 1.5 times as slow", TURN_GROWTH, 1.5),
    ("ten times the rows make no sweep over 1.5 times as slow", SWEEP_GROWTH, 1.5),
]

_SIZES = (100_000, 1_000_000)
_ROUNDS = 21
_SPAN = timedelta(days=178)  # of the ledger in million_rows.sql
_DAY = timedelta(days=1)
_MODEL = {
    "provider": "scripted",
    "model": "m",
    "context_window": 1_000_000,
    "max_output_tokens": 1000,
    "price": {"input": "1", "output": "2"},
}
_COMMAND = "backstay_functions"
_USERS = ("user7", "heavy", "user3")  # an ordinary one, the heavy one, and a member of the team
_KEY = "key"  # in place of a user, whose token would be sent

# Each is asked with the secret key, and with the token of each user named beside it.
# The ordinary user comes first, so that a plan that was kept for them would hurt the heavy one.
_LISTS: dict[str, tuple[str, ...]] = {
    "/v1/sessions": ("user7", "heavy"),
    "/v1/sessions?user=user7": (),
    "/v1/sessions?user=heavy": (),
    "/v1/sessions?cursor={deep}": ("heavy",),
    "/v1/sessions?agent=assistant": ("heavy",),
    "/v1/sessions?agent=retired": ("heavy",),
    "/v1/sessions?external_id=chat{old_sitting}": ("heavy",),
    "/v1/sessions?parent_session_id=ses_long": ("heavy",),
    "/v1/sessions?top_level=true": ("heavy",),
    "/v1/sessions?top_level=false": ("heavy",),
    "/v1/sessions?q=known": ("heavy",),
    "/v1/sessions?user=user7&q=aardvark": ("user7",),
    "/v1/sessions/ses_long/messages": ("heavy",),
    "/v1/sessions/ses_long/messages?cursor={late_message}": ("heavy",),
    "/v1/sessions/ses_long/events": ("heavy",),
    "/v1/sessions/ses_long/events?after={late_event}": ("heavy",),
    "/v1/sessions/ses_long/turns": ("heavy",),
    "/v1/sessions/ses_long/turns?cursor={deep}": ("heavy",),
    "/v1/sessions/ses_long/turns?status=completed": ("heavy",),
    "/v1/sessions/ses_long/turns?status=failed": ("heavy",),
    "/v1/sessions/ses_long/turns?external_id=question{oldest}": ("heavy",),
    "/v1/schedules/sch_long/turns": (),
    "/v1/tool-runs": ("user7", "heavy"),
    "/v1/tool-runs?user=heavy": (),
    "/v1/tool-runs?cursor={deep}": ("heavy",),
    "/v1/tool-runs?session_id=ses_long": ("heavy",),
    "/v1/tool-runs?turn_id={old_turn}": ("heavy",),
    "/v1/tool-runs?tool=search": ("heavy",),
    "/v1/tool-runs?tool=retired": ("heavy",),
    "/v1/tool-runs?status=succeeded": ("heavy",),
    "/v1/tool-runs?status=denied": ("heavy",),
    "/v1/users/user7/ledger": ("user7",),
    "/v1/users/user3/ledger": ("user3",),
    "/v1/users/team/ledger": (),
    "/v1/users/heavy/ledger": ("heavy",),
    "/v1/users/heavy/ledger?cursor={deep}": ("heavy",),
    "/v1/users/heavy/ledger?kind=charge": ("heavy",),
    "/v1/users/heavy/ledger?kind=grant": ("heavy",),
    "/v1/users/heavy/ledger?kind=refund": ("heavy",),
    "/v1/users/heavy/ledger?session_id=ses_long": ("heavy",),
    "/v1/users/heavy/ledger?session_id={old_session}": ("heavy",),
    "/v1/users/heavy/ledger?turn_id={old_turn}": ("heavy",),
    "/v1/users/user7/grants": (),
    "/v1/users/heavy/grants": (),
    "/v1/users/heavy/grants?cursor={deep}": (),
    "/v1/users/user7/export": (),
    "/v1/users/heavy/export?cursor={exported_ledger}": (),
    "/v1/users": (),
    "/v1/users?plan=default": (),
    "/v1/users?plan=early": (),
    "/v1/users?payer=team": (),
    "/v1/files": ("heavy",),
    "/v1/files?cursor={deep}": ("heavy",),
    "/v1/audit-log": (),
    "/v1/audit-log?cursor={deep}": (),
    "/v1/audit-log?user=heavy": (),
    "/v1/audit-log?action=update_user": (),
    "/v1/audit-log?key_id=key_retired": (),
    "/v1/audit-log?resource_id={old_grant}": (),
    "/v1/webhooks/wh_app/deliveries": (),
    "/v1/webhooks/wh_app/deliveries?status=failed": (),
    "/v1/webhooks/wh_app/deliveries?type=turn.failed": (),
    "/v1/webhooks/wh_app/deliveries?user=heavy": (),
    "/v1/webhooks/wh_app/deliveries?session_id=ses_long": (),
    "/v1/usage?group_by=model&{period_of_2000}": (),
    "/v1/usage?group_by=model&user=user7": (),
    "/v1/usage?group_by=model&user=user3": (),
}
# These read every row that they cover, so they are reported and have no target.
_SCANS = {
    "Search of a whole tenant for a rare word": "/v1/sessions?q=aardvark",
    "Search of the heavy user for a rare word": "/v1/sessions?user=heavy&q=aardvark",
    "Usage of a whole tenant over 30 days": "/v1/usage?group_by=model",
}
# A little of each of retention's duties, the same at both sizes. $1 is an ordinary session.
_FALL_DUE = """
    WITH keys AS (
        UPDATE idempotency_keys SET expires_at = now()
        WHERE ctid = ANY(ARRAY(SELECT ctid FROM idempotency_keys ORDER BY expires_at LIMIT 10))
    ), deliveries AS (
        UPDATE deliveries SET created_at = now() - interval '1 year'
        WHERE ctid = ANY(ARRAY(SELECT ctid FROM deliveries ORDER BY created_at LIMIT 10))
    ), session AS (
        UPDATE sessions SET seen_active_at = now() - interval '1 year'
        WHERE tenant_id = $2 AND id = $1
    )
    UPDATE events SET created_at = now() - interval '1 year'
    WHERE tenant_id = $2 AND (session_id = $1 OR session_id = 'ses_long' AND type = 'message.delta')
"""


class Site(Struct, frozen=True):
    """One installation, filled and serving."""

    rows: int
    tenant_id: str
    clients: dict[str, aiohttp.ClientSession]  # by user, and `_KEY`
    landmarks: dict[str, object]  # what the paths name
    superuser: asyncpg.Connection
    database: Database


Probe = Callable[[Site], Awaitable[tuple[float, int]]]  # its seconds, and the items that it got


async def measure_growth(postgres: Postgres) -> dict[str, float]:
    """The figures. The time of every probe goes to stderr."""
    few_rows, many_rows = _SIZES
    async with (
        serving("benchmarks.servers.upstream") as (upstream_url, _),
        _site(postgres, upstream_url, few_rows) as few,
        _site(postgres, upstream_url, many_rows) as many,
    ):
        return await _compare(few, many)


async def _compare(*sites: Site) -> dict[str, float]:
    for site in sites:
        await _sweep(site)  # the first one meets all the filled rows at once
    groups: dict[str, dict[str, Probe]] = {
        LIST_GROWTH: dict(_gets(_LISTS)),
        BALANCE_GROWTH: dict(_gets({f"/v1/users/{user}/balance": (user,) for user in _USERS})),
        TURN_GROWTH: {
            f"A turn of {user}, as {who}": partial(_first_turn, user, who)
            for user in _USERS
            for who in (_KEY, user)
        }
        | {"A turn in the long session": _long_turn},
        SWEEP_GROWTH: {"A sweep with nothing due": _sweep, "A sweep with some due": _busy_sweep},
    }
    figures: dict[str, float] = {}
    for name, path in _SCANS.items():
        times = await _alternate(sites, name, partial(_get, path, _KEY), rounds=3)
        figures |= {
            f"{name}, {site.rows:,} rows (ms)": ms for site, ms in zip(sites, times, strict=True)
        }
    for figure, probes in groups.items():
        pairs = [await _alternate(sites, name, probe, _ROUNDS) for name, probe in probes.items()]
        figures[figure] = max(many / few for few, many in pairs)
    return figures


async def _alternate(sites: tuple[Site, ...], name: str, probe: Probe, rounds: int) -> list[float]:
    """The median milliseconds at each site."""
    taken = [[await probe(site) for site in sites] for _ in range(rounds)]
    counts = {count for pair in taken for _, count in pair}
    if len(counts) > 1 or 0 in counts:
        raise RuntimeError(f"{name} must find as many items at each size, but found {counts}.")
    few, many = (median(seconds for seconds, _ in each) * 1000 for each in zip(*taken, strict=True))
    print(f"{few:8.2f} ms {many:8.2f} ms {many / few:6.2f}  {name}", file=sys.stderr)
    return [few, many]


def _gets(paths: dict[str, tuple[str, ...]]) -> Iterator[tuple[str, Probe]]:
    for path, users in paths.items():
        for who in (_KEY, *users):
            yield f"{path}, as {who}", partial(_get, path, who)


async def _get(path: str, who: str, site: Site) -> tuple[float, int]:
    started = time.perf_counter()
    async with site.clients[who].get(path.format_map(site.landmarks)) as response:
        body = await response.read()
    seconds, page = time.perf_counter() - started, json.loads(body)
    return seconds, len(page.get("data", [page]))


async def _first_turn(user: str, who: str, site: Site) -> tuple[float, int]:
    new = {"user": user, "model": "scripted"}
    session = await _call(site.clients[who], "POST", "/v1/sessions", new)
    return await _timed(stream_turn(site.clients[who], session["id"], "burst"))


async def _long_turn(site: Site) -> tuple[float, int]:
    return await _timed(stream_turn(site.clients["heavy"], "ses_long", "burst"))


async def _sweep(site: Site) -> tuple[float, int]:
    async def sweep(database: Database) -> None:
        await end_stalled_transactions(database)
        await find_due(database, 1000)
        await find_due_schedules(database)
        await Outbox(database).sweep()
        await apply_retention(database)

    return await _timed(sweep(site.database))


async def _busy_sweep(site: Site) -> tuple[float, int]:
    """Counts the sessions that it deleted."""
    await _long_turn(site)
    oldest = """
        SELECT id FROM sessions WHERE tenant_id = $1 AND id > $2 AND user_id LIKE 'user%'
        ORDER BY id LIMIT 1
    """
    id = await site.superuser.fetchval(oldest, site.tenant_id, site.landmarks["old_session"])
    await site.superuser.execute(_FALL_DUE, id, site.tenant_id)
    seconds, _ = await _sweep(site)
    # The lock waits for the server's own sweep, if that got there first.
    left = "SELECT FROM sessions WHERE tenant_id = $1 AND id = $2 FOR KEY SHARE"
    return seconds, 1 - len(await site.superuser.fetch(left, site.tenant_id, id))


async def _timed(work: Awaitable[object]) -> tuple[float, int]:
    started = time.perf_counter()
    await work
    return time.perf_counter() - started, 1


@asynccontextmanager
async def _site(postgres: Postgres, upstream_url: str, rows: int) -> AsyncIterator[Site]:
    name = f"rows_{rows}"
    urls = postgres.cluster.database(name)
    with TemporaryDirectory() as folder:
        env = {
            "BACKSTAY_DATABASE_URL": urls.app_url,
            "BACKSTAY_ADMIN_DATABASE_URL": urls.admin_url,
            "BACKSTAY_MASTER_KEY": new_master_key(),
            "BACKSTAY_EGRESS_ALLOW": "127.0.0.1/32",
            "BACKSTAY_FILES": folder,
            "BACKSTAY_PUBLIC_URL": "http://127.0.0.1",
        }
        await run(_COMMAND, "migrate", env=env)
        tenant = json.loads(await run(_COMMAND, "tenants", "create", "bench", env=env))
        await _fill(postgres, name, tenant["id"], rows)
        async with AsyncExitStack() as stack:
            enter = stack.enter_async_context
            url, _ = await enter(serving(_COMMAND, "serve", "--port", env=env))

            async def client(credential: str) -> aiohttp.ClientSession:
                return await enter(open_client(url, {"Authorization": f"Bearer {credential}"}))

            clients = {_KEY: await client(tenant["api_key"])}
            await _set_up(clients[_KEY], upstream_url, rows)
            for user in _USERS:
                token = await _call(clients[_KEY], "POST", f"/v1/users/{user}/tokens", {})
                clients[user] = await client(token["token"])
            database = Database(urls.app_url)
            stack.push_async_callback(database.close)
            superuser = await enter(_superuser(postgres, name))
            yield Site(rows, tenant["id"], clients, _landmarks(rows), superuser, database)
        if rows == min(_SIZES):  # the same script made the other, whose audit would take a minute
            await run(_COMMAND, "audit", env=env)
    async with connect(postgres.cluster.superuser_url) as superuser:
        await superuser.execute(f"DROP DATABASE {name} WITH (FORCE)")


@asynccontextmanager
async def _superuser(postgres: Postgres, name: str) -> AsyncIterator[asyncpg.Connection]:
    async with connect(postgres.cluster.superuser_url, name) as superuser:
        await superuser.execute("SET search_path = backstay")
        yield superuser


async def _fill(postgres: Postgres, name: str, tenant_id: str, rows: int) -> None:
    async def execute(sql: str) -> None:
        async with _superuser(postgres, name) as superuser:
            await superuser.execute(
                f"""
                SET bench.tenant = '{tenant_id}'; SET bench.rows = {rows};
                SET work_mem = '256MB'; SET jit = off;
                SET session_replication_role = replica  -- foreign keys go unchecked
                """
            )
            await superuser.execute(sql)

    script, *parts = files("benchmarks").joinpath("million_rows.sql").read_text().split("-- part:")
    await execute(script)
    await asyncio.gather(*(execute(f"--{part}") for part in parts))
    await execute("DROP TABLE script, top_ups CASCADE")
    await execute("VACUUM ANALYZE")  # or autovacuum would do it during the measurement
    await execute("CHECKPOINT")


async def _set_up(http: aiohttp.ClientSession, upstream_url: str, rows: int) -> None:
    provider = {"protocol": "openai_chat", "base_url": f"{upstream_url}/v1", "api_key": "unused"}
    await _call(http, "PUT", "/v1/providers/scripted", provider)
    await _call(http, "PUT", "/v1/models/scripted", _MODEL)
    for user in _USERS:
        await _call(http, "POST", f"/v1/users/{user}/grants", {"amount_micros": CREDIT_MICROS})
    await _call(http, "POST", f"/v1/ledger/{_id('ent', rows // 2)}/refund", {"amount_micros": 1})


def _landmarks(rows: int) -> dict[str, object]:
    now, oldest = datetime.now(UTC), rows // 2
    old = oldest + 10  # the heavy user's first turn outside the long session
    long_turns = rows // 200
    return {
        "deep": write_cursor((now - timedelta(days=60), "")),
        "late_message": write_cursor(long_turns * 2 - 100),
        "late_event": long_turns * 4 - 3,
        "exported_ledger": write_cursor(("ledger", now - _SPAN, "", "")),
        "oldest": oldest,
        "old_sitting": old // 5,
        "old_session": _id("ses", old // 5),
        "old_turn": _id("turn", old),
        "old_grant": _id("grant", 0),
        "period_of_2000": f"from={_time(now - _SPAN * 2000 / rows - _DAY)}&to={_time(now - _DAY)}",
    }


def _id(prefix: str, number: int) -> str:
    return f"{prefix}_{number:030}"


def _time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"


async def _call(http: aiohttp.ClientSession, method: str, path: str, body: object) -> Any:
    async with http.request(method, path, json=body) as response:
        return await response.json()
