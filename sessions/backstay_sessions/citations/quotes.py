"""Chooses what to quote of a source that is too long to quote whole, such as a fetched page."""

import math
import re
from collections import Counter

from backstay_models.transcript import MAX_RESULT_BYTES
from backstay_sessions.citations.sources import MAX_QUOTE

_EXCERPT = 600
# An excerpt ends with a line or a sentence if it can, and otherwise with a word.
_EXCERPTS = re.compile(
    rf"\S.{{0,{_EXCERPT}}}\Z|\S.{{100,{_EXCERPT}}}(?:\n|[.!?](?=\s)|[。।])"
    rf"|\S.{{100,{_EXCERPT}}}\s|\S.{{0,{_EXCERPT}}}",
    re.DOTALL,
)
_GRAM = 4


def quote_for(statement: str, text: str) -> str:
    """Return `text` if it is short, or else the stretch of it that is most like `statement`.

    Runs of characters are compared, since those need no knowledge of the language or its spaces.
    """
    if len(text) <= MAX_QUOTE:
        return text
    seen_by_model = text.encode()[:MAX_RESULT_BYTES].decode(errors="ignore")
    excerpts: list[str] = _EXCERPTS.findall(seen_by_model)
    folded = statement.casefold()
    wanted = {folded[start : start + _GRAM] for start in range(len(folded) - _GRAM + 1)}
    shared = [[gram for gram in wanted if gram in each] for each in map(str.casefold, excerpts)]
    counts = Counter(gram for grams in shared for gram in grams)
    # A run that few excerpts have says the most about which one is meant.
    scores = [
        math.fsum(math.log(1 + len(excerpts) / counts[gram]) for gram in grams) for grams in shared
    ]
    return excerpts[scores.index(max(scores))].strip() if excerpts else ""
