"""Calls that store nothing, through the `stream` function."""

import asyncio
import socket
import sys
from contextlib import asynccontextmanager, suppress

import httpx
import psutil
import pytest

from tests.functions.test_lambda import app, aws, sqs  # noqa: F401
from tests.support.client import Client
from tests.support.installation import LEASE_SECONDS
from tests.support.lambda_calls import (
    CHATS,
    assert_each_protocol_streams_and_is_charged,
    assert_media_is_uploaded_and_streamed,
    invoking,
    read_until,
)
from tests.support.lambdas import adapted
from tests.support.provider import Gate, says, text

# ruff: noqa: F811

CHAT = "/openai/v1/chat/completions"
UNFINISHED = "SELECT FROM holds UNION ALL SELECT FROM calls WHERE status = 'running'"


@asynccontextmanager
async def environment(aws, app, http):
    """Yield a client of a new `stream` environment. Its `process` can be frozen or killed."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", "backstay_functions.lambdas.stream",
        env=aws.env | {"AWS_LWA_PORT": str(port)},
    )  # fmt: skip
    streams = Client(http, f"http://127.0.0.1:{port}", app.credential)
    try:
        while process.returncode is None:
            with suppress(httpx.ConnectError):
                await http.get(f"{streams.url}/health")
                break
            await asyncio.sleep(0.05)
        streams.process = psutil.Process(process.pid)
        yield streams
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


@pytest.fixture
async def streams(aws, app, http):
    async with environment(aws, app, http) as streams:
        yield streams


async def test_every_protocol_streams_early_and_is_charged_before_the_freeze(
    aws, app, streams, provider
):
    @asynccontextmanager
    async def frozen():
        streams.process.suspend()
        assert await aws.installation.sql(UNFINISHED) == []
        yield
        streams.process.resume()

    await assert_each_protocol_streams_and_is_charged(app, streams, provider, frozen)
    await assert_media_is_uploaded_and_streamed(app, streams, frozen)

    assert aws.queue.take() == []


@pytest.mark.slow
async def test_a_call_whose_provider_stalls_ends_before_the_deadline(aws, app, streams, provider):
    provider.default = [text("Hel"), Gate()]

    async with asyncio.timeout(9):
        answers = await asyncio.gather(
            *(
                streams.request("POST", path, body | {"stream": streamed}, headers=adapted(9))
                for path, body in CHATS.items()
                for streamed in (True, False)
            )
        )

    assert [each.is_success for each in answers] == [True, False] * len(CHATS)
    assert all("error" in each.text for each in answers)
    assert await aws.installation.sql(UNFINISHED) == []
    calls = await aws.installation.sql("SELECT error_code FROM calls")
    assert [code for (code,) in calls] == ["provider_timeout"] * len(answers)


@pytest.mark.slow
async def test_a_call_after_a_long_freeze_keeps_its_lease(aws, app, streams, provider):
    provider.script(says("First."), [text("Hel"), gate := Gate(), says("lo")])
    await streams.post(CHAT, CHATS[CHAT], headers=adapted())
    streams.process.suspend()
    await asyncio.sleep(LEASE_SECONDS + 1)
    streams.process.resume()

    async with invoking(streams, CHAT) as chunks:
        await read_until(chunks, b"Hel")
        await asyncio.sleep(LEASE_SECONDS + 1)  # Only a heartbeat can keep the call alive now.
        await aws.sweep()
        assert (await app.balance())["held_micros"] > 0
        gate.open()
        await read_until(chunks, b"[DONE]")

    assert await app.charges() == [20, 20]


@pytest.mark.slow
async def test_the_sweeper_ends_a_killed_call_and_its_repeat_is_charged_once(
    aws, app, streams, provider, http
):
    provider.script([text("Hel"), Gate()])
    async with invoking(streams, CHAT, key="k") as chunks:
        await read_until(chunks, b"Hel")
        streams.process.kill()
    await aws.installation.move_clock(seconds=LEASE_SECONDS + 1)
    assert len(await aws.installation.sql(UNFINISHED)) == 2

    await aws.sweep()

    assert await aws.installation.sql(UNFINISHED) == []
    (call,) = (await app.get("/v1/calls"))["data"]
    assert (call["status"], call["error"]["code"]) == ("failed", "interrupted")
    async with environment(aws, app, http) as other, invoking(other, CHAT, key="k") as chunks:
        await read_until(chunks, b"[DONE]")
    assert await app.charges() == [20]
