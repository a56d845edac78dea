"""Whether a model was given a URL, or composed it.

A URL that a model composes can carry anything that the model knows to whoever runs the site. One
that it was given, and repeats unchanged, cannot. A URL is given if it stands in the instructions,
in a message of the user's, or in the result of a tool that did not merely echo the model's words.
A session and its delegates count as one conversation, in which a child's task is a model's words.
"""

import re
import string
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import quote, unquote, urlsplit

from msgspec import Struct

from backstay_core.database import Tx
from backstay_models.transcript import Part, TextPart, ToolCallPart, ToolResultPart
from backstay_sessions.citations.sources import sources_in
from backstay_sessions.tools.registry import BUILTINS
from backstay_sessions.tools.runs import RunState, find_run_states

_MOST_MESSAGES = 50  # If a URL's source is not among this many likely messages, we ask.
_SHORTEST_ECHO = 8  # A shorter value is in many a query by chance.
_SHORTEST_ECHOED_WORD = 4

_FAMILY = """
    WITH RECURSIVE above AS (
        SELECT id, parent_session_id FROM sessions WHERE id = $1
        UNION SELECT s.id, s.parent_session_id FROM sessions s
        JOIN above ON s.id = above.parent_session_id
    ), family AS (
        SELECT id FROM above
        UNION SELECT s.id FROM sessions s JOIN family ON s.parent_session_id = family.id
    )
    SELECT id, depth, instructions FROM sessions JOIN family USING (id)
"""


class _Session(Struct, frozen=True):
    id: str
    depth: int
    instructions: str | None


class _Message(Struct, frozen=True):
    session_id: str
    role: str
    parts: list[Part]


async def was_given(tx: Tx, session_id: str, url: str, turn_instructions: str | None) -> bool:
    """Say whether the model of this session was given `url`, and so did not compose it."""
    try:
        host = urlsplit(url).hostname
    except ValueError:
        host = None
    if not host:
        return True  # The tool refuses it without a request.
    if re.search(r'[\s"<>]', url):
        return False  # These end a URL in text, so this one could take in the words after it.
    pattern = _pattern_for(url)
    family = {each.id: each for each in await tx.all(_Session, _FAMILY, session_id)}
    instructions = [turn_instructions, *(each.instructions for each in family.values())]
    if any(pattern.search(each) for each in instructions if each):
        return True

    results: dict[str, ToolResultPart] = {}
    longest_word = max(re.findall(r"[A-Za-z0-9]+", unquote(_address_of(url))), key=len, default="")
    for message in await _messages_with(tx, list(family), ["user", "tool"], host, longest_word):
        is_the_users = message.role == "user" and family[message.session_id].depth == 0
        for part in message.parts:
            if isinstance(part, TextPart) and is_the_users and pattern.search(part.text):
                return True
            if not isinstance(part, ToolResultPart) or part.is_error:
                continue
            if any(map(pattern.search, _strings_in(_without_own_url(part.output)))):
                results[part.tool_run_id] = part
    return bool(results) and await _has_independent_source(
        tx, list(family), list(results), url, host
    )


def _without_own_url(output: object) -> object:
    """A fetched page is labelled with the URL that the model asked for, which is an echo."""
    return output | {"url": None} if isinstance(output, dict) and "cite" in output else output


async def _has_independent_source(
    tx: Tx, session_ids: list[str], run_ids: list[str], url: str, host: str
) -> bool:
    states = await find_run_states(tx, run_ids)
    # A fetched page cannot echo the model's words. It got only its own URL, which was allowed.
    if any(map(_requests_url, states)):
        return True
    if any(_found_unprompted(state, url, host) for state in states):
        return True
    # The other built-in tools compute on the model's words, or give them back later.
    inputs = [state.run.input for state in states if state.builtin is None]
    if all(_is_built_from(url, each) for each in inputs):
        return False
    return not await _model_named(tx, session_ids, host)


def _requests_url(state: RunState) -> bool:
    return bool(state.builtin and state.builtin.url_field)


