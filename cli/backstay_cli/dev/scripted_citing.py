"""How the scripted model answers from a search: it quotes the first source, with its mark."""

import re

import msgspec
from msgspec import Struct

_QUOTED_CHARACTERS = 400
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[\u3002\uff01\uff1f])|\n\s*\n|\n(?=\|)")


class _Source(Struct):
    cite: str
    text: str


class _Found(Struct):
    sources: list[_Source]


def answer_from(output: str, question: str) -> str | None:
    """Return an answer from a tool's output, or None if that is not a list of sources."""
    try:
        sources = msgspec.json.decode(output, type=_Found).sources
    except msgspec.DecodeError:
        return None
    if not sources:
        return "I searched, and found nothing about that."
    # The mark comes first, because a passage may open a block of code, in which no mark counts.
    return f"This passage matches best {sources[0].cite}:\n\n{_excerpt(sources[0].text, question)}"


def _excerpt(passage: str, question: str) -> str:
    """Shorten a long passage, from the sentence that has most of the question's words."""
    if len(passage) <= _QUOTED_CHARACTERS:
        return passage
    asked = _words(question)
    starts = [0, *(end.end() for end in _SENTENCE_END.finditer(passage))]
    start, _ = max(
        zip(starts, [*starts[1:], None], strict=True),
        # Long words count for more, since short ones such as "the" are in every sentence.
        key=lambda span: sum(len(word) ** 2 for word in asked & _words(passage[slice(*span)])),
    )
    end = start + _QUOTED_CHARACTERS
    return ("…" if start else "") + passage[start:end] + ("…" if end < len(passage) else "")


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))
