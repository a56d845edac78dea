"""What the tests of Anthropic's Messages share."""

import base64
import json
import ssl

import anthropic
import pytest

from tests.support.dialects import PROTOCOLS, framed

PATH = "/anthropic/v1/messages"
HI = [{"role": "user", "content": "Hi"}]
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {"name": "weather", "description": "Today's weather.", "input_schema": CITY}
OTHER_PROTOCOLS = [each for each in PROTOCOLS if each != "anthropic"]

whole_and_streamed = pytest.mark.parametrize("streams", [False, True], ids=["whole", "streamed"])

_NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Loading the usual ones is slow.


def sdk_for(app, **options):
    return anthropic.AsyncAnthropic(
        base_url=f"{app.url}/anthropic",
        max_retries=0,
        http_client=anthropic.DefaultAsyncHttpxClient(verify=_NO_CERTIFICATES, trust_env=False),
        **(options or {"api_key": app.credential}),
    )


def body(**fields):
    usual = {"model": "small", "max_tokens": 500, "metadata": {"user_id": "u1"}, "messages": HI}
    return usual | fields


async def create(app, *, streams=False, betas=None, **fields):
    """Call through the official SDK, and return the message that it reads."""
    async with sdk_for(app) as sdk:
        route, fields = (sdk.beta.messages if betas else sdk.messages), body(**fields)
        fields |= {"betas": betas} if betas else {}
        if not streams:
            return await route.create(**fields)
        async with route.stream(**fields) as stream:
            return await stream.get_final_message()


async def events_of(app, **fields):
    """Return a stream's events as they were sent. Each must be named by its type."""
    response = await app.request("POST", PATH, body(stream=True, **fields))
    assert response.headers["content-type"].startswith("text/event-stream"), response.text
    events = []
    for each in response.text.strip().split("\n\n"):
        name, data = each.split("\n")
        events.append(json.loads(data.removeprefix("data: ")))
        assert name == f"event: {events[-1]['type']}"
    return events


async def refused(app, **fields):
    """Return the field that a 400 names."""
    answer = await app.post(PATH, body(**fields), expect=400)
    assert (answer["type"], answer["error"]["type"]) == ("error", "invalid_request_error")
    return answer["error"]["message"].split()[0].strip("`:")


def asking(*blocks):
    return [{"role": "user", "content": list(blocks)}]


def inline(kind, data, media_type, **fields):
    source = {"type": "base64", "media_type": media_type, "data": base64.b64encode(data).decode()}
    return {"type": kind, "source": source, **fields}


def after_its_calls(message, content="Sunny"):
    """Return the history in which an app sends an answer back, with its calls' results."""
    uses = [block for block in message.content if block.type == "tool_use"]
    results = [{"type": "tool_result", "tool_use_id": use.id, "content": content} for use in uses]
    return [*HI, {"role": "assistant", "content": message.content}, *asking(*results)]


def text_in(message):
    return "".join(block.text for block in message.content if block.type == "text")


def calls_in(message):
    return [(block.name, block.input) for block in message.content if block.type == "tool_use"]


def stream_of(*events):
    return [framed("anthropic", event) for event in events]


def block(index, start, *deltas):
    yield {"type": "content_block_start", "index": index, "content_block": start}
    for delta in deltas:
        yield {"type": "content_block_delta", "index": index, "delta": delta}
    yield {"type": "content_block_stop", "index": index}
