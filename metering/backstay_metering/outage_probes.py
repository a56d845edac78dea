"""Telling a provider's outage from a prompt that makes the provider fail.

A stream that breaks or stalls looks the same in both cases. So before a user is charged for one,
the same model is sent a short prompt of our own. If that fails too, the user is not at fault.
"""

from msgspec import Struct

from backstay_billing.holds import Bill
from backstay_files.storage import FileStorage
from backstay_metering.model_requests import PricedRequest
from backstay_models.aliases import Route
from backstay_models.failures import for_missing_answer
from backstay_models.replies import Reply
from backstay_models.transcript import Prompt, PromptMessage, TextPart
from backstay_tenancy.services import Services

PROBE_SECONDS = 15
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
    """Send the short prompt to a chat model, and wait up to `seconds` for its answer."""
    request, reply = PricedRequest.of(route, _PROMPT, _OUTPUT_TOKENS), Reply()
    cap = request.max_output_tokens
    failure = await request.send(services, storage, tenant_id, reply, cap=cap, seconds=seconds)
    failure = failure or for_missing_answer(reply)
    # A provider that objects to the request, as it may to so low a cap, is at least answering.
    is_down = failure is not None and failure.code != "provider_rejected"
    return OutageCheck(is_down, request.bill(reply, whole=failure is None))
