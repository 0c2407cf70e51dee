"""Many independent calls over a bounded pool of sockets."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field

from ..errors import (
    CredentialError,
    InputError,
    LimitError,
    LoopDetected,
    ReplayMiss,
    RequestFailed,
    SchemaMismatch,
    SettingsError,
    XaiwsError,
)
from ..policy.failures import Kind
from .record import FailedWhenRecorded
from .spending import CapReached
from .throttle import Throttle

MAX_FAILURES_IN_A_ROW = 32
_HOPELESS = Kind.CREDITS, Kind.BAD_KEY, Kind.NO_KEY, Kind.UNKNOWN_MODEL, Kind.CERTIFICATE
_OF_ONE_ROW = Kind.MODERATION, Kind.TOO_LONG


@dataclass(slots=True)
class Batch:
    results: list[object]
    stops_at_failure: bool = False
    failures: dict[int, XaiwsError] = field(default_factory=dict)
    done: int = 0
    halted_by: XaiwsError | None = None
    """An error that every other row would meet too. Rows in flight finish, and no more start."""
    _streak: int = 0

    async def run(
        self, rows: Iterable[int], ask: Callable[[int, Throttle], Awaitable[object]], pool_size: int
    ) -> None:
        """Rows start in order, which is what numbers equal prompts the same way each time."""
        waiting, throttle = iter(rows), Throttle(pool_size)

        async def work() -> None:
            while not self.halted_by and (row := next(waiting, None)) is not None:
                try:
                    self.results[row] = await ask(row, throttle)
                    self.done += 1
                    self._streak = 0
                except XaiwsError as error:
                    self._fail(row, error)
                await asyncio.sleep(0)  # Replayed rows never wait, and Stop must get through.

        workers = [asyncio.ensure_future(work()) for _ in self.results[:pool_size]]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.gather(*workers, return_exceptions=True)

    def _fail(self, row: int, error: XaiwsError) -> None:
        error.__context__ = None  # Its frames would keep the whole request alive.
        self.failures[row] = error.with_traceback(None)
        self._streak += not self._is_the_rows_fault(error)
        if self.stops_at_failure or _is_hopeless(error) or self._streak >= MAX_FAILURES_IN_A_ROW:
            self.halted_by = self.halted_by or error

    def _is_the_rows_fault(self, error: XaiwsError) -> bool:
        """Sorted data can hold a long run of bad rows, which must not bar those after it."""
        if isinstance(error, RequestFailed):
            return error.kind in _OF_ONE_ROW
        if isinstance(error, SchemaMismatch | LoopDetected | LimitError):
            return self.done > 0  # Until one row has worked, the schema or tool may be at fault.
        return isinstance(error, InputError | FailedWhenRecorded)


def _is_hopeless(error: XaiwsError) -> bool:
    if isinstance(error, RequestFailed):
        return error.kind in _HOPELESS
    return isinstance(error, CredentialError | SettingsError | CapReached | ReplayMiss)
