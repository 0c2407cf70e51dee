"""What Run All says about the order of cells before the notebook is saved.

It sends its requests at once and from top to bottom, which no person can do by hand.
"""

from collections.abc import Callable, Sequence

MAX_GAP_S = 0.1


class Bursts:
    """`sent` is on the front end's clock, and the other times are on the kernel's."""

    def __init__(self) -> None:
        self._sent = self._offset = float("inf")
        self._under_way = False

    def continues(self, sent: float | None, began: float, previous_ended: float) -> bool:
        """A burst begins with a request that did not wait for the last one's reply, so a program
        that quickly runs cells in another order is not mistaken for one."""
        close = sent is not None and 0 <= sent - self._sent < MAX_GAP_S
        self._sent = float("inf") if sent is None else sent
        queued = self._sent + self._offset < previous_ended
        self._under_way = close and (queued or self._under_way)
        self._offset = min(began - self._sent, self._offset if close else float("inf"))
        return self._under_way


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
