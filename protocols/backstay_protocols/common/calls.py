"""Answering a request with a call that stores nothing, whole or as a stream."""

from collections.abc import Callable
from typing import Any

from litestar import Response
from msgspec import Struct

from backstay_api.problems import Problem
from backstay_api.requests import ApiRequest
from backstay_features.calls.attempts import Prepare


class EventStream(Struct, frozen=True):
    """How a protocol's server-sent events carry what the attempt itself does not write."""

    failure: Callable[[Problem], bytes]  # This writes the event that ends a stream which fails.
    heartbeat: bytes = b": still here\n\n"


async def serve_call(
    request: ApiRequest,
    *,
    kind: str,
    alias: str,
    user: str,
    prepare: Prepare,
    events: EventStream | None = None,
    content: object = None,
) -> Response[Any]:
    """Make a call to `alias`, which must be a model of this `kind`, and charge `user` for it.

    What the attempt emits is streamed. Pass `events` if that is server-sent events. Any other
    stream, such as audio, has no heartbeats, and is cut off if it fails. An Idempotency-Key is tied
    to the path, the user, and the JSON body. For another kind of body, pass its fields as
    `content`, with a digest in place of each file.
    """
    raise NotImplementedError
