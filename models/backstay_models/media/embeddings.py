"""Embedding any number of inputs, in as many requests as their provider needs."""

import asyncio
import re
from collections import deque
from collections.abc import Iterator

from backstay_core.pacing import pace
from backstay_models.media.embedding_formats import Batch, Embedding, Input, format_for
from backstay_models.media.exchanges import Exchange, FieldRefused, Json, unreadable
from backstay_models.replies import ProviderError
from backstay_models.targets import Target
from backstay_models.unicode import encode_json

_AT_ONCE = 8
_RETRY_SECONDS = (0.25, 1.0)
_LONGEST_RETRY_SECONDS = 5
_TOO_MANY_INPUTS = re.compile(
    r"batch|too many (inputs|texts|items)|(at most|more than|maximum of) \d+ (inputs|texts|items)",
    re.I,
)


class EmbeddingRequest:
    """The inputs of one call, and how far their provider has got with them."""

    def __init__(self, target: Target, inputs: list[Input], options: Json) -> None:
        """Raise `FieldRefused` for an input or an option that the provider cannot take."""
        self.inputs = inputs
        self.sizes = [
            len(each.encode(errors="replace")) if isinstance(each, str) else len(each)
            for each in inputs
        ]
        # The keys are the places of the inputs in a batch.
        self.batches: dict[range, Batch] = {}
        self.unanswered: set[range] = set()  # These batches are with the provider now.

        self._format = format_for(target, inputs, options)
        asked = options.get("dimensions")
        self._dimensions = target.parameters.get("dimensions", asked)
        if asked not in (None, self._dimensions):
            detail = f"This model always gives {self._dimensions} `dimensions`. Leave it out."
            raise FieldRefused("dimensions", detail)
        self._waiting = deque(self._split())
        self._failure: ProviderError | None = None

    @property
    def embeddings(self) -> list[Embedding]:
        """The embeddings in the order of the inputs, once `send` has returned."""
        in_order = sorted(self.batches, key=lambda places: places.start)
        return [each for places in in_order for each in self.batches[places].embeddings]

    async def send(self, exchange: Exchange) -> None:
        """Embed every input, or raise `ProviderError`.

        After a failure no new batch is started, and those under way are awaited, so that what the
        provider has done is known.
        """
        async with asyncio.TaskGroup() as senders:
            for _ in range(min(len(self._waiting), _AT_ONCE)):
                senders.create_task(self._send_waiting(exchange))
        if self._failure:
            # Another attempt on this model would pay again for the batches that it has answered.
            if self.batches:
                self._failure.costly = True
            raise self._failure
        lengths = {len(each.vector) for each in self.embeddings}
        if self._dimensions and lengths != {self._dimensions}:
            detail = f"The provider ignored `dimensions`, and gave {max(lengths)}. Leave it out."
            raise ProviderError("provider_rejected", detail)
        if len(lengths) > 1:
            raise unreadable("held vectors of different lengths")

    def _split(self) -> Iterator[range]:
        start = size = 0
        for place, more in enumerate(self.sizes):
            is_full = place - start == self._format.most_inputs
            if is_full or (place > start and size + more > self._format.most_bytes):
                yield range(start, place)
                start, size = place, 0
            size += more
        yield range(start, len(self.inputs))

    async def _send_waiting(self, exchange: Exchange) -> None:
        while self._waiting and not self._failure:
            places = self._waiting.popleft()
            try:
                await self._send_with_retries(exchange, places)
            except ProviderError as error:
                is_refusal = error.code in ("provider_rejected", "context_overflow")
                if is_refusal and len(places) > 1 and _TOO_MANY_INPUTS.search(error.detail):
                    half = len(places) // 2
                    self._waiting.extendleft([places[half:], places[:half]])
                else:
                    self._failure = self._failure or error

    async def _send_with_retries(self, exchange: Exchange, places: range) -> None:
        """Retry one batch among several, so that a passing failure does not waste the others."""
        for backoff in _RETRY_SECONDS if len(places) < len(self.inputs) else ():
            try:
                return await self._send_batch(exchange, places)
            except ProviderError as error:
                delay = max(backoff, error.retry_after or 0)
                if self._failure or not error.retryable or delay > _LONGEST_RETRY_SECONDS:
                    raise
                await asyncio.sleep(delay)
        return await self._send_batch(exchange, places)

    async def _send_batch(self, exchange: Exchange, places: range) -> None:
        url, fields = self._format.request(self.inputs[places.start : places.stop])
        self.unanswered.add(places)
        try:
            async with exchange.post(url, encode_json(fields)) as body:
                data = await body.read()
            answer = await body.parse(data)
            await pace(len(data))
            batch = self._format.read(answer, body.headers)
            if len(batch.embeddings) != len(places):
                raise unreadable(f"had {len(batch.embeddings)} embeddings for {len(places)} inputs")
        except ProviderError:
            self.unanswered.remove(places)
            raise
        self.unanswered.remove(places)
        self.batches[places] = batch
