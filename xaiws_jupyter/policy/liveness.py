"""When a socket is pinged, given up, left to idle out or retired for its age."""

from enum import Enum
from typing import NamedTuple

from ..settings import Grok


class Verdict(Enum):
    """What is due for a socket."""

    WAIT = "wait"
    PING = "ping"
    SILENT = "silent"
    IDLE = "idle"
    TOO_OLD = "too old"


class Limits(NamedTuple):
    """How long a socket may be silent, idle or open."""

    ping_after_s: float
    grace_s: float
    idle_s: float
    max_age_s: float

    @classmethod
    def of(cls, settings: Grok) -> "Limits":
        ping_ms: float = settings.ping_interval_ms
        grace_ms: float | None = settings.liveness_timeout_ms
        if grace_ms is None:
            timeout_ms = settings.timeout_ms
            ping_ms = ping_ms if ping_ms < timeout_ms else timeout_ms / 2
            grace_ms = timeout_ms - ping_ms
        idle_ms, age_ms = settings.idle_timeout_ms, settings.max_age_ms
        return cls(ping_ms / 1e3, grace_ms / 1e3, idle_ms / 1e3, age_ms / 1e3)


class Clocks(NamedTuple):
    """Seconds since each thing happened. None means that it does not apply."""

    opened: float
    heard: float
    pinged: float | None
    """The ping that is still unanswered by any frame."""
    went_idle: float | None


def check(since: Clocks, limits: Limits) -> tuple[Verdict, float]:
    """What is due now, or else WAIT and the seconds until the next look."""
    if since.went_idle is not None:
        left, verdict = limits.idle_s - since.went_idle, Verdict.IDLE
    elif since.pinged is None:
        left, verdict = limits.ping_after_s - since.heard, Verdict.PING
    else:
        # Grace runs from the ping, so a process that was suspended does not kill a good socket.
        left, verdict = limits.grace_s - since.pinged, Verdict.SILENT
    age_left = limits.max_age_s - since.opened
    if age_left <= 0:
        return Verdict.TOO_OLD, 0
    if left <= 0:
        return verdict, 0
    # A pong starts the next silence, which may end before this grace would have.
    soonest = left if since.pinged is None else min(left, limits.ping_after_s)
    return Verdict.WAIT, min(soonest, age_left)


def takes_requests(age_s: float, limits: Limits) -> bool:
    """Say whether a socket is young enough for another request."""
    return age_s < 0.75 * limits.max_age_s
