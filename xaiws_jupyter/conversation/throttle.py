"""Lets the rows of a batch send as fast as the server and this machine allow, and no faster."""

import asyncio
import contextlib
import sys
import time
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass

from msgspec import Struct

from ..errors import RequestFailed
from ..policy.pace import Pace, Window, stated_limit
from .shared import Shared
from .spending import BUDGET

ROWS_AHEAD = 32
"""Rows that may have begun without having a request in flight."""
MAX_BYTES = 64 * 2**20
"""No row begins while the requests in flight and in line hold so much."""
SPARE_FILES = 32
KEPT_SOCKETS = 16


class _Paces(Struct):
    by_lane: dict[str, Pace] = {}


PACES = Shared("pace", _Paces)


class Withdrawn(Exception):
    """The batch is ending, and nothing has been paid for this row, so it is not sent."""


@dataclass(slots=True)
class Slot:
    """One request's place in a batch."""

    lane: str
    """Stands for the server and the model, since that is what a rate limit applies to."""
    tokens: int
    size: int
    must_finish: bool
    """Its row has had a reply, which would be wasted if the row ended here."""
    number: int = 0


class Throttle:
    """Decides when a batch's next row begins, and when its next request is sent.

    The pace is shared with every other batch of this process and its workers. Making one reads
    the disk, so that is not for the socket loop.
    """

    _running = 0
    """Batches of this process, which share its file descriptors."""

    def __init__(self, pool_size: int) -> None:
        self.window = Window(pool_size)
        self.answers = 0
        self.ending = self._met_socket_limit = False
        self._tokens = self._rows = self._in_flight = self._bytes = 0
        self._files = _free_descriptors(pool_size)
        PACES.open()
        BUDGET.open()
        self._line = asyncio.Lock()
        self._changed = asyncio.Event()

    def __enter__(self) -> None:
        Throttle._running += 1

    def __exit__(self, *_: object) -> None:
        Throttle._running -= 1

    @property
    def sockets_to_keep(self) -> int | None:
        """How many idle sockets may stay open after the batch. None while another batch runs.

        After a limit on sockets, they would shut out the next conversation.
        """
        if Throttle._running:
            return None
        return 0 if self._met_socket_limit else KEPT_SOCKETS

    def end(self) -> None:
        """Begin no more rows, and withdraw those that are still in line."""
        self.ending = True
        self._changed.set()

    async def begin_row(self) -> bool:
        """Wait until another row may begin. False means that the batch is ending."""
        await self._until(
            lambda: (
                self.ending
                or (
                    self._rows < min(self.window.rows, self._in_flight + ROWS_AHEAD)
                    and self._bytes < MAX_BYTES
                )
            )
        )
        self._rows += not self.ending
        return not self.ending

    def end_row(self) -> None:
        """Make room for another row."""
        self._rows -= 1
        self._changed.set()

    def check(self, slot: Slot) -> None:
        """Raise `Withdrawn` if this request is no longer wanted."""
        if self.ending and not slot.must_finish:
            raise Withdrawn

    @contextlib.asynccontextmanager
    async def sending(self, slot: Slot) -> AsyncIterator[None]:
        """Wait in line for a free socket and for the pace, then count a request in flight."""
        self._bytes += slot.size
        try:
            async with self._line:
                await self._take_turn(slot)
            self._in_flight += 1
            self._changed.set()
            try:
                yield
            finally:
                self._in_flight -= 1
        finally:
            self._bytes -= slot.size
            self._changed.set()

    def answered(self, tokens: int) -> None:
        """Note the size of a request that got its reply."""
        self.answers += 1
        self._tokens += tokens

    def refused(self, slot: Slot, failure: RequestFailed, base_s: float) -> int:
        """Slow every row down. Return how many pauses in a row have not helped."""
        tokens_each = self._tokens / self.answers if self.answers else slot.tokens
        limit = stated_limit(str(failure), tokens_each)
        with _pace(slot.lane) as (pace, now):
            pace.refuse(now, slot.number, limit, failure.retry_after_s, base_s)
            return pace.stalls

    def refused_socket(self, idle: int) -> bool:
        """Make do with the sockets that are open, in use or idle. Say whether there are any."""
        if opened := self._in_flight + idle:
            self._met_socket_limit = True
            self.window.refuse_socket(opened)
        return opened > 0

    async def _take_turn(self, slot: Slot) -> None:
        def has_socket() -> bool:
            files = max(self._files // max(Throttle._running, 1), 1)
            return self._in_flight < min(self.window.sockets, files)

        def is_withdrawn() -> bool:
            return self.ending and not slot.must_finish

        while True:
            await self._until(lambda: has_socket() or is_withdrawn())
            self.check(slot)
            with _pace(slot.lane) as (pace, now):
                if not (wait_s := pace.wait_s(now)):
                    slot.number = pace.send(now)
                    return
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(wait_s):
                    await self._until(is_withdrawn)

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._changed.clear()
            await self._changed.wait()


@contextlib.contextmanager
def _pace(lane: str) -> Iterator[tuple[Pace, float]]:
    with PACES.edit() as paces:
        now = time.monotonic()
        paces.by_lane = {
            key: old for key, old in paces.by_lane.items() if not old.is_forgotten(now)
        }
        yield paces.by_lane.setdefault(lane, Pace(now)), now


def _free_descriptors(wanted: int) -> int:
    """Return how many sockets can be opened, and still leave the user's code some files.

    The soft limit is raised if it is in the way: macOS sets it to 256.
    """
    if sys.platform == "win32":
        return min(wanted, 512 - SPARE_FILES)  # The most that `select` can watch there.
    import resource

    import psutil

    taken = psutil.Process().num_fds() + SPARE_FILES
    soft, hard = (
        sys.maxsize if limit == resource.RLIM_INFINITY else limit
        for limit in resource.getrlimit(resource.RLIMIT_NOFILE)
    )
    if soft < (needed := min(taken + wanted, hard)):
        soft = needed
        kept = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, kept))
    return soft - taken
