"""What Run All says about the order of cells before the notebook is saved.

It sends its requests at once and from top to bottom, which no person can do by hand.
"""

from collections.abc import Callable, Sequence

MAX_GAP_S = 0.1


class Bursts:
    """`sent` is on the front end's clock, and the other times are on the kernel's."""

    def __init__(self) -> None:
        self._sent = self._offset = float("inf")

    def continues(self, sent: float | None, began: float, previous_ended: float) -> bool:
        """Whether a request closely followed the last one, and did not wait for its reply."""
        close = sent is not None and 0 <= sent - self._sent < MAX_GAP_S
        self._sent = float("inf") if sent is None else sent
        queued = close and self._sent + self._offset < previous_ended
        self._offset = min(began - self._sent, self._offset if close else float("inf"))
        return queued


def with_cell_next(
    order: Sequence[str], burst: Sequence[str], cell: str, runs: Callable[[str], bool]
) -> list[str]:
    """The order, changed as little as it takes for `cell` to be the next to run after `burst`."""
    at, previous = order.index(cell), order.index(burst[-1])
    if at < previous:
        late = set(burst).intersection(order[at:])
        pulled = [each for each in order if each in late]
        return [*order[:at], *pulled, *(each for each in order[at:] if each not in late)]
    between = order[previous + 1 : at]
    skipped = next((nth for nth, each in enumerate(between) if runs(each)), len(between))
    return [*order[: previous + 1], *between[:skipped], cell, *between[skipped:], *order[at + 1 :]]
