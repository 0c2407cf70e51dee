"""One view of pandas and polars data. Nothing here copies more than a column."""

import math
import sys
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from ...errors import InputError
from . import limits
from .registry import is_a
from .statistics import CHUNK_VALUES, Moments, Tally, digits_of, spread

Kind = Literal["number", "time", "flag", "other"]
_KINDS: dict[str, Kind] = {
    **dict.fromkeys("iuf", "number"),
    **dict.fromkeys("mM", "time"),
    "b": "flag",
}


class PandasColumn:
    def __init__(self, name: object, series: Any) -> None:
        self.name, self.series = name, series
        self.kind: Kind = _KINDS.get(series.dtype.kind, "other")
        self.digits = digits_of(getattr(series.dtype, "itemsize", 8))
        self._is_numpy = is_a(series.dtype, "numpy", "dtype")
        self._tally, self._tallied = Tally(), 0

    def dtype(self) -> str:
        """Leaves out what pandas 2 and 3 infer differently: time units, and object for text."""
        pandas, dtype = sys.modules["pandas"], self.series.dtype
        if isinstance(dtype, pandas.StringDtype):
            return "str"
        if dtype.name == "object":
            values = self.take(spread(len(self.series), limits.WHOLE_ROWS))
            return "str" if set(map(type, values)) - {type(None)} == {str} else "object"
        if dtype.name.startswith(("datetime64", "timedelta64")):
            zone = getattr(dtype, "tz", None)
            return str(dtype).partition("[")[0] + (f"[{zone}]" if zone else "")
        return str(dtype)

    def nulls(self) -> int:
        if self._is_numpy and self._tallied >= len(self.series):
            return self._tally.moments().nan  # Saves a pass, which is slow in a row-major frame.
        if self.series.dtype.name == "object" and self._holds_only_strings():
            return 0
        return int(sys.modules["numpy"].count_nonzero(self.series.array.isna()))

    def _holds_only_strings(self) -> bool:
        """Four times as quick as looking for nulls, and it gives up at the first chunk with one."""
        infer, values = sys.modules["pandas"].api.types.infer_dtype, self.series.to_numpy()
        starts = range(0, len(values), CHUNK_VALUES)
        return all(infer(values[at : at + CHUNK_VALUES], skipna=False) == "string" for at in starts)

    def take(self, positions: list[int]) -> list[Any]:
        taken = self.series.iloc[positions]
        return [None if null else v for v, null in zip(taken.tolist(), taken.isna(), strict=True)]

    def ordered(self, positions: list[int]) -> list[float]:
        """The finite numbers at these positions, smallest first."""
        numpy = sys.modules["numpy"]
        values = self.series.iloc[positions].to_numpy("float64", na_value=math.nan)
        return list(numpy.sort(values[numpy.isfinite(values)]).tolist())

    def moments(self) -> Moments:
        self.tally_up_to(len(self.series))
        return self._tally.moments()._replace(nan=0)  # pandas counts NaN as null.

    def tally_up_to(self, row: int) -> None:
        values = self.series.to_numpy() if self._is_numpy else self.series.array
        while self._tallied < row:
            chunk = values[self._tallied : self._tallied + CHUNK_VALUES]
            self._tally.add(chunk if self._is_numpy else chunk.dropna().to_numpy())
            self._tallied += CHUNK_VALUES


class PolarsColumn:
    def __init__(self, series: Any) -> None:
        self.name, self.series = series.name, series
        dtype = series.dtype
        self.kind: Kind = "other"
        if dtype.is_numeric():
            self.kind = "number"
        elif dtype.is_temporal():
            self.kind = "time"
        elif str(dtype) == "Boolean":
            self.kind = "flag"
        self.digits = digits_of({"Float16": 2, "Float32": 4}.get(dtype.base_type().__name__, 8))

    def dtype(self) -> str:
        dtype = self.series.dtype
        if dtype.is_nested():
            return str(dtype)
        zone = getattr(dtype, "time_zone", None)
        return str(dtype.base_type().__name__) + (f"[{zone}]" if zone else "")

    def nulls(self) -> int:
        return int(self.series.null_count())

    def take(self, positions: list[int]) -> list[Any]:
        return list(self.series.gather(positions).to_list()) if positions else []

    def ordered(self, positions: list[int]) -> list[float]:
        values = self.series.gather(positions).cast(float)
        return list(values.filter(values.is_finite()).sort().to_list())

    def moments(self) -> Moments:
        series, nan, infinite = self.series, 0, 0
        if not series.dtype.is_integer():
            series = series.cast(float)  # Sums in 32 bits would depend on the chunks.
        mean = series.mean()
        if mean is not None and not math.isfinite(mean):
            nan, infinite = series.is_nan().sum(), series.is_infinite().sum()
            series = series.filter(series.is_finite())
            mean = series.mean()
        finite = len(series) - series.null_count()
        return Moments(finite, nan, infinite, series.min(), series.max(), mean, series.std())


Column = PandasColumn | PolarsColumn


def tally_side_by_side(columns: Sequence[Column], rows: int) -> None:
    """Columns may share cache lines, so each stretch of rows is read for all before the next."""
    numeric = [each for each in columns if isinstance(each, PandasColumn) and each.kind == "number"]
    for row in range(CHUNK_VALUES, rows, CHUNK_VALUES):
        for column in numeric:
            column.tally_up_to(row)


class Table(NamedTuple):
    title: str
    rows: int
    width: int
    labels: list[Column]  # the levels of a pandas index that is more than row numbers
    columns: list[Column]  # the first LISTED_COLUMNS


def table_of(value: Any) -> Table:
    if is_a(value, "polars", "LazyFrame"):
        raise InputError(
            "A LazyFrame has no rows until its query runs, which may be slow. "
            "Refer to .collect() or .head(100).collect() of it."
        )
    if is_a(value, "polars", "DataFrame", "Series"):
        series = value.get_columns() if is_a(value, "polars", "DataFrame") else [value]
        columns: list[Column] = [PolarsColumn(s) for s in series[: limits.LISTED_COLUMNS]]
        return Table(f"polars {type(value).__name__}", len(value), len(series), [], columns)
    pandas = sys.modules["pandas"]
    title = f"pandas {type(value).__name__}"
    if isinstance(value, pandas.Index):
        return Table(title, len(value), value.nlevels, [], _levels(value))
    if isinstance(value, pandas.api.extensions.ExtensionArray):
        value = pandas.Series(value, copy=False)
    index = value.index
    numbered = index.names == [None] and index.equals(pandas.RangeIndex(len(index)))
    labels = [] if numbered else _levels(index)
    if isinstance(value, pandas.Series):
        return Table(title, len(value), 1, labels, [PandasColumn(value.name, value)])
    names = value.columns[: limits.LISTED_COLUMNS]
    columns = [PandasColumn(name, value.iloc[:, i]) for i, name in enumerate(names)]
    return Table(title, len(value), value.shape[1], labels, columns)


def _levels(index: Any) -> list[Column]:
    series = sys.modules["pandas"].Series
    levels = map(index.get_level_values, range(index.nlevels))
    return [PandasColumn(level.name, series(level, copy=False)) for level in levels]
