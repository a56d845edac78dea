"""Apps on the `openai` and `anthropic` SDKs, which send each answer back as they got it."""

import json

from anthropic import Anthropic
from common import CITY, INSTRUCTIONS, MESSAGES, report, weather
from openai import OpenAI

openai, anthropic = OpenAI(), Anthropic()


def chat_completions(model, streams):
    history = [{"role": "system", "content": INSTRUCTIONS}]
    tools = [{"type": "function", "function": {"name": "weather", "parameters": CITY}}]

    def answer():
        request = {"model": model, "messages": history, "tools": tools}
        if streams:
            with openai.chat.completions.stream(**request) as stream:
                completion = stream.get_final_completion()
        else:
            completion = openai.chat.completions.create(**request)
        history.append(completion.choices[0].message)
        return history[-1]

    for text in MESSAGES:
        history.append({"role": "user", "content": text})
        while (message := answer()).tool_calls:
            for call in message.tool_calls:
                result = weather(**json.loads(call.function.arguments))
                history.append({"role": "tool", "tool_call_id": call.id, "content": result})
        yield message.content


def responses_unstored(model, streams):
    history = []
    tools = [{"type": "function", "name": "weather", "parameters": CITY}]

    def answer():
        request = {"model": model, "instructions": INSTRUCTIONS, "input": history, "tools": tools}
        request |= {"store": False, "include": ["reasoning.encrypted_content"]}
        if streams:
            with openai.responses.stream(**request) as stream:
                response = stream.get_final_response()
        else:
            response = openai.responses.create(**request)
        history.extend(response.output)
        return response

    for text in MESSAGES:
        history.append({"role": "user", "content": text})
        while (response := answer()).output[-1].type == "function_call":
            call = response.output[-1]
            output = weather(**json.loads(call.arguments))
            history.append(
                {"type": "function_call_output", "call_id": call.call_id, "output": output}
            )
        yield response.output_text


def messages(model, streams):
    history = []
    tools = [{"name": "weather", "input_schema": CITY}]

    def answer():
        request = {"model": model, "system": INSTRUCTIONS, "messages": history, "tools": tools}
        if streams:
            with anthropic.messages.stream(**request, max_tokens=500) as stream:
                message = stream.get_final_message()
        else:
            message = anthropic.messages.create(**request, max_tokens=500)
        history.append({"role": "assistant", "content": message.content})
        return message

    for text in MESSAGES:
        history.append({"role": "user", "content": text})
        while (message := answer()).stop_reason == "tool_use":
            call = message.content[-1]
            result = {"type": "tool_result", "tool_use_id": call.id}
            history.append(
                {"role": "user", "content": [result | {"content": weather(**call.input)}]}
            )
        yield message.content[-1].text


report(chat_completions, responses_unstored, messages)
