"""What the clients, the provider and the tools saw. A key names one request, however often sent."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Json = dict[str, Any]
Payer = tuple[str, str]  # a tenant's id, and a user's

TOKEN_MICROS = 2  # of output. Input is free, so that no price rests on an estimate.
TOOL_MICROS = 300
SAFE_TOOL = "look"  # the only one without side effects


class Answer(NamedTuple):
    key: str
    text: str
    output_tokens: int


class Request(NamedTuple):
    payer: Payer
    session: str | None = None


@dataclass
class Seen:
    requests: dict[str, Request] = field(default_factory=dict)  # turns and direct runs, by key
    accepted: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # ids, by key
    endings: dict[str, Json] = field(default_factory=dict)  # turns and runs, by id
    streams: list[list[tuple[str, int, str]]] = field(default_factory=list)  # session, id, type
    texts: list[tuple[str, str]] = field(default_factory=list)  # a message's deltas, and its text
    granted: Counter[Payer] = field(default_factory=Counter)
    cancelled: set[str] = field(default_factory=set)  # keys
    approved: set[str] = field(default_factory=set)
    deleted: set[str] = field(default_factory=set)  # sessions
    erased: set[Payer] = field(default_factory=set)
    abandoned: list[str] = field(default_factory=list)
    surprises: list[str] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)  # an answer's place is its serial number
    tool_calls: list[tuple[str, str]] = field(default_factory=list)  # the tool, and the run's id
    run_keys: dict[str, str] = field(default_factory=dict)  # the request behind each of those runs
    actions: Counter[str] = field(default_factory=Counter)


def text_of(message: Json) -> str:
    return "".join(part["text"] for part in message["parts"] if part["type"] == "text")
