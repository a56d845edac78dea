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

    def url(self, path: str, query: str = "") -> str:
        """`path` under the base URL, keeping its query: Azure takes its API version there."""
        base = urlsplit(self.base_url)
        query = "&".join(filter(None, [base.query, query]))
        return urlunsplit(base._replace(path=base.path.rstrip("/") + path, query=query))


class Credentials(Struct, frozen=True):
    api_key: str | None
    headers: dict[str, str]

    def as_headers(self, key_header: str | None) -> dict[str, str]:
        """Without a `key_header` the key is a bearer token. The tenant's own headers win."""
        headers = {name.lower(): value for name, value in self.headers.items()}
        if self.api_key and key_header:
            headers.setdefault(key_header, self.api_key)
        elif self.api_key:
            headers.setdefault("authorization", f"Bearer {self.api_key}")
        return headers

    def __repr__(self) -> str:
        return "Credentials(...)"

    def __rich_repr__(self) -> list[tuple[str, Any]]:
        return []
