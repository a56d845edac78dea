"""Writes an answer as one `chat.completion`, or as a stream of its chunks."""

import time

from msgspec import Struct

from backstay_api.problems import Problem
from backstay_models.replies import PartKind, Reply
from backstay_models.reply_layouts import ReplyLayout, parse_layout
from backstay_models.unicode import encode_json
from backstay_models.usage import Usage
from backstay_protocols.chat_calls.requests import Json
from backstay_protocols.chat_calls.writers import Answer, AnsweredCall, Opening, Writer
from backstay_protocols.chat_completions.bodies import Body
from backstay_protocols.chat_completions.other_answers import OtherAnswers, calls_of
from backstay_protocols.chat_completions.vendor_fields import VendorFields
from backstay_protocols.common.errors import payload_of

_DONE = b"data: [DONE]\n\n"


def failure_event(problem: Problem) -> bytes:
    """Write the event that ends a stream which has failed. The SDKs raise it as an error."""
    return b"data: %b\n\n" % encode_json({"error": payload_of(problem)})


class _Choice(Struct, frozen=True):
    """One finished answer."""

    index: int
    reply: Reply
    calls: list[AnsweredCall]
    finish_reason: str
    # The model needs these back with the message, and with each of its calls.
    reasoning_details: list[Json]
    call_fields: list[Json]


class _CompletionWriter(Writer):
    """What a whole answer and a stream have in common."""

    def __init__(self, body: Body, opening: Opening) -> None:
        model = opening.route.model
        self._opening = opening
        self._uses_functions = bool(body.functions)  # See `older_functions`.
        self._head = {"id": opening.call_id, "created": int(time.time()), "model": model.alias}
        self._vendor = VendorFields(opening.route)
        self._others = OtherAnswers(body.n, self._other_delta) if body.n and body.n > 1 else None

    def native_event(self, data: bytes) -> bytes:
        self._vendor.read(data)
        if self._others:
            self._others.read(data)
        return b""

    def _other_delta(self, index: int, kind: PartKind, text: str) -> None:
        """Take a piece of an answer after the first. Only a stream has a use for it."""

    def _choices(self, answer: Answer) -> list[_Choice]:
        others = self._others.finish() if self._others else {}
        return [
            self._choice(0, self._opening.reply, answer.calls, answer.reasoning_token),
            *(self._choice(index, reply, calls_of(reply), None) for index, reply in others.items()),
        ]

    def _choice(
        self, index: int, reply: Reply, calls: list[AnsweredCall], token: str | None
    ) -> _Choice:
        called = "function_call" if self._uses_functions else "tool_calls"
        reason = called if calls else "stop"
        if reply.finish_reason == "length":
            reason = "length"
        elif reply.finish_reason == "refusal" and index not in self._vendor.refusing:
            reason = "content_filter"
        details, call_fields = [], []
        if self._opening.is_native:
            items = (parse_layout(reply.opaque) or ReplyLayout([])).pieces
            details = [item.kept for item in items if item.kind == "reasoning"]
            call_fields = [item.kept for item in items if item.kind == "call"]
        elif reply.opaque:
            # This is OpenRouter's field, which the clients that keep any reasoning send back.
            details = [{"type": "reasoning.encrypted", "data": token, "index": 0}]
        return _Choice(index, reply, calls, reason, details, call_fields or [{} for _ in calls])

    def _text_field(self, index: int) -> str:
        return "refusal" if index in self._vendor.refusing else "content"

    def _usage(self, usage: Usage) -> Json:
        """Write what was charged in OpenAI's terms, over the provider's own fields."""
        reported = self._vendor.of_usage
        details = {
            "prompt_tokens_details": {
                "cached_tokens": usage.cache_read_tokens,
                "cache_write_tokens": usage.cache_write_tokens,
            },
            "completion_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
        }
        for name, counts in details.items():
            if isinstance(reported.get(name), dict):
                details[name] = reported[name] | counts
        totals = {
            "prompt_tokens": usage.total_input_tokens,
            "completion_tokens": usage.output_tokens,
            "total_tokens": usage.total_input_tokens + usage.output_tokens,
        }
        return reported | totals | details


