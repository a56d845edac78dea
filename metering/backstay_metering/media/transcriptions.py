"""The price of a transcription."""

from math import ceil

from backstay_metering.media.requests import PricedMedia, Use, size_of
from backstay_models.aliases import Route
from backstay_models.media.audio import Audio
from backstay_models.media.exchanges import Exchange, Json, OnEvent, fields_for
from backstay_models.media.transcriptions import SUBTITLES, Transcript, transcribe
from backstay_models.usage import Units, Usage, likely_tokens

# These are tokens for a second of audio. OpenAI's models read about 10 to 17, and Gemini's 32.
_LIKELY_INPUT, _MOST_INPUT = 17, 40
_LIKELY_OUTPUT, _MOST_OUTPUT = 4, 30
_TEMPLATE_TOKENS = 64
_WHISPER_WINDOW_MILLISECONDS = 30_000  # A last subtitle may overrun the audio by this much.


class PricedTranscription(PricedMedia):
    """`asked` are the fields of OpenAI's request. After `send`, `transcript` is the answer."""

    operation = "transcribe"

    def __init__(
        self, route: Route, audio: Audio, asked: Json, on_event: OnEvent = lambda event: None
    ) -> None:
        super().__init__(route)
        self.transcript = Transcript("")
        self._audio = audio
        # Some providers would transcribe what is at `url`, whose length is not known.
        self._fields = fields_for(route.target, asked, ("url", "file_url", "file_id"))
        self._prompt_bytes = sum(map(size_of, self._fields.values()))
        self._on_event = on_event

    def _most(self) -> Use:
        # A decoder may add a little to the length, and providers round up to a whole second.
        seconds = ceil(self._audio.milliseconds * 1.01 / 1000) + 1
        tokens = Usage(
            input_tokens=seconds * _MOST_INPUT + self._prompt_bytes + _TEMPLATE_TOKENS,
            output_tokens=seconds * _MOST_OUTPUT + _TEMPLATE_TOKENS,
        )
        return Use(tokens, Units(milliseconds=seconds * 1000))

    def _used(self, *, whole: bool) -> Use:
        milliseconds = self.report.milliseconds or self._heard_milliseconds
        seconds = milliseconds / 1000
        written = likely_tokens(size_of(self.transcript.text))
        likely = Usage(
            input_tokens=ceil(seconds * _LIKELY_INPUT),
            output_tokens=written if whole else ceil(seconds * _LIKELY_OUTPUT),
        )
        estimated = self.report.milliseconds is None and "minute" in self.pricing.per_unit
        return self._with_tokens(likely, Units(milliseconds=milliseconds), estimated=estimated)

    async def _ask(self, exchange: Exchange) -> None:
        self.transcript = await transcribe(
            exchange, self._audio, self._fields, self.report, self._on_event
        )

    @property
    def _heard_milliseconds(self) -> int:
        """The measured length, unless subtitles show that the provider heard far more."""
        measured = self._audio.milliseconds
        if self._fields.get("response_format") not in SUBTITLES:
            return measured
        last_cue = self.transcript.last_cue_milliseconds
        return last_cue if last_cue > measured + _WHISPER_WINDOW_MILLISECONDS else measured
