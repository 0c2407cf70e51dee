"""Statistics that read the same whichever library or processor worked them out."""

import math
import random
import sys
from collections.abc import Iterable, Sequence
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
            facts += [f"min {low}", f"max {high}", f"mean {self.rounded(self.mean)}"]
        if self.finite > 1:
            facts.append(f"std {self.rounded(self.std)}")
        return facts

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


def moments_of(chunks: Iterable[Any]) -> Moments:
    """Merges one-dimensional NumPy arrays, so that memory does not grow with the data."""
    numpy = sys.modules["numpy"]
    count = nan = infinite = 0
    mean = squares = 0.0
    extremes: list[float] = []
    with numpy.errstate(all="ignore"):
        for chunk in filter(len, map(numpy.ascontiguousarray, chunks)):
            low, high = chunk.min(), chunk.max()
            if not (math.isfinite(low) and math.isfinite(high)):
                size, missing = len(chunk), int(numpy.count_nonzero(numpy.isnan(chunk)))
                chunk = chunk[numpy.isfinite(chunk)]
                nan, infinite = nan + missing, infinite + size - len(chunk) - missing
                if not len(chunk):
                    continue
                low, high = chunk.min(), chunk.max()
            extremes += map(float if chunk.dtype.kind == "f" else int, (low, high))
            chunk = chunk.astype("float64", copy=False)
            centre = float(chunk.mean())
            offsets, shift = chunk - centre, centre - mean
            share = len(chunk) / (count + len(chunk))
            squares += float(numpy.einsum("i,i", offsets, offsets)) + count * share * shift * shift
            mean += shift * share
            count += len(chunk)
    if not count:
        return Moments(0, nan, infinite)
    std = math.sqrt(squares / max(count - 1, 1))
    return Moments(count, nan, infinite, min(extremes), max(extremes), mean, std)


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
