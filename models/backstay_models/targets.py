"""Where a model call goes, and what it signs in with."""

from hashlib import sha256
from typing import Any
from urllib.parse import urlsplit, urlunsplit

from msgspec import Struct


class Capabilities(Struct, frozen=True, forbid_unknown_fields=True):
    """What a model takes besides text and tools."""

    images: bool = True
    pdfs: bool = True
    structured_output: bool = True


class Target(Struct, frozen=True):
    protocol: str
    base_url: str
    model: str
    parameters: dict[str, Any]
    capabilities: Capabilities = Capabilities()

    @property
    def origin(self) -> str:
        """Stored with assistant messages, so the way it is computed must never change."""
        identity = "\n".join([self.protocol, self.base_url.rstrip("/"), self.model])
        return sha256(identity.encode()).hexdigest()[:16]

    def url(self, path: str) -> str:
        """`path` under the base URL, keeping its query: Azure takes its API version there."""
        base = urlsplit(self.base_url)
        return urlunsplit(base._replace(path=base.path.rstrip("/") + path))


class Credentials(Struct, frozen=True):
    api_key: str | None
    headers: dict[str, str]

    def __repr__(self) -> str:
        return "Credentials(...)"

    def __rich_repr__(self) -> list[tuple[str, Any]]:
        return []
