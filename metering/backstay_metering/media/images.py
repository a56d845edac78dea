"""The price of a call for images."""

import re
from math import ceil

from backstay_metering.media.requests import PricedMedia, Use, size_of
from backstay_models.aliases import Route
from backstay_models.media.exchanges import Document, Exchange, Json, OnEvent
from backstay_models.media.images import generate_images, image_fields
from backstay_models.streams.readers import token_count
from backstay_models.usage import Units, Usage, likely_tokens

# These are the output tokens to hold for a square image of 1,024 pixels. OpenAI's first GPT Image
# model used 272, 1,056 and 4,160, and later ones use more. `auto` may choose `high`.
_MOST_TOKENS = {"low": 600, "medium": 2400, "xhigh": 20_000, "max": 40_000}
_MOST_TOKENS_OTHERWISE = 9000
_SQUARE_PIXELS = 1024 * 1024
_AUTO_PIXELS = 1536 * 1024
_PARTIAL_IMAGE_TOKENS = 100
_TEMPLATE_TOKENS = 64
_SIZE = re.compile(r"([0-9]{1,5})x([0-9]{1,5})")


class PricedImages(PricedMedia):
    """`asked` are the fields of OpenAI's request. After `send`, `answer` is the provider's."""

    operation = "generate_image"

    def __init__(self, route: Route, asked: Json, on_event: OnEvent = lambda event: None) -> None:
        super().__init__(route)
        self.answer: Document = {}
        self._fields = image_fields(route.target, asked)
        self._count = token_count(self._fields, "n") or 1
        self._on_event = on_event

    def _most(self) -> Use:
        partials = token_count(self._fields, "partial_images") * _PARTIAL_IMAGE_TOKENS
        tokens = Usage(
            input_tokens=(size_of(self._fields["prompt"]) + _TEMPLATE_TOKENS) * self._count,
            output_tokens=(self._most_tokens_of_one + partials) * self._count,
        )
        return Use(tokens, Units(images=self._count))

    def _used(self, *, whole: bool) -> Use:
        # A provider finishes and bills the images of a request that nobody waits for any more.
        images = self.report.images if whole else max(self.report.images, self._count)
        likely = Usage(
            input_tokens=likely_tokens(size_of(self._fields["prompt"])),
            output_tokens=self._most_tokens_of_one // 2 * images,
        )
        return self._with_tokens(likely, Units(images=images), estimated=not whole)

    async def _ask(self, exchange: Exchange) -> None:
        self.answer = await generate_images(exchange, self._fields, self.report, self._on_event)

    @property
    def _most_tokens_of_one(self) -> int:
        if stated := self.route.model.max_output_tokens:
            return stated
        size = _SIZE.fullmatch(str(self._fields.get("size")))
        pixels = max(int(size[1]) * int(size[2]), _SQUARE_PIXELS) if size else _AUTO_PIXELS
        square = _MOST_TOKENS.get(str(self._fields.get("quality")), _MOST_TOKENS_OTHERWISE)
        return ceil(square * pixels / _SQUARE_PIXELS)
