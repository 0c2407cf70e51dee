"""A plotly or Vega-Lite chart as its specification, since only a browser can draw it."""

import json
import math
import sys
from binascii import a2b_base64
from typing import Any

from . import limits
from .columns import table_of_lists
from .frames import table_text
from .objects import describe
from .rendered import Rendered, clip, fenced
from .statistics import spread

_AS_SPECIFICATION = "was sent as its specification and data, not as a picture"
_SAMPLED = "was sent as its specification and a sample of its data, not as a picture"
_FORMATS = {"i1": "b", "u1": "B", "i2": "h", "u2": "H", "i4": "i", "u4": "I", "f4": "f", "f8": "d"}
_LOOKS = {"template", "config", "$schema", "hovertemplate", "uid"}
_LEAST_VALUES = 10


def render_plotly(figure: Any) -> Rendered:
    return plotly_specification(json.loads(figure.to_json()))


def render_altair(chart: Any) -> Rendered:
    with sys.modules["altair"].data_transformers.enable("default", max_rows=None):
        return vega_specification(chart.to_dict(validate=False))


def plotly_specification(figure: dict[str, Any]) -> Rendered:
    """Describe the JSON of a plotly figure: its layout, then a line for each trace."""
    traces, frames = figure.get("data", []), figure.get("frames") or ()
    writer = _Writer(max(limits.WHOLE_CELLS // max(4 * len(traces), 1), _LEAST_VALUES))
    lines = ["plotly figure, not drawn", f"layout: {writer.text(figure.get('layout', {}))}"]
    lines += [f"trace {index}: {writer.text(trace)}" for index, trace in enumerate(traces)]
    lines += [f"[{len(frames)} frames of animation were left out.]"] * bool(frames)
    return _rendered(lines, writer.cut or bool(frames))


def vega_specification(chart: dict[str, Any]) -> Rendered:
    """Describe a Vega or Vega-Lite specification, with each of its datasets as a table."""
    writer = _Writer(limits.WHOLE_ROWS)
    text = writer.text({name: part for name, part in chart.items() if name != "datasets"})
    lines = ["Vega-Lite chart, not drawn", text]
    for number, (name, rows) in enumerate(chart.get("datasets", {}).items(), 1):
        label = f"dataset {number}"  # Its own name is a hash that depends on Altair's version.
        lines[1] = lines[1].replace(name, label) if name.startswith("data-") else lines[1]
        if isinstance(rows, list) and all(isinstance(row, dict) for row in rows):
            fields = dict.fromkeys(field for row in rows for field in row)
            columns = ((field, [row.get(field) for row in rows]) for field in fields)
            text, note = table_text(table_of_lists(label, columns))
            writer.cut |= bool(note)
        else:
            text = f"{label}: {writer.text(rows)}"
        lines += "", text
    return _rendered(lines, writer.cut)


def _rendered(lines: list[str], is_cut: bool) -> Rendered:
    text, clipped = clip("\n".join(lines), 2 * limits.DATA_CHARS)
    return Rendered((fenced(text),), _SAMPLED if is_cut or clipped else _AS_SPECIFICATION)


class _Writer:
    """Writes JSON as a literal, with a sample in place of each long list."""

    def __init__(self, most_values: int) -> None:
        self._most_values = most_values
        self.cut = False

    def text(self, node: object) -> str:
        text, cut = describe(self._shortened(node, self._most_values), limits.DATA_CHARS)
        self.cut |= cut
        return text

    def _shortened(self, node: Any, most: int) -> Any:
        if isinstance(node, dict) and node.get("dtype") in _FORMATS and "bdata" in node:
            node = _unpacked(node)
        if isinstance(node, dict):
            return {k: self._shortened(node[k], most) for k in sorted(node.keys() - _LOOKS)}
        if not isinstance(node, list):
            return float(f"{node:.12g}") if isinstance(node, float) else node
        if node and isinstance(node[0], list):  # A grid shares its room between rows and columns.
            most = max(math.isqrt(most), _LEAST_VALUES)
        if len(node) <= most:
            return [self._shortened(each, most) for each in node]
        self.cut = True
        # The places depend on the length alone, so that x and y stay paired.
        sample = [self._shortened(node[at], most) for at in spread(len(node), min(most, 200))]
        numbers = [each for each in node if isinstance(each, int | float) and each == each]
        facts = {"min": min(numbers), "max": max(numbers)} if numbers else {}
        return {"length": len(node), **self._shortened(facts, most), "evenly spread sample": sample}


def _unpacked(packed: dict[str, str]) -> Any:
    """Return the numbers of an array that plotly has packed as base64."""
    data, kind = memoryview(a2b_base64(packed["bdata"])), _FORMATS[packed["dtype"]]
    shape = [int(length) for length in str(packed.get("shape", "")).split(",") if length.strip()]
    cast: Any = data.cast
    return (cast(kind, shape) if shape and data else cast(kind)).tolist()
