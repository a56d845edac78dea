"""Writes a message's citations as the protocol's annotations."""

from itertools import islice
from urllib.parse import quote

import msgspec

from backstay_protocols.responses.output import Json
from backstay_sessions.citations.marks import MAX_MARKS, find_marks
from backstay_sessions.citations.sources import Citation


def annotations_of(text: str, citations: list[Citation]) -> list[Json]:
    """Return an annotation for each source of each mark, which is `text[start_index:end_index]`.

    Open Responses has only `url_citation`, so a document gets one too. The field `backstay` has the
    citation, with its `quote` only the first time, since a source may be marked many times.
    """
    known = {each.number: each for each in citations}
    marked = (
        (mark, known[number])
        for mark in (find_marks(text) if known else [])
        for number in mark.numbers
        if number in known
    )
    annotations, quoted = [], set()
    for mark, citation in islice(marked, MAX_MARKS):
        own = msgspec.to_builtins(citation)
        if citation.number in quoted:
            del own["quote"]
        quoted.add(citation.number)
        annotations.append(
            {
                "type": "url_citation",
                "url": citation.url or _document_url(citation),
                "title": citation.title,
                "start_index": mark.start,
                "end_index": mark.end,
                "backstay": own,
            }
        )
    return annotations


def _document_url(citation: Citation) -> str:
    page = f"#page={citation.page}" if citation.page else ""
    return f"backstay://documents/{quote(citation.document_id or '', safe='')}{page}"
