"""Apps on LangChain's agent, with each of its clients for these protocols."""

from common import INSTRUCTIONS, MESSAGES, report, weather
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_openai import ChatOpenAI


def converse(model):
    agent, history = create_agent(model, [weather], system_prompt=INSTRUCTIONS), []
    for text in MESSAGES:
        history = agent.invoke({"messages": [*history, ("user", text)]})["messages"]
        yield history[-1].text


def chat_completions(model, streams):
    return converse(ChatOpenAI(model=model, streaming=streams))


def responses(model, streams):
    return converse(ChatOpenAI(model=model, streaming=streams, use_responses_api=True))


def messages(model, streams):
    return converse(ChatAnthropic(model=model, streaming=streams))


report(chat_completions, responses, messages)
