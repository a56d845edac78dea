"""Separates reasoning that a model writes into its text, between <think> and </think>."""

from collections.abc import Callable

from backstay_models.replies import PartKind

_OPEN, _CLOSE = "<think>", "</think>"
_MAX_INDENT = 16


class ThinkSplitter:
    """Only a tag that opens the answer counts. Later on, the model is writing about the tag."""

    def __init__(self, write: Callable[[PartKind, str], None]) -> None:
        self._write = write
        self._held = ""  # what may yet turn out to be a tag
        self._state: Callable[[str], None] = self._at_start

    def feed(self, text: str) -> None:
        text, self._held = self._held + text, ""
        self._state(text)

    def close(self) -> None:
        self._write("reasoning" if self._state == self._thinking else "text", self._held)
        del self._state  # a cycle, which would keep the whole answer until the collector came

    def _at_start(self, text: str) -> None:
        rest = text[:_MAX_INDENT].lstrip() + text[_MAX_INDENT:]
        if rest.startswith(_OPEN):
            self._enter(self._thinking, rest.removeprefix(_OPEN))
        elif _OPEN.startswith(rest):
            self._held = text
        else:
            self._enter(self._answering, text)

    def _thinking(self, text: str) -> None:
        thought, closed, rest = text.partition(_CLOSE)
        if closed:
            self._write("reasoning", thought)
            self._enter(self._after_thinking, rest)
            return
        start = text.rfind("<")
        if start >= 0 and _CLOSE.startswith(text[start:]):
            thought, self._held = text[:start], text[start:]
        self._write("reasoning", thought)

    def _after_thinking(self, text: str) -> None:
        if text := text.lstrip():
            self._enter(self._answering, text)

    def _answering(self, text: str) -> None:
        self._write("text", text)

    def _enter(self, state: Callable[[str], None], text: str) -> None:
        self._state = state
        state(text)
