"""How fast a batch is going, and how long it still needs."""

from collections import deque

SPAN_S = 10
STEP_S = 0.5


class Speed:
    """Rows a second, over the last ten seconds or so. Time is an argument."""

    def __init__(self) -> None:
        self._marks: deque[tuple[float, int]] = deque()
        self._rate: float | None = None

    def measure(self, now: float, ended: int) -> float | None:
        """Take the count of rows that were asked and have ended. None means that it is too soon."""
        marks = self._marks
        if not ended or (marks and now - marks[-1][0] < STEP_S):
            return self._rate  # A figure that changes with every frame cannot be read.
        marks.append((now, ended))
        # Slow rows need a longer span, or the rate would often be zero.
        while len(marks) > 2 and now - marks[1][0] >= SPAN_S and ended - marks[1][1] >= 10:
            marks.popleft()
        since, before = marks[0]
        self._rate = (ended - before) / (now - since) if ended > before else None
        return self._rate
