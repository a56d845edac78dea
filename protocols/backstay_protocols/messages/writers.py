"""Writes the reply of a provider of another protocol as a message, whole or as a stream."""

from itertools import takewhile

from msgspec import Struct

from backstay_models.quirks import quirks_of
from backstay_models.replies import PartKind
from backstay_models.streams.readers import value_at
from backstay_models.transcript import Prompt, TextPart
from backstay_models.unicode import encode_json
from backstay_protocols.chat_calls.reasoning import ReasoningTokens
from backstay_protocols.chat_calls.requests import Json
from backstay_protocols.chat_calls.writers import Answer, Opening, Writer
from backstay_protocols.messages import events
from backstay_protocols.messages.bodies import Body
from backstay_protocols.messages.events import block_delta, encode_event
from backstay_protocols.messages.tool_inputs import input_of


class Wishes(Struct, frozen=True, kw_only=True):
    """What a request says about the form of its answer."""

    prefill: str = ""  # A model may repeat this, and the client expects only what follows it.
    asks_for_thinking: bool = False
    omits_thinking: bool = False  # A thinking block is to have a signature, and no text.
    streams_inputs: bool = False  # The client wants each call's input as it is written.

    @classmethod
    def of(cls, body: Body, prompt: Prompt) -> "Wishes":
        begun = takewhile(lambda message: message.role == "assistant", reversed(prompt.history))
        parts = [part for message in reversed([*begun]) for part in message.parts]
        return cls(
            prefill="".join(part.text for part in parts if isinstance(part, TextPart)),
            asks_for_thinking=prompt.options.thinking is not None,
            omits_thinking=value_at(body.fields, "thinking", "display") == "omitted",
            streams_inputs=any(tool.get("eager_input_streaming") for tool in body.tools),
        )


class _Translator(Writer):
    def __init__(self, opening: Opening, wishes: Wishes, tokens: ReasoningTokens) -> None:
        self._opening = opening
        self._wishes = wishes
        self._tokens = tokens
        # A model that truly continues a prefill never repeats it, though it may seem to.
        self._prefill = "" if quirks_of(opening.route.target).takes_prefill else wishes.prefill

    def _bare_signature(self) -> str:
        """Return a signature that only names the model, since some need their thinking's text."""
        return self._tokens.write(self._opening.route.target.origin, None)

    def _ending(self, answer: Answer) -> Json:
        reason, sequence = events.stop_reason_of(answer), self._opening.reply.stop_sequence
        if reason == "end_turn" and sequence is not None:
            return {"stop_reason": "stop_sequence", "stop_sequence": sequence}
        return {"stop_reason": reason, "stop_sequence": None}


class WholeWriter(_Translator):
    def finish(self, answer: Answer) -> bytes:
        wishes, token = self._wishes, answer.reasoning_token
        content: list[Json] = []
        # Apps read the text at `content[0]`, so an empty block is added only where it is needed.
        if answer.reasoning or (token and (answer.calls or wishes.asks_for_thinking)):
            text = "" if wishes.omits_thinking else answer.reasoning
            content.append(_thinking(text, token or self._bare_signature()))
        if text := answer.text.removeprefix(self._prefill):
            content.append({"type": "text", "text": text})
        content += [_use(call.id, call.name, input_of(call.arguments)) for call in answer.calls]
        whole = {"content": content, "usage": events.counts_of(answer.usage)}
        return encode_json(events.empty_message(self._opening) | whole | self._ending(answer))


