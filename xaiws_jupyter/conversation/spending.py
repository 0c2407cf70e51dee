"""What has been spent, and the cap on it. A process and its workers share one total."""

import asyncio
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from ..errors import LimitError
from ..events import TICKS_PER_USD, Usage
from ..policy.budget import Budget, Hold, Quote, Verdict
from ..policy.models import list_price_ticks
from .shared import Shared

POLL_S = 0.05
BUDGET = Shared("spending", Budget)


class CapReached(LimitError):
    """Grok.max_cost_usd is spent."""


@dataclass(slots=True)
class Spent:
    """What one cell has asked of one model in this process."""

    requests: int = 0
    unpriced: int = 0
    usage: Usage = field(default_factory=Usage)
    estimated_ticks: int = 0
    """For the requests whose cost the server did not report."""
    cache_saved_ticks: int = 0
    replays: int = 0
    replay_saved_ticks: int = 0


class Ledger:
    """This process's requests and replays by cell and model, for reports."""

    def __init__(self) -> None:
        self.lines: dict[tuple[str, str], Spent] = {}
        self._new_lock()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._new_lock)

    def _new_lock(self) -> None:
        self._lock = threading.Lock()

    @property
    def spent_usd(self) -> float:
        """The cost of the family's requests that have ended, reported and estimated."""
        with BUDGET.edit() as budget:
            return budget.spent / TICKS_PER_USD

    def totals(self) -> tuple[int, int]:
        """Return the family's reported ticks, and the estimate for its other requests so far."""
        with BUDGET.edit() as budget:
            in_flight = sum(hold.estimate for hold in budget.holds.values())
            return budget.reported, budget.estimated + in_flight

    def add(self, cell: str, model: str, usage: Usage, estimated_ticks: int) -> None:
        """Enter a request that has ended."""
        saved = list_price_ticks(model, usage, with_cache=False) - list_price_ticks(model, usage)
        with self._lock:
            line = self.lines.setdefault((cell, model), Spent())
            line.requests += 1
            line.unpriced += usage.cost_ticks is None and not estimated_ticks
            line.usage += usage
            line.estimated_ticks += estimated_ticks
            line.cache_saved_ticks += saved

    def replay(self, cell: str, model: str, usage: Usage) -> None:
        """Enter an answer that cost nothing this time."""
        with self._lock:
            line = self.lines.setdefault((cell, model), Spent())
            line.replays += 1
            line.replay_saved_ticks += usage.cost_ticks or 0

    def spent_by(self, cell: str) -> int:
        """Return the ticks, reported and estimated, of a cell's requests that have ended."""
        with self._lock:
            lines = [line for (owner, _), line in self.lines.items() if owner == cell]
        return sum((line.usage.cost_ticks or 0) + line.estimated_ticks for line in lines)


LEDGER = Ledger()


class Charge:
    """One request's place in the total, from `open` until `answered`, `lost` or `refused`."""

    def __init__(self, cell: str, model: str, quote: Quote) -> None:
        self._cell, self._model, self._quote = cell, model, quote
        self._hold = Hold()

    async def open(self, cap_usd: float | None, pause: Callable[[], None]) -> None:
        """Count the request as sent, once the cap has room for it.

        Requests in flight may turn out to leave no room. While that is open, `pause` is called
        before each short wait, and may raise to give up.
        """
        cap = None if cap_usd is None else round(cap_usd * TICKS_PER_USD)
        while True:
            with BUDGET.edit() as budget:
                verdict, spent, holders = budget.judge(cap), budget.spent, list(budget.holds)
                if verdict is Verdict.SEND:
                    self._hold = budget.hold(os.getpid(), self._quote, cap)
                    return
            if verdict is Verdict.REACHED:
                raise CapReached(
                    f"The spending cap of ${cap_usd:g} is reached: ${spent / TICKS_PER_USD:.4f} "
                    "is spent, so nothing more was sent.\nRaise Grok.max_cost_usd to go on."
                )
            for process in filter(_has_died, holders):
                with BUDGET.edit() as budget:
                    budget.bury(process)
            pause()
            await asyncio.sleep(POLL_S)

    def answered(self, model: str, usage: Usage) -> bool:
        """Count a reply at the server's cost, or else at list price. Say if either is known."""
        reported = usage.cost_ticks
        listed = list_price_ticks(model or self._model, usage) if reported is None else 0
        with BUDGET.edit() as budget:
            budget.release(os.getpid(), self._hold)
            budget.settle(self._quote, reported or listed, reported=reported is not None)
        LEDGER.add(self._cell, model or self._model, usage, listed)
        return reported is not None or listed > 0

    def lost(self, model: str, at_least_ticks: int) -> None:
        """Count by estimate a request that ended with no reply, but may be billed."""
        with BUDGET.edit() as budget:
            budget.release(os.getpid(), self._hold)
            ticks = budget.lose(self._quote, at_least_ticks)
        LEDGER.add(self._cell, model or self._model, Usage(), ticks)

    def refused(self) -> None:
        """Take back a request that the server did not begin."""
        with BUDGET.edit() as budget:
            budget.release(os.getpid(), self._hold)


def _has_died(process: int) -> bool:
    import psutil

    try:
        return process != os.getpid() and psutil.Process(process).status() == psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)
