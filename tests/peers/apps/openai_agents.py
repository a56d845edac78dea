"""Apps on the OpenAI Agents SDK, with its default Responses model and with Chat Completions."""

import asyncio

from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool, set_tracing_disabled
from common import INSTRUCTIONS, MESSAGES, report, weather
from openai import AsyncOpenAI

set_tracing_disabled(True)
loop = asyncio.new_event_loop()


async def run(agent, history, streams):
    if not streams:
        return await Runner.run(agent, history)
    result = Runner.run_streamed(agent, history)
    async for _ in result.stream_events():
        pass
    return result


def responses(model, streams):
    agent = Agent(
        "forecaster", instructions=INSTRUCTIONS, model=model, tools=[function_tool(weather)]
    )
    history = []
    for text in MESSAGES:
        history.append({"role": "user", "content": text})
        result = loop.run_until_complete(run(agent, history, streams))
        history = result.to_input_list()
        yield result.final_output


def chat_completions(model, streams):
    return responses(OpenAIChatCompletionsModel(model, AsyncOpenAI()), streams)


report(responses, chat_completions)
