"""The types of optional libraries that have a renderer of their own. None is imported here."""

import sys
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

from . import arrays, charts, estimators, limits
from .columns import table_of_lists
from .frames import render_table
from .objects import describe
from .registry import is_fitted, library_kind
from .rendered import SHORTENED, Rendered, clip, fenced

LAZY = "is lazy, so only its structure was sent. Compute or load it to send its values"
_NOT_COMPUTED = "Its values have not been computed or loaded, and were left out."


def render_library_value(value: Any) -> Rendered | None:
    """Return the rendering of a value that `registry.library_kind` knows, and else None."""
    if is_fitted(value):
        return estimators.render_estimator(value)
    kind = library_kind(value)
    return _RENDERERS[kind](value) if kind else None


def _lazy(title: str, columns: Iterable[tuple[object, object]] = ()) -> Rendered:
    lines = [f"- {describe(name, limits.SAMPLE_CELL_CHARS)[0]}: {kind}" for name, kind in columns]
    text = clip("\n".join([title, *lines, _NOT_COMPUTED]), limits.DATA_CHARS)[0]
    return Rendered((fenced(text),), LAZY)


def _dask(value: Any) -> Rendered:
    """A Dask object's own repr holds the names of its tasks, which differ from run to run."""
    title = f"Dask {type(value).__name__}"
    if hasattr(type(value), "chunks"):
        return _lazy(f"{title}: shape {value.shape}, {value.dtype}")
    if hasattr(type(value), "dtypes") and value.ndim == 2:
        return _lazy(title, value.dtypes.items())
    return _lazy(title, [(value.name, value.dtype)] if hasattr(type(value), "ndim") else ())


def _sparse(matrix: Any) -> Rendered:
    numpy = sys.modules["numpy"]
    entries = matrix.tocoo(copy=matrix.format == "coo")
    entries.sum_duplicates()
    values = entries.data
    lines = [
        f"SciPy sparse array: shape {matrix.shape}, {matrix.dtype}, {len(values)} stored values. "
        "All others are 0.",
        *(f"Stored values: {facts}" for facts in arrays.statistics_of(values)),
    ]
    shown = numpy.arange(len(values))
    if is_cut := len(values) > limits.WHOLE_CELLS // 2:
        edge = limits.SAMPLE_ARRAY_VALUES // 2
        shown = numpy.concatenate([shown[:edge], shown[-edge:]])
        lines.append(f"Only the first and last {edge} are shown:")
    places = zip(*(axis[shown].tolist() for axis in entries.coords), strict=True)
    texts = arrays.value_texts(values[shown])
    lines += [f"{place}: {text}" for place, text in zip(places, texts, strict=True)]
    return Rendered((fenced("\n".join(lines)),), arrays.SAMPLED * is_cut)


def _xarray(value: Any) -> Rendered:
    variables = {name: each.variable for name, each in getattr(value, "data_vars", {}).items()}
    if not hasattr(type(value), "data_vars"):
        variables = {value.name: value.variable}
    lines = [f"xarray {type(value).__name__}: dimensions {dict(value.sizes)}"]
    notes: dict[str, None] = {}
    if hasattr(type(value), "data_vars") and value.attrs:
        text, cut = describe(value.attrs, limits.DATA_CHARS // 10)
        lines.append(f"attributes: {text}")
        notes[SHORTENED * cut] = None
    coordinates = {name: each.variable for name, each in value.coords.items()}
    for role, group in ("coordinate", coordinates), ("variable", variables):
        for name, variable in group.items():
            attributes, cut = describe(variable.attrs, limits.DATA_CHARS // 50)
            lines += "", f"{role} {name!r} along {variable.dims}, attributes {attributes}"
            if variable._in_memory or name in value.xindexes:
                text, note = arrays.array_text(sys.modules["numpy"].asarray(variable.values))
            else:
                text, note = f"{variable.dtype}. {_NOT_COMPUTED}", LAZY
            lines.append(text)
            notes |= dict.fromkeys([note, SHORTENED * cut])
    text, cut = clip("\n".join(lines), 2 * limits.DATA_CHARS)
    return Rendered((fenced(text),), " and ".join(filter(None, notes | {SHORTENED * cut: None})))


def _astropy_table(table: Any) -> Rendered:
    def column(name: str) -> tuple[str, list[Any]]:
        values, unit = table[name], getattr(table[name], "unit", None)
        values = values.value if unit and hasattr(values, "to_value") else values
        listed = values.tolist() if hasattr(values, "tolist") else [*map(str, values)]
        return f"{name} [{unit}]" if unit else name, listed

    return render_table(table_of_lists("astropy Table", map(column, table.colnames)))


def _sql_result(result: Any) -> Rendered:
    """jupysql has run the query, and fetched only the rows that it shows."""
    result.fetchmany(max(limits.FETCHED_ROWS + 1 - len(result._results), 1))
    rows, title = result._results[: limits.FETCHED_ROWS], "SQL result"
    if is_cut := len(result._results) > len(rows):
        title = f"The first {len(rows)} rows of a longer SQL result"
    columns = ((name, [row[i] for row in rows]) for i, name in enumerate(result.field_names))
    rendered = render_table(table_of_lists(title, columns))
    note = f"was sent as a summary of its first {len(rows):,} rows"
    return rendered._replace(note=note) if is_cut else rendered


def _graph(graph: Any) -> Rendered:
    nodes, edges = graph.number_of_nodes(), graph.number_of_edges()
    lines = [f"NetworkX {type(graph).__name__}: {nodes} nodes, {edges} edges"]
    is_cut = False
    for name, view, count in ("nodes", graph.nodes, nodes), ("edges", graph.edges, edges):
        first = islice(view(data=True), limits.WHOLE_CELLS)
        items = [each if each[-1] else each[0] if name == "nodes" else each[:2] for each in first]
        text, cut = describe(items, limits.DATA_CHARS // 2)
        lines.append(f"{'the first ' * (len(items) < count)}{name}: {text}")
        is_cut |= cut or len(items) < count
    return Rendered((fenced("\n".join(lines)),), SHORTENED * is_cut)


_RENDERERS: dict[str, Callable[[Any], Rendered]] = {
    "altair": charts.render_altair,
    "astropy.table": _astropy_table,
    "dask": _dask,
    "duckdb": lambda rel: _lazy("DuckDB relation", zip(rel.columns, rel.types, strict=True)),
    "networkx": _graph,
    "plotly.basedatatypes": charts.render_plotly,
    "polars": lambda frame: _lazy("polars LazyFrame", frame.collect_schema().items()),
    "pyarrow.dataset": lambda data: _lazy("Arrow dataset", ((f.name, f.type) for f in data.schema)),
    "scipy.sparse": _sparse,
    "sql.run.resultset": _sql_result,
    "xarray": _xarray,
}
