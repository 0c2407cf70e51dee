"""How fast a batch sends, and how many of its rows run at once. Time is an argument."""

import math
import re
from typing import NamedTuple

from msgspec import Struct

from .failures import Kind

FIRST_RATE = 20.0
"""Requests a second. Until the first refusal, each request adds `FIRST_STEP` to that."""
FIRST_STEP = 3.0
MAX_RATE = 10_000.0
HEADROOM = 0.97
"""The share of a stated limit that is used. The rest allows for uneven delays on the way."""
CATCH_UP_S = 0.02
"""How far a late request may be made up for by those after it."""
GUARDED_CATCH_UP_S = 0.5
"""The same where the limit is stated by the second, and each second's requests are counted."""
MAX_GUARDED_RATE = 2_000
PROBE_S = 1.0
"""While a limit does not lift, one request tries it, and the others wait so long for a refusal."""
MAX_PAUSE_S = 60.0
FORGOTTEN_AFTER_S = 60.0

FIRST_ROWS = 16
ROWS_PER_SUCCESS = 7
ANSWERS_PER_PROBE = 32

_STATED = re.compile(
    r"(requests|tokens) per (second|minute) \(actual/limit\): (\d{1,15})/([1-9]\d{0,14})", re.I
)


class Limit(NamedTuple):
    """A rate limit that the server has stated, in requests a second."""

    rate: float
    period_s: float
    exact: bool
    """False for a limit on tokens, which allows more requests when they get shorter."""


def stated_limit(message: str, tokens_each: float) -> Limit | None:
    """Read the limit that was met from a refusal, which may list others too."""
    limits = []
    for unit, period, actual, limit in _STATED.findall(message):
        period_s, exact = 60 if period.lower() == "minute" else 1, unit.lower() == "requests"
        rate = int(limit) / period_s / (1 if exact else max(tokens_each, 1))
        limits.append((int(actual) < int(limit), Limit(rate, period_s, exact)))
    return min(limits)[1] if limits else None


def may_be_out_of_sockets(kind: Kind, message: str, *, connected: bool) -> bool:
    """Say whether a failure could come from a limit on sockets, the server's or this machine's."""
    if kind is Kind.RATE_LIMIT:
        return not connected and not _STATED.search(message)
    return kind is Kind.UNREACHABLE


def gives_up_on_limit(refusals: int, stalls: int, max_retries: int) -> bool:
    """Say whether a row fails: it is always the one refused, or the limit does not lift.

    By default the pauses add up to two minutes, which outlasts a limit by the minute.
    """
    return refusals > 4 * max_retries or stalls > 2 * max_retries


class Pace(Struct, array_like=True):
    """Spaces out the requests to one model, and finds the server's limit from its refusals.

    The rate climbs steeply until the first refusal. Then it is just under the limit that the
    refusal states, or else under what got through. Later refusals, as when a colleague shares
    the limit, lower it by a tenth or so each, and it creeps back.
    """

    began_at: float
    next_at: float = -math.inf
    rate: float = FIRST_RATE
    limited: bool = False
    ceiling: float = MAX_RATE
    period_s: float = 1
    sent: int = 0
    sent_at: float = -math.inf
    recent: float = 0
    """About how many requests were sent in the second before `sent_at`."""
    per_second: int = 0
    """The limit, if it is stated by the second."""
    times: list[float] = []
    """When the last `per_second` requests were sent."""
    first_after_pause: int = 0
    stalls: int = 0
    """How many pauses in a row have ended in another refusal."""

    def is_forgotten(self, now: float) -> bool:
        """Say whether it has been idle for so long that the limit may have changed."""
        return now > max(self.next_at, self.began_at) + FORGOTTEN_AFTER_S

    def wait_s(self, now: float) -> float:
        """Return how long the next request has to wait."""
        is_full = 0 < self.per_second <= len(self.times)
        return max(self.next_at - now, self.times[0] + 1 / HEADROOM - now if is_full else 0, 0)

    def send(self, now: float) -> int:
        """Count a request that has waited its time. Return its number, for `refuse`."""
        self.recent = self.recent * math.exp(self.sent_at - now) + 1
        # A busy machine's late timers must not lower the rate, but a long gap earns no burst.
        late_s, most_s = now - self.next_at, GUARDED_CATCH_UP_S if self.per_second else CATCH_UP_S
        self.next_at = now - (late_s if late_s < most_s else 0) + 1 / self.rate
        if self.per_second:
            self.times = [*self.times, now][-self.per_second :]
        self.sent, self.sent_at = self.sent + 1, now
        if self.stalls and self.sent == self.first_after_pause:
            self.next_at = max(self.next_at, now + PROBE_S)
        self.rate = min(self.rate + self._step(), self.ceiling)
        return self.sent

    def refuse(
        self, now: float, number: int, limit: Limit | None, retry_after_s: float, base_s: float
    ) -> None:
        """Slow down, because the request with that number was over the limit."""
        self.next_at = max(self.next_at, now + retry_after_s)
        if number < self.first_after_pause:
            return  # It left before we knew, like the one that told us.
        if limit and limit.exact:
            self.ceiling = min(self.ceiling, HEADROOM * limit.rate)
            if limit.period_s == 1 and limit.rate <= MAX_GUARDED_RATE:
                self.per_second = round(limit.rate)
        if number == self.first_after_pause:
            self.stalls += 1
            pause_s = min(base_s * 2 ** min(self.stalls - 1, 30), MAX_PAUSE_S)
        elif not self.limited or (limit and limit.period_s > self.period_s):
            self.stalls, self.period_s = 0, limit.period_s if limit else 1
            self.rate = HEADROOM * limit.rate if limit else max(self.recent - 1, 1)
            # What was sent too fast has to leave the server's window first.
            pause_s = max(self.began_at + self.period_s - now, 1)
        else:
            self.stalls = 0
            # `recent` is too low just after a pause, so it can only halve the rate.
            in_use = limit.rate if limit else max(self.recent, self.rate / 2)
            self.rate = min(self.rate, in_use) * (0.9 if limit else 0.85)
            pause_s = 1 / self.rate
        self.rate, self.limited = min(self.rate, self.ceiling), True
        self.next_at, self.first_after_pause = max(self.next_at, now + pause_s), self.sent + 1

    def _step(self) -> float:
        if not self.limited:
            return FIRST_STEP
        # Under a stated limit the way back is known. Past the unknown, every probe is refused.
        per_period = 0.1 if self.ceiling < MAX_RATE else 0.04
        return min(per_period / self.period_s, 0.005 * self.rate)


class Window:
    """How many rows of a batch may run at once.

    It starts small and grows only as rows succeed, so that a bad schema or key costs little.
    """

    def __init__(self, most: int) -> None:
        self._most = most
        self._earned = FIRST_ROWS
        self._sockets = float(most)

    @property
    def rows(self) -> int:
        """The rows that may have begun and not ended."""
        return min(self._earned, self._most)

    @property
    def sockets(self) -> int:
        """The requests that may be in flight."""
        return int(self._sockets)

    def succeed(self) -> None:
        """Count a row that was answered. Now and then that earns a try at one more socket."""
        self._earned += ROWS_PER_SUCCESS
        self._sockets = min(self._sockets + 1 / ANSWERS_PER_PROBE, self._most)

    def refuse_socket(self, in_use: int) -> None:
        """Stay with the sockets in use, because no other could be opened."""
        self._sockets = min(self._sockets, max(in_use, 1))
