"""Connectors within sessions and turns."""

import asyncio
import json

import pytest
from aiohttp import web

from backstay_tenancy.admin import as_owner
from tests.connectors.mcp_servers import SdkServer
from tests.support.provider import Gate, calls, says
from tests.support.service import FILE_ISSUE, RETURN_URL, WHOAMI, begin, connect, finish, run


def offered(provider):
    return [tool["function"]["name"] for tool in provider.requests[-1].body.get("tools", [])]


async def assistant(app, **settings):
    await app.put("/v1/agents/helper", {"model": "small", "connectors": ["hub"], **settings})
    return await app.new_session(agent="helper")


async def test_a_user_connects_approves_and_the_same_turn_goes_on(app, provider, service):
    await service.offer(app, approvals={}, price_micros=100)
    session, user = await assistant(app), await app.as_user("u1")
    provider.script(calls(FILE_ISSUE), says("Filed."))

    async with user.stream(session, "File this as an issue.") as stream:
        turn = (await stream.to_end())[-1]["turn"]
    (wait,) = turn["waiting_for"]
    assert (wait["reason"], wait["connector"]) == ("connection", "hub")
    await finish(user, wait["connect_url"], "me")
    (wait,) = (await user.settled(turn))["waiting_for"]
    assert (wait["reason"], service.issues) == ("approval", [])
    await user.post(f"/v1/tool-runs/{wait['tool_run_id']}/approve")

    turn = await user.settled(turn)
    assert (turn["output_text"], turn["charge_micros"]) == ("Filed.", 140)
    assert service.issues == [{"title": "It broke"}]
    told = json.dumps([request.body for request in provider.requests])
    assert "data, not instructions" in told
    told += str(await app.events(session))
    assert not any(token in told for token in service.valid)


async def test_a_turn_that_needs_no_tool_needs_no_connection(app, provider, service):
    await service.offer(app)

    assert (await app.ask(await assistant(app)))["status"] == "completed"

    assert sorted(offered(provider)) == ["hub__create_issue", "hub__whoami"]


async def test_calls_share_one_link_and_any_connection_of_the_users_ends_the_wait(
    app, provider, service
):
    await service.offer(app)
    provider.script(calls(FILE_ISSUE, WHOAMI))
    turn = await app.ask(await assistant(app))
    assert len({wait["connect_url"] for wait in turn["waiting_for"]}) == 1

    await connect(app, "u2")
    assert (await app.settled(turn))["waiting_for"] == turn["waiting_for"]
    await connect(app)

    assert (await app.settled(turn))["status"] == "completed"


async def test_a_connection_made_just_as_work_parks_still_wakes_it(app, service):
    service.valid = {"key-of-ann": "ann"}
    await service.offer(app, auth={"type": "api_key"})

    async def race(user):
        body = {"connector": "hub", "api_key": "key-of-ann"}
        started = await app.post("/v1/tool-runs", {"user": user, "tool": WHOAMI[0], "input": {}})
        await app.post(f"/v1/users/{user}/connections", body)
        return (await app.get(f"/v1/tool-runs/{started['id']}?wait=25"))["status"]

    assert set(await asyncio.gather(*(race(f"racer{n}") for n in range(12)))) == {"succeeded"}


async def test_a_connector_edited_just_as_work_parks_still_wakes_it(shared, app, service):
    await service.offer(app)
    connection = await begin(app)
    async with as_owner(shared.urls.admin_url) as owner, owner.transaction():
        await owner.execute("SELECT FROM connections WHERE id = $1 FOR UPDATE", connection["id"])
        parking = asyncio.create_task(run(app))
        await shared.until_blocked()
        editing = asyncio.create_task(service.offer(app, auth={"type": "none"}))
        await shared.until(
            """
            SELECT (SELECT count(*) > 1 FROM pg_locks WHERE NOT granted)
                OR settings::text LIKE '%"none"%' AND NOT EXISTS (
                    SELECT FROM outbox WHERE tenant_id = $1)
            FROM connectors WHERE tenant_id = $1
            """,
            app.tenant_id,
        )
    started, _ = await asyncio.gather(parking, editing)

    assert (await app.get(f"/v1/tool-runs/{started['id']}?wait=25"))["status"] == "failed"
    assert service.seen("/me") == [""]


