"""What the tests of Chat Completions share."""

import json

import openai
import pytest
from openai.lib.streaming.chat import ChatCompletionStreamState

PATH = "/openai/v1/chat/completions"
HI = [{"role": "user", "content": "Hi"}]
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {"type": "function", "function": {"name": "weather", "parameters": CITY}}

whole_and_streamed = pytest.mark.parametrize("streams", [False, True], ids=["whole", "streamed"])


def body(**fields):
    return {"model": "small", "user": "u1", "messages": HI, **fields}


async def complete(app, *, streams=False, **fields):
    """Call through the official SDK, and return the completion that it reads."""
    # The test's own HTTP client is quicker to start than the SDK's, which loads certificates.
    sdk = openai.AsyncOpenAI(
        base_url=f"{app.url}/openai/v1",
        api_key=app.credential,
        max_retries=0,
        http_client=openai.DefaultAsyncHttpxClient(verify=False, trust_env=False),
    )
    async with sdk:
        if not streams:
            return await sdk.chat.completions.create(**body(**fields))
        state = ChatCompletionStreamState()
        options = {"stream": True, "stream_options": {"include_usage": True}}
        async for chunk in await sdk.chat.completions.create(**body(**fields), **options):
            state.handle_chunk(chunk)
        return state.current_completion_snapshot


async def chunks_of(app, **fields):
    """Return a stream's chunks as they were sent. It must end as the protocol says."""
    response = await app.request("POST", PATH, body(stream=True, **fields))
    *lines, last = [line for line in response.text.split("\n\n") if line.startswith("data: ")]
    assert response.headers["content-type"].startswith("text/event-stream")
    assert last == "data: [DONE]"
    return [json.loads(line.removeprefix("data: ")) for line in lines]


async def refused(app, status=400, **fields):
    return (await app.post(PATH, body(**fields), expect=status))["error"]


def calls_in(message):
    calls = message.tool_calls or ()
    return [(call.function.name, json.loads(call.function.arguments)) for call in calls]
