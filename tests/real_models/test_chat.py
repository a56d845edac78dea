"""A real model on llama.cpp answers through each protocol, in each protocol that it speaks."""

import json

import pytest
from anthropic import AsyncAnthropic
from openai import AsyncOpenAI

pytestmark = [pytest.mark.models, pytest.mark.timeout(900)]

QUESTION = {"role": "user", "content": "Compute 1234 * 5678 with Python."}
TOOL = {"name": "run_python", "description": "Runs Python code."}
CODE = {"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]}
PRINTED = "7006652"


async def through_chat_completions(app):
    """Return the code that the model asks to run, its answer, and the usage of both calls."""
    async with AsyncOpenAI(base_url=f"{app.url}/openai/v1", api_key=app.credential) as client:
        tools = [{"type": "function", "function": TOOL | {"parameters": CODE}}]
        request = {"model": "local", "user": "u1", "tools": tools}
        first = await client.chat.completions.create(**request, messages=[QUESTION])
        [call] = first.choices[0].message.tool_calls
        result = {"role": "tool", "tool_call_id": call.id, "content": PRINTED}
        request["messages"] = [QUESTION, first.choices[0].message, result]
        request["stream_options"] = {"include_usage": True}
        async with client.chat.completions.stream(**request) as stream:
            second = await stream.get_final_completion()
    usage = [(each.usage.prompt_tokens, each.usage.completion_tokens) for each in (first, second)]
    return json.loads(call.function.arguments)["code"], second.choices[0].message.content, usage


async def through_responses(app):
    async with AsyncOpenAI(base_url=f"{app.url}/openai/v1", api_key=app.credential) as client:
        tools = [{"type": "function", **TOOL, "parameters": CODE}]
        request = {"model": "local", "user": "u1", "tools": tools, "store": False}
        first = await client.responses.create(**request, input=[QUESTION])
        call = first.output[-1]
        result = {"type": "function_call_output", "call_id": call.call_id, "output": PRINTED}
        request["input"] = [QUESTION, *first.output, result]
        async with client.responses.stream(**request) as stream:
            second = await stream.get_final_response()
    usage = [(each.usage.input_tokens, each.usage.output_tokens) for each in (first, second)]
    return json.loads(call.arguments)["code"], second.output_text, usage


async def through_messages(app):
    async with AsyncAnthropic(base_url=f"{app.url}/anthropic", api_key=app.credential) as client:
        request = {"model": "local", "max_tokens": 100, "metadata": {"user_id": "u1"}}
        request["tools"] = [TOOL | {"input_schema": CODE}]
        first = await client.messages.create(**request, messages=[QUESTION])
        call = first.content[-1]
        result = {"type": "tool_result", "tool_use_id": call.id, "content": PRINTED}
        asked = {"role": "assistant", "content": first.content}
        request["messages"] = [QUESTION, asked, {"role": "user", "content": [result]}]
        async with client.messages.stream(**request) as stream:
            second = await stream.get_final_message()
    usage = [
        (each.input_tokens + (each.cache_read_input_tokens or 0), each.output_tokens)
        for each in (first.usage, second.usage)
    ]
    return call.input["code"], second.content[-1].text, usage


@pytest.mark.parametrize("protocol", ["openai_chat", "openai_responses", "anthropic"])
@pytest.mark.parametrize("ask", [through_chat_completions, through_responses, through_messages])
async def test_the_model_calls_a_tool_and_its_user_pays_for_the_tokens_that_they_are_shown(
    app, chat_model, ask, protocol
):
    await app.put("/v1/providers/local", {"protocol": protocol, "base_url": chat_model})
    await app.add_model("local", provider="local", context_window=4096, max_output_tokens=100)

    code, answer, usage = await ask(app)

    assert "1234 * 5678" in code
    assert PRINTED in answer.replace(",", "")
    assert await app.charges() == [input + 2 * output for input, output in usage]
    assert not any(entry["estimated"] for entry in await app.ledger("charge"))
