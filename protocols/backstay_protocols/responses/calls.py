"""Answers a request with `store: false` with a call that stores nothing."""

from typing import Any

from litestar import Response

from backstay_api.requests import ApiRequest
from backstay_protocols.chat_calls.attempts import serve_chat
from backstay_protocols.chat_calls.reasoning import ReasoningTokens
from backstay_protocols.common.calls import EventStream
from backstay_protocols.common.users import user_of
from backstay_protocols.responses.call_requests import read_call_fields, read_chat
from backstay_protocols.responses.call_writers import CallWriters
from backstay_protocols.responses.items import listed_input
from backstay_protocols.responses.output import Json
from backstay_protocols.responses.references import references_in, with_references_resolved


async def serve_unstored(request: ApiRequest, document: Json) -> Response[Any]:
    fields = read_call_fields(document)
    user = user_of(request, {"safety_identifier": fields.safety_identifier, "user": fields.user})
    items = listed_input(fields.input)
    if references := references_in(items):
        items = await request.in_tx(with_references_resolved, user, items, references)
    chat, echo = read_chat(document, fields, items, ReasoningTokens.of(request))
    writers = CallWriters(echo, chat.prompt.sampling, streams=bool(fields.stream))
    events = EventStream(writers.failure) if fields.stream else None
    return await serve_chat(request, chat, user=user, new_writer=writers.new, events=events)
