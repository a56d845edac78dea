"""Logs, traces and the graceful stop of `serve`."""

import asyncio
import json
import signal

from aiohttp import web
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.client import types
from tests.support.loopback import serving
from tests.support.provider import Gate, calls, http_error, says, text

PRIVATE = "user-confidential"


async def test_logs_and_traces_name_the_work_and_hold_none_of_its_content(own, new_app, provider):
    exported = []

    async def collect(request):
        exported.append(await request.read())
        return web.Response()

    async with serving(collect) as collector:
        server = await own.serve(
            BACKSTAY_LOG_FORMAT="json", OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=collector
        )
        app = await new_app(own)
        provider.script(calls(("run_python", {"code": repr(PRIVATE)})), http_error(400, PRIVATE))
        async with app.stream(await app.new_session(tools=["run_python"]), PRIVATE) as stream:
            turn = (await stream.to_end())[-1]["turn"]
        server.process.terminate()
        await server.process.wait()
        await server.kill()

    (line,) = (json.loads(each) for each in server.log.splitlines() if "turn failed" in each)
    assert (line["tenant_id"], line["turn_id"]) == (app.tenant_id, turn["id"])
    assert (line["outcome"], line["request_id"][:4]) == ("provider_rejected", "req_")
    batches = (ExportTraceServiceRequest.FromString(body).resource_spans[0] for body in exported)
    *steps, root = [span for batch in batches for span in batch.scope_spans[0].spans]
    names = ["chat small-v1", "execute_tool run_python", "chat small-v1"]
    assert (root.name, [span.name for span in steps]) == ("invoke_agent", names)
    assert {span.parent_span_id for span in steps} == {root.span_id}
    first, _, last = ({each.key: each.value for each in span.attributes} for span in steps)
    assert first["gen_ai.usage.input_tokens"].int_value == 10
    assert first["backstay.turn_id"].string_value == turn["id"]
    assert last["error.type"].string_value == "provider_rejected"
    assert PRIVATE not in server.log + str(exported)


async def test_a_stopping_server_finishes_its_steps_and_hands_their_turns_on(
    own, new_app, provider, tools
):
    leaving = await own.serve(BACKSTAY_LEASE_SECONDS="3600")
    app = await new_app(own)
    await tools.offer(app)
    tools.script([gate := Gate(), tools.default])
    provider.script(calls(("file_issue", {"title": "A"})))
    turn = await app.send(await app.new_session(tools=["file_issue"]))
    await gate.reached()

    leaving.process.send_signal(signal.SIGTERM)
    await leaving.logged("Stopping")
    gate.open()
    assert (await leaving.process.wait(), len(provider.requests)) == (0, 1)

    app = app.via(await own.serve())
    assert (await app.settled(turn))["status"] == "completed"
    assert [run["status"] for run in (await app.get("/v1/tool-runs"))["data"]] == ["succeeded"]


async def test_a_step_that_outlasts_the_stop_is_taken_over_without_waiting_for_its_lease(
    own, new_app, provider
):
    leaving = await own.serve(BACKSTAY_LEASE_SECONDS="3600", BACKSTAY_STOP_SECONDS="1")
    app = await new_app(own)
    provider.script([text("Hal"), Gate()], says("Whole."))
    session = await app.new_session()
    path = f"/v1/sessions/{session}/stream"
    stream = asyncio.create_task(app.request("POST", path, {"input": "Hi"}))
    await provider.requested(1)

    leaving.process.send_signal(signal.SIGTERM)

    assert "event: error" in (await stream).text
    app = app.via(await own.serve())
    assert (await app.until_event(session, "turn.completed"))["turn"]["output_text"] == "Whole."
    assert "message.discarded" in types(await app.events(session))
    assert await app.charges() == [20]
