"""Keeping a user's tokens alive, and letting them go."""

import asyncio

import pytest
from aiohttp import web

from tests.support.provider import Gate
from tests.support.service import (
    FILE_ISSUE,
    Service,
    begin,
    connect,
    finish,
    query_of,
    run,
    sign_in,
    to_provider,
)


@pytest.fixture
async def connection(app, service):
    await service.offer(app)
    return f"/v1/connections/{(await connect(app))['id']}"


async def test_five_calls_in_two_processes_make_one_refresh(own, new_app, service):
    servers = [await own.serve(), await own.serve()]
    app = await new_app(own)
    await service.offer(app)
    await connect(app)
    await own.move_clock(hours=2)
    service.expire_access_tokens()
    service.upsets["/token"].append(gate := Gate())

    five = asyncio.gather(*(run(app.via(servers[n % 2])) for n in range(5)))
    await gate.reached()
    await own.until("SELECT count(*) = 5 FROM tool_runs WHERE status = 'running'")
    gate.open()

    assert [each["status"] for each in await five] == ["succeeded"] * 5
    assert (len(service.refreshes), len(service.seen("/me"))) == (1, 5)


async def test_a_401_gets_one_refresh_and_one_retry(app, service, connection):
    service.expire_access_tokens()

    assert (await run(app, FILE_ISSUE))["status"] == "succeeded"

    assert (len(service.refreshes), len(service.issues)) == (1, 1)


async def test_a_second_401_is_an_outage_and_the_rotated_token_is_kept(app, service, connection):
    service.upsets["/me"].extend(web.Response(status=401) for _ in range(2))

    failed = await run(app)

    assert (failed["status"], failed["error"]["code"]) == ("failed", "connector_unavailable")
    assert (len(service.seen("/me")), (await app.get(connection))["status"]) == (2, "active")
    service.expire_access_tokens()
    assert (await run(app))["status"] == "succeeded"


@pytest.mark.parametrize("status", [500, 429])
async def test_a_refresh_that_meets_an_outage_is_tried_again_later(
    app, service, connection, status
):
    service.expire_access_tokens()
    service.upsets["/token"].append(web.Response(status=status))

    failed = await run(app, FILE_ISSUE)

    assert (failed["status"], failed["error"]["code"]) == ("failed", "connector_unavailable")
    assert (await run(app))["status"] == "succeeded"


async def test_a_dead_refresh_token_parks_the_run_until_the_user_reconnects(
    app, service, connection
):
    await service.offer(app, price_micros=40)
    service.valid.clear()

    parked = await run(app, FILE_ISSUE)

    assert (await app.get(connection))["status"] == "needs_reconnect"
    assert (await app.balance())["held_micros"] == 0
    await finish(app, parked["waiting_for"][0]["connect_url"])
    done = await app.get(f"/v1/tool-runs/{parked['id']}?wait=25")
    assert (done["status"], len(service.issues), await app.charges()) == ("succeeded", 1, [40])


async def test_a_slow_refresh_never_overwrites_a_newer_sign_in(app, service, connection):
    service.expire_access_tokens()
    service.upsets["/token"].append(gate := Gate())
    slow = asyncio.create_task(run(app))
    await gate.reached()

    service.account = "bob"
    await finish(app, (await app.post(f"{connection}/reconnect"))["connect_url"])
    gate.open()

    assert (await slow)["output"]["account"] == (await run(app))["output"]["account"] == "bob"


async def test_a_cancel_during_a_refresh_does_not_lose_the_new_token(app, service, connection):
    service.life_seconds = 0.001
    await finish(app, (await app.post(f"{connection}/reconnect"))["connect_url"])
    service.life_seconds = 3600
    service.upsets["/token"].append(gate := Gate())
    started = await app.post("/v1/tool-runs", {"user": "u1", "tool": "hub__whoami", "input": {}})
    await gate.reached()

    await app.post(f"/v1/tool-runs/{started['id']}/cancel")
    gate.open()

    assert (await app.get(f"/v1/tool-runs/{started['id']}?wait=25"))["status"] == "cancelled"
    assert ((await run(app))["status"], len(service.refreshes)) == ("succeeded", 1)


def lacking(scope):
    challenge = f'Bearer error="insufficient_scope", scope="{scope}"'
    return web.Response(status=403, headers={"www-authenticate": challenge})


async def test_a_missing_scope_is_asked_for_with_the_old_ones_and_only_once(
    app, service, connection
):
    service.upsets["/issues"].extend([lacking("write"), lacking("write")])

    parked = await run(app, FILE_ISSUE)
    assert (await run(app))["status"] == "succeeded"
    await finish(app, parked["waiting_for"][0]["connect_url"])

    assert service.seen("/authorize")[-1]["scope"] == "read write"
    refused = await app.get(f"/v1/tool-runs/{parked['id']}?wait=25")
    assert (refused["status"], "permission" in refused["error"]["detail"]) == ("failed", True)


