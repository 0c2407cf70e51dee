"""Many independent calls over a bounded pool of sockets."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field

from ..errors import (
    CredentialError,
    FailedWhenRecorded,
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
from .spending import CapReached
from .throttle import Throttle, Withdrawn

MAX_FAILURES_IN_A_ROW = 32
_HOPELESS = Kind.CREDITS, Kind.BAD_KEY, Kind.NO_KEY, Kind.UNKNOWN_MODEL, Kind.CERTIFICATE
_OF_ONE_ROW = Kind.MODERATION, Kind.TOO_LONG


@dataclass(slots=True)
class Batch:
    """The rows of one call of `ask_each`, and what has become of them."""

    results: list[object]
    stops_at_failure: bool = False
    failures: dict[int, XaiwsError] = field(default_factory=dict)
    done: int = 0
    halted_by: XaiwsError | None = None
    """An error that every other row would meet too. Rows in flight finish, and no more start."""
    stopped: bool = False
    _streak: int = 0
    _answered: int = 0
    _throttle: Throttle | None = None

    async def run(
        self, rows: Iterable[int], ask: Callable[[int], Awaitable[object]], throttle: Throttle
    ) -> None:
        """Ask the rows, beginning them in order as the throttle allows."""
        self._throttle = throttle
        running: set[asyncio.Task[None]] = set()
        faults: list[BaseException] = []

        def ended(task: asyncio.Task[None]) -> None:
            running.discard(task)
            throttle.end_row()
            if not task.cancelled() and (fault := task.exception()):
                faults.append(fault)
                throttle.end()

        try:
            with throttle:
                for row in rows:
                    if self.stopped or not await throttle.begin_row():
                        break
                    running.add(task := asyncio.create_task(self._ask(row, ask, throttle)))
                    task.add_done_callback(ended)
                    await asyncio.sleep(0)  # Replayed rows never wait, and Stop must get through.
                if running:
                    await asyncio.wait(running)
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)
        if faults:
            raise faults[0]

    def stop(self) -> None:
        """Let the rows in flight finish, and send no others. Call this on the batch's loop."""
        self.stopped = True
        if self._throttle:
            self._throttle.end()

    async def _ask(
        self, row: int, ask: Callable[[int], Awaitable[object]], throttle: Throttle
    ) -> None:
        try:
            self.results[row] = await ask(row)
        except Withdrawn:
            return
        except XaiwsError as error:
            self._fail(row, error)
            if self.halted_by or (throttle.ending and not self.stopped):
                self.halted_by = self.halted_by or error
                throttle.end()
            return
        self.done += 1
        self._streak = 0
        if self._answered < throttle.answers:  # A replay proves nothing about today's server.
            self._answered += 1
            throttle.window.succeed()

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
