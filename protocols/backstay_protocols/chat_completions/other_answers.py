"""Reads the answers after the first, when a request asks for several with `n`.

The provider's adapter reads only the first. So each other answer gets a reader of its own, which is
shown its chunks as if it were the first.
"""

import json
from collections.abc import Callable
from functools import partial

from msgspec.json import Decoder

from backstay_core.ids import new_id
from backstay_models.prompts.reasoning import encode_layout
from backstay_models.protocols import openai_chat
from backstay_models.replies import PartKind, Reply
from backstay_models.streams.builder import ReplyBuilder
from backstay_models.streams.readers import decode_event, value_at
from backstay_models.unicode import fix_surrogates
from backstay_protocols.chat_calls.requests import Json
from backstay_protocols.chat_calls.writers import AnsweredCall

_CHUNK = Decoder(Json)


class OtherAnswers:
    """`on_delta` gets an answer's index, and the next piece of its text or reasoning."""

    def __init__(self, answers: int, on_delta: Callable[[int, PartKind, str], None]) -> None:
        self._builders = {
            index: ReplyBuilder(Reply(), partial(on_delta, index), {})
            for index in range(1, answers)
        }
        self._readers = {index: openai_chat.reader(each) for index, each in self._builders.items()}
        self._seen: set[int] = set()

    def read(self, data: bytes) -> None:
        choices = None if data == b"[DONE]" else decode_event(data, _CHUNK).get("choices")
        for choice in choices if isinstance(choices, list) else ():
            index = value_at(choice, "index")
            if type(index) is int and index in self._readers:
                self._seen.add(index)
                alone = json.dumps({"choices": [choice | {"index": 0}]})
                self._readers[index].read_data(alone.encode())
                self._builders[index].flush()

    def finish(self) -> dict[int, Reply]:
        """Return the answers that came, by their index. Some providers ignore `n`."""
        for index in self._seen:
            builder = self._builders[index]
            builder.reply.opaque = encode_layout(self._readers[index].complete(), None)
            builder.close()
        return {index: self._builders[index].reply for index in sorted(self._seen)}


def calls_of(reply: Reply) -> list[AnsweredCall]:
    ids = [fix_surrogates(call.id) for call in reply.partial_calls]
    if not all(ids) or len(set(ids)) < len(ids):
        ids = [new_id("call") for _ in ids]
    return [
        AnsweredCall(id, call.name, call.arguments.strip() or "{}")
        for id, call in zip(ids, reply.calls, strict=True)
    ]
