"""The sources in a tool's output, their numbers, and the citations that are made of them."""

from collections.abc import Iterable
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, structs

from backstay_models.transcript import MAX_RESULT_BYTES, ToolResultPart
from backstay_sessions.citations.marks import MAX_NUMBER, rewrite_marks

MAX_CITATIONS = 100  # This is for each message.
MAX_QUOTE = 2000
MAX_TITLE = 500
# A tool's description ends with this, so that its agent needs no instructions on citing.
HOW_TO_CITE = (
    "After each statement that rests on a source, write that source's `cite` mark exactly as "
    "given, such as [1] or [1][2]. Use no other numbers."
)

SourceNumber = Annotated[int, Meta(ge=1, le=MAX_NUMBER)]
_PROSE = ("title", "section", "text")
_SPARE_BYTES = 1024  # This leaves room for the marks, and for the output's other fields.


class Source(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Something that a tool retrieved, and that an answer may cite."""

    title: str | None = None
    url: str | None = None
    document_id: str | None = None
    page: int | None = None
    section: str | None = None  # Only the model is told this.
    text: str


class Citation(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The source that the mark `[number]` in a message's text stands for."""

    number: SourceNumber
    document_id: Annotated[str, Meta(max_length=255)] | None = None
    # Apps make a link of this, so even an import may not give it a scheme such as `javascript:`.
    url: Annotated[str, Meta(pattern="^[Hh][Tt][Tt][Pp][Ss]?://")] | None = None
    title: Annotated[str, Meta(max_length=MAX_TITLE)]
    page: int | None = None
    quote: Annotated[
        str, Meta(max_length=MAX_QUOTE, description="The text that was retrieved, or part of it.")
    ]


def as_output(sources: Iterable[Source]) -> dict[str, Any]:
    """Return a tool's output with the first of `sources`, as many as a model is shown whole."""
    kept: list[Source] = []
    room = MAX_RESULT_BYTES - _SPARE_BYTES
    for source in sources:
        room -= len(msgspec.json.encode(source))
        if room < 0 and kept:
            break
        kept.append(source)
    return {"sources": msgspec.to_builtins(kept)}


def sources_in(output: Any) -> list[dict[str, Any]]:
    """Return an output's list of `sources`, or the output itself if it is one source."""
    if not isinstance(output, dict):
        return []
    listed = output.get("sources", [output])
    if not isinstance(listed, list):
        return []
    return [each for each in listed if isinstance(each, dict) and isinstance(each.get("text"), str)]


def number_sources(output: Any, last_number: int) -> tuple[Any, list[int]]:
    """Return `output` with a mark on each of its sources, and the numbers that were given."""
    if isinstance(output, msgspec.Raw):  # See `outputs.packed`.
        output = msgspec.json.decode(output)
    sources = sources_in(output)
    numbers = list(range(last_number + 1, last_number + 1 + len(sources)))
    if not numbers or numbers[-1] > MAX_NUMBER:
        return output, []
    # A model is shown only the start of a long output, so the mark comes first.
    marked = [{"cite": f"[{n}]", **each} for n, each in zip(numbers, sources, strict=True)]
    return _with_sources(output, marked), numbers


def without_foreign_marks(result: ToolResultPart) -> ToolResultPart:
    """Return `result` as a model should see it, with the sources' own marks in other brackets.

    A page's footnote `[3]` would otherwise be copied into an answer, and cite the third source.
    """
    sources = [
        each
        | {name: rewrite_marks(each[name], {}) for name in _PROSE if type(each.get(name)) is str}
        for each in sources_in(result.output)
    ]
    if not sources:
        return result
    return structs.replace(result, output=_with_sources(result.output, sources))


def _with_sources(output: dict[str, Any], sources: list[dict[str, Any]]) -> dict[str, Any]:
    return output | {"sources": sources} if "sources" in output else sources[0]
