"""A request for one answer from a chat model, in no protocol's terms."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct

from backstay_models.aliases import Route
from backstay_models.transcript import Attachment, Prompt
from backstay_protocols.chat_calls.files import RequestFiles
from backstay_protocols.common.errors import FieldError

Json = dict[str, Any]

SEARCH_TOKENS = 20_000  # A hold allows for this much input from the results of each web search.

# This takes an id from `RequestFiles`, and returns what to send in that file's place, in order.
# Text is a string. An attachment is an image or a PDF, whose `data` goes into the body as base64.
# Call it once for each time that the file was added.
ShowFile = Callable[[str], list[str | Attachment]]


class NativeBody(Struct, frozen=True):
    """The client's own body, for an alias whose provider speaks the client's protocol."""

    protocol: str
    # This returns the body to send on a route. The model's name, the cap and streaming are set
    # afterwards. It raises `FieldError` for a field that would change the price or the hold unseen.
    build: Callable[[Route, ShowFile], Json]
    headers: Callable[[Route], dict[str, str]] = lambda route: {}
    unseen_tokens: int = 0  # The provider adds up to this much input of its own.
    # This is how often the provider may use each of its own tools that has a fee.
    uses: Mapping[str, int] = {}
    # The request is sure to cause these uses, which some providers bill without counting them.
    least_uses: Mapping[str, int] = {}


class ChatRequest(Struct, frozen=True, kw_only=True):
    """What a client asks for. Each attempt fits it to its own route, since fallbacks may differ."""

    model: str
    # This has the instructions, history, tools and options. Its files are filled in from `files`.
    prompt: Prompt
    files: RequestFiles
    max_output_tokens: int | None = None  # Without one, the cap is what the hold covers.
    answers: int = 1
    native: NativeBody | None = None
    # `prompt` leaves out this field, so only the native body can be sent. Other routes raise it.
    untranslatable: FieldError | None = None
    # This maps `history`, `answers` and the name of each option to the protocol's own field, which
    # an error names. A name that is missing is the same in the protocol.
    field_names: Mapping[str, str] = {}
