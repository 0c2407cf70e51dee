"""What this process has spent, and the cap on it."""

import threading
from dataclasses import dataclass, field

from ..errors import LimitError
from ..events import TICKS_PER_USD, Usage
from ..policy.models import list_price_ticks


class CapReached(LimitError):
    """Grok.max_cost_usd is spent."""


@dataclass(slots=True)
class Spent:
    requests: int = 0
    unpriced: int = 0
    usage: Usage = field(default_factory=Usage)
    cache_saved_ticks: int = 0
    replays: int = 0
    replay_saved_ticks: int = 0


class Ledger:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.lines: dict[tuple[str, str], Spent] = {}
        """By cell and model."""
        self.spent_usd = 0.0

    def spend(self, cell: str, model: str, usage: Usage) -> bool:
        """Say whether the request's price is known."""
        listed = list_price_ticks(model, usage)
        priced = usage.cost_ticks is not None or listed > 0
        ticks = listed if usage.cost_ticks is None else usage.cost_ticks
        with self._lock:
            line = self.lines.setdefault((cell, model), Spent())
            line.requests += 1
            line.unpriced += not priced
            line.usage += usage
            line.cache_saved_ticks += list_price_ticks(model, usage, with_cache=False) - listed
            self.spent_usd += ticks / TICKS_PER_USD
        return priced

    def replay(self, cell: str, model: str, usage: Usage) -> None:
        with self._lock:
            line = self.lines.setdefault((cell, model), Spent())
            line.replays += 1
            line.replay_saved_ticks += usage.cost_ticks or 0

    def spent_by(self, cell: str) -> int:
        """Ticks, by the server's own figures."""
        with self._lock:
            lines = [line for (owner, _), line in self.lines.items() if owner == cell]
        return sum(line.usage.cost_ticks or 0 for line in lines)

    def check(self, cap_usd: float | None) -> None:
        if cap_usd is not None and self.spent_usd >= cap_usd:
            raise CapReached(
                f"The spending cap of ${cap_usd:g} is reached: ${self.spent_usd:.4f} is spent, "
                "so nothing more was sent.\nRaise Grok.max_cost_usd to go on."
            )


LEDGER = Ledger()
