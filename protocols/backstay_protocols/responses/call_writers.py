"""Writes the answer of a call that stores nothing, as a response or as its streaming events."""

import time

from msgspec.json import Decoder

from backstay_api.problems import Problem
from backstay_models.replies import PartKind
from backstay_models.sampling import applied_sampling
from backstay_models.streams.readers import decode_event
from backstay_models.transcript import Sampling
from backstay_models.unicode import encode_json
from backstay_protocols.chat_calls.private_fields import PrivateFields
from backstay_protocols.chat_calls.writers import Answer, Opening, Writer
from backstay_protocols.common.errors import payload_of
from backstay_protocols.responses.output import (
    DEFAULT_SETTINGS,
    END_OF_STREAM,
    INCOMPLETE_REASONS,
    Json,
    Output,
    as_sse,
    sampling_fields,
    usage_fields,
)
from backstay_protocols.responses.sparse_events import EventFiller, whole_item

_EVENT = Decoder(Json)
_OPENINGS = ("response.created", "response.queued", "response.in_progress")
_ENDINGS = ("response.completed", "response.incomplete")
_FAILURES = ("response.failed", "error")
# These hold the model's words or the app's own data, such as a schema with a `price` in it.
_CONTENT_OF_RESPONSE = {"output", "output_text", "instructions", "tools", "text", "metadata"}
_CONTENT_OF_EVENT = (
    {"response", "item", "part", "annotation", "delta", "text", "arguments", "logprobs"}
    # These are in every delta, which is therefore passed on without being searched.
    | {"sequence_number", "item_id", "output_index", "content_index", "obfuscation"}
)


class CallWriters:
    """Makes a writer for each attempt of a call. `echo` has the fields that a response repeats."""

    def __init__(self, echo: Json, sampling: Sampling, *, streams: bool) -> None:
        self._echo, self._sampling, self._streams = echo, sampling, streams
        self._output = Output()

    def new(self, opening: Opening) -> Writer:
        self._output = Output()
        sampling = applied_sampling(opening.route.target, self._sampling, verbatim=True)
        blank = {
            "id": "resp_" + opening.call_id.partition("_")[2],
            "object": "response",
            "created_at": int(time.time()),
            "completed_at": None,
            "status": "in_progress",
            "incomplete_details": None,
            "error": None,
            "model": opening.route.model.alias,
            "output": [],
            "usage": None,
            "store": False,
            "truncation": "disabled",
            **DEFAULT_SETTINGS,
            **self._echo,
            **sampling_fields(sampling),
        }
        if opening.is_native:
            private = PrivateFields(opening.route)
            return _PassedThrough(self._output, blank, private, streams=self._streams)
        return _Translated(self._output, blank, streams=self._streams)

    def failure(self, problem: Problem) -> bytes:
        """Return the events that end a stream which has failed."""
        self._output.take_events()
        self._output.send("error", error=payload_of(problem))
        return _encoded(self._output, END_OF_STREAM)


def _encoded(output: Output, end: str = "") -> bytes:
    return ("".join(map(as_sse, output.take_events())) + end).encode()


class _Translated(Writer):
    """Builds the items from a reply that came in any protocol."""

    def __init__(self, output: Output, blank: Json, *, streams: bool) -> None:
        self._output, self._blank, self._streams = output, blank, streams
        self._kind: PartKind | None = None
        self._count = 0
        # While a call's arguments may still be arriving, text waits here. Otherwise this is None.
        self._held: list[tuple[PartKind, str]] | None = None
        output.send("response.created", response=blank)
        output.send("response.in_progress", response=blank)

    def delta(self, kind: PartKind, text: str) -> bytes:
        if not self._streams:
            return b""
        if self._held is None:
            self._write(kind, text)
        else:
            self._held.append((kind, text))
        return _encoded(self._output)

    def begin_call(self, index: int, id: str, name: str) -> bytes:
        if not self._streams:
            return b""
        self._write_held()
        self._output.begin_call(self._next_key(), id, name)
        self._held = []
        return _encoded(self._output)

    def arguments(self, index: int, text: str) -> bytes:
        if not self._streams:
            return b""
        self._output.write_arguments(text)
        return _encoded(self._output)

    def finish(self, answer: Answer) -> bytes:
        if not self._streams:
            self.write_all(answer)
        self._write_held()
        output, reason = self._output, INCOMPLETE_REASONS.get(answer.finish_reason)
        status = "incomplete" if reason else "completed"
        output.end_texts(status)
        output.end_call(status)
        if answer.reasoning_token:
            self._add_token(answer.reasoning_token)
        response = self._blank | {
            "status": status,
            "completed_at": None if reason else int(time.time()),
            "incomplete_details": reason and {"reason": reason},
            "output": output.items,
            "usage": usage_fields(answer.usage),
        }
        return _ending(output, response, streams=self._streams)

    def write_all(self, answer: Answer) -> None:
        self._write("reasoning", answer.reasoning)
        self._write("text", answer.text)
        for call in answer.calls:
            self._output.begin_call(self._next_key(), call.id, call.name)
            self._output.write_arguments(call.arguments)

    def _write_held(self) -> None:
        for kind, text in self._held or []:
            self._write(kind, text)

    def _write(self, kind: PartKind, text: str) -> None:
        if text:
            key = self._key if kind == self._kind else self._next_key()
            self._kind = kind
            self._output.write(kind, key, text)

    def _next_key(self) -> str:
        """End the item that is being written, and return the key of the next."""
        self._output.end_texts("completed")
        self._output.end_call("completed")
        self._kind, self._count = None, self._count + 1
        return self._key

    @property
    def _key(self) -> str:
        return f"{self._blank['id'].removeprefix('resp_')}_{self._count}"

    def _add_token(self, token: str) -> None:
        """Put the token in the response's first item, since apps take the last for the answer.

        A stream has sent that item before the token is known. So a client that reads only the
        items' own events gets the token in one more item.
        """
        self._output.add_encrypted_reasoning(self._next_key(), token)
        items = self._output.items
        carrier = items.pop()
        if items and items[0]["type"] == "reasoning":
            items[0] = items[0] | {"encrypted_content": token}
        else:
            items.insert(0, carrier)