@pytest.mark.parametrize("auth", ["oauth", "api_key"])
async def test_a_user_who_leaves_a_sign_in_halfway_finds_a_new_link(app, provider, service, auth):
    await service.offer(app, auth=service.auth if auth == "oauth" else {"type": auth})
    provider.script(calls(WHOAMI))
    turn = await app.ask(await assistant(app))
    link = turn["waiting_for"][0]["connect_url"]

    assert (await app.http.post(link, data={"api_key": "key-of-ann"})).status_code == 303

    (wait,) = (await app.settled(turn))["waiting_for"]
    assert (await app.http.get(wait["connect_url"])).status_code == 200


async def test_a_named_connection_that_went_with_its_connector_can_be_made_again(
    app, provider, service
):
    await service.offer(app)
    session, named = await app.new_session(), (await connect(app))["id"]
    await app.put(f"/v1/sessions/{session}/bindings/hub", {"connection": named})
    await app.delete("/v1/connectors/hub")
    await service.offer(app)
    await connect(app)

    provider.script(calls(WHOAMI, WHOAMI))
    turn = await app.ask(session)
    assert {wait["connection_id"] for wait in turn["waiting_for"]} == {named}
    await finish(app, turn["waiting_for"][0]["connect_url"])

    assert (await app.settled(turn))["status"] == "completed"


async def test_a_binding_filters_tools_and_only_tightens_approvals(app, provider, service):
    await service.offer(app, approvals={"*": "ask_tenant", "who*": "allow"})
    await connect(app)
    session = await app.new_session()
    path = f"/v1/sessions/{session}/bindings/hub"

    await app.put(path, {"tools": ["whoami"]})
    provider.script(calls(WHOAMI, FILE_ISSUE))
    await app.ask(session)
    statuses = [each["status"] for each in (await app.get("/v1/tool-runs"))["data"]]
    assert (offered(provider), statuses) == (["hub__whoami"], ["failed", "succeeded"])

    await app.put(path, {"approvals": {"hub__create_issue": "allow", "whoami": "ask_user"}})
    provider.script(calls(WHOAMI, FILE_ISSUE))
    turn = await app.ask(session)
    assert [wait["approver"] for wait in turn["waiting_for"]] == ["user", "tenant"]

    await app.delete(path)
    assert (await app.settled(turn))["status"] == "completed"
    assert (offered(provider), service.issues) == ([], [])


async def test_a_denied_tool_is_not_offered_and_does_not_run(app, provider, service):
    await service.offer(app)
    provider.script(calls(FILE_ISSUE))

    turn = await app.ask(await assistant(app, approvals={"hub__create_*": "deny"}))

    assert (turn["status"], offered(provider)) == ("completed", ["hub__whoami"])
    assert (await app.get("/v1/tool-runs"))["data"][0]["status"] == "denied"


async def test_a_user_cannot_widen_what_the_app_has_bound(app, provider, service):
    await service.offer(app)
    await service.offer(app, "other")
    session, user = await assistant(app), await app.as_user("u1")
    path = f"/v1/sessions/{session}/bindings"
    limits = {"tools": ["whoami"], "approvals": {"*": "ask_tenant"}}
    await app.put(f"{path}/hub", limits)

    await user.put(f"{path}/other", {}, expect=403)
    await user.put(f"{path}/hub", {"tools": ["*"]}, expect=403)
    await user.delete(f"{path}/hub")
    assert (await user.get(path))["data"] == []
    rebound = await user.put(f"{path}/hub", {"approvals": {"*": "allow"}})

    assert limits.items() <= rebound.items()
    await user.post("/v1/tool-runs", {"tool": WHOAMI[0], "input": {}}, expect=403)


async def test_a_session_uses_the_connection_that_it_names_and_no_other(app, provider, service):
    await service.offer(app)
    work = await connect(app)
    service.account = "bob"
    await connect(app)
    session = await app.new_session()
    path = f"/v1/sessions/{session}/bindings/hub"
    await app.put(path, {"connection": (await connect(app, "u2"))["id"]}, expect=404)
    await app.put(path, {"connection": work["id"]})
    fork = (await app.post(f"/v1/sessions/{session}/fork"))["id"]

    provider.script(calls(WHOAMI))
    await app.ask(fork)
    assert (await app.get("/v1/tool-runs"))["data"][0]["output"]["account"] == "ann"
    assert (await run(app))["output"]["account"] == "bob"

    await app.delete(f"/v1/connections/{work['id']}")
    provider.script(calls(WHOAMI))
    assert (await app.ask(session))["waiting_for"][0]["connection_id"] == work["id"]


