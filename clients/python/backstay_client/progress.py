"""How far a stream has come, across connections. It does no I/O."""

import json
from collections.abc import Iterator

from backstay_client.calls import Call
from backstay_client.errors import BackstayError, ConnectionLost, Problem, problem_of
from backstay_client.generated.types import Event, Turn
from backstay_client.retries import is_passing, pause_after

_ENDINGS = ("turn.completed", "turn.failed", "turn.cancelled")


class Progress:
    def __init__(self, call: Call, max_retries: int) -> None:
        self.turn: Turn | None = None
        self.cursor: int | None = None
        self.texts: dict[str, str] = {}  # of the assistant's messages, by id
        self.has_ended = False
        self.failures = 0  # in a row, in this iteration
        self._call, self._max_retries = call, max_retries
        self._own_turn: str | None = None  # a POST follows only the turn that it made
        self._running: set[str] = set()
        self._next_index: dict[str, int] = {}
        self._resynced_at: list[int | None] = []
        self._unread = b""
        self._brought_news = False
        self._last_word: Problem | None = None

    def connect(self) -> Call:
        """Until an event gives a cursor, only the first call can find the turn, by its key."""
        self._unread, self._brought_news, self._last_word = b"", False, None
        if self.cursor is None:
            return self._call
        return Call("GET", self._call.url, {"Last-Event-ID": str(self.cursor)})

    def read(self, chunk: bytes) -> Iterator[Event]:
        """The new events that `chunk` completes."""
        *blocks, self._unread = (self._unread + chunk).split(b"\n\n")
        for block in blocks:
            fields = dict(line.partition(b": ")[::2] for line in block.split(b"\n"))
            if fields.get(b"event") == b"error":
                self._last_word = problem_of(json.loads(fields[b"data"]))
            elif b"data" in fields and not self.has_ended:
                event: Event = json.loads(fields[b"data"])
                if self._is_new(event):
                    self._note(event)
                    yield event

    def closed(self, error: BackstayError | None) -> float | None:
        """Seconds until the next connection, or None if the session is at rest.

        A proxy can end a response as neatly as the server does. So short of the turn's ending,
        we believe only a connection that brings nothing while nothing is known to run.
        """
        if error and not is_passing(error):
            raise error
        error = error or self._last_word
        if not error:
            if self._brought_news:
                return 0
            if not self._running and (self.cursor is not None or self._call.method == "GET"):
                return None
        self.failures += 1
        if isinstance(error, Problem):
            error.idempotency_key = self._call.key  # which the GET that resumes does not have
        else:
            lost = ConnectionLost("the stream keeps breaking off", self._call.key)
            lost.__cause__, error = error, lost
        return pause_after(error, self.failures, self._max_retries)

    def _is_new(self, event: Event) -> bool:
        if (id := event.get("id")) is not None:
            self.cursor = id
            if self._call.method == "POST":
                self._own_turn = self._own_turn or event["turn_id"]
                if event["turn_id"] != self._own_turn:
                    return False
        match event:
            case {"type": "message.delta", "message_id": str(message_id), "index": int(index)}:
                if index < self._next_index.get(message_id, 0):
                    return False
                self._next_index[message_id] = index + 1
            case {"type": "resync"}:
                if self.cursor in self._resynced_at:
                    return False
                self._resynced_at.append(self.cursor)
        return True

    def _note(self, event: Event) -> None:
        self._brought_news, self.failures = True, 0
        message_id, message = event.get("message_id") or "", event.get("message")
        if turn := event.get("turn"):
            self.turn = turn
            self._running.discard(turn["id"])
            if turn["status"] == "running":
                self._running.add(turn["id"])
            self.has_ended = turn["id"] == self._own_turn and event["type"] in _ENDINGS
        elif event["type"] == "message.delta" and event.get("part") == "text":
            self.texts[message_id] = self.texts.get(message_id, "") + (event.get("text") or "")
        elif event["type"] == "message.discarded":
            self.texts.pop(message_id, None)
        elif message and message["role"] == "assistant":  # whole, even if its deltas are gone
            parts = message["parts"]
            self.texts[message["id"]] = "".join(p["text"] for p in parts if p["type"] == "text")
