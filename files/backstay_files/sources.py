"""A document's bytes, which wait on disk so that the server does not hold them while it is read."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, replace
from tempfile import TemporaryFile
from typing import IO

from backstay_core.errors import Unavailable


@dataclass(frozen=True)
class Source:
    """The content decides the format. For text, `media_type` and `name` say which kind it is."""

    file: IO[bytes]
    media_type: str
    name: str = ""
    charset: str | None = None
    is_web_page: bool = False  # If so, HTML is read without its menus, banners and footers.
    is_typed: bool = False  # If so, it came as text and is Markdown, whatever it starts with.

    async def read(self) -> bytes:
        descriptor = self.file.fileno()
        return await asyncio.to_thread(os.pread, descriptor, os.fstat(descriptor).st_size, 0)


@asynccontextmanager
async def from_bytes(
    data: bytes, media_type: str, name: str = "", charset: str | None = None
) -> AsyncIterator[Source]:
    with scratch_file() as file:
        with no_room_as_unavailable():
            await asyncio.to_thread(file.write, data)
            file.flush()
        del data
        yield Source(file, media_type, name, charset)


@asynccontextmanager
async def from_text(text: str) -> AsyncIterator[Source]:
    """Take plain text, in which Markdown's headings and tables are followed."""
    try:
        data = text.encode()
    except UnicodeEncodeError:  # Each lone surrogate becomes U+FFFD.
        data = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode()
    opening = from_bytes(data, "text/markdown")
    del text, data
    async with opening as source:
        yield replace(source, is_typed=True)


@contextmanager
def scratch_file() -> Iterator[IO[bytes]]:
    """Open a file that has no name, so that a crash leaves nothing of it behind."""
    with no_room_as_unavailable():
        file = TemporaryFile()  # noqa: SIM115
    with file:
        yield file


@contextmanager
def no_room_as_unavailable() -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise
    except OSError:
        raise Unavailable(
            "The server has no room to read a document now. Try again later."
        ) from None
