"""Passes on the answer of a provider that speaks this protocol, whole or as a stream.

Events, blocks and fields that Backstay does not know go through. It changes only the model's name,
the signatures, and the counts, which become those that are charged.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

import msgspec

from backstay_models.streams.readers import decode_event
from backstay_models.unicode import encode_json
from backstay_protocols.chat_calls.private_fields import PrivateFields
from backstay_protocols.chat_calls.reasoning import ReasoningTokens
from backstay_protocols.chat_calls.requests import Json
from backstay_protocols.chat_calls.writers import Answer, Opening, Writer
from backstay_protocols.messages import events
from backstay_protocols.messages.events import encode_event
from backstay_protocols.messages.signatures import SIGNED_FIELD, wrapped
from backstay_protocols.messages.tool_inputs import input_of

_EVENT = msgspec.json.Decoder(Json)
_EVENT_NAME = re.compile(r"[\w.-]+", re.A)
_BEFORE_OUTPUT = ("message_start", "ping", "content_block_start")


class _Relay(Writer):
    """Turns the provider's events into the client's, and keeps the message's ending back."""

    def __init__(self, opening: Opening, tokens: ReasoningTokens) -> None:
        self._route = opening.route
        self._tokens = tokens
        self._message = events.empty_message(opening)
        self._has_started = False
        self._private = PrivateFields(opening.route)
        self._signatures: dict[int, list[str]] = {}  # These are of the open thinking blocks.
        self._ending: Json = {"type": "message_delta", "delta": {}, "usage": {}}
        self._stop: Json = {"type": "message_stop"}

    def _read(self, data: bytes) -> Iterator[Json]:
        event = decode_event(data, _EVENT)
        # A provider that ignores `stream` sends the whole message.
        for each in _as_events(event) if isinstance(event.get("content"), list) else [event]:
            yield from self._rewrite(each)

    def _rewrite(self, event: Json) -> Iterator[Json]:
        kind = event.get("type")
        # The provider's adapter reports an error, without the tenant's key.
        if not (isinstance(kind, str) and _EVENT_NAME.fullmatch(kind)) or kind == "error":
            return
        if kind != "ping" and not self._has_started:
            yield self._start(event if kind == "message_start" else {})
        if kind.startswith("content_block_"):
            if type(event.setdefault("index", 0)) is int:
                yield from self._rewrite_content(event)
        elif kind == "message_delta":
            event = self._private.hide(event)
            parts = {name: self._ending[name] | _object(event, name) for name in ("delta", "usage")}
            self._ending |= event | parts
        elif kind == "message_stop":
            self._stop = self._private.hide(event)
        elif kind != "message_start" and self._has_started:
            yield self._private.hide(event)

    def _start(self, event: Json) -> Json:
        self._has_started, theirs = True, _object(event, "message")
        self._private.note_model(theirs.get("model"))
        content = theirs.pop("content", None)
        shown: Json = self._private.hide(event)
        ours, theirs = self._message, _object(shown, "message")
        self._message = ours | theirs | {"usage": ours["usage"] | _object(theirs, "usage")}
        blocks = content if isinstance(content, list) else []
        self._message["content"] = [self._signed(each) for each in blocks if isinstance(each, dict)]
        return shown | {"type": "message_start", "message": self._message}

    def _rewrite_content(self, event: Json) -> Iterator[Json]:
        """A signature may come in pieces, so it is held back until its block ends."""
        index, block, delta = event["index"], _object(event, "content_block"), event.get("delta")
        if block.get("type") == "thinking":
            self._signatures[index] = [str(block.get("signature") or "")]
            event["content_block"] = block | {"signature": ""}
        elif block:
            event["content_block"] = self._signed(block)
        elif isinstance(delta, dict) and delta.get("type") == "signature_delta":
            if index in self._signatures:
                self._signatures[index].append(str(delta.get("signature") or ""))
                return
        elif event["type"] == "content_block_stop" and index in self._signatures:
            token = self._wrapped("".join(self._signatures.pop(index)))
            yield events.block_delta(index, "signature_delta", signature=token)
        yield event

    def _signed(self, block: Json) -> Json:
        field = SIGNED_FIELD.get(str(block.get("type")))
        return block | {field: self._wrapped(block.get(field) or "")} if field else block

    def _wrapped(self, signature: object) -> str:
        return wrapped(signature, self._route.target.origin, self._tokens)

    def _closing(self, answer: Answer) -> Iterator[Json]:
        """Yield the events that are still due before the message's ending, and complete that."""
        if not self._has_started:
            yield self._start({})
        for index in list(self._signatures):
            yield from self._rewrite_content(events.block_stop(index))
        delta = self._ending["delta"]
        delta["stop_reason"] = delta.get("stop_reason") or events.stop_reason_of(answer)
        delta.setdefault("stop_sequence", None)
        self._ending["usage"] = events.counts_of(answer.usage) | {
            name: value
            for name, value in self._ending["usage"].items()
            if not name.endswith("put_tokens")
        }


