"""A parser for reasoning that a model writes into its text, between <think> and </think>."""

import re
from collections.abc import Callable

from backstay_models.streams.builder import ReplyBuilder

_OPEN, _CLOSE = "<think>", "</think>"
_MAX_INDENT = 16

_MARKS = re.compile(r"\n[ \t]*(?:```|~~~|>)?|\\.|`+|[\"“”‘’«»「」]|(?<!\w)'(?!\d)|'(?!\w)")  # noqa: RUF001
_FENCES = ("```", "~~~")
_CLOSING_QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’", "«": "»", "「": "」"}  # noqa: RUF001


class ThinkSplitter:
    """Splits streamed text into reasoning and answer. Each of its states is a method.

    Reasoning begins at the start of the output, and ends at the first closing tag. Many chat
    templates put the opening tag in the prompt, so that the server never sends it. What came before
    such a lone closing tag has already been passed on as text, and is reclassified as reasoning. An
    opening tag later in the answer, or a quoted tag, means that the model is writing about tags.
    """

    def __init__(self, builder: ReplyBuilder) -> None:
        self._builder = builder
        self._held = ""  # This may yet turn out to be a tag.
        self._quoting = _Quoting()
        self._state: Callable[[str], None] = self._at_start

    def feed(self, text: str) -> None:
        text, self._held = self._held + text, ""
        self._state(text)

    def close(self) -> None:
        self._builder.write("reasoning" if self._state == self._thinking else "text", self._held)
        # The bound method is a reference cycle, which would keep the whole answer in memory until
        # the garbage collector ran.
        del self._state

    def _at_start(self, text: str) -> None:
        rest = text[:_MAX_INDENT].lstrip() + text[_MAX_INDENT:]
        if rest.startswith(_OPEN):
            self._enter(self._thinking, rest.removeprefix(_OPEN))
        elif _OPEN.startswith(rest):
            self._held = text
        else:
            self._enter(self._undecided, text)

    def _thinking(self, text: str) -> None:
        thought, closed, rest = text.partition(_CLOSE)
        if closed:
            self._builder.write("reasoning", thought)
            self._enter(self._after_thinking, rest)
        else:
            self._builder.write("reasoning", self._hold_half_tag(text))

    def _undecided(self, text: str) -> None:
        """The answer began without a tag, so it is text unless a lone closing tag follows."""
        if self._builder.reply.reasoning_began:  # The server has sent the reasoning separately.
            self._enter(self._answering, text)
            return
        if "<" not in text:  # This is nearly every piece of nearly every answer.
            self._builder.write("text", text)
            self._quoting.add(text)
            return
        *before_tags, last = text.split(_CLOSE)
        for number, before in enumerate(before_tags):
            self._builder.write("text", before)
            self._quoting.add(before)
            if not self._quoting.is_quoted():
                self._builder.turn_text_into_reasoning()
                self._enter(self._after_thinking, _CLOSE.join([*before_tags[number + 1 :], last]))
                return
            self._builder.write("text", _CLOSE)
        last = self._hold_half_tag(last)
        self._builder.write("text", last)
        self._quoting.add(last)

    def _after_thinking(self, text: str) -> None:
        if text := text.lstrip():
            self._enter(self._answering, text)

    def _answering(self, text: str) -> None:
        self._builder.write("text", text)

    def _hold_half_tag(self, text: str) -> str:
        start = text.rfind("<")
        if start < 0 or not _CLOSE.startswith(text[start:]):
            return text
        self._held = text[start:]
        return text[:start]

    def _enter(self, state: Callable[[str], None], text: str) -> None:
        self._state = state
        state(text)


class _Quoting:
    """Tells whether the text so far ends inside code or quotes. It scans only when asked."""

    def __init__(self) -> None:
        self._unread = ["\n"]
        self._has_opening_tag = False
        self._fence: str | None = None
        self._awaited: str | None = None  # This closes the span that is open on the current line.

    def add(self, text: str) -> None:
        self._unread.append(text)

    def is_quoted(self) -> bool:
        text, self._unread = "".join(self._unread), []
        self._has_opening_tag |= _OPEN in text
        for found in _MARKS.finditer(text):
            # A straight quote right after a word is an apostrophe or inches, unless one is awaited.
            mark, before = found[0], text[found.start() - 1 : found.start()]
            may_open = not (mark in "\"'" and before.isalnum())
            if mark.startswith("\n"):
                self._begin_line(mark.strip())
            elif mark == self._awaited:
                self._awaited = None
            elif self._awaited is None and may_open:
                self._awaited = mark if mark.startswith("`") else _CLOSING_QUOTES.get(mark)
        return self._has_opening_tag or bool(self._fence or self._awaited)

    def _begin_line(self, start: str) -> None:
        self._awaited = "\n" if start == ">" else None
        if start in _FENCES and self._fence in (None, start):
            self._fence = None if self._fence else start
