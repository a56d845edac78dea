"""The queues in which one process's calls wait for credit, for capacity or for a key's call.

Only the first call of each queue asks the database again, so a thousand waiters cost no more than
one. It asks at once when a call in this process ends, and polls to notice the other processes.
"""

import asyncio
from bisect import insort
from collections.abc import Hashable
from contextlib import suppress

_POLL_SECONDS = 0.2

_queues: dict[Hashable, list["Waiter"]] = {}


class Waiter:
    """One call's place in a queue. It leaves when its `with` block ends."""

    def __init__(self) -> None:
        self._subject: Hashable = None
        self._order = 0.0
        self._woken = asyncio.Event()

    def __enter__(self) -> "Waiter":
        return self

    def __exit__(self, *_: object) -> None:
        self._leave()

    async def wait(self, subject: Hashable, order: float, seconds: float) -> None:
        """Stand in the queue for `subject`, until asking again is worthwhile or `seconds` pass."""
        if subject != self._subject:
            self._leave()
            self._subject, self._order = subject, order
            insort(_queues.setdefault(subject, []), self, key=lambda waiter: waiter._order)
        is_first = _queues[subject][0] is self
        with suppress(TimeoutError):
            async with asyncio.timeout(min(seconds, _POLL_SECONDS) if is_first else seconds):
                await self._woken.wait()
        self._woken.clear()

    def _leave(self) -> None:
        subject, self._subject = self._subject, None
        if subject is None:
            return
        queue = _queues[subject]
        was_first = queue[0] is self
        queue.remove(self)
        if not queue:
            del _queues[subject]
        elif was_first:
            wake(subject)


def wake(subject: Hashable) -> None:
    """Have the first call that waits for `subject` ask again now."""
    if queue := _queues.get(subject):
        queue[0]._woken.set()
