"""Whether one more request fits under the spending cap. Amounts are in ticks."""

import math
from enum import Enum, auto
from typing import NamedTuple

from msgspec import Struct

FIRST_REQUESTS = 4
"""Requests of unknown cost that may be in flight under a cap."""
MORE_PER_REPLY = 8
KEPT_SORTS = 64


class Verdict(Enum):
    """What a request that wants to be sent is told."""

    SEND = auto()
    WAIT = auto()
    """The requests in flight may use up the cap. Their replies will tell."""
    REACHED = auto()


class Quote(NamedTuple):
    """What is known of a request's cost before it is sent."""

    sort: str
    """Requests of one sort have the same options, and are taken to cost about the same."""
    input_ticks: int
    guessed_output_ticks: int


class Hold(NamedTuple):
    """What is set aside for a request in flight, or for all those of one process."""

    estimate: int = 0
    reserved: int = 0
    """No less than the estimate, and more while few replies bear the estimate out."""


class _Experience(Struct, array_like=True):
    replies: int = 0
    output_ticks: int = 0
    """What a request of this sort costs beyond its input. It rises at once and falls slowly."""
    guessed: int = 0
    """Requests that were lost before the first reply, and so are counted by a guess."""


class Budget(Struct):
    """What a family of processes has spent, and what its requests in flight may cost."""

    reported: int = 0
    estimated: int = 0
    """For requests that ended without a cost from the server."""
    holds: dict[int, Hold] = {}
    """By process."""
    sorts: dict[str, _Experience] = {}

    @property
    def spent(self) -> int:
        """The cost of the requests that have ended."""
        return self.reported + self.estimated

    def judge(self, cap: int | None) -> Verdict:
        """Say whether another request may be sent now."""
        if cap is None or self.spent + sum(each.reserved for each in self.holds.values()) < cap:
            return Verdict.SEND
        return Verdict.WAIT if self.spent < cap else Verdict.REACHED

    def hold(self, process: int, quote: Quote, cap: int | None) -> Hold:
        """Count a request that is being sent. `settle` or `lose` ends that."""
        estimate = self._estimate(quote)
        replies = self.sorts.get(quote.sort, _Experience()).replies
        allowed = FIRST_REQUESTS + MORE_PER_REPLY * replies
        hold = Hold(estimate, max(estimate, math.ceil((cap or 0) / allowed)))
        self._add(process, hold, 1)
        return hold

    def release(self, process: int, hold: Hold) -> None:
        """End a request's hold. By itself, this says that the request was refused for free."""
        self._add(process, hold, -1)

    def settle(self, quote: Quote, ticks: int, *, reported: bool) -> None:
        """Count a reply's cost, and learn from it what its sort of request costs."""
        if reported:
            self.reported += ticks
        else:
            self.estimated += ticks
        known, output = self._experience(quote.sort), max(ticks - quote.input_ticks, 0)
        self.estimated += known.guessed * max(output - quote.guessed_output_ticks, 0)
        known.output_ticks = max(output, (9 * known.output_ticks + output) // 10)
        known.replies, known.guessed = known.replies + 1, 0

    def lose(self, quote: Quote, at_least: int = 0) -> int:
        """Count a request that the server may bill but gave no cost for. Return its estimate."""
        known, ticks = self._experience(quote.sort), max(self._estimate(quote), at_least)
        known.guessed += not known.replies
        self.estimated += ticks
        return ticks

    def bury(self, process: int) -> None:
        """Count by estimate what a process had in flight when it died."""
        self.estimated += self.holds.pop(process, Hold()).estimate

    def _estimate(self, quote: Quote) -> int:
        known = self.sorts.get(quote.sort, _Experience())
        output = known.output_ticks if known.replies else quote.guessed_output_ticks
        return quote.input_ticks + output

    def _experience(self, sort: str) -> _Experience:
        known = self.sorts[sort] = self.sorts.pop(sort, _Experience())
        if len(self.sorts) > KEPT_SORTS:
            del self.sorts[next(iter(self.sorts))]
        return known

    def _add(self, process: int, hold: Hold, sign: int) -> None:
        held = self.holds.pop(process, Hold())
        total = Hold(held.estimate + sign * hold.estimate, held.reserved + sign * hold.reserved)
        if total.reserved > 0:
            self.holds[process] = total
