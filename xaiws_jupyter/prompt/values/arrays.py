"""A NumPy array as its shape, type, statistics, and its values or their edges."""

import math
import sys
from typing import Any

from . import limits
from .objects import describe, without_unit
from .rendered import SHORTENED, Rendered, clip, fenced
from .statistics import CHUNK_VALUES, Moments, Tally, digits_of, number_text

SAMPLED = "was sent as a summary and a sample of its values"


def render_array(array: Any) -> Rendered:
    """Describe an array. A single quantity is its number and its unit."""
    array, unit = without_unit(array)
    if unit and not array.ndim:
        return Rendered((f"{value_texts(array.reshape(1))[0]} {unit}",))
    text, note = array_text(array, unit)
    return Rendered((fenced(text),), note)


def array_text(array: Any, unit: str = "") -> tuple[str, str]:
    """Return the description of an array, and the note that says what it leaves out."""
    numpy = sys.modules["numpy"]
    dtype = clip(str(array.dtype) if array.dtype.names else array.dtype.name, limits.DATA_CHARS)[0]
    dtype = {"U": "str", "S": "bytes"}.get(array.dtype.kind, dtype)
    lines = [f"NumPy array: shape {array.shape}, {dtype}" + (f", in {unit}" if unit else "")]
    if not array.size:
        return lines[0], ""
    if not hasattr(array, "mask"):
        array = numpy.asarray(array)  # A row of a matrix is again a matrix.
    lines += statistics_of(array)
    edge = array.size if array.size <= limits.WHOLE_CELLS else _edge(array.shape)
    shown = math.prod(min(length, 2 * edge) for length in array.shape)
    printer = _Printer(edge, limits.DATA_CHARS // max(shown, 1), digits_of(array.itemsize))
    if shown < array.size:
        lines.append(f"Only the first and last {edge} along each axis are shown:")
    lines.append(printer.text(array))
    return "\n".join(lines), SAMPLED if shown < array.size else SHORTENED * printer.cut


def statistics_of(array: Any) -> list[str]:
    """Return one line of statistics for an array of numbers, and none for any other."""
    if array.dtype.kind not in "biuf" or not array.size:
        return []
    moments = _moments(array)
    masked = array.size - moments.finite - moments.nan - moments.infinite
    facts = [f"{masked} masked"] * bool(masked) + moments.facts(digits_of(array.itemsize))
    return [", ".join(facts)]


def value_texts(values: Any) -> list[str]:
    """Return the text of each value in an array of one dimension."""
    printer = _Printer(0, limits.SAMPLE_CELL_CHARS, digits_of(values.itemsize))
    return [printer.value(each) for each in values]


def _moments(array: Any) -> Moments:
    """Reads the values that are not masked, a few at a time, whatever the layout in memory."""
    numpy, tally = sys.modules["numpy"], Tally()
    flags = ["external_loop", "buffered"]
    mask = getattr(array, "mask", None)
    if mask is None:
        for values in numpy.nditer(array, flags, buffersize=CHUNK_VALUES):
            tally.add(values)
    else:
        for values, hidden in numpy.nditer([array.data, mask], flags, buffersize=CHUNK_VALUES):
            tally.add(values[~hidden])
    return tally.moments()


def _edge(shape: tuple[int, ...]) -> int:
    """How many values can be shown at each end of every axis."""
    for edge in range(limits.SAMPLE_ROWS, 0, -1):
        if math.prod(min(length, 2 * edge) for length in shape) <= limits.SAMPLE_ARRAY_VALUES:
            return edge
    return 0


class _Printer:
    def __init__(self, edge: int, value_chars: int, digits: int) -> None:
        self._edge, self._value_chars, self._digits = edge, value_chars, digits
        self.cut = False

    def text(self, array: Any) -> str:
        if not array.ndim:
            return self.value(array[()])
        length = len(array)
        positions: list[int | None] = [*range(min(length, 2 * self._edge))]
        if length > 2 * self._edge:
            positions[self._edge :] = [None, *range(length - self._edge, length)]
        show, joiner = (self.value, ", ") if array.ndim == 1 else (self.text, ",\n ")
        return f"[{joiner.join('…' if i is None else show(array[i]) for i in positions)}]"

    def value(self, value: Any) -> str:
        if isinstance(value, sys.modules["numpy"].floating):
            return number_text(float(value), self._digits)
        if type(value).__name__ == "MaskedConstant":
            return "masked"
        text, cut = describe(value, self._value_chars)
        self.cut |= cut
        return text
