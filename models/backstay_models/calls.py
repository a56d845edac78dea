"""One attempt at a model call. The caller handles retries and fallbacks, and limits them."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile

import msgspec
from msgspec import structs

from backstay_core.egress.guard import (
    Egress,
    EgressRefused,
    Response,
    ResponseTooLarge,
    Unreachable,
)
from backstay_models import failures
from backstay_models.conversations import Conversation
from backstay_models.options import provider_can_stop
from backstay_models.prompts.reasoning import encode_layout
from backstay_models.protocols.registry import PROTOCOLS
from backstay_models.protocols.wire import Json, RequestSpec
from backstay_models.quirks import quirks_of
from backstay_models.replies import ProviderError, Reply
from backstay_models.reply_layouts import LayoutItem
from backstay_models.requests import RenderedPrompt
from backstay_models.schemas.argument_names import restore_names
from backstay_models.sending import post_to_provider
from backstay_models.streams.builder import OnDelta, ReplyBuilder
from backstay_models.streams.listeners import CallRelay, Listeners
from backstay_models.streams.readers import BrokenStream, Reader, StreamError
from backstay_models.streams.stops import StopFinder
from backstay_models.targets import Credentials, Target
from backstay_models.truncation import find_truncation

_MAX_STREAM_BYTES = 128 * 1024 * 1024  # A stream's framing costs some 300 bytes a token.
_MAX_ERROR_BYTES = 64 * 1024
# A model with hidden reasoning sends only keep-alives, but so may a gateway whose model has died.
# So keep-alives extend the time without progress to this many idle limits, and no further.
_KEEP_ALIVE_FACTOR = 10
_USAGE_SECONDS = 10  # The usage may arrive this long after the finish reason.
# The rest of the body is read for this long after the end marker, because only a body that was read
# to its end leaves a connection that can be reused.
_DRAIN_SECONDS = 0.25
_ERROR_BODY_SECONDS = 2
_NO_LISTENERS = Listeners()


class _OnlyKeepAlives(BrokenStream):
    """The stream has sent nothing but keep-alives for too long."""


def build_request(
    target: Target, rendered: RenderedPrompt, max_output_tokens: int
) -> tuple[str, Json]:
    """Return the URL and the body that `call_model` would send. Files are still placeholders."""
    if rendered.parameters is not None:
        target = structs.replace(target, parameters=rendered.parameters)
    conversation, fields, quirks = rendered.conversation, rendered.fields, quirks_of(target)
    spec = RequestSpec(target, quirks, conversation, fields, max_output_tokens, rendered.sampling)
    return PROTOCOLS[target.protocol].request(spec)


async def call_model(
    egress: Egress,
    target: Target,
    credentials: Credentials,
    rendered: RenderedPrompt,
    *,
    max_output_tokens: int,
    idle_seconds: float,
    reply: Reply,
    on_delta: OnDelta,
    listeners: Listeners = _NO_LISTENERS,
) -> None:
    """Send the request, and stream the answer into `reply` and `on_delta`.

    The call either returns with `reply.finish_reason` set, or raises `ProviderError`. After an
    error or a cancel, `reply` keeps what had arrived, so that the caller can charge for it.
    `idle_seconds` limits how long the provider may stay silent, and not the length of the call.
    """
    protocol, quirks = PROTOCOLS[target.protocol], quirks_of(target)
    conversation, options = rendered.conversation, rendered.conversation.options
    url, body = build_request(target, rendered, max_output_tokens)
    headers = {**protocol.HEADERS, **rendered.headers, "content-type": "application/json"}
    content = rendered.content(msgspec.json.encode(body))
    # The whole answer is still read after a stop sequence that is found here, for its usage.
    stops = None if provider_can_stop(options.stop, quirks) else StopFinder(options.stop)
    builder = ReplyBuilder(
        reply,
        on_delta,
        rendered.tool_names,
        on_event=listeners.on_event,
        stops=stops,
        answers=rendered.answers,
    )
    relay = listeners.on_call and CallRelay(listeners.on_call, rendered.argument_aliases)
    most_calls = None if options.parallel_tool_calls else 1
    reader = protocol.reader(builder)
    response = None

    def note_sent() -> None:
        reply.dispatched = True

    def after_read() -> None:
        if relay and reply.partial_calls:
            relay.advance(reply.partial_calls[:most_calls])
        if listeners.on_read:
            listeners.on_read()

    try:
        async with (
            asyncio.timeout(idle_seconds) as timer,
            post_to_provider(
                egress,
                target,
                credentials,
                url,
                headers=headers,
                content=content,
                max_bytes=_MAX_STREAM_BYTES,
                on_sent=note_sent,
            ) as response,
        ):
            note_sent()  # A provider may answer before it has read the whole request.
            if not 200 <= response.status < 300:
                timer.reschedule(None)
                raise await http_failure(response, credentials, idle_seconds)
            await _read(response, reader, builder, timer, idle_seconds, after_read)
    except (TimeoutError, EgressRefused, Unreachable, BrokenStream, StreamError) as error:
        # Once the finish reason has arrived, the answer is complete despite any later error.
        if reply.finish_reason is None:
            builder.release_text()
            builder.flush()
            raise explain(error, credentials, idle_seconds, begun=response is not None) from None
    layout = reader.complete()
    builder.close()
    restore_names(reply, rendered.argument_aliases)
    if cut := find_truncation(conversation, target, reply.usage, builder.server_fingerprint):
        reply.finish_reason = None
        raise cut
    if most_calls:
        layout = _keep_first_call(reply, layout)
    if stops and stops.met:
        reply.stop_sequence, reply.finish_reason, layout = stops.met, "stop", []
    elif reply.stop_sequence not in options.stop and rendered.parameters is None:
        reply.stop_sequence = None  # vLLM also names the model's own end marker.
    if relay:
        relay.finish(reply.partial_calls)
    reply.opaque = encode_layout(layout, conversation if quirks.binds_reasoning else None)
    if reply.finish_reason == "stop" and not (reply.partial_calls or reply.text.strip()):
        may_end = quirks.may_end_after_results and _has_text_in_turn(conversation)
        reply.lacks_answer = not (may_end or options.stop or reply.stop_sequence)


def _keep_first_call(reply: Reply, layout: list[LayoutItem]) -> list[LayoutItem]:
    """Drop every call but the first, since not every provider can be told to make only one."""
    del reply.partial_calls[1:]
    later = [place for place, item in enumerate(layout) if item.kind == "call"][1:]
    return [item for place, item in enumerate(layout) if place not in later]


def _has_text_in_turn(conversation: Conversation) -> bool:
    """Return whether the model wrote text beside its tool calls since the user's last message."""
    steps = takewhile(lambda message: message.exchanges, reversed(conversation.messages))
    return any(message.text for message in steps)


