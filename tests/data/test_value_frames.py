import csv
import datetime
import decimal
import io
import re
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest

from xaiws_jupyter.prompt.values import limits, render

both = pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])


def text_of(value):
    return "".join(render(value).parts)


def line_of(value, name):
    return next(line for line in text_of(value).splitlines() if line.startswith(f"- {name!r}:"))


def rows_of(value):
    table = text_of(value).partition("is null):\n")[2].removesuffix("```\n")
    return list(csv.reader(io.StringIO(table)))


@both
def test_a_small_frame_is_sent_whole(library):
    notes = ['say "hi",\ntwice', "x" * 5000, None]
    frame = library.DataFrame({"n": [1.5, None, 2.0], "note": notes})
    assert rows_of(frame) == [["n", "note"], ["1.5", notes[0]], ["", notes[1]], ["2.0", ""]]
    assert "1 null, min 1.5, max 2.0, mean 1.75" in line_of(frame, "n")
    assert render(frame).note == ""


@both
def test_a_large_frame_has_exact_moments_and_marked_estimates(library):
    values = np.random.default_rng(0).normal(1e6, 3, 300_000)
    frame = library.DataFrame({"x": values, "cycle": ["a", "b", "c"] * 100_000, "up": values > 1e6})
    assert f"max {values.max():.12g}, mean {values.mean():.6g}" in line_of(frame, "x")
    assert f"std {values.std(ddof=1):.5f}, quartiles ~" in line_of(frame, "x")
    assert f"{(values > 1e6).sum()} true" in line_of(frame, "up")
    shares = re.findall(r"~([\d.]+)%", line_of(frame, "cycle"))
    assert [float(share) for share in shares] == pytest.approx([33.3] * 3, abs=1)
    positions = [int(row[0]) for row in rows_of(frame)[1:]]
    assert positions == sorted(set(positions))
    assert (len(positions), positions[0], positions[-1]) == (limits.SAMPLE_ROWS, 0, 299_999)
    assert render(frame).note == "was sent as a summary and a sample of its rows"


@both
def test_every_one_of_5000_columns_is_listed(library):
    frame = library.DataFrame({f"c{n}": [n, n + 1] for n in range(5001)})
    text = text_of(frame)
    assert text.count("64, 0 null") == 5000
    assert "1 more columns left out" in text
    assert len(rows_of(frame)[0]) == limits.DETAILED_COLUMNS + 1


@both
def test_long_cells_are_clipped_when_the_table_would_not_fit(library):
    frame = library.DataFrame({"page": ["x" * 100_000] * 3})
    assert "characters left out" in rows_of(frame)[1][1]
    assert len(text_of(frame)) < 2000
    assert render(frame).note


@both
def test_infinities_and_rounding_error_do_not_spoil_the_statistics(library):
    frame = library.DataFrame({"x": [0.1, 0.2, -0.3, np.inf], "id": [2**62 + 1] * 4})
    assert "1 infinite, min -0.3, max 0.2, mean 0, " in line_of(frame, "x")
    assert f"min {2**62 + 1}," in line_of(frame, "id")


def test_the_layout_in_memory_changes_nothing():
    values = np.random.default_rng(0).normal(size=(150_000, 3))
    values[[5, 149_999], 1], values[70_000, 2] = np.nan, np.inf
    by_rows, by_columns = (pd.DataFrame(values.copy(order), copy=False) for order in "CF")
    assert render(by_rows) == render(by_columns)
    assert f"2 null, min {np.nanmin(values[:, 1]):.12g}" in line_of(by_rows, 1)
    assert "0 null, 1 infinite" in line_of(by_rows, 2)


@pytest.mark.parametrize("null", [None, np.nan, pd.NA, pd.NaT])
def test_a_single_gap_at_the_end_of_a_long_text_column_is_counted(null):
    frame = pd.DataFrame({"whole": ["a"] * 70_001, "gap": ["a"] * 70_000 + [null]}, dtype=object)
    assert ", 0 null" in line_of(frame, "whole")
    assert ", 1 null" in line_of(frame, "gap")