class NativeStreamWriter(_Relay):
    def __init__(self, opening: Opening, tokens: ReasoningTokens) -> None:
        super().__init__(opening, tokens)
        # Anthropic may still say that it is overloaded after these first events. The call can be
        # retried only while the client has been sent nothing.
        self._unsent: list[bytes] = []
        self._has_output = False
        self._half_pair = ""

    def native_event(self, data: bytes) -> bytes:
        for event in self._read(data):
            self._keep_pairs_whole(_object(event, "delta"))
            self._unsent.append(encode_event(event))
            self._has_output |= event["type"] not in _BEFORE_OUTPUT
        if not self._has_output:
            return b""
        ready, self._unsent = self._unsent, []
        return b"".join(ready)

    def finish(self, answer: Answer) -> bytes:
        rest = [*self._closing(answer), self._ending, self._stop]
        return b"".join([*self._unsent, *map(encode_event, rest)])

    def _keep_pairs_whole(self, delta: Json) -> None:
        """Move half of a surrogate pair to the next delta, since UTF-8 cannot carry it alone."""
        for name in ("text", "thinking", "partial_json"):
            if (text := delta.get(name)) and isinstance(text, str):
                text = self._half_pair + text
                self._half_pair = text[-1] if "\ud800" <= text[-1] <= "\udbff" else ""
                delta[name] = text.removesuffix(self._half_pair)


class NativeWholeWriter(_Relay):
    """Joins the events into a message, since a provider is always asked for a stream."""

    def __init__(self, opening: Opening, tokens: ReasoningTokens) -> None:
        super().__init__(opening, tokens)
        self._blocks: dict[int, Json] = {}
        self._fragments: defaultdict[tuple[int, str], list[str]] = defaultdict(list)

    def native_event(self, data: bytes) -> bytes:
        for event in self._read(data):
            self._add(event)
        return b""

    def finish(self, answer: Answer) -> bytes:
        for event in self._closing(answer):
            self._add(event)
        for (index, name), fragments in self._fragments.items():
            block, text = self._blocks[index], "".join(fragments)
            if name != "partial_json":
                block[name] = str(block.get(name) or "") + text
            elif text:
                block["input"] = input_of(text)
        message, ending = self._message, self._ending
        joined = {
            "type": "message",
            "content": [*message["content"], *self._blocks.values()],
            "usage": message["usage"] | ending["usage"],
        }
        return encode_json(message | ending.pop("delta") | ending | joined)

    def _add(self, event: Json) -> None:
        if event["type"] == "content_block_start":
            self._blocks[event["index"]] = _object(event, "content_block")
        elif event["type"] == "content_block_delta":
            index = event["index"]
            block = self._blocks.setdefault(index, {"type": "text", "text": ""})
            for name, value in _object(event, "delta").items():
                if name == "citation":
                    if not isinstance(block.get("citations"), list):
                        block["citations"] = []
                    block["citations"].append(value)
                elif isinstance(value, str):
                    if name != "type":
                        self._fragments[index, name].append(value)
                elif value is not None:
                    block[name] = value


def _object(holder: Json, name: str) -> Json:
    value = holder.get(name)
    return value if isinstance(value, dict) else {}


def _as_events(message: Json) -> Iterator[Json]:
    """Yield the stream that would have carried a whole message."""
    ending = {name: message.pop(name) for name in [*message] if name.startswith("stop_")}
    yield {"type": "message_start", "message": message | {"content": []}}
    blocks = (block for block in message["content"] if isinstance(block, dict))
    for index, block in enumerate(blocks):
        # Some clients read a block's text or input only from its deltas.
        kind = block.get("type")
        if kind in ("text", "thinking"):
            yield events.block_start(index, block | {kind: ""})
            yield events.block_delta(index, f"{kind}_delta", **{kind: block.get(kind) or ""})
        elif "input" in block:
            yield events.block_start(index, block | {"input": {}})
            arguments = encode_json(block["input"]).decode()
            yield events.block_delta(index, "input_json_delta", partial_json=arguments)
        else:
            yield events.block_start(index, block)
        yield events.block_stop(index)
    yield {"type": "message_delta", "delta": ending, "usage": message.get("usage")}
