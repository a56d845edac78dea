"""What the caller of a model is told while the reply arrives, besides its text."""

from collections.abc import Callable, Container

from msgspec import Struct

from backstay_models.replies import PartialCall
from backstay_models.streams.tool_calls import is_whole
from backstay_models.unicode import fix_surrogates

# This takes a call's position, the call, and the next piece of its arguments. The piece is empty
# the first time, and only then. A call is finished when the next one begins.
OnCall = Callable[[int, PartialCall, str], None]
# This takes the data of one of the provider's server-sent events. It never gets an error.
OnEvent = Callable[[bytes], None]


class Listeners(Struct, frozen=True):
    on_call: OnCall | None = None
    on_event: OnEvent | None = None
    on_read: Callable[[], None] | None = None  # All that one network read held has been passed on.


class CallRelay:
    """Passes on a reply's tool calls one after another, even if their fragments are interleaved.

    The arguments of the tools in `renamed` wait for the end, when they get their own names back.
    """

    def __init__(self, on_call: OnCall, renamed: Container[str]) -> None:
        self._on_call = on_call
        self._renamed = renamed
        self._index = 0
        self._is_begun = False
        self._fragments = 0  # This many of the current call's fragments have been passed on.
        self._length = 0  # They had this many characters.

    def advance(self, calls: list[PartialCall]) -> None:
        """Pass on what can be known of `calls` while more may still arrive."""
        while self._index < len(calls) and (call := calls[self._index]).name:
            self._begin(call)
            if call.name in self._renamed:
                return
            text = "".join(call.fragments[self._fragments :])
            if text and "\ud800" <= text[-1] <= "\udbff":  # The pair's other half is yet to come.
                return
            self._fragments = len(call.fragments)
            self._write(call, text)
            has_next = self._index + 1 < len(calls)
            may_be_whole = call.fragments and call.fragments[-1].rstrip().endswith("}")
            if not (has_next and may_be_whole and is_whole(call)):
                return
            self._end()

    def finish(self, calls: list[PartialCall]) -> None:
        """Pass on the rest of the finished calls."""
        for call in calls[self._index :]:
            self._begin(call)
            self._write(call, "".join(call.fragments)[self._length :])
            self._end()

    def _begin(self, call: PartialCall) -> None:
        if not self._is_begun:
            self._is_begun = True
            self._on_call(self._index, call, "")

    def _write(self, call: PartialCall, text: str) -> None:
        if text:
            self._length += len(text)
            self._on_call(self._index, call, fix_surrogates(text))

    def _end(self) -> None:
        self._index, self._is_begun, self._fragments, self._length = self._index + 1, False, 0, 0