def _found_unprompted(state: RunState, url: str, host: str) -> bool:
    """Whether a search gave `url` as a result's address, and its query cannot have written it.

    A service may return an address that it finds in the query, or a link to another search for it.
    """
    if not (state.builtin and state.builtin.finds_urls):
        return False
    pattern = _pattern_for(url)
    if not any(pattern.match(each.get("url", "")) for each in sources_in(state.run.output)):
        return False
    asked = _folded(" ".join(_strings_in(state.run.input)))
    site = host.removeprefix("www.")
    with suppress(UnicodeError):
        if _folded(site.encode("idna").decode("idna")) in asked:
            return False
    words = (word for word in re.findall(r"\w+", asked) if len(word) >= _SHORTEST_ECHOED_WORD)
    query = _folded(urlsplit(url).query)
    is_echo = any(word in query for word in words) or _is_built_from(url, state.run.input)
    return not (site in asked or is_echo)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", unquote(text)).casefold()


def _is_built_from(url: str, input: object) -> bool:
    """Only the query counts, since an honest path often has the word that was searched for."""
    query = unquote(urlsplit(url).query).casefold().replace("+", " ")
    values = (text.casefold().replace("+", " ") for text in _strings_in(input))
    return any(len(value) >= _SHORTEST_ECHO and value in query for value in values)


async def _model_named(tx: Tx, session_ids: list[str], host: str) -> bool:
    """Whether the model passed this host to any tool, which may have stored it for later."""
    messages = await _messages_with(tx, session_ids, ["assistant"], host, '"tool_call"')
    calls = {
        part.tool_run_id: part.name
        for message in messages
        for part in message.parts
        if isinstance(part, ToolCallPart)
        and any(host in text.lower() for text in _strings_in(part.input))
    }
    if len(messages) == _MOST_MESSAGES or not all(map(_names_a_url_tool, calls.values())):
        return True
    # A tenant's own tool may have the name of one that only requests its URL.
    return bool(calls) and any(state.is_own for state in await find_run_states(tx, list(calls)))


def _names_a_url_tool(name: str) -> bool:
    return name in BUILTINS and BUILTINS[name].url_field is not None


async def _messages_with(
    tx: Tx, session_ids: list[str], roles: list[str], host: str, word: str
) -> list[_Message]:
    return await tx.all(
        _Message,
        """
        SELECT session_id, role, parts FROM messages
        WHERE session_id = ANY($1) AND role = ANY($2)
            AND (NOT hidden OR role = 'assistant')  -- A rewind does not undo what a tool stored.
            AND strpos(lower(parts::text), lower($3)) > 0
            AND strpos(lower(parts::text), lower($4)) > 0
        ORDER BY created_at DESC LIMIT $5
        """,
        session_ids, roles, host.replace("\0", ""), word, _MOST_MESSAGES,
    )  # fmt: skip


def _address_of(url: str) -> str:
    """Return all of the URL that reaches the site, other than the scheme."""
    return url.partition("#")[0].partition("//")[2].removesuffix("/")


def _pattern_for(url: str) -> re.Pattern[str]:
    """Match the whole URL as people write it, with or without the scheme and a last slash."""
    host, slash, rest = _address_of(url).partition("/")
    # People write other scripts as they are, and a model may escape them. Any other escape must
    # stand in the text too, since the choice of what to escape could itself carry data.
    paths = {slash + rest}
    if quote(unquote(rest), safe=string.printable) == rest:
        paths.add(slash + unquote(rest))
    path = "|".join(map(re.escape, paths))
    start = r"(?<![A-Za-z0-9._@/=-])(?i:https?://)?"
    end = r"""/?[.,;:!?*_']*(?![A-Za-z0-9.,;:!?*_'/~%&=+@$(-])"""
    return re.compile(f"{start}(?i:{re.escape(host)})(?:{path}){end}")


def _strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings_in(list(value.values()))
    elif isinstance(value, list):
        for each in value:
            yield from _strings_in(each)
