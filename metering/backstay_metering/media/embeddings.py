"""The price of a call for embeddings."""

from decimal import Decimal

from backstay_metering.media.requests import PricedMedia, Use
from backstay_models.aliases import Route
from backstay_models.media.embedding_formats import Input
from backstay_models.media.embeddings import EmbeddingRequest
from backstay_models.media.exchanges import Exchange, Json
from backstay_models.usage import BYTES_PER_TOKEN, Units, Usage, likely_tokens

_ADDED_TOKENS = 8  # A model marks the start and end of an input, and some prefix its purpose.


class PricedEmbeddings(PricedMedia):
    """After `send`, the vectors are in `request.embeddings`.

    `options` are the other fields of OpenAI's request, such as `dimensions`. A caller that tries a
    fallback must first check `Model.embeds_like`.
    """

    operation = "embeddings"

    def __init__(self, route: Route, inputs: list[Input], options: Json | None = None) -> None:
        super().__init__(route)
        self.request = EmbeddingRequest(route.target, inputs, options or {})

    def _most(self) -> Use:
        sizes = self.request.sizes
        tokens = Usage(sum(sizes) + _ADDED_TOKENS * len(sizes))
        return Use(tokens, self._characters([range(len(sizes))]))

    def _used(self, *, whole: bool) -> Use:
        """Count the batches that were answered or under way, and none that failed or waited."""
        batches, unanswered = self.request.batches, self.request.unanswered
        if not self.dispatched:  # This is what the request would cost if it were lost.
            unanswered = {range(len(self.request.sizes))}
        uncounted = [*unanswered, *(places for places in batches if not batches[places].tokens)]
        tokens = sum(batch.tokens for batch in batches.values())
        tokens += sum(self._likely_tokens(place) for places in uncounted for place in places)
        estimated = bool(uncounted) and self.is_priced_by_tokens
        return Use(Usage(tokens), self._characters([*batches, *unanswered]), estimated)

    async def _ask(self, exchange: Exchange) -> None:
        try:
            await self.request.send(exchange)
        finally:
            self.report.has_output = bool(self.request.batches)
        costs = [batch.cost for batch in self.request.batches.values()]
        if None not in costs:
            self.report.cost = sum(filter(None, costs), Decimal(0))

    def _likely_tokens(self, place: int) -> int:
        size = self.request.sizes[place]
        return likely_tokens(size) if isinstance(self.request.inputs[place], str) else size

    def _characters(self, batches: list[range]) -> Units:
        if "characters" not in self.pricing.per_unit:
            return Units()
        inputs = (self.request.inputs[place] for places in batches for place in places)
        lengths = (len(each) * (1 if isinstance(each, str) else BYTES_PER_TOKEN) for each in inputs)
        return Units(characters=sum(lengths))
