"""The port and passwords of a cluster, remembered so that its URLs survive a restart."""

import random
import secrets
import socket
from collections.abc import Mapping
from pathlib import Path
from typing import Self
from urllib.parse import quote

import msgspec

from backstay_core.errors import Misconfigured

HOST = "127.0.0.1"
SUPERUSER, OWNER, APP = "postgres", "backstay_owner", "backstay_app"

# These are below the ephemeral range, so no outgoing connection takes the port during a restart.
_PORTS = range(20_000, 32_768)


class ClusterAccess(msgspec.Struct, frozen=True):
    """A cluster's port, and the password of each of its roles."""

    port: int
    passwords: dict[str, str]

    @classmethod
    def generate(cls, passwords: Mapping[str, str] = {}) -> Self:
        random_ones = {role: secrets.token_hex(24) for role in (SUPERUSER, OWNER, APP)}
        return cls(_free_port(), {**random_ones, **passwords})

    @classmethod
    def load(cls, file: Path) -> Self:
        try:
            return msgspec.json.decode(file.read_bytes(), type=cls)
        except (OSError, msgspec.DecodeError) as error:
            raise Misconfigured(
                f"The database's passwords cannot be read from {file}: {error}. "
                f"Restore that file, or delete {file.parent} to start with an empty database."
            ) from error

    def on_free_port(self) -> Self:
        """Return this, or a copy with a new port if something else has taken the old one."""
        return self if _is_free(self.port) else msgspec.structs.replace(self, port=_free_port())

    def url(self, role: str, database: str) -> str:
        path = quote(database, safe="")
        return f"postgresql://{role}:{self.passwords[role]}@{HOST}:{self.port}/{path}"


def _free_port() -> int:
    # This uses the system's generator, because parallel tests may seed the global one alike.
    return next(filter(_is_free, random.SystemRandom().sample(_PORTS, 100)))


def _is_free(port: int) -> bool:
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        return False
    return True
