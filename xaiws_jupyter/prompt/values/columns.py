"""One view of pandas, polars, Arrow and list data. Nothing here copies more than a column."""

import datetime
import math
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import islice
from typing import Any, Literal, NamedTuple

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
        self._is_decimal = self.kind == "other" and self._holds("decimal")
        if self._is_decimal:
            self.kind, self.digits = "number", digits_of(8)

    def _holds(self, *inferred: str) -> bool:
        """Whether the values are Python objects of one of these kinds, in pandas' words."""
        infer, series = sys.modules["pandas"].api.types.infer_dtype, self.series
        # The first few settle it for most columns, which saves a pass.
        parts = series.iloc[: limits.WHOLE_ROWS], series
        return (
            all(infer(part) in (*inferred, "empty") for part in parts) and infer(series) != "empty"
        )

    def remarks(self) -> list[str]:
        """What the values mean that their type and statistics do not say."""
        series, dtype = self.series, self.series.dtype
        if dtype.name == "geometry":
            crs, bounds = series.array.crs, series.array.total_bounds.tolist()
            named = f"{crs.to_string()} ({crs.name})" if crs else "unknown"
            return [f"CRS {named}", f"bounds {[float(f'{each:.12g}') for each in bounds]}"]
        if getattr(dtype, "ordered", False) and not dtype.categories.is_monotonic_increasing:
            return [_order_of(dtype.categories.tolist())]
        is_long = self.kind == "other" and len(series) > limits.WHOLE_ROWS
        if is_long and self._holds("date", "period"):
            texts = sorted(map(str, series.dropna().unique()))  # A date and a datetime compare so.
            return [f"min {texts[0]}", f"max {texts[-1]}"]
        return []

    def extremes(self) -> tuple[object, object]:
        return self.series.min(), self.series.max()

    def trues(self) -> int:
        return int(self.series.sum())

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
        if is_a(self.series.dtype, "pandas", "SparseDtype"):
            return int(self.series.array.isna().sum())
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
        if self._is_decimal:
            values = self.series.iloc
        while self._tallied < row:
            chunk = values[self._tallied : self._tallied + CHUNK_VALUES]
            if self._is_decimal:
                self._tally.add(chunk.astype(object).to_numpy("float64", na_value=math.nan))
            else:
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

    def remarks(self) -> list[str]:
        dtype = self.series.dtype
        levels = dtype.categories.to_list() if is_a(dtype, "polars", "Enum") else []
        return [_order_of(levels)] if levels != sorted(levels) else []

    def extremes(self) -> tuple[object, object]:
        return self.series.min(), self.series.max()

    def trues(self) -> int:
        return int(self.series.sum())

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


class ArrowColumn:
    """A column of an Arrow table, read without pandas."""

    def __init__(self, name: object, values: Any) -> None:
        import pyarrow.compute

        self.name, self._values, self._compute = name, values, pyarrow.compute
        types, kind = pyarrow.types, values.type
        self.kind: Kind = "other"
        if types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind):
            self.kind = "number"
        elif types.is_timestamp(kind) or types.is_date(kind) or types.is_time(kind):
            self.kind = "time"
        elif types.is_boolean(kind):
            self.kind = "flag"
        self.digits = digits_of(kind.byte_width if types.is_floating(kind) else 8)
        self._is_whole = types.is_integer(kind)

    def dtype(self) -> str:
        return str(self._values.type)

    def remarks(self) -> list[str]:
        return []

    def extremes(self) -> tuple[object, object]:
        found = self._compute.min_max(self._values).as_py()
        return found["min"], found["max"]

    def trues(self) -> int:
        return int(self._compute.sum(self._values).as_py())

    def nulls(self) -> int:
        return int(self._values.null_count)

    def take(self, positions: list[int]) -> list[Any]:
        return list(self._values.take(positions).to_pylist()) if positions else []

    def ordered(self, positions: list[int]) -> list[float]:
        return _finite_in_order(self.take(positions))

    def moments(self) -> Moments:
        compute, floats = self._compute, self._values.cast("float64", safe=False).drop_null()
        finite, nan = (
            floats.filter(compute.is_finite(floats)),
            floats.filter(compute.is_nan(floats)),
        )
        ends = compute.min_max(self._values if self._is_whole else finite).as_py()
        mean, std = compute.mean(finite).as_py(), compute.stddev(finite, ddof=1).as_py()
        infinite = len(floats) - len(finite) - len(nan)
        return Moments(len(finite), len(nan), infinite, ends["min"], ends["max"], mean, std)