@pytest.mark.parametrize("moved", ["url", "token_url"])
async def test_stored_tokens_and_secrets_never_go_to_a_new_address(app, service, connection, moved):
    halfway = await sign_in(app, (await begin(app))["connect_url"])
    async with Service() as elsewhere:
        auth = {name: value for name, value in service.auth.items() if name != "client_secret"}
        if moved == "url":
            edited = await service.offer(app, url=elsewhere.url, auth=auth)
        else:
            edited = await service.offer(app, auth=auth | {"token_url": f"{elsewhere.url}/token"})

        body = {"user": "u1", "code": halfway["code"]}
        await app.post(f"/v1/connections/{halfway['connection']}/confirm", body, expect=400)
        assert (await run(app))["waiting_for"][0]["reason"] == "connection"

        assert elsewhere.requests == []
    assert (await app.get(connection))["status"] == "needs_reconnect"
    assert edited["has_client_secret"] == (moved == "url")


@pytest.mark.parametrize("moved", ["revocation_url", "url and type"])
async def test_stored_tokens_are_not_revoked_or_used_as_a_key_at_a_new_address(
    app, service, connection, moved
):
    async with Service() as elsewhere:
        if moved == "revocation_url":
            await service.offer(app, auth=service.auth | {moved: f"{elsewhere.url}/revoke"})
        else:
            await service.offer(app, url=elsewhere.url, auth={"type": "api_key"})
        await run(app)
        await app.delete(connection)

    assert elsewhere.requests == []


async def test_one_providers_scopes_are_not_asked_of_the_next(app, service, connection):
    async with Service() as elsewhere:
        await elsewhere.offer(app, auth=elsewhere.auth | {"scopes": ["files"]})

        await finish(app, (await run(app))["waiting_for"][0]["connect_url"])

    assert elsewhere.seen("/authorize")[0]["scope"] == "files"


async def test_a_key_that_is_an_ordinary_word_is_redacted_like_any_other(app, service):
    service.valid = {"output": "ann"}
    await service.offer(app, auth={"type": "api_key"})
    await app.post("/v1/users/u1/connections", {"connector": "hub", "api_key": "output"})

    assert (await run(app))["output"]["echo"] == "You sent [redacted]."


async def test_other_edits_keep_connections_and_a_new_client_secret_is_used(
    app, service, connection
):
    auth = service.auth | {"client_secret": "client-secret-2", "scopes": ["read", "more"]}
    await service.offer(app, auth=auth, price_micros=1)
    service.expire_access_tokens()

    assert (await run(app))["status"] == "succeeded"

    assert service.refreshes[0]["client_secret"] == "client-secret-2"
    link = (await begin(app))["connect_url"]
    assert query_of(await to_provider(app, link))["scope"] == "read more"


async def test_deleting_a_connection_revokes_the_refresh_token_first(app, service, connection):
    await app.delete(connection, expect=204)

    hints = [form["token_type_hint"] for form in service.seen("/revoke")]
    assert (hints, service.valid) == (["refresh_token", "access_token"], {})
    assert (await app.get(connection))["status"] == "revoked"
    assert (await run(app))["waiting_for"][0]["reason"] == "connection"


async def test_a_provider_that_is_down_is_told_of_a_revocation_later(own, new_app, service):
    await own.serve()
    app = await new_app(own)
    await service.offer(app)
    service.upsets["/revoke"].append(web.Response(status=503))
    await app.delete(f"/v1/connections/{(await connect(app))['id']}", expect=204)
    assert service.valid

    await own.move_clock(minutes=2)

    await own.until("SELECT count(*) = 0 FROM revocations")
    assert service.valid == {}


async def test_a_token_that_does_not_decrypt_is_an_error_and_is_left_alone(
    shared, app, service, connection
):
    sql = "UPDATE connections SET sealed_credential = 'x' WHERE tenant_id = $1"
    await shared.sql(sql, app.tenant_id)

    assert (await run(app))["error"]["code"] == "secret_unreadable"

    assert (await app.get(connection))["status"] == "active"


@pytest.mark.parametrize("path", ["/v1/connections/{}", "/v1/users/u1"])
@pytest.mark.parametrize(
    "spoil", ["connections SET sealed_credential", "connectors SET sealed_client_secret"]
)
async def test_a_secret_that_does_not_decrypt_stops_only_the_revocation_and_that_is_logged(
    shared, new_app, service, spoil, path
):
    app = await new_app(shared)
    await service.offer(app)
    id = (await connect(app))["id"]
    await shared.sql(f"UPDATE {spoil} = 'x' WHERE tenant_id = $1", app.tenant_id)

    await app.delete(path.format(id), expect=204)

    sql = "SELECT FROM connections WHERE id = $1 AND sealed_credential IS NOT NULL"
    assert (await shared.sql(sql, id), service.seen("/revoke")) == ([], [])
    logged = await shared.servers[0].logged(f"(?s)not revoked.*secret_unreadable.*{id}")
    assert not any(secret in logged[0] for secret in [*service.valid, "client-secret-1"])
