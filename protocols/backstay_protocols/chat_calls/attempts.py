"""Answering a chat request with a billed call: one priced attempt for each route that is tried."""

from typing import Any

from litestar import Response

from backstay_api.requests import ApiRequest
from backstay_protocols.chat_calls.requests import ChatRequest
from backstay_protocols.chat_calls.writers import NewWriter
from backstay_protocols.common.calls import EventStream


async def serve_chat(
    request: ApiRequest,
    chat: ChatRequest,
    *,
    user: str,
    new_writer: NewWriter,
    events: EventStream | None,
) -> Response[Any]:
    """Answer `chat` and charge `user`. The answer is a stream if there are `events`."""
    raise NotImplementedError


async def count_input_tokens(request: ApiRequest, chat: ChatRequest, *, user: str) -> int:
    """Estimate the request's input, files included. No provider is called, and it is free."""
    raise NotImplementedError
