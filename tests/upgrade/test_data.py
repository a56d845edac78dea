"""A release stores every kind of data and is killed at work. The checkout then takes its place.

It all happens once for `serve` and once for `dev`, and each test looks at one part of the result.
"""

import base64
import copy
import json
import re
from types import SimpleNamespace

import pytest
from standardwebhooks import Webhook

from tests.support.client import Client, types
from tests.support.files import send_bytes
from tests.support.provider import http_error, says
from tests.support.service import WHOAMI, finish, query_of, run
from tests.upgrade import snapshots
from tests.upgrade.deployments import Dev, Served
from tests.upgrade.intended import assert_intended
from tests.upgrade.interrupted_work import empty_places, end_downtime, interrupt_work
from tests.upgrade.outside import CALL, CREDIT, Outside
from tests.upgrade.stored_data import SEARCHES, SIGNATURE, SUMMARY, store_data
from tests.upgrade.versions import CHECKOUT

pytestmark = [pytest.mark.upgrade, pytest.mark.timeout(600)]

TOOL = 100  # the price of a run of the tenant's own tools, in micros


@pytest.fixture(scope="module", params=["serve", "dev"])
async def upgraded(request, release, cluster, http, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "serve":
        urls = cluster.database(folder.name, with_pgvector=False)
        deployment = Served(folder, http, urls, cluster.superuser_url)
    else:
        deployment = Dev(folder, http)
    async with Outside() as outside, deployment:
        await deployment.start(release)
        kept = await store_data(await deployment.first_tenant(release), outside)
        await deployment.until("SELECT count(*) = 0 FROM jobs WHERE waiting_for IS NULL")
        found = await snapshots.find_paths(kept.app, release.openapi())
        paths = [*(path for paths in found.values() for path in paths), *kept.other_paths]
        readers = (kept.app, kept.user)
        before = [await snapshots.read(reader, paths) for reader in readers]
        work = await interrupt_work(deployment, release, outside)

        await deployment.start(CHECKOUT)
        await end_downtime(deployment)
        after = [await snapshots.read(reader, paths) for reader in readers]
        yield SimpleNamespace(
            deployment=deployment, outside=outside, kept=kept, work=work,
            found=found, before=before, after=after,
        )  # fmt: skip


@pytest.fixture
def kept(upgraded):
    return upgraded.kept


@pytest.fixture
def model(upgraded):
    return upgraded.outside.model


@pytest.fixture
async def work(upgraded):
    """The interrupted work, once the checkout has nothing left to do for its tenant."""
    await upgraded.deployment.until(
        """
        SELECT NOT EXISTS (SELECT FROM schedules WHERE tenant_id = $1 AND last_run_at IS NULL)
            AND NOT EXISTS (SELECT FROM jobs WHERE tenant_id = $1)
            AND NOT EXISTS (SELECT FROM outbox WHERE tenant_id = $1 AND due_at < clock() + '5 min')
        """,
        upgraded.work.app.tenant_id,
    )
    return upgraded.work


# The release stored everything.


async def test_every_table_and_every_column_for_secrets_was_filled(upgraded):
    assert upgraded.work.empty == []

    await upgraded.deployment.sql("CREATE TABLE unfilled (sealed_key bytea)")
    empty = await empty_places(upgraded.deployment)
    await upgraded.deployment.sql("DROP TABLE unfilled")
    assert {"unfilled.*", "unfilled.sealed_key"} <= set(empty)


def test_the_outbox_held_every_kind_of_row_that_the_release_handles(upgraded, release):
    handled = re.findall(r"outbox\.handle\w*\((?:\w+\.)*(\w+),", release.python_source())

    assert upgraded.work.outbox_kinds == set(handled)


def test_every_operation_that_reads_found_something(upgraded):
    assert [template for template, paths in upgraded.found.items() if not paths] == []


# What was stored.


def test_everything_reads_back_the_same_for_the_tenant_and_for_a_user(upgraded):
    for before, after in zip(upgraded.before, upgraded.after, strict=True):
        assert_intended(snapshots.changes(before, after))


def test_the_comparison_notices_a_lost_field_a_changed_value_and_a_lost_item(upgraded):
    before = upgraded.before[0]
    after = copy.deepcopy(before)
    del after["/v1/tenant"]["currency"]
    after["/v1/tenant"]["a_new_field"] = 1
    after["/v1/users/u1/balance"]["balance_micros"] += 1
    after["/v1/files"]["data"].pop()

    places = {line.partition(" ")[0] for line in snapshots.changes(before, after)}

    assert places == {"/v1/tenant", "/v1/users/u1/balance", "/v1/files"}


async def test_a_repeated_idempotency_key_gives_what_it_made_and_makes_nothing(kept, model):
    calls, ledger = len(model.asked(SEARCHES["cafe"])), await kept.app.ledger()

    for client, path, body, key, first in kept.keyed:
        repeat = await client.request("POST", path, body, key=key)
        assert repeat.is_success, (path, repeat.text)
        assert repeat.json()["id"] == first["id"], path
        assert repeat.headers["idempotent-replayed"] == "true", path

    assert (len(model.asked(SEARCHES["cafe"])), await kept.app.ledger()) == (calls, ledger)


async def test_old_sessions_and_memories_are_found_by_search(kept):
    for word, session in kept.found_by.items():
        hits = await kept.user.get("/v1/sessions", params={"q": word})
        assert [hit["id"] for hit in hits["data"]] == [session], word
    memories = await kept.user.get("/v1/users/me/memories?q=peanuts")
    assert [memory["name"] for memory in memories["data"]] == ["diet"]


async def test_keys_and_tokens_work_as_they_did(kept):
    second = Client(kept.app.http, kept.app.url, kept.second_key["key"])

    for client in (second, kept.user, kept.signed_in_user):
        assert (await client.get("/v1/users/u1/balance"))["balance_micros"] > 0
    await kept.erased_user.get("/v1/sessions", expect=401)


async def test_old_links_download_files_and_finish_an_upload(kept, http):
    for name, file in kept.files.items():
        now = await kept.app.get(f"/v1/files/{file['id']}")
        for link in (file["download_url"], now["download_url"]):
            assert (await http.get(link)).content == kept.contents[name], name

    assert (await send_bytes(kept.app, kept.pending_file, kept.contents["photo.png"])).is_success
    parts = [{"type": "file", "file_id": kept.pending_file["id"]}]
    assert (await kept.app.ask(await kept.app.new_session(), parts))["status"] == "completed"


async def test_old_attachments_still_reach_the_model(kept, model):
    for name, sign in (("photo.png", "data:image/"), ("report.pdf", "data:application/pdf")):
        await kept.app.ask(kept.file_sessions[name], f"Again, {name}")
        (request,) = model.asked(f"Again, {name}")
        assert sign in str(request["messages"]), name


async def test_a_chat_with_a_damaged_image_goes_on(kept, model):
    damaged = base64.b64encode(kept.contents["damaged.png"]).decode()
    usual, refusal = model.default, http_error(400, "Could not process image")
    model.default = lambda body: refusal if damaged in str(body) else says("Done.")
    try:
        turn = await kept.app.ask(kept.file_sessions["damaged.png"], "Never mind")
    finally:
        model.default = usual

    assert (turn["status"], turn["error"]) == ("completed", None)


async def test_the_model_is_sent_the_history_that_the_release_would_have_sent(kept, model):
    async def prompt_of(session):
        await kept.app.ask(session, "Go on")
        return json.dumps(model.requests[-1].body)

    with_tools = await prompt_of(kept.with_tools)
    assert all(each in with_tools for each in ("Be brief and kind.", "diet", "sum.txt", "ann"))
    assert model.requests[-1].headers["authorization"] == "Bearer sk-test"
    assert model.requests[-1].headers["x-account"] == "sealed-header"
    compacted = await prompt_of(kept.compacted)
    assert SUMMARY in compacted and "Shrouds" not in compacted
    retried = await prompt_of(kept.retried)
    assert "Try" in retried and "was replaced" not in retried
    for protocol, session in kept.reasoned.items():
        prompt = await prompt_of(session)
        assert "Thought out." in prompt and SIGNATURE in prompt, protocol


async def test_every_idle_session_takes_a_new_turn(upgraded, kept):
    sessions = upgraded.before[0]["/v1/sessions"]["data"]
    idle = [each for each in sessions if not each["active_turn_id"]]

    turns = [await kept.app.ask(session["id"], "Hello again") for session in idle]

    assert len(turns) > 20
    assert [turn for turn in turns if turn["status"] != "completed"] == []


async def test_a_use_chat_post_attaches_to_its_old_turn_and_the_chat_goes_on(kept, model):
    message = {"id": "m2", "role": "user", "parts": [{"type": "text", "text": "More useChat"}]}
    longer = kept.chat | {"messages": [*kept.chat["messages"], message]}

    for post in (kept.chat, longer):
        assert "Done." in (await kept.user.request("POST", "/v1/chat", post)).text

    assert len(model.asked("From useChat")) == 1
    assert "data:image/" in str(model.asked("More useChat"))


async def test_an_old_response_takes_its_functions_output(kept, model):
    (call,) = kept.function_call["output"]
    output = {"type": "function_call_output", "call_id": call["call_id"], "output": "Sunny"}
    body = {"previous_response_id": kept.function_call["id"], "input": [output]}

    response = await kept.app.post("/openai/v1/responses", kept.function_request | body)

    assert response["status"] == "completed"
    assert "Sunny" in str(model.asked("Call my function")[1])


async def test_connections_work_with_their_stored_and_refreshed_credentials(upgraded, kept):
    upgraded.outside.service.valid = {
        token: account
        for token, account in upgraded.outside.service.valid.items()
        if not token.startswith("access")
    }

    for call in (WHOAMI, ("keyed__whoami", {}), ("notes__count", {})):
        done = await run(kept.app, call)
        assert (done["status"], done["error"]) == ("succeeded", None), call


async def test_a_sign_in_that_was_begun_can_be_finished(kept, http):
    unopened = await finish(kept.app, kept.unopened_link, "unopened")
    callback = (await http.get(kept.consent_page)).headers["location"]
    back = query_of((await http.get(callback)).headers["location"])
    confirmation = {"user": "halfway", "code": back["code"]}
    halfway = await kept.app.post(f"/v1/connections/{back['connection']}/confirm", confirmation)

    assert (unopened["status"], halfway["status"]) == ("active", "active")


async def test_a_checkout_that_was_opened_can_be_paid(kept):
    kept.shop.account.pay(kept.open_checkout)
    await kept.shop.deliver_all()

    assert (await kept.app.balance("late-buyer"))["balance_micros"] == 2_000_000


# Turns that were waiting for somebody.


async def ended(app, turn):
    """A turn that has been answered may still show its old wait for a moment."""
    endings = ("turn.completed", "turn.failed", "turn.cancelled")
    event = await app.until_event(
        turn["session_id"],
        lambda event: event["type"] in endings and event["turn_id"] == turn["id"],
    )
    return event["turn"]


@pytest.mark.parametrize(("reason", "calls"), [("approval", 2), ("children", 4)])
async def test_an_approval_runs_its_tool_once(upgraded, kept, reason, calls):
    turn = kept.waiting[reason]

    await kept.app.post(f"/v1/tool-runs/{turn['waiting_for'][-1]['tool_run_id']}/approve")

    assert (await ended(kept.app, turn))["output_text"] == "Done."
    (request,) = upgraded.outside.tool_calls(reason)
    assert sorted(await kept.app.charges(reason)) == [CALL] * calls + [TOOL]
    signed = json.dumps(request.body, separators=(",", ":"))
    Webhook(kept.tool_secret).verify(signed, dict(request.headers))


async def test_a_client_tool_takes_its_result(kept, model):
    turn = kept.waiting["client_tool"]
    path = f"/v1/tool-runs/{turn['waiting_for'][0]['tool_run_id']}/result"

    await kept.app.post(path, {"output": "teal"})

    assert (await ended(kept.app, turn))["output_text"] == "Done."
    assert ["teal" in str(body) for body in model.asked("client_tool")] == [False, True]
    assert await kept.app.charges("client_tool") == [CALL, CALL]


async def test_a_turn_goes_on_once_its_old_connect_link_is_used(kept):
    turn = kept.waiting["connection"]

    await finish(kept.app, turn["waiting_for"][0]["connect_url"], "connection")

    assert (await ended(kept.app, turn))["output_text"] == "Done."
    assert await kept.app.charges("connection") == [CALL, CALL]


async def test_a_turn_goes_on_once_it_has_credit(kept):
    await kept.app.grant(CREDIT, "credit")

    assert (await ended(kept.app, kept.waiting["credit"]))["output_text"] == "Done."
    assert await kept.app.charges("credit") == [1000, 5]


# Work that was interrupted.


@pytest.mark.parametrize(
    ("name", "model_calls", "charges"),
    [
        ("cut-off", 2, [CALL, CALL]),  # The second charge is for the turn queued behind it.
        ("delegating", 2, [CALL] * 3),
        ("child-ended", 2, [CALL] * 4),
        ("side-effect", 2, [CALL, CALL]),
        ("idempotent", 2, [CALL, TOOL, CALL]),
        ("credited", 2, [1000, 5]),
        ("connected", 2, [CALL, CALL]),
        ("in-line", 1, [CALL]),
    ],
)
async def test_an_interrupted_turn_completes_and_is_charged_once(
    work, model, name, model_calls, charges
):
    turn = await work.app.settled(work.turns[name])

    assert (turn["status"], turn["output_text"]) == ("completed", "Done.")
    assert (len(model.asked(name)), await work.app.charges(name)) == (model_calls, charges)
    assert (await work.app.balance(name))["held_micros"] == 0


async def test_a_stream_that_was_cut_off_resumes_by_its_key_and_the_queued_turn_follows(
    work, model
):
    session = work.turns["cut-off"]["session_id"]

    async with work.app.stream(session, "cut-off", key="cut-off") as stream:
        events = await stream.to_end()

    assert events[-1]["turn_id"] == work.turns["cut-off"]["id"]
    assert types(events).count("message.discarded") == 1
    said = [message["parts"][0]["text"] for message in await work.app.messages(session)]
    assert said == ["cut-off", "Done.", "queued", "Done."]
    assert len(model.asked("queued")) == 1


async def test_only_an_idempotent_tool_is_dispatched_again(upgraded, work):
    outcomes = {}
    for name in ("side-effect", "direct", "idempotent"):
        (done,) = (await work.app.get(f"/v1/tool-runs?user={name}"))["data"]
        outcomes[name] = done["status"], len(upgraded.outside.tool_calls(name))

    assert outcomes == {
        "side-effect": ("unknown", 1),
        "direct": ("unknown", 1),
        "idempotent": ("succeeded", 2),
    }


async def test_a_cancel_reaches_the_child(work):
    parent = work.turns["cancelled"]
    child = parent["waiting_for"][-1]["session_id"]

    for session in (parent["session_id"], child):
        (turn,) = (await work.app.get(f"/v1/sessions/{session}/turns"))["data"]
        assert turn["status"] == "cancelled"


async def test_a_schedule_that_came_due_fires_once(work):
    turns = (await work.app.get(f"/v1/schedules/{work.schedule['id']}/turns"))["data"]

    assert [turn["status"] for turn in turns] == ["completed"]
    assert await work.app.charges("scheduled") == [CALL]


async def test_each_webhook_is_delivered_once_with_the_old_secret(upgraded, work):
    receiver = upgraded.outside.receiver
    deliveries = await receiver.deliveries(work.app)

    assert "first" in [event["user"] for event in receiver.events]
    assert sorted(event["id"] for event in receiver.events) == sorted(
        delivery["event"]["id"] for delivery in deliveries
    )


async def test_stripe_hears_of_overage_once_and_a_payment_is_granted_once(work):
    assert work.shop.account.metered == [CALL, CALL]
    assert [entry["amount_micros"] for entry in await work.app.ledger(user="buyer")] == [5_000_000]


async def test_an_erasure_finishes_and_stops_the_subscription(work):
    assert (await work.app.get("/v1/users/leaving/memories"))["data"] == []
    assert work.subscription["cancel_at_period_end"] is True


async def test_deleted_things_go_and_an_unnoticed_upload_stays(upgraded, work):
    stored = [path for path in (upgraded.deployment.folder / "files").rglob("*") if path.is_file()]
    contents = [path.read_bytes() for path in stored]

    assert b"Hi" in contents and b"Deleted bytes" not in contents
    assert (await work.app.get(f"/v1/files/{work.unnoticed_file['id']}"))["status"] == "ready"
    assert not work.revoked_tokens & upgraded.outside.service.valid.keys()


# These come last, so that they cover what the other tests did.


async def test_the_books_balance_and_the_server_logged_no_fault(upgraded, work):
    assert await upgraded.deployment.output_of(CHECKOUT, "audit") == "The books balance.\n"
    assert " ERROR " not in upgraded.deployment.server.log


async def test_an_installation_without_pgvector_gains_it_and_keeps_everything(upgraded, work):
    deployment, kept = upgraded.deployment, upgraded.kept
    if "can use embeddings" in (await deployment.run(CHECKOUT, "doctor")).stdout:
        pytest.skip("The release chose a PostgreSQL of this machine's that has pgvector.")
    paths = list(upgraded.before[0])
    before = await snapshots.read(kept.app, paths)

    await deployment.gain_pgvector(CHECKOUT)

    assert "can use embeddings" in (await deployment.run(CHECKOUT, "doctor")).stdout
    assert list(snapshots.changes(before, await snapshots.read(kept.app, paths))) == []
    assert await deployment.output_of(CHECKOUT, "audit") == "The books balance.\n"
    await test_old_sessions_and_memories_are_found_by_search(kept)


async def test_every_old_secret_can_be_moved_to_a_new_master_key(upgraded, work):
    env = upgraded.deployment.env
    env["BACKSTAY_SECOND_MASTER_KEY"] = "a second master key of 32 characters"

    assert "secrets now open" in await upgraded.deployment.output_of(CHECKOUT, "rotate-key")
