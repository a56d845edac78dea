"""Keeps the fields of a provider's own chunks that Backstay does not read, such as `logprobs`.

The text, the calls and the counts are left to the provider's adapter, which knows its habits.
"""

from collections import defaultdict
from typing import Any

import msgspec
from msgspec import Raw, Struct

from backstay_models.aliases import Route
from backstay_models.streams.readers import decode_event
from backstay_models.unicode import encode_json
from backstay_protocols.chat_calls.private_fields import PrivateFields
from backstay_protocols.chat_calls.requests import Json

_UNREAD = Raw()


class _PlainDelta(Struct, forbid_unknown_fields=True, gc=False):
    role: Raw = _UNREAD
    content: Raw = _UNREAD
    reasoning_content: Raw = _UNREAD
    reasoning: Raw = _UNREAD
    reasoning_details: Raw = _UNREAD
    tool_calls: Raw = _UNREAD
    index: Raw = _UNREAD
    refusal: None = None
    usage: None = None


class _PlainChoice(Struct, forbid_unknown_fields=True, gc=False):
    index: Raw = _UNREAD
    delta: _PlainDelta | None = None
    finish_reason: Raw = _UNREAD
    message: None = None
    usage: None = None
    logprobs: None = None
    native_finish_reason: None = None


class _PlainChunk(Struct, forbid_unknown_fields=True, gc=False):
    """A chunk with nothing to keep. Nearly all are such, and decoding them so costs little."""

    id: Raw = _UNREAD
    object: Raw = _UNREAD
    created: Raw = _UNREAD
    model: Raw = _UNREAD
    obfuscation: Raw = _UNREAD  # This pads a chunk, and Backstay makes chunks of its own.
    provider: Raw = _UNREAD
    choices: list[_PlainChoice] = []
    usage: None = None
    system_fingerprint: str | None = None
    service_tier: str | None = None


_PLAIN = msgspec.json.Decoder(_PlainChunk)
_ANY = msgspec.json.Decoder(Json)
_READ_OF_CHUNK = {"id", "object", "created", "model", "obfuscation", "choices", "usage", "error"}
_REPEATED = ("system_fingerprint", "service_tier")
_READ_OF_CHOICE = {"index", "delta", "message", "finish_reason", "usage", "error"}
_READ_OF_DELTA = set(_PlainDelta.__struct_fields__)


class VendorFields:
    """The fields that have arrived, by where they belong. A writer takes them out as it goes."""

    def __init__(self, route: Route) -> None:
        self.of_answer: Json = {}
        self.of_usage: Json = {}
        self.of_choice: defaultdict[int, Json] = defaultdict(dict)
        self.of_message: defaultdict[int, Json] = defaultdict(dict)
        self.refusing: set[int] = set()  # The text of these choices came as a `refusal`.
        self._private = PrivateFields(route)

    def read(self, data: bytes) -> None:
        if data == b"[DONE]":
            return
        try:
            plain = _PLAIN.decode(data)
        except (ValueError, RecursionError):
            self._read_chunk(_decode(data))
            return
        if plain.system_fingerprint:
            self.of_answer["system_fingerprint"] = plain.system_fingerprint
        if plain.service_tier:
            self.of_answer["service_tier"] = plain.service_tier

    def take_for_chunk(self) -> Json:
        """Return the answer's fields that have arrived. Only those that OpenAI repeats are kept."""
        taken = self.of_answer
        self.of_answer = {name: taken[name] for name in _REPEATED if name in taken}
        return taken

    def _read_chunk(self, chunk: Json) -> None:
        self._private.note_model(chunk.get("model"))
        self.of_answer |= self._private.hide(_others(chunk, _READ_OF_CHUNK))
        self.of_usage |= self._private.hide(_others(chunk.get("usage"), set()))
        choices = chunk.get("choices")
        for choice in choices if isinstance(choices, list) else ():
            if not isinstance(choice, dict):
                continue
            index = choice["index"] if type(choice.get("index")) is int else 0
            others = _others(choice, _READ_OF_CHOICE)
            if logprobs := others.pop("logprobs", None):  # These are the model's own words.
                _join(self.of_choice[index], {"logprobs": _packed(logprobs)})
            self.of_choice[index] |= self._private.hide(others)
            delta = choice.get("delta") or choice.get("message")
            _join(self.of_message[index], _others(delta, _READ_OF_DELTA))
            if isinstance(delta, dict) and delta.get("refusal"):
                self.refusing.add(index)


def _decode(data: bytes) -> Json:
    try:
        return _ANY.decode(data)
    except (ValueError, RecursionError):  # It may hold half a surrogate pair, which is replaced.
        return _ANY.decode(encode_json(decode_event(data, _ANY)))


def _packed(logprobs: Any) -> Any:
    """Keep each token's entry encoded. As objects, a long answer's would take hundreds of MB."""
    if isinstance(logprobs, dict) and isinstance(tokens := logprobs.get("content"), list):
        return logprobs | {"content": [Raw(encode_json(token)) for token in tokens]}
    return logprobs


def _others(fields: object, read: set[str]) -> Json:
    if not isinstance(fields, dict):
        return {}
    return {name: value for name, value in fields.items() if value is not None and name not in read}


def _join(whole: Json, more: Json) -> None:
    """Add a delta's fields to those before it. Texts and lists continue, as they do in the SDKs."""
    for name, value in more.items():
        earlier = whole.get(name)
        if isinstance(earlier, dict) and isinstance(value, dict):
            _join(earlier, value)
        elif type(earlier) is type(value) and isinstance(value, str | list) and name != "type":
            whole[name] += value
        elif value is not None or earlier is None:
            whole[name] = value