class StreamWriter(_Translator):
    """Writes one block at a time.

    A provider needs its reasoning back with its tool calls, and the token that carries it is known
    only at the end. Apps expect the calls to be the last blocks. So the calls of a model that
    reasons wait for the end and follow the token, unless the client has asked to stream them.
    """

    def __init__(self, opening: Opening, wishes: Wishes, tokens: ReasoningTokens) -> None:
        super().__init__(opening, wishes, tokens)
        self._has_started = False
        self._index = -1
        self._open_type: str | None = None
        self._holds_calls = False
        self._calls_written = 0
        # While the text matches the start of the prefill, this is the length of the match.
        self._repeated: int | None = 0 if self._prefill else None
        self._late: list[tuple[PartKind, str]] = []  # This came in the middle of a call.

    def delta(self, kind: PartKind, text: str) -> bytes:
        if self._open_type == "tool_use":
            self._late.append((kind, text))
            return b""
        if kind == "text":
            return self._text(self._after_prefill(text))
        begun = b"" if self._open_type == "thinking" else self._begin(_thinking("", ""))
        if self._wishes.omits_thinking:
            return begun
        return begun + self._delta("thinking_delta", thinking=text)

    def begin_call(self, index: int, id: str, name: str) -> bytes:
        opening = self._opening
        # Gemini signs its calls without any sign of reasoning, and sends each of them whole.
        self._holds_calls |= opening.route.endpoint.protocol == "gemini"
        self._holds_calls |= opening.reply.reasoning_began and not self._wishes.streams_inputs
        if self._holds_calls:
            return b""
        self._calls_written += 1
        return self._held_text() + self._begin(_use(id, name, {}))

    def arguments(self, index: int, text: str) -> bytes:
        return b"" if self._holds_calls else self._delta("input_json_delta", partial_json=text)

    def finish(self, answer: Answer) -> bytes:
        pieces = [self._close()] if self._late else []
        pieces += [*(self.delta(*each) for each in self._late), self._held_text()]
        # Without the provider's own data, the token says no more than a bare signature.
        token = answer.reasoning_token if self._opening.reply.opaque else None
        if token and (answer.calls or self._open_type == "thinking"):
            if self._open_type != "thinking":
                pieces.append(self._begin(_thinking("", "")))
            pieces.append(self._close(token))
        for call in answer.calls[self._calls_written :]:
            arguments = encode_json(input_of(call.arguments)).decode()
            pieces.append(self._begin(_use(call.id, call.name, {})))
            pieces.append(self._delta("input_json_delta", partial_json=arguments))
        ending = {"delta": self._ending(answer), "usage": events.counts_of(answer.usage)}
        pieces += [self._close(), encode_event({"type": "message_delta"} | ending)]
        return b"".join(pieces) + encode_event({"type": "message_stop"})

    def _after_prefill(self, text: str) -> str:
        """Return the text to write, which leaves out the prefill if the model repeats it."""
        prefill, matched = self._prefill, self._repeated
        if matched is None:
            return text
        expected = prefill[matched : matched + len(text)]
        if not text.startswith(expected):
            self._repeated = None
            return prefill[:matched] + text
        matched += len(expected)
        self._repeated = matched if matched < len(prefill) else None
        return text[len(expected) :]

    def _held_text(self) -> bytes:
        """Write the text that was held back, if it has ended as only a part of the prefill."""
        matched, self._repeated = self._repeated, None
        return self._text(self._prefill[: matched or 0])

    def _text(self, text: str) -> bytes:
        if not text:
            return b""
        begun = b"" if self._open_type == "text" else self._begin({"type": "text", "text": ""})
        return begun + self._delta("text_delta", text=text)

    def _delta(self, kind: str, **fields: str) -> bytes:
        return encode_event(block_delta(self._index, kind, **fields))

    def _begin(self, block: Json) -> bytes:
        before = self._close()
        self._index, self._open_type = self._index + 1, block["type"]
        return before + encode_event(events.block_start(self._index, block))

    def _close(self, signature: str | None = None) -> bytes:
        """Write what must come before another block: the message's start, or a block's end."""
        if not self._has_started:
            self._has_started = True
            message = events.empty_message(self._opening)
            return encode_event({"type": "message_start", "message": message})
        kind, self._open_type = self._open_type, None
        if kind is None:
            return b""
        stop = encode_event(events.block_stop(self._index))
        if kind != "thinking":
            return stop
        return self._delta("signature_delta", signature=signature or self._bare_signature()) + stop


def _thinking(text: str, signature: str) -> Json:
    return {"type": "thinking", "thinking": text, "signature": signature}


def _use(id: str, name: str, input: Json) -> Json:
    return {"type": "tool_use", "id": id, "name": name, "input": input}
