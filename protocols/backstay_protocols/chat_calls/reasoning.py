"""Tokens in which a client that stores its own history carries a model's reasoning back.

A provider takes its reasoning back only with its signatures, and only from the model that wrote it.
A token holds both facts. It is encrypted, because its data goes into the next request unread, and a
history often passes through an end user's hands.
"""

import os
from base64 import urlsafe_b64decode, urlsafe_b64encode
from functools import cached_property
from typing import Any

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from msgspec import Struct

from backstay_api.requests import ApiRequest
from backstay_tenancy.vault import Vault

_PREFIX = "backstay1_"
_NONCE_BYTES = 12


class CarriedReasoning(Struct, frozen=True, array_like=True):
    """The `origin` and the `opaque` of an assistant's `PromptMessage`."""

    origin: str
    opaque: Any


def is_token(text: object) -> bool:
    """Say whether this has the form of our token, which no provider would accept as its own."""
    return isinstance(text, str) and text.startswith(_PREFIX)


class ReasoningTokens:
    """Writes and reads one tenant's tokens."""

    def __init__(self, vault: Vault, tenant_id: str) -> None:
        self._vault = vault
        self._tenant_id = tenant_id

    @classmethod
    def of(cls, request: ApiRequest) -> "ReasoningTokens":
        return cls(request.runtime.vault, request.auth.tenant_id)

    def write(self, origin: str, opaque: Any) -> str:
        nonce, plain = os.urandom(_NONCE_BYTES), msgspec.json.encode([origin, opaque])
        return _PREFIX + urlsafe_b64encode(nonce + self._cipher.encrypt(nonce, plain, b"")).decode()

    def read(self, token: object) -> CarriedReasoning | None:
        """Return what a token holds, or None if it is not one that this tenant was given.

        That is no error, since a history is valid without its reasoning. The app may have had it
        from a provider directly, or from before the master key was changed.
        """
        if not is_token(token):
            return None
        try:
            sealed = urlsafe_b64decode(str(token).removeprefix(_PREFIX))
            plain = self._cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], b"")
        except (ValueError, InvalidTag):
            return None
        return msgspec.json.decode(plain, type=CarriedReasoning)

    @cached_property
    def _cipher(self) -> AESGCM:
        return AESGCM(self._vault.derive(f"reasoning tokens of {self._tenant_id}"))
