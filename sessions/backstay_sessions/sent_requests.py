"""What a turn keeps of its last model request: not the request, but how to build it again.

Storing each request would take space that grows with the square of a session's length.
"""

from zlib import crc32

from msgspec import Struct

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


def checksum_of(body: bytes) -> int:
    return crc32(body)
