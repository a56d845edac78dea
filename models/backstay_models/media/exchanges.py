"""Posting to a provider of embeddings, images or audio, and reading what it answers."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import msgspec
from msgspec import Raw, Struct

from backstay_core.egress.guard import Egress, EgressRefused, Response, Unreachable
from backstay_core.errors import InvalidRequest
from backstay_core.pacing import pace
from backstay_models import failures
from backstay_models.calls import explain, http_failure
from backstay_models.replies import ProviderError
from backstay_models.sending import post_to_provider
from backstay_models.streams.sse import EventSplitter
from backstay_models.targets import Credentials, Target

T = TypeVar("T")
Json = dict[str, Any]
# The values of a provider's JSON object stay encoded, since one may be an image of many megabytes.
Document = dict[str, Raw]
OnEvent = Callable[[Document], None]

MAX_ANSWER_BYTES = 128 * 2**20
# With these, a gateway would serve the request with another model, or at another price.
_REROUTING_FIELDS = ("models", "provider", "route", "service_tier")


class FieldRefused(InvalidRequest):
    """A field of the request cannot be sent to this model."""

    def __init__(self, field: str, detail: str) -> None:
        super().__init__(detail)
        self.field = field


def fields_for(target: Target, asked: Json, unpriced: tuple[str, ...] = ()) -> Json:
    """Return the request's fields under the alias's `parameters`, which take precedence.

    The `unpriced` fields change what a call costs in a way that no hold can foresee, so only the
    alias may set them.
    """
    for field in (*_REROUTING_FIELDS, *unpriced):
        if asked.get(field) is not None and field not in target.parameters:
            raise FieldRefused(
                field,
                f"`{field}` would change the price. Leave it out, or set it in the `parameters` "
                "of a model that is priced for it.",
            )
    return asked | target.parameters | {"model": target.model}


def unreadable(what: str) -> ProviderError:
    detail = f"The provider's answer {what}. Try again, or check its URL, protocol and model."
    return ProviderError("provider_stream_broken", detail, retryable=True)


def decode(data: bytes | Raw, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=shape)
    except (ValueError, RecursionError):
        raise unreadable("could not be read") from None


def value_of(document: Document, field: str) -> Any:
    """Decode one of the document's fields, or return None if it is missing."""
    return decode(document[field], object) if field in document else None


def document_of(**fields: object) -> Document:
    return {name: Raw(msgspec.json.encode(value)) for name, value in fields.items()}


class Body:
    """A successful response. Each piece of it that arrives gives the provider more time."""

    def __init__(self, response: Response, exchange: "Exchange", timer: asyncio.Timeout) -> None:
        self.headers: Mapping[str, str] = response.headers
        self.media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
        self._response, self._exchange, self._timer = response, exchange, timer

    async def __aiter__(self) -> AsyncIterator[bytes]:
        clock = asyncio.get_running_loop().time
        async for chunk in self._response:
            self._timer.reschedule(clock() + self._exchange.idle_seconds)
            yield chunk

    async def read(self) -> bytes:
        chunks = [chunk async for chunk in self]
        await pace(sum(map(len, chunks)))
        return b"".join(chunks)

    async def read_events(self, on_event: OnEvent) -> Document | None:
        """Pass on each server-sent event. If the body is one JSON object instead, return that."""
        splitter = EventSplitter()

        async def pass_on(events: list[bytes]) -> None:
            for data in events:
                is_done = data == b"[DONE]"
                on_event(document_of(type="[DONE]") if is_done else await self.parse(data))

        async for chunk in self:
            await pass_on(splitter.feed(chunk))
        if splitter.is_document:
            return await self.parse(*splitter.feed_eof())
        await pass_on(splitter.feed_eof())
        return None

    async def parse(self, data: bytes) -> Document:
        """Split a JSON object into its fields. Raise the error that it holds, if it is one."""
        await pace(len(data))
        document = decode(data, Document)
        if value_of(document, "error") or value_of(document, "type") == "error":
            raise failures.from_payload(decode(data, object), self._exchange.credentials)
        return document


class Exchange(Struct):
    """The requests of one attempt to one provider."""

    egress: Egress
    target: Target
    credentials: Credentials
    idle_seconds: float
    dispatched: bool = False  # The provider has had a whole request, and so may bill for it.

    @asynccontextmanager
    async def post(
        self, url: str, content: bytes, content_type: str = "application/json"
    ) -> AsyncIterator[Body]:
        """Send one request. Any failure, also while the block reads, is a `ProviderError`."""
        response = None
        try:
            async with (
                asyncio.timeout(self.idle_seconds) as timer,
                post_to_provider(
                    self.egress,
                    self.target,
                    self.credentials,
                    url,
                    headers={"content-type": content_type},
                    content=content,
                    max_bytes=MAX_ANSWER_BYTES,
                    on_sent=self._note_sent,
                ) as response,
            ):
                self._note_sent()  # A provider may answer before it has read the whole request.
                if not 200 <= response.status < 300:
                    timer.reschedule(None)
                    raise await http_failure(response, self.credentials, self.idle_seconds)
                yield Body(response, self, timer)
        except (TimeoutError, EgressRefused, Unreachable) as error:
            begun = response is not None
            raise explain(error, self.credentials, self.idle_seconds, begun=begun) from None

    def _note_sent(self) -> None:
        self.dispatched = True
