"""What a turn keeps of its last model request: not the request, but how to build it again.

Storing each request would take space that grows with the square of a session's length.
"""

import re
from base64 import b64encode
from zlib import crc32

import msgspec
from msgspec import Struct

from backstay_metering.model_requests import PricedRequest
from backstay_models.protocols.registry import PROTOCOLS
from backstay_models.protocols.wire import RequestSpec
from backstay_models.quirks import quirks_of
from backstay_sessions.history import HistoryOutline


class SentRequest(Struct, frozen=True, kw_only=True, omit_defaults=True):
    model: str
    output_cap: int
    checksum: int  # This shows whether a body that is built again is the same.
    history: HistoryOutline
    settings_since: int = 0  # This names the session's settings. See `settings.py`.
    steps: int = 0  # These three are the turn's, at that time.
    repair: str | None = None
    token_budget: int | None = None
    summarises_through: int | None = None


def body_without_files(request: PricedRequest, cap: int) -> bytes:
    """Return the request's JSON body, with a note wherever a file's bytes go."""
    target, rendered = request.route.target, request.rendered
    conversation, fields = rendered.conversation, rendered.fields
    spec = RequestSpec(target, quirks_of(target), conversation, fields, cap, rendered.sampling)
    body = msgspec.json.encode(PROTOCOLS[target.protocol].request(spec)[1])
    marks = [piece.data for _, form in rendered.file_forms for piece in form.pieces]
    pattern = b"|".join(map(re.escape, [*marks, *map(b64encode, marks)]))
    return re.sub(pattern, b"[file bytes left out]", body) if marks else body


def checksum_of(body: bytes) -> int:
    return crc32(body)
