"""Lets the sockets of a batch back off together."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator


class Throttle:
    """A rate limit pauses every request and halves how many run at once. Success regrows that."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._allowed = float(size)
        self._active = 0
        self._resume_at = 0.0
        self._freed = asyncio.Event()
        self.successes = 0

    @contextlib.asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        while True:
            if (pause_s := self._resume_at - time.monotonic()) > 0:
                await asyncio.sleep(pause_s)
            elif self._active >= int(self._allowed):
                self._freed.clear()
                await self._freed.wait()
            else:
                break
        self._active += 1
        try:
            yield
            self.successes += 1
            self._allowed = min(self._allowed + 1 / self._allowed, self._size)
        finally:
            self._active -= 1
            self._freed.set()

    def slow_down(self, pause_s: float) -> None:
        now = time.monotonic()
        if now >= self._resume_at:  # Refusals that come in one burst count once.
            self._allowed = max(self._allowed / 2, 1)
        self._resume_at = max(self._resume_at, now + pause_s)
