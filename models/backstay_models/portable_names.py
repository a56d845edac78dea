"""Tool names and call ids that every provider accepts. One input always gives the same output."""

import re
from hashlib import sha256

_PORTABLE_NAME = re.compile(r"[a-zA-Z_][a-zA-Z0-9_-]{0,63}")
_PORTABLE_ID = re.compile(r"[a-zA-Z0-9_-]{1,40}")
_UNPORTABLE = re.compile(r"[^a-zA-Z0-9_-]")


def portable_name(name: str, accepted: str | None = None) -> str:
    """Return `name` if every provider accepts it, and otherwise a substitute with a digest.

    Names that a model made up need this too, or every later request would be rejected. A name that
    matches the pattern `accepted` is kept too.
    """
    if _PORTABLE_NAME.fullmatch(name) or (accepted and re.fullmatch(accepted, name)):
        return name
    return f"_{_UNPORTABLE.sub('_', name)[:50]}_{_digest(name)[:12]}"


def portable_id(run_id: str) -> str:
    """Return the call id to send for a tool run: its own id if portable, or else a digest."""
    return run_id if _PORTABLE_ID.fullmatch(run_id) else _digest(run_id)[:40]


def _digest(text: str) -> str:
    return sha256(text.encode(errors="surrogatepass")).hexdigest()
