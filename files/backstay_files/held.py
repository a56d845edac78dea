"""Files that are held in memory for one call, and never stored.

A client that keeps its own history sends every file again with each message. So a process remembers
its latest inspections, which hold no content, and parses a file again only for a converted copy.
"""

import asyncio
from collections import OrderedDict
from hashlib import sha256

from backstay_files import parser
from backstay_files.inspections import Copies, Inspection

_REMEMBERED = 4096

# Each key has its tenant, so that a quick answer tells nobody what another tenant has sent.
_inspections: OrderedDict[tuple[str, str, bytes], Inspection] = OrderedDict()


class HeldFile:
    """One file's bytes. Its methods raise `Unavailable` if the machine cannot run a parser."""

    def __init__(self, tenant_id: str, user: str, data: bytes, declared_type: str) -> None:
        self._tenant_id = tenant_id
        self._user = user
        self._data = data
        self._declared_type = declared_type
        self._copies: Copies = {}

    async def inspect(self) -> Inspection:
        digest = await asyncio.to_thread(sha256, self._data)
        key = (self._tenant_id, self._declared_type, digest.digest())
        found = _inspections.pop(key, None) or await self._parse()
        if found.fault != parser.TOO_COMPLEX:  # It may pass when the machine is less busy.
            _inspections[key] = found
        if len(_inspections) > _REMEMBERED:
            _inspections.popitem(last=False)
        return found

    async def read(self, copy: str | None) -> bytes | None:
        """Return the original, or the copy of this name. That is None if it could not be made."""
        if copy is None:
            return self._data
        if not self._copies:
            await self._parse()
        return next((data for name, data in self._copies.items() if name == copy), None)

    async def _parse(self) -> Inspection:
        async with parser.PARSER_SLOTS.take(self._tenant_id, self._user):
            found, self._copies = await parser.inspect(self._data, self._declared_type)
        return found