async def _read(
    response: Response,
    reader: Reader,
    builder: ReplyBuilder,
    timer: asyncio.Timeout,
    idle_seconds: float,
    after_read: Callable[[], None],
) -> None:
    """Feed the body to `reader` until it ends, and extend `timer` as data arrives."""
    clock = asyncio.get_running_loop().time
    last_progress = clock()
    async for data in response:
        if builder.ended:
            continue
        reader.feed(data)
        progressed = builder.flush()
        after_read()
        if builder.ended:
            _reset_timer(timer, min(idle_seconds, _DRAIN_SECONDS))
        elif progressed and builder.reply.finish_reason:
            _reset_timer(timer, min(idle_seconds, _USAGE_SECONDS))
        elif progressed:
            last_progress = clock()
            _reset_timer(timer, idle_seconds)
        elif builder.reply.finish_reason is None:
            if clock() - last_progress > idle_seconds * _KEEP_ALIVE_FACTOR:
                raise _OnlyKeepAlives
            _reset_timer(timer, idle_seconds)
    if not builder.ended:
        reader.feed_eof()
    if builder.reply.finish_reason is None:
        raise BrokenStream("ended before the answer was finished")


def _reset_timer(timer: asyncio.Timeout, seconds: float) -> None:
    """Expire in `seconds`, or up to 2% later. The slack saves most reads from setting a timer."""
    earliest = asyncio.get_running_loop().time() + seconds
    latest = earliest + seconds * 0.02
    if not earliest <= (timer.when() or 0) <= latest:
        timer.reschedule(latest)


async def http_failure(
    response: Response, credentials: Credentials, idle_seconds: float
) -> ProviderError:
    """Return the error for a response whose status is not 2xx."""
    body = b""
    # The status alone decides that the call failed, so the body is read only if it comes soon.
    with suppress(TimeoutError, Unreachable, EgressRefused):
        async with asyncio.timeout(min(idle_seconds, _ERROR_BODY_SECONDS)):
            async for data in response:
                body += data
                if len(body) > _MAX_ERROR_BYTES:
                    break
    return failures.from_response(response.status, response.headers, body, credentials)


def explain(
    error: Exception, credentials: Credentials, idle_seconds: float, *, begun: bool
) -> ProviderError:
    """Turn an error in the transport or the stream into the error that callers see."""
    match error:
        case StreamError():
            return failures.from_payload(error.payload, credentials)
        case ResponseTooLarge():
            return ProviderError("provider_stream_broken", error.detail)
        case EgressRefused(retryable=False):
            return ProviderError("egress_refused", error.detail)
        case EgressRefused() | Unreachable():
            code = "provider_stream_broken" if begun else "provider_unreachable"
            return ProviderError(code, error.detail, retryable=True)
        case _OnlyKeepAlives():
            detail = (
                f"The provider sent only keep-alives for {idle_seconds * _KEEP_ALIVE_FACTOR:g} "
                "seconds. If its model thinks for that long, raise its `timeout_seconds`."
            )
            return ProviderError("provider_timeout", detail, retryable=True, costly=True)
        case TimeoutError():
            detail = f"The provider sent nothing for {idle_seconds:g} seconds. Try again."
            return ProviderError("provider_timeout", detail, retryable=True)
        case _:
            detail = f"The provider's stream {error}. Try again, or check its URL and protocol."
            return ProviderError("provider_stream_broken", detail, retryable=True)