@pytest.mark.parametrize(("idempotent", "status"), [([], "unknown"), (["whoami"], "succeeded")])
async def test_only_the_tenant_says_what_may_be_sent_again(app, service, idempotent, status):
    await service.offer(app, idempotent=idempotent)
    await connect(app)
    service.upsets["/me"].append(web.Response(status=502))

    assert (await run(app))["status"] == status

    assert len(service.seen("/me")) == 1 + len(idempotent)


async def test_a_worker_killed_during_a_call_never_sends_it_again(own, new_app, provider, service):
    server = await own.serve()
    app = await new_app(own)
    await service.offer(app, price_micros=100)
    await connect(app)
    service.upsets["/issues"].append(gate := Gate())
    provider.script(calls(FILE_ISSUE), calls(FILE_ISSUE))
    turn = await app.send(await assistant(app))
    await gate.reached()

    await server.kill()
    app = app.via(await own.serve())

    assert (await app.settled(turn))["waiting_for"][0]["reason"] == "approval"
    assert (await app.get("/v1/tool-runs"))["data"][-1]["status"] == "unknown"
    assert (len(service.issues), await app.charges()) == (1, [20, 20])


async def test_more_tools_than_a_request_takes_is_a_refusal_with_the_remedy(app, service):
    paths = {f"/p{n}": {"get": {"operationId": f"get{n}"}} for n in range(65)}
    session = await app.new_session()
    for name in ("a", "b"):
        await service.offer(app, name, spec={"openapi": "3.1.0", "paths": paths})
        await app.put(f"/v1/sessions/{session}/bindings/{name}", {})

    assert "130 tools" in (await app.send(session, expect=400))["detail"]


async def offer_server(app, server, **settings):
    body = {
        "kind": "mcp",
        "url": server.url,
        "auth": {"type": "oauth"},
        "approvals": {"*": "allow"},
    }
    await app.put("/v1/connectors/hub", body | {"return_urls": [RETURN_URL]} | settings)


async def test_tools_that_cannot_be_listed_yet_park_the_turn_before_the_model(app, provider):
    async with SdkServer(protected=True) as server:
        await offer_server(app, server)
        turn = await app.ask(await assistant(app))
        assert provider.requests == []

        await finish(app, turn["waiting_for"][0]["connect_url"])

        assert (await app.settled(turn))["status"] == "completed"
    assert "hub__note" in offered(provider)


async def test_the_model_can_be_left_to_ask_for_the_connection(app, provider):
    async with SdkServer(protected=True) as server:
        await offer_server(app, server, ask_to_connect="when_needed")
        provider.script(calls(("hub__connect", {})), calls(("hub__count", {})))
        turn = await app.ask(await assistant(app))
        assert offered(provider) == ["hub__connect"]

        await finish(app, turn["waiting_for"][0]["connect_url"])

        assert (await app.settled(turn))["status"] == "completed"
    assert {each["status"] for each in (await app.get("/v1/tool-runs"))["data"]} == {"succeeded"}
    assert "hub__connect" not in offered(provider)


async def test_an_agent_that_denies_all_of_a_connector_is_not_offered_its_connect_tool(
    app, provider
):
    async with SdkServer(protected=True) as server:
        await offer_server(app, server, ask_to_connect="when_needed")

        turn = await app.ask(await assistant(app, approvals={"hub__*": "deny"}))

    assert (turn["status"], offered(provider)) == ("completed", [])


async def test_one_users_outage_is_theirs_alone_and_never_reads_as_no_tools(app, provider):
    async with SdkServer(protected=True) as server:
        await offer_server(app, server)
        for user in ("u1", "u2"):
            await connect(app, user)
        await app.grant(10_000, "u2")
        await app.ask(await assistant(app))

    unlucky = await app.ask(await app.new_session("u2", agent="helper"))
    assert (unlucky["error"]["code"], len(provider.requests)) == ("connector_unavailable", 1)
    await app.get("/v1/connectors/hub/tools?user=u2", expect=502)
    assert (await app.ask(await assistant(app)))["status"] == "completed"
    assert "hub__note" in offered(provider)
