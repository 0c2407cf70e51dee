"""The rows that a template is filled in from, whichever library holds them."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from typing import Any, NamedTuple

from ..errors import InputError
from .values.registry import is_a

Column = Callable[[int], object]
"""Gives the value in a row. Nothing is copied, since a column may hold images or documents."""


class Table(NamedTuple):
    """Named columns of one length. A name may occur twice, as pandas and Arrow allow."""

    columns: list[tuple[str, Column]]
    length: int


def read_table(rows: Any) -> Table:
    """Read a pandas, polars or Arrow frame, a dict of columns or a list of dicts."""
    if is_a(rows, "pandas", "DataFrame"):
        return Table([(str(name), _column(each)) for name, each in rows.items()], len(rows))
    if is_a(rows, "polars", "DataFrame"):
        return Table([(each.name, _column(each)) for each in rows.get_columns()], len(rows))
    if is_a(rows, "pyarrow", "Table", "RecordBatch"):
        columns = zip(rows.column_names, map(_column, rows.columns), strict=True)
        return Table(list(columns), len(rows))
    if isinstance(rows, Mapping):
        return _from_columns(rows)
    if isinstance(rows, list | tuple) and all(isinstance(row, Mapping) for row in rows):
        names = dict.fromkeys(name for row in rows for name in row)
        return _from_columns({name: [row.get(name) for row in rows] for name in names}, len(rows))
    if is_a(rows, "polars", "LazyFrame"):
        advice = "Add .collect()."
    elif hasattr(rows, "to_frame"):
        advice = "Add .to_frame()."
    else:
        advice = 'For one column, write {"name": values}.'
    raise InputError(
        "The rows must be a pandas, polars, Arrow or Dask frame, a dict of columns or a list of "
        f"dicts, and this {type(rows).__name__} is none. {advice}"
    )


def is_missing(value: object) -> bool:
    """Say whether a value stands for a gap: None, NaN, NA or NaT."""
    if isinstance(value, float) or is_a(value, "numpy", "floating", "datetime64", "timedelta64"):
        return bool(value != value)
    pandas = sys.modules.get("pandas")
    return value is None or (pandas is not None and (value is pandas.NA or value is pandas.NaT))


def _from_columns(given: Mapping[Any, Any], length: int = 0) -> Table:
    columns: dict[object, Any] = {}
    for name, values in given.items():
        is_scalar = isinstance(values, str | bytes | Mapping | Set)
        if is_scalar or hasattr(type(values), "columns") or not isinstance(values, Iterable):
            raise InputError(
                f"The column `{name}` must be a list with a value for each row, not a "
                f"{type(values).__name__}. A value that all rows share goes in `values`."
            )
        has_places = isinstance(values, Sequence) or hasattr(values, "__array__")
        columns[name] = values if has_places else list(values)
    lengths = {len(values) for values in columns.values()} or {length}
    if len(lengths) > 1:
        told = ", ".join(f"`{name}` has {len(values):,}" for name, values in columns.items())
        raise InputError(f"The columns differ in length: {told}.")
    return Table([(str(name), _column(each)) for name, each in columns.items()], lengths.pop())


def _column(values: Any) -> Column:
    """Give Python's own types, so that a row asks the same whichever library holds it."""
    if is_a(values, "pyarrow", "Array", "ChunkedArray"):
        return lambda row: values[row].as_py()
    if is_a(values, "polars", "Series"):
        return lambda row: values.slice(row, 1).to_list()[0]
    by_place = values.array if is_a(values, "pandas", "Series") else values
    return lambda row: _plain(by_place[row])


def _plain(value: Any) -> object:
    return value.item() if is_a(value, "numpy", "integer", "bool_", "float64", "str_") else value