class ListColumn:
    """A column of Python values, in which None is null."""

    def __init__(self, name: object, values: Sequence[Any]) -> None:
        self.name, self.digits, self._values = name, digits_of(8), values
        self._present = [value for value in values if value is not None]
        self._types = set(map(type, self._present))
        self.kind: Kind = "other"
        if self._types <= {int, float, Decimal}:
            self.kind = "number"
        elif self._types in ({datetime.date}, {datetime.datetime}):
            self.kind = "time"
        elif self._types == {bool}:
            self.kind = "flag"

    def dtype(self) -> str:
        return " or ".join(sorted(kind.__name__ for kind in self._types)) or "empty"

    def remarks(self) -> list[str]:
        return []

    def extremes(self) -> tuple[object, object]:
        return min(self._present), max(self._present)

    def trues(self) -> int:
        return sum(self._present)

    def nulls(self) -> int:
        return len(self._values) - len(self._present)

    def take(self, positions: list[int]) -> list[Any]:
        return [self._values[position] for position in positions]

    def ordered(self, positions: list[int]) -> list[float]:
        return _finite_in_order(self.take(positions))

    def moments(self) -> Moments:
        finite, nan = _finite_in_order(self._present), sum(map(math.isnan, self._present))
        infinite = len(self._present) - len(finite) - nan
        if not finite:
            return Moments(0, nan, infinite)
        mean = math.fsum(finite) / len(finite)
        squares = math.fsum((value - mean) * (value - mean) for value in finite)
        std = math.sqrt(squares / max(len(finite) - 1, 1))
        return Moments(len(finite), nan, infinite, finite[0], finite[-1], mean, std)


def _order_of(levels: list[Any]) -> str:
    return f"ordered {' < '.join(map(repr, levels))}"


def _finite_in_order(values: Iterable[Any]) -> list[float]:
    finite = (value for value in values if value is not None and math.isfinite(value))
    return sorted(value if isinstance(value, int) else float(value) for value in finite)


Column = PandasColumn | PolarsColumn | ArrowColumn | ListColumn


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
    axis: Sequence[object] = ()  # what the columns' labels are values of, as in a crosstab


def table_of_lists(title: str, columns: Iterable[tuple[object, Sequence[Any]]]) -> Table:
    """Return a table of named lists that have one length."""
    named = list(columns)
    listed: list[Column] = [ListColumn(*each) for each in named[: limits.LISTED_COLUMNS]]
    return Table(title, len(named[0][1]) if named else 0, len(named), [], listed)


def table_of(value: Any) -> Table:
    """Return the table in a value for which `is_table` holds."""
    if is_a(value, "pyarrow", "Array", "ChunkedArray"):
        return Table("Arrow array", len(value), 1, [], [ArrowColumn(None, value)])
    if is_a(value, "pyarrow", "Table", "RecordBatch"):
        named = islice(zip(value.schema.names, value.columns, strict=True), limits.LISTED_COLUMNS)
        listed: list[Column] = [ArrowColumn(*each) for each in named]
        return Table(f"Arrow {type(value).__name__}", len(value), value.num_columns, [], listed)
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
    axis = value.columns.names if any(n is not None for n in value.columns.names) else ()
    return Table(title, len(value), value.shape[1], labels, columns, axis)


def _levels(index: Any) -> list[Column]:
    series = sys.modules["pandas"].Series
    levels = map(index.get_level_values, range(index.nlevels))
    return [PandasColumn(level.name, series(level, copy=False)) for level in levels]
