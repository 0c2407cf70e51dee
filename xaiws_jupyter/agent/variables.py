"""The outline of variables: names, types, shapes and columns, with no values.

A value is recognised by its type alone, so no object of the user's is asked for anything.
"""

import functools
import types
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, NamedTuple

MAX_COLUMNS = 100
MAX_NAME_CHARS = 80
MAX_OUTLINE_CHARS = 60_000
MAX_LISTED = 6


class Shape(NamedTuple):
    """What is known of a value without reading or computing it."""

    kind: str
    size: str = ""
    unit: str = ""
    width: int = 0
    columns: tuple[tuple[str, str], ...] = ()
    """The names and types of the first of a table's `width` columns."""

    @property
    def brief(self) -> str:
        size = " ".join(filter(None, [self.size, self.unit]))
        width = f"{self.width:,} column{'s' * (self.width > 1)}" * bool(self.width)
        return ", ".join(filter(None, [self.kind, size, width]))

    def __str__(self) -> str:
        columns = [f"{name} {kind}" for name, kind in self.columns]
        columns += ["…"] * (self.width > len(columns))
        return f"{self.brief}: {', '.join(columns)}" if columns else self.brief


def own_variables(namespace: Mapping[str, object], hidden: Mapping[str, object]) -> dict[str, Any]:
    """Return a copy of the namespace without private names, or those that the shell put there."""
    return {
        name: value
        for name, value in dict(namespace).items()
        if type(name) is str
        and not name.startswith("_")
        and not (name in hidden and hidden[name] is value)
    }


def outline(variables: Mapping[str, object], first: Collection[str] = ()) -> str:
    """Return a line for each variable. If room runs out, the names in `first` go before others."""
    lines: list[str] = []
    room = MAX_OUTLINE_CHARS
    names = sorted(variables, key=lambda name: (name not in first, name))
    for name in names:
        if room < 0:
            lines.append(f"Not outlined: {', '.join(names[len(lines) :])}"[:MAX_OUTLINE_CHARS])
            break
        lines.append(f"{name}: {shape_of(variables[name])}")
        room -= len(lines[-1])
    return "\n".join(lines) or "There are no variables."


def shape_of(value: object) -> Shape:
    """Describe a value. Lazy ones are not computed."""
    of_type: type = type(value)
    kind, read = _reader_for(of_type)
    try:
        return read(kind, value)
    except Exception:  # Such as a lazy frame whose plan is wrong, or a subclass's own property.
        return Shape(kind)


def describe_change(name: str, before: Shape | None, after: Shape | None) -> str:
    """Say how a variable that was assigned, changed in place or deleted differs now."""
    if before is None or after is None:
        return f"{name}: new {after.brief}" if after else f"{name}: deleted"
    if before.kind != after.kind:
        return f"{name}: {before.brief} → {after.brief}"
    return f"{name}: {', '.join(_differences(before, after)) or 'changed'}"


def _differences(before: Shape, after: Shape) -> Iterator[str]:
    if before.size != after.size:
        yield f"{before.size} → {after.size} {after.unit}".rstrip()
    old, new = dict(before.columns), dict(after.columns)
    changes = [f"+{name}" for name in new if name not in old]
    changes += [f"−{name}" for name in old if name not in new]
    changes += [f"{n} {old[n]} → {new[n]}" for n in new if old.get(n, new[n]) != new[n]]
    if len(changes) > MAX_LISTED or max(before.width, after.width) > MAX_COLUMNS:
        changes = [f"{before.width:,} → {after.width:,} columns"] * (before.width != after.width)
    yield from changes


def _table(kind: str, rows: int | None, names: Any, dtypes: Any) -> Shape:
    first = zip(list(names[:MAX_COLUMNS]), dtypes[:MAX_COLUMNS], strict=True)
    columns = tuple((repr(name)[:MAX_NAME_CHARS], _type_name(dtype)) for name, dtype in first)
    size, unit = ("lazy", "") if rows is None else (f"{rows:,}", "rows")
    return Shape(kind, size, unit, len(names), columns)


def _type_name(dtype: Any) -> str:
    """An enum's type lists its values, so its brackets are cut off. NumPy's `str` is slow."""
    is_plain = type(dtype).__module__ == "numpy.dtypes"
    return _numpy_name(dtype) if is_plain else str(dtype).partition("(")[0][:MAX_NAME_CHARS]


_numpy_name: Callable[[Any], str] = functools.lru_cache(64)(str)


def _pandas(kind: str, frame: Any) -> Shape:
    return _table(kind, len(frame.index), frame.columns.tolist(), frame.dtypes.tolist())


def _dask(kind: str, frame: Any) -> Shape:
    return _table(kind, None, frame.columns.tolist(), frame.dtypes.tolist())


def _lazy(kind: str, frame: Any) -> Shape:
    schema = frame.collect_schema()
    return _table(kind, None, schema.names(), schema.dtypes())


def _array(kind: str, array: Any) -> Shape:
    return Shape(f"{kind} of {_type_name(array.dtype)}", f"shape {tuple(array.shape)}")


def _series(kind: str, series: Any) -> Shape:
    return Shape(f"{kind} of {_type_name(series.dtype)}", f"{len(series):,}", "rows")


def _function(kind: str, function: Any) -> Shape:
    code = function.__code__
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return Shape(f"function({', '.join(parameters)})")


Reader = Callable[[str, Any], Shape]
_READERS: dict[tuple[str, str], Reader] = {
    ("pandas", "DataFrame"): _pandas,
    ("pandas", "Series"): _series,
    ("polars", "DataFrame"): lambda kind, it: _table(kind, it.height, it.columns, it.dtypes),
    ("polars", "LazyFrame"): _lazy,
    ("polars", "Series"): _series,
    ("pyarrow", "Table"): lambda k, it: _table(k, it.num_rows, it.column_names, it.schema.types),
    ("dask", "DataFrame"): _dask,
    ("dask", "Array"): _array,
    ("numpy", "ndarray"): _array,
    ("torch", "Tensor"): _array,
    ("xarray", "DataArray"): _array,
}
_EXACT_READERS: dict[type, Reader] = {
    **dict.fromkeys(
        (list, tuple, dict, set, frozenset), lambda kind, it: Shape(kind, f"{len(it):,}", "items")
    ),
    types.FunctionType: _function,
    types.ModuleType: lambda kind, it: Shape(f"module {it.__name__}"),
    type: lambda kind, it: Shape("class"),
}


@functools.lru_cache(256)
def _reader_for(kind: type) -> tuple[str, Reader]:
    names = [(str(each.__module__).partition(".")[0], each.__name__) for each in kind.__mro__]
    known = (_READERS[name] for name in names if name in _READERS)
    reader = _EXACT_READERS.get(kind) or next(known, lambda kind, it: Shape(kind))
    package, name = names[0]
    return name if package in ("builtins", "__main__") else f"{package} {name}", reader
