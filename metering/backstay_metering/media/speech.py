"""The price of a call for speech."""

from contextlib import suppress
from math import ceil

from backstay_metering.media.requests import PricedMedia, Use, size_of
from backstay_models.aliases import Route
from backstay_models.media.audio import read_audio
from backstay_models.media.exchanges import Exchange, FieldRefused, Json, OnEvent, fields_for
from backstay_models.media.speech import PCM_BYTES_PER_MILLISECOND, OnAudio, speak
from backstay_models.usage import Units, Usage, likely_tokens

# People say about 15 bytes of text a second. The hold allows for a voice that takes four times as
# long, and for a digit that is read out as a word or two.
_LIKELY_MILLISECONDS_PER_BYTE = 67
_MOST_MILLISECONDS_PER_BYTE = 250
_MOST_MILLISECONDS_PER_DIGIT = 750
_PAUSE_MILLISECONDS = 3000
_TOKENS_PER_SECOND = 21  # This follows from OpenAI's prices by the token and by the minute.
_TEMPLATE_TOKENS = 64


class PricedSpeech(PricedMedia):
    """`asked` are the fields of OpenAI's request. The audio goes to `on_audio` as it arrives."""

    operation = "generate_speech"

    def __init__(
        self, route: Route, asked: Json, on_audio: OnAudio, on_event: OnEvent = lambda event: None
    ) -> None:
        super().__init__(route)
        self._fields = fields_for(route.target, asked)
        self._text: str = asked["input"]
        self._prompt_bytes = size_of(self._text) + size_of(self._fields.get("instructions"))
        speed = self._fields.get("speed")
        self._speed = speed if isinstance(speed, int | float) and speed > 0 else 1
        self._on_audio, self._on_event = on_audio, on_event
        self._is_priced_by_length = bool(self.pricing.per_unit.get("minute") or self.pricing.output)
        self._measured_milliseconds = 0

    def _most(self) -> Use:
        spoken = size_of(self._text) * _MOST_MILLISECONDS_PER_BYTE + _PAUSE_MILLISECONDS
        spoken += sum(map(str.isdigit, self._text)) * _MOST_MILLISECONDS_PER_DIGIT
        milliseconds = ceil(spoken / min(self._speed, 1))  # Some models ignore `speed`.
        tokens = Usage(self._prompt_bytes + _TEMPLATE_TOKENS, output_tokens=_tokens(milliseconds))
        return Use(tokens, Units(milliseconds=milliseconds, characters=len(self._text)))

    def _used(self, *, whole: bool) -> Use:
        milliseconds = self.report.milliseconds or self._measured_milliseconds
        is_guess = self._is_priced_by_length and not milliseconds
        if is_guess:
            milliseconds = ceil(size_of(self._text) * _LIKELY_MILLISECONDS_PER_BYTE / self._speed)
        likely = Usage(likely_tokens(self._prompt_bytes), output_tokens=_tokens(milliseconds))
        units = Units(milliseconds=milliseconds, characters=len(self._text))
        return self._with_tokens(
            likely, units, estimated=is_guess and "minute" in self.pricing.per_unit
        )

    async def _ask(self, exchange: Exchange) -> None:
        pieces = []

        def on_audio(piece: bytes, media_type: str) -> None:
            if self._is_priced_by_length:
                pieces.append(piece)
            self._on_audio(piece, media_type)

        await speak(exchange, self._fields, self.report, on_audio, self._on_event)
        if self._fields.get("response_format") == "pcm":
            self._measured_milliseconds = sum(map(len, pieces)) // PCM_BYTES_PER_MILLISECOND
        elif pieces:
            with suppress(FieldRefused):  # The length of audio in an unknown format is estimated.
                self._measured_milliseconds = (await read_audio(b"".join(pieces))).milliseconds


def _tokens(milliseconds: int) -> int:
    return ceil(milliseconds * _TOKENS_PER_SECOND / 1000)
