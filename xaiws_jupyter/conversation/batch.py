"""Many independent calls over a bounded pool of sockets."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from ..errors import (
    CredentialError,
    InputError,
    ReplayMiss,
    RequestFailed,
    SettingsError,
    XaiwsError,
)
from ..events import Answer
from ..policy.failures import Kind
from .spending import CapReached
from .throttle import Throttle

MAX_FAILURES_IN_A_ROW = 32
_HOPELESS = Kind.CREDITS, Kind.BAD_KEY, Kind.NO_KEY, Kind.UNKNOWN_MODEL, Kind.CERTIFICATE


@dataclass(slots=True)
class Batch:
    results: list[object]
    failures: dict[int, XaiwsError] = field(default_factory=dict)
    done: int = 0
    cost_usd: float | None = None
    halted_by: XaiwsError | None = None
    """An error that every other row would meet too. Rows in flight finish, and no more start."""

    async def run(self, ask: Callable[[int, Throttle], Awaitable[Answer]], pool_size: int) -> None:
        """Rows start in order, which is what numbers equal prompts the same way each time."""
        rows, throttle, streak = iter(range(len(self.results))), Throttle(pool_size), 0

        async def work() -> None:
            nonlocal streak
            while not self.halted_by and (row := next(rows, None)) is not None:
                try:
                    self._succeed(row, await ask(row, throttle))
                    streak = 0
                except XaiwsError as error:
                    self.failures[row] = error.with_traceback(None)
                    streak += not isinstance(error, InputError)
                    if _is_hopeless(error) or streak >= MAX_FAILURES_IN_A_ROW:
                        self.halted_by = self.halted_by or error
                await asyncio.sleep(0)  # Replayed rows never wait, and Stop must get through.

        workers = [asyncio.ensure_future(work()) for _ in self.results[:pool_size]]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.gather(*workers, return_exceptions=True)

    def _succeed(self, row: int, answer: Answer) -> None:
        self.results[row] = answer.value
        self.done += 1
        if not answer.replayed and answer.usage.cost_usd is not None:
            self.cost_usd = (self.cost_usd or 0) + answer.usage.cost_usd


def _is_hopeless(error: XaiwsError) -> bool:
    if isinstance(error, RequestFailed):
        return error.kind in _HOPELESS
    return isinstance(error, CredentialError | SettingsError | CapReached | ReplayMiss)