def test_describing_a_frame_does_not_copy_it():
    frame = pd.DataFrame({n: np.ones(500_000) for n in range(20)})
    tracemalloc.start()
    render(frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < frame.memory_usage().sum() / 10


def test_what_pandas_versions_infer_differently_reads_the_same():
    def frame(text, unit):
        times = pd.to_datetime(["2026-01-02", None]).as_unit(unit)
        return pd.DataFrame({"s": pd.Series(["a", None], dtype=text), "t": times})

    assert render(frame(object, "ns")) == render(frame("string", "us"))


DAYS = pd.date_range("2026-01-01", periods=2, tz="UTC")
PAIRS = pd.MultiIndex.from_tuples([("a", 1), ("b", 2)], names=["k", None])
DAY = datetime.date(2026, 1, 2)
ODD = {
    "duplicate names": (pd.DataFrame([[1, "a"]], columns=[0, 0]), "0,0\n1,a"),
    "levels": (pd.DataFrame([[1, 2]] * 2, PAIRS, PAIRS), "k,(unnamed),\"('a', 1)\""),
    "empty": (pd.DataFrame(), "0 rows x 0 columns"),
    "no rows": (pd.DataFrame({"a": []}), "'a': float64, 0 null"),
    "no columns": (pd.DataFrame(index=range(500)), "500 rows x 0 columns"),
    "all null": (pd.Series([None, None]), "object, 2 null\n"),
    "only inf": (pd.Series([np.inf]), "1 infinite"),
    "huge": (pd.Series([1.7e308, -1.7e308, 1.7e308]), "max 1.7e+308"),
    "tiny": (pd.Series([5e-324, 1e-320]), "min 4.94065645841e-324"),
    "unhashable": (pd.Series([[1], {"a": 2}, np.arange(2)]), "holds dict and list and ndarray"),
    "mixed": (pd.Series([1, "1", 1.5, b"1"]), "4 distinct"),
    "category": (pd.Series(["a", "a", None], dtype="category"), "category, 1 null, 1 distinct"),
    "categorical": (pd.Categorical([1, 1]), "most common 1 (2)"),
    "bins": (pd.cut(pd.Series([1, 2]), [0, 5]), "(0, 5]"),
    "zoned": (pd.Series([1, 2], DAYS), "datetime64[UTC], 0 null, min 2026-01-01 00:00:00+00:00"),
    "spans": (pd.Series(DAYS - DAYS[0]), "max 1 days"),
    "periods": (pd.Series(pd.period_range("2026", periods=2, freq="M")), "\n2026-02\n"),
    "nullable": (pd.Series([1, None], dtype="Int64"), "Int64, 1 null, min 1,"),
    "nullable flag": (pd.Series([True, None], dtype="boolean"), "1 true, 0 false"),
    "arrow": (pd.Series([1.5, None], dtype="float[pyarrow]"), "1 null, min 1.5"),
    "sparse": (pd.Series([0, 0, 3], dtype="Sparse[int]"), "max 3, mean 1,"),
    "complex": (pd.Series([1j]), "\n1j\n"),
    "float32": (pd.Series([0.1], dtype="float32"), "\n0.1\n"),
    "index": (pd.Index(["a", "b"], name="key"), "key\na\nb"),
    "range": (pd.RangeIndex(5, 7), "min 5, max 6"),
    "multi-index": (PAIRS, "a,1\nb,2"),
    "extension array": (pd.array([1, None]), "Int64, 1 null"),
    "dtypes": (pd.DataFrame({"a": [1]}).dtypes, "a,int64"),
    "polars empty": (pl.DataFrame(), "0 rows x 0 columns"),
    "polars null": (pl.Series([None, None]), "Null, 2 null"),
    "polars NaN": (pl.Series([1.0, np.nan, None]), "1 null, 1 NaN, min 1.0"),
    "polars only NaN": (pl.Series([np.nan]), "1 NaN"),
    "polars list": (pl.Series([[1, 2], []]), '"[1, 2]"'),
    "polars struct": (pl.Series([{"a": 1}]), "{'a': 1}"),
    "polars date": (pl.Series([DAY]), "Date, 0 null, min 2026-01-02"),
    "polars time": (pl.Series([datetime.time(3)]), "min 03:00:00"),
    "polars enum": (pl.Series(["a", "a"], dtype=pl.Enum(["a"])), "Enum, 0 null, 1 distinct"),
    "polars decimal": (pl.Series([decimal.Decimal("1.5")]), "min 1.5, max 1.5"),
    "polars binary": (pl.Series([b"a"]), "b'a'"),
    "polars object": (pl.Series([object()], dtype=pl.Object), "<object object>"),
    "array": (np.array([[1, 2], [3, 4]]), "mean 2.5, std 1.29099\n[[1, 2],\n [3, 4]]"),
    "array scalar": (np.array(2.5), "shape (), float64"),
    "array empty": (np.empty((0, 3)), "shape (0, 3)"),
    "array gaps": (np.array([1, np.nan, np.inf]), "1 NaN, 1 infinite, min 1.0"),
    "array masked": (np.ma.array([1, 9], mask=[0, 1]), "1 masked, min 1, max 1"),
    "array unmasked": (np.ma.array([1, 9]), "max 9"),
    "array text": (np.array(["a", "bc"]), "str\n['a', 'bc']"),
    "array flags": (np.array([True, False]), "mean 0.5"),
    "array dates": (np.array([DAY], "datetime64[ns]"), "2026-01-02T"),
    "array records": (np.array([(1, 2.5)], [("a", "i8"), ("b", "f8")]), "[(1, 2.5)]"),
    "array edges": (np.arange(10**6).reshape(1000, -1).T[::2], "…, 990998"),
    "array of many axes": (np.zeros((2,) * 14), "max 0.0"),
}


@pytest.mark.parametrize(("value", "expected"), ODD.values(), ids=ODD)
def test_odd_data_is_described(value, expected):
    assert expected in text_of(value)


def test_a_lazy_frame_is_never_collected():
    ran = []
    query = pl.LazyFrame({"a": [1]}).map_batches(lambda batch: ran.append(1) or batch)
    assert "have not been computed" in text_of(query)
    assert "left out" in text_of([[query]])
    assert ran == []
