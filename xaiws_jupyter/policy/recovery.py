"""The hidden follow-ups: after a loop, and after a response that is only thinking."""

from enum import Enum
from typing import NamedTuple

from .items import Item, message

KEPT_LOOP_CHARS = 8_192
NUDGE = message(
    "user", "Your last response was only thinking. Continue: call a tool, or give your answer."
)
LOOP_STEER = message(
    "user",
    "Your last response was stopped because it kept repeating itself. Do not repeat it. "
    "Take the next step, or give your whole answer now, from its beginning.",
)


class Verdict(Enum):
    """The value tells the user why nothing more is tried."""

    RECOVER = ""
    DISABLED = "Automatic recovery is turned off."
    COOLDOWN = "It looped again soon after a recovery."
    PAUSED = "Recovery is paused until an earlier one ages out or you send another message."
    SPENT = "This conversation has used all its automatic recoveries."


class Budget(NamedTuple):
    """How many recoveries from loops are allowed, and how close together."""

    limit: int
    cooldown_s: float
    window_s: float


class Recoveries(NamedTuple):
    """When a conversation has recovered from loops."""

    times: tuple[float, ...] = ()
    cooling_since: float | None = None

    def judge(self, now: float, budget: Budget) -> Verdict:
        if budget.limit == 0:
            return Verdict.DISABLED
        if budget.window_s == 0 and len(self.times) >= budget.limit:
            return Verdict.SPENT
        if self.cooling_since is not None and now - self.cooling_since < budget.cooldown_s:
            return Verdict.COOLDOWN
        if sum(now - then < budget.window_s for then in self.times) >= budget.limit:
            return Verdict.PAUSED
        return Verdict.RECOVER

    def after_recovery(self, now: float) -> "Recoveries":
        return Recoveries((*self.times, now), now)

    def after_user_turn(self, budget: Budget) -> "Recoveries":
        """A person is watching again. With no window, past recoveries count for good."""
        return Recoveries(self.times if budget.window_s == 0 else ())


def begins_turn(item: Item) -> bool:
    """Say whether an item is the user's own message.

    A follow-up goes in the user's name, but belongs to the turn that needed it.
    """
    return item.kind == "user" and item.digest not in (NUDGE.digest, LOOP_STEER.digest)


def needs_nudge(*, only_thinking: bool, first_in_run: bool, nudged: bool) -> bool:
    """Say whether a response that was only thinking should be followed up."""
    return only_thinking and not first_in_run and not nudged
