"""Telling a provider's outage from a prompt that makes the provider fail.

A stream that breaks or stalls looks the same in both cases. So before a user is charged for one,
the same model is sent a small request of our own. If that fails too, the user is not at fault.
"""

import wave
from io import BytesIO

from msgspec import Struct

from backstay_billing.holds import Bill
from backstay_files.storage import FileStorage
from backstay_metering.media.embeddings import PricedEmbeddings
from backstay_metering.media.images import PricedImages
from backstay_metering.media.requests import PricedMedia
from backstay_metering.media.speech import PricedSpeech
from backstay_metering.media.transcriptions import PricedTranscription
from backstay_metering.model_requests import PricedRequest
from backstay_models.aliases import Route
from backstay_models.failures import for_missing_answer
from backstay_models.media.audio import Audio
from backstay_models.replies import ProviderError, Reply
from backstay_models.transcript import Prompt, PromptMessage, TextPart
from backstay_tenancy.services import Services

PROBE_SECONDS = 15
_IMAGE_PROBE_SECONDS = 90
# The provider may have done work before these errors. The rest are outright refusals.
UNCERTAIN_CODES = ("provider_timeout", "provider_stream_broken", "provider_empty_answer")

_PROMPT = Prompt(None, [PromptMessage("user", [TextPart("Reply with the word OK.")])], [])
_OUTPUT_TOKENS = 16  # This is the smallest cap that OpenAI takes.


class OutageCheck(Struct, frozen=True):
    is_down: bool
    bill: Bill | None = None  # This is for the check itself, which the tenant pays for.


async def probe(
    services: Services, storage: FileStorage, tenant_id: str, route: Route, seconds: float
) -> OutageCheck:
    """Send the model a small request of its kind, and wait no more than `seconds` for it."""
    kind = route.model.kind
    seconds = min(seconds, _IMAGE_PROBE_SECONDS if kind == "image" else PROBE_SECONDS)
    if kind != "chat":
        return await _probe_media(services, tenant_id, _smallest_request(route), seconds)
    request, reply = PricedRequest.of(route, _PROMPT, _OUTPUT_TOKENS), Reply()
    cap = request.max_output_tokens
    failure = await request.send(services, storage, tenant_id, reply, cap=cap, seconds=seconds)
    failure = failure or for_missing_answer(reply)
    is_down = failure is not None and _shows_outage(failure)
    return OutageCheck(is_down, request.bill(reply, whole=failure is None))


async def _probe_media(
    services: Services, tenant_id: str, request: PricedMedia, seconds: float
) -> OutageCheck:
    try:
        await request.send(services, tenant_id, seconds=seconds)
    except ProviderError as failure:
        return OutageCheck(_shows_outage(failure))
    return OutageCheck(is_down=False, bill=request.bill(whole=True))


def _shows_outage(failure: ProviderError) -> bool:
    """A provider that objects to the request, as to its low cap or its voice, is answering."""
    return failure.code != "provider_rejected"


def _smallest_request(route: Route) -> PricedMedia:
    """Nothing in it comes from the user, who could otherwise make it fail too."""
    match route.model.kind:
        case "embedding":
            return PricedEmbeddings(route, ["OK"])
        case "image":
            return PricedImages(route, {"prompt": "A grey square.", "quality": "low"})
        case "speech":
            return PricedSpeech(route, {"input": "OK", "voice": "alloy"}, lambda audio, type: None)
        case _:
            return PricedTranscription(route, _second_of_silence(), {})


def _second_of_silence() -> Audio:
    with wave.open(file := BytesIO(), "wb") as writer:
        writer.setparams((1, 2, 16_000, 0, "NONE", ""))
        writer.writeframes(bytes(2 * 16_000))
    return Audio(file.getvalue(), "silence.wav", "wav", "audio/wav", milliseconds=1000)