class WholeWriter(_CompletionWriter):
    def finish(self, answer: Answer) -> bytes:
        choices = [
            {"index": choice.index, "logprobs": None, **self._vendor.of_choice[choice.index]}
            | {"message": self._message(choice), "finish_reason": choice.finish_reason}
            for choice in self._choices(answer)
        ]
        ours = {"object": "chat.completion", "choices": choices, "usage": self._usage(answer.usage)}
        return encode_json(self._head | self._vendor.of_answer | ours)

    def _message(self, choice: _Choice) -> Json:
        message: Json = {"role": "assistant", "content": None, "refusal": None}
        message |= self._vendor.of_message[choice.index]
        if (text := choice.reply.text) or not choice.calls:
            message[self._text_field(choice.index)] = text
        present: Json = {
            "reasoning_content": choice.reply.reasoning,
            "reasoning_details": choice.reasoning_details,
            "tool_calls": [
                _tool_call(call) | fields
                for call, fields in zip(choice.calls, choice.call_fields, strict=True)
            ],
        }
        if self._uses_functions and choice.calls:
            present["function_call"] = present.pop("tool_calls")[0]["function"]
        return message | {name: value for name, value in present.items() if value}


class StreamWriter(_CompletionWriter):
    """A provider's own fields go out with the next chunk that is written."""

    def __init__(self, body: Body, opening: Opening) -> None:
        super().__init__(body, opening)
        self._head["object"] = "chat.completion.chunk"
        self._includes_usage = body.includes_usage
        self._begun = 0  # This many answers have had their first chunk.
        self._waiting: list[bytes] = []  # These are chunks of the answers after the first.

    def native_event(self, data: bytes) -> bytes:
        super().native_event(data)
        return self._take_waiting() if self._waiting else b""

    def delta(self, kind: PartKind, text: str) -> bytes:
        return self._text_chunk(0, kind, text)

    def begin_call(self, index: int, id: str, name: str) -> bytes:
        return self._call_chunk(0, index, _tool_call(AnsweredCall(id, name, "")))

    def arguments(self, index: int, text: str) -> bytes:
        return self._call_chunk(0, index, {"function": {"arguments": text}})

    def finish(self, answer: Answer) -> bytes:
        choices = self._choices(answer)
        events = [self._take_waiting(), *map(self._ending, choices)]
        if self._includes_usage:
            events.append(self._event({"choices": [], "usage": self._usage(answer.usage)}))
        return b"".join([*events, _DONE])

    def _ending(self, choice: _Choice) -> bytes:
        events = []
        for place, (call, fields) in enumerate(zip(choice.calls, choice.call_fields, strict=True)):
            if choice.index:  # Only the first answer's calls were streamed.
                events.append(self._call_chunk(choice.index, place, _tool_call(call) | fields))
            elif fields:
                events.append(self._call_chunk(0, place, {"function": {"arguments": ""}, **fields}))
        if choice.reasoning_details:
            events.append(
                self._chunk(choice.index, {"reasoning_details": choice.reasoning_details})
            )
        return b"".join([*events, self._chunk(choice.index, {}, choice.finish_reason)])

    def _other_delta(self, index: int, kind: PartKind, text: str) -> None:
        self._waiting.append(self._text_chunk(index, kind, text))

    def _take_waiting(self) -> bytes:
        waiting, self._waiting = b"".join(self._waiting), []
        return waiting

    def _text_chunk(self, index: int, kind: PartKind, text: str) -> bytes:
        field = "reasoning_content" if kind == "reasoning" else self._text_field(index)
        return self._chunk(index, {field: text})

    def _call_chunk(self, index: int, place: int, fields: Json) -> bytes:
        if self._uses_functions:
            return b"" if place else self._chunk(index, {"function_call": fields["function"]})
        return self._chunk(index, {"tool_calls": [{"index": place, **fields}]})

    def _chunk(self, index: int, delta: Json, finish_reason: str | None = None) -> bytes:
        # The SDKs lose an answer whose first chunk comes before that of an earlier answer.
        openings = b""
        while self._begun <= index:
            first = {"role": "assistant", "content": ""}
            opening = {"index": self._begun, "delta": first, "finish_reason": None}
            openings += self._event({"choices": [opening]})
            self._begun += 1
        choice = {"index": index, **self._vendor.of_choice.pop(index, {})}
        choice["delta"] = self._vendor.of_message.pop(index, {}) | delta
        choice["finish_reason"] = finish_reason
        return openings + self._event({"choices": [choice]})

    def _event(self, fields: Json) -> bytes:
        return b"data: %b\n\n" % encode_json(self._head | self._vendor.take_for_chunk() | fields)


def _tool_call(call: AnsweredCall) -> Json:
    function = {"name": call.name, "arguments": call.arguments}
    return {"id": call.id, "type": "function", "function": function}
