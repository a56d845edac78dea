"""The fields of each request that Backstay must understand. Any others go to the provider."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from backstay_core.ids import Name
from backstay_models.media.embedding_formats import Input
from backstay_models.media.exchanges import Json
from backstay_protocols.common.errors import convert_field, invalid

MAX_INPUTS = 2048

_Text = Annotated[str, Meta(min_length=1)]
_Tokens = Annotated[list[Annotated[int, Meta(ge=0, lt=2**32)]], Meta(min_length=1)]


class MediaBody(Struct, frozen=True, kw_only=True):
    model: Name
    user: str | None = None
    safety_identifier: str | None = None

    @property
    def user_fields(self) -> dict[str, str | None]:
        return {"safety_identifier": self.safety_identifier, "user": self.user}


class EmbeddingsBody(MediaBody, frozen=True, kw_only=True):
    input: object
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: Annotated[int, Meta(ge=1, le=65_536)] | None = None

    def inputs(self) -> list[Input]:
        """Return the list of inputs. OpenAI also takes one text, or one text's tokens, alone."""
        given = self.input
        if not isinstance(given, list):
            return [convert_field(given, _Text, "input")]
        if given and isinstance(given[0], int):
            return [convert_field(given, _Tokens, "input")]
        if not 1 <= len(given) <= MAX_INPUTS:
            raise invalid(
                "input", f"`input` must have 1 to {MAX_INPUTS:,} items, not {len(given):,}."
            )
        return list(convert_field(given, list[_Text | _Tokens], "input"))


class ImagesBody(MediaBody, frozen=True, kw_only=True):
    prompt: Annotated[str, Meta(min_length=1, max_length=100_000)]
    n: Annotated[int, Meta(ge=1, le=10)] | None = None
    partial_images: Annotated[int, Meta(ge=0, le=10)] | None = None
    size: str | None = None
    quality: str | None = None
    output_format: str | None = None
    stream: bool | None = None


class SpeechBody(MediaBody, frozen=True, kw_only=True):
    input: Annotated[str, Meta(min_length=1, max_length=40_000)]
    instructions: str | None = None
    response_format: str | None = None
    speed: Annotated[float, Meta(ge=0.25, le=4)] | None = None
    stream_format: Literal["audio", "sse"] | None = None


class TranscriptionBody(MediaBody, frozen=True, kw_only=True):
    """A form's values are all text."""

    response_format: Literal["json", "verbose_json", "diarized_json", "text", "srt", "vtt"] = "json"
    stream: Literal["true", "false", "True", "False", "1", "0"] = "false"

    @property
    def streams(self) -> bool:
        return self.stream in ("true", "True", "1")


def for_provider(fields: Json, *ours: str) -> Json:
    """Return the fields to pass on. The provider is not told the app's id of its user."""
    kept_back = {*MediaBody.__struct_fields__, *ours}
    return {name: value for name, value in fields.items() if name not in kept_back}
