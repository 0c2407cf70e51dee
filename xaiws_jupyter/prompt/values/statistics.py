"""Statistics that read the same whichever library or processor worked them out."""

import math
import random
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

# Small enough to stay in the processor's cache, so a column is read from memory once.
CHUNK_VALUES = 65_536


class Moments(NamedTuple):
    """A summary of the finite values. `nan` and `infinite` count the others."""

    finite: int
    nan: int
    infinite: int
    low: Any = None
    high: Any = None
    mean: float = 0
    std: float = 0

    def facts(self, digits: int) -> list[str]:
        facts = [f"{n} {what}" for n, what in ((self.nan, "NaN"), (self.infinite, "infinite")) if n]
        if self.finite:
            low, high = number_text(self.low, digits), number_text(self.high, digits)
            facts += [f"min {low}", f"max {high}", f"mean {self.located(self.mean, digits)}"]
        if self.finite > 1:
            facts.append(f"std {self.rounded(self.std)}")
        return facts

    def located(self, figure: float, digits: int) -> str:
        """A mean or a quartile, with more than six digits if it needs them to lie in its range."""
        low, high = (float(number_text(end, digits)) for end in (self.low, self.high))
        figure = min(max(figure, self.low), self.high)
        texts = [self.rounded(figure), *(number_text(figure, n) for n in (digits, 15, 17))]
        for text in texts:
            is_near = low == high or abs(float(text) - figure) <= (high - low) / 100
            if is_near and low <= float(text) <= high:
                return text
        return texts[1]

    def rounded(self, figure: float) -> str:
        """Six digits, less the rounding error: a centred column's mean is 0, never 3e-17."""
        scale = max(abs(self.low), abs(self.high))
        if scale and math.isfinite(figure):
            figure = round(figure, 11 - math.floor(math.log10(scale)))
        return f"{figure + 0.0:.6g}"


def digits_of(itemsize: int) -> int:
    """The significant digits shown for a float of this many bytes. The last few vary by machine."""
    return {2: 4, 4: 7}.get(itemsize, 12)


def number_text(number: float, digits: int) -> str:
    if isinstance(number, int) or (number.is_integer() and abs(number) < 1e16):
        return str(number)
    text = f"{number:.{digits}g}"
    return f"{text}.0" if text.lstrip("-").isdigit() else text


class Tally:
    """Merges one-dimensional NumPy arrays, so that memory does not grow with the data."""

    def __init__(self) -> None:
        self._count = self._nan = self._infinite = 0
        self._mean = self._squares = 0.0
        self._extremes: list[float] = []

    def add(self, chunk: Any) -> None:
        numpy = sys.modules["numpy"]
        with numpy.errstate(all="ignore"):
            chunk = self._finite_part(numpy.ascontiguousarray(chunk)).astype("float64", copy=False)
            if not len(chunk):
                return
            centre = float(chunk.mean())
            offsets, shift = chunk - centre, centre - self._mean
            squares = float(numpy.einsum("i,i", offsets, offsets))
        share = len(chunk) / (self._count + len(chunk))
        self._squares += squares + self._count * share * shift * shift
        self._mean += shift * share
        self._count += len(chunk)

    def _finite_part(self, chunk: Any) -> Any:
        """Notes its extremes, and counts what is left out."""
        if not len(chunk):
            return chunk
        low, high = chunk.min(), chunk.max()
        if math.isfinite(low) and math.isfinite(high):
            self._extremes += map(float if chunk.dtype.kind == "f" else int, (low, high))
            return chunk
        numpy = sys.modules["numpy"]
        finite, nan = chunk[numpy.isfinite(chunk)], int(numpy.count_nonzero(numpy.isnan(chunk)))
        self._nan += nan
        self._infinite += len(chunk) - len(finite) - nan
        if len(finite):
            self._extremes += float(finite.min()), float(finite.max())
        return finite

    def moments(self) -> Moments:
        if not self._count:
            return Moments(0, self._nan, self._infinite)
        low, high = min(self._extremes), max(self._extremes)
        std = math.sqrt(self._squares / max(self._count - 1, 1))
        return Moments(self._count, self._nan, self._infinite, low, high, self._mean, std)


def quantile(ordered: Sequence[float], share: float) -> float:
    below, fraction = divmod(share * (len(ordered) - 1), 1)
    above = ordered[min(int(below) + 1, len(ordered) - 1)]
    return ordered[int(below)] * (1 - fraction) + above * fraction


def spread(total: int, count: int) -> list[int]:
    """One position from each of `count` equal stretches. A fixed stride would follow cycles."""
    if total <= count:
        return list(range(total))
    # Python promises the same sequence from random() in every version.
    draw = random.Random(0).random
    starts = [total * step // count for step in range(count + 1)]
    return [starts[i] + int(draw() * (starts[i + 1] - starts[i])) for i in range(count)]