class _PassedThrough(Writer):
    """Passes on the provider's own events, under the call's id and the model's alias."""

    def __init__(
        self, output: Output, blank: Json, private: PrivateFields, *, streams: bool
    ) -> None:
        self._output, self._blank, self._streams = output, blank, streams
        self._private = private
        self._has_opened = self._has_output = False
        self._filler = EventFiller(blank["id"])
        self._items: list[Json] = []
        self._final: Json | None = None

    def native_event(self, data: bytes) -> bytes:
        event = decode_event(data, _EVENT) if data.lstrip().startswith(b"{") else {}
        kind = event.pop("type", None)
        if kind in _ENDINGS or (kind is None and "output" in event):
            # The client gets this once the charge has committed.
            self._final = event.get("response") or event
            return b""
        # A failure is reported in Backstay's words, since the provider's may hold the tenant's key.
        if not isinstance(kind, str) or kind in _FAILURES or event.get("error"):
            return b""
        if kind == "response.output_item.done" and event.get("item"):
            self._items.append(event["item"])
        if not self._streams or kind == "keepalive":
            return b""
        if kind != "response.created" and not self._has_opened:
            self._output.send("response.created", response=self._blank)
        self._has_opened = True
        if not event.keys() <= _CONTENT_OF_EVENT:
            event = self._hidden_but_for(_CONTENT_OF_EVENT, event)
        if isinstance(event.get("response"), dict):
            event["response"] = self._as_ours(event["response"])
        for type, fields in self._filler.fill(kind, event):
            self._output.pass_on(type, fields)
        # The opening events are kept back until output follows, so a failure can still be retried.
        self._has_output |= kind not in _OPENINGS
        return _encoded(self._output) if self._has_output else b""

    def finish(self, answer: Answer) -> bytes:
        if self._streams and not self._has_output:
            # The provider sent its answer whole, and a client of a stream reads only the deltas.
            writer = _Translated(Output(), self._blank, streams=True)
            writer.write_all(answer)
            return writer.finish(answer)
        response = self._as_ours(self._final or {})
        # Some providers leave the items out of their last event.
        items = max(response["output"] or [], self._items, key=len)
        response["output"] = [
            whole_item(item, self._filler.id_at(place)) for place, item in enumerate(items)
        ]
        is_complete = response["status"] != "incomplete"
        response["status"] = "completed" if is_complete else "incomplete"
        response["usage"] = _merged(response["usage"], usage_fields(answer.usage))
        return _ending(self._output, response, streams=self._streams)

    def _as_ours(self, response: Json) -> Json:
        self._private.note_model(response.get("model"))
        shown = self._hidden_but_for(_CONTENT_OF_RESPONSE, response)
        return self._blank | shown | {name: self._blank[name] for name in ("id", "model")}

    def _hidden_but_for(self, content: set[str], fields: Json) -> Json:
        others = self._private.hide({name: fields[name] for name in fields if name not in content})
        return {name: fields[name] for name in fields if name in content} | dict(others)


def _merged(theirs: object, ours: Json) -> Json:
    """Return the counts that were charged, beside any others."""
    others = theirs if isinstance(theirs, dict) else {}
    return others | {
        name: _merged(others.get(name), value) if isinstance(value, dict) else value
        for name, value in ours.items()
    }


def _ending(output: Output, response: Json, *, streams: bool) -> bytes:
    if not streams:
        return encode_json(response)
    output.send(f"response.{response['status']}", response=response)
    return _encoded(output, END_OF_STREAM)
