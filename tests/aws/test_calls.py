"""Calls that store nothing, through the built bundles."""

import pytest

from tests.support.client import Client
from tests.support.lambda_calls import (
    assert_each_protocol_streams_and_is_charged,
    assert_media_is_uploaded_and_streamed,
    invoking,
    read_until,
)
from tests.support.lambdas import SCHEDULED_EVENT
from tests.support.provider import Gate, text

pytestmark = [pytest.mark.aws, pytest.mark.timeout(300)]


async def test_the_start_script_serves_a_call_of_each_protocol(aws, app, provider, http):
    streams = Client(http, aws.stream.url, app.credential)

    await assert_each_protocol_streams_and_is_charged(app, streams, provider)
    await assert_media_is_uploaded_and_streamed(app, streams)

    assert aws.account.queue.take() == []


async def test_the_sweeper_frees_the_credit_of_a_killed_call(aws, app, provider, http):
    provider.script([text("Half"), Gate()])
    doomed = await aws.start("stream")
    streams = Client(http, doomed.url, app.credential)
    async with invoking(streams, "/anthropic/v1/messages") as chunks:
        await read_until(chunks, b"Half")
        await doomed.kill()
    await aws.database.until(
        "SELECT NOT EXISTS (SELECT FROM calls WHERE expires_at > clock()) "
        "AND NOT EXISTS (SELECT FROM holds WHERE expires_at > clock())"
    )

    await aws.sweeper.invoke(SCHEDULED_EVENT)

    (call,) = (await app.get("/v1/calls"))["data"]
    assert (call["status"], call["error"]["code"]) == ("failed", "interrupted")
    assert (await app.charges(), (await app.balance())["held_micros"]) == ([], 0)
