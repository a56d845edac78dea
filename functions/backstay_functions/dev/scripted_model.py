"""A stand-in for a model, so that `dev` needs no key. It follows a script, and says so.

It is an ordinary provider on a loopback URL: a demo turn takes the same path as a real one.
"""

import asyncio
import re
from collections.abc import AsyncIterator
from typing import Any

import msgspec
from litestar import Litestar, Request, post
from litestar.response import Stream
from litestar.types import ASGIApp, Receive, Scope, Send

from backstay_models.usage import likely_tokens
from backstay_tenancy.database import to_json

BASE_PATH = "/scripted-model/v1"

_SECONDS_PER_WORD = 0.02
_NUMBER = r"\(*-?\d{1,30}(?:\.\d{1,30})?\)*"
_SUM = re.compile(rf"{_NUMBER}(?: *(?:\*\*|[-+*/%]) *{_NUMBER})+")
_CODE_BLOCK = re.compile(r"```(?:python)?\s(.*?)```", re.DOTALL)


def with_scripted_model(api: ASGIApp) -> ASGIApp:
    scripted = Litestar([_complete], openapi_config=None, logging_config=None)

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        app = scripted if scope["path"].startswith(BASE_PATH) else api
        await app(scope, receive, send)

    return route


@post(f"{BASE_PATH}/chat/completions", status_code=200)
async def _complete(request: Request[Any, Any, Any]) -> Stream:
    return Stream(_chunks(await request.json()), media_type="text/event-stream")


async def _chunks(request: dict[str, Any]) -> AsyncIterator[str]:
    text, code = _script(request)
    for word in re.findall(r"\S+\s*", text):
        yield _chunk(choices=[{"delta": {"content": word}}])
        await asyncio.sleep(_SECONDS_PER_WORD)
    if code:
        function = {"name": "run_python", "arguments": to_json({"code": code})}
        yield _chunk(choices=[{"delta": {"tool_calls": [{"index": 0, "function": function}]}}])
    usage = {
        "prompt_tokens": likely_tokens(len(to_json([request["messages"], request.get("tools")]))),
        "completion_tokens": likely_tokens(len(text + code)),
    }
    ending: dict[str, object] = {"delta": {}, "finish_reason": "tool_calls" if code else "stop"}
    yield _chunk(choices=[ending], usage=usage) + "data: [DONE]\n\n"


def _script(request: dict[str, Any]) -> tuple[str, str]:
    """What to say, and what code to run, if any."""
    messages, label = request["messages"], f"[{request['model']}: scripted, not a real model]"
    said = str(messages[-1]["content"])
    if messages[-1]["role"] == "tool":
        try:
            result = msgspec.json.decode(said)
        except msgspec.DecodeError:
            return f"{label} Python printed too much for me to repeat.", ""
        if "error" in result:
            return f"{label} Python failed: {result['error']['detail']}", ""
        return f"{label} Python printed: {result['stdout'].strip()[:500]}", ""
    if request.get("tools"):
        if block := _CODE_BLOCK.search(said):
            return f"{label} I will run that in the sandbox.", block[1]
        if arithmetic := _SUM.search(said[:2000]):
            return f"{label} I will work that out in the sandbox.", f"print({arithmetic[0]})"
    count = sum(message["role"] == "user" for message in messages)
    return (
        f"{label} That was your message number {count} in this session. "
        "Give me a sum or a block of Python, and I will run it in the sandbox."
    ), ""


def _chunk(**fields: object) -> str:
    return f"data: {to_json(fields)}\n\n"
