"""Recognises types: those with a user's renderer, and those of optional libraries."""

import sys
from collections.abc import Callable
from typing import Any

from ...errors import InputError

Renderer = Callable[[Any], object]

_renderers: dict[type, Renderer] = {}
_LIBRARY_TYPES = {
    "altair": ["TopLevelMixin"],
    "astropy.table": ["Table"],
    "duckdb": ["DuckDBPyRelation"],
    "networkx": ["Graph"],
    "plotly.basedatatypes": ["BaseFigure"],
    "polars": ["LazyFrame"],
    "pyarrow.dataset": ["Dataset"],
    "scipy.sparse": ["sparray", "spmatrix"],
    "sql.run.resultset": ["ResultSet"],
    "xarray": ["DataArray", "Dataset"],
}


def register_renderer(kind: type, renderer: Renderer) -> None:
    """Sends instances of `kind`, and of its subclasses, as whatever `renderer` returns for them.

    The result is rendered in turn, so it can be a string, a frame, a figure or a list of those.
    """
    if not isinstance(kind, type) or not callable(renderer):
        raise InputError(
            "register_renderer takes a class and a function, "
            "as in register_renderer(Order, lambda order: order.summary())."
        )
    _renderers[kind] = renderer


def renderer_for(value: object) -> Renderer | None:
    return next((_renderers[kind] for kind in type(value).__mro__ if kind in _renderers), None)


def customised(value: object) -> object:
    """The value after users' renderers. Each runs once, so one may return its own type."""
    used = []
    while _renderers and (renderer := renderer_for(value)) and renderer not in used:
        used.append(renderer)
        value = renderer(value)
    return value


def is_a(value: object, module: str, *names: str) -> bool:
    """`isinstance` without an import: a library that is not loaded has no instances."""
    loaded = sys.modules.get(module)
    return loaded is not None and any(isinstance(value, getattr(loaded, n, ())) for n in names)


def is_table(value: object) -> bool:
    """Say whether a value is a frame or a column whose rows are in memory."""
    return (
        is_a(value, "pandas", "DataFrame", "Series", "Index")
        or is_a(value, "pandas.api.extensions", "ExtensionArray")
        or is_a(value, "polars", "DataFrame", "Series")
        or is_a(value, "pyarrow", "Table", "RecordBatch", "Array", "ChunkedArray")
    )


def is_array(value: object) -> bool:
    """Say whether a value is a NumPy array, with or without a unit."""
    if is_a(value, "pint", "Quantity"):
        value = getattr(value, "magnitude", None)
    return is_a(value, "numpy", "ndarray")


def library_kind(value: object) -> str | None:
    """Return the name under which `libraries.py` renders this value, if it does."""
    for module, names in _LIBRARY_TYPES.items():
        if is_a(value, module, *names):
            return module
    is_lazy = hasattr(type(value), "__dask_graph__") and type(value).__module__.startswith("dask")
    return "dask" if is_lazy else None


def is_estimator(value: object) -> bool:
    return is_a(value, "sklearn.base", "BaseEstimator")


def is_fitted(value: Any) -> bool:
    """Say whether a value is an estimator that has learned something, or a pipeline with one."""
    if not is_estimator(value):
        return False
    learned = (name.endswith("_") and not name.startswith("__") for name in vars(value))
    return any(learned) or any(is_fitted(step) for _, step in steps_of(value))


def steps_of(estimator: object) -> list[tuple[str, Any]]:
    """Return the named parts of a pipeline or a feature union. Any other estimator has none."""
    is_composed = is_a(estimator, "sklearn.pipeline", "Pipeline", "FeatureUnion")
    return (
        list(vars(estimator).get("steps") or vars(estimator)["transformer_list"])
        if is_composed
        else []
    )
