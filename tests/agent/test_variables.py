"""The outline of variables, and `--vars`."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from xaiws_jupyter.agent.variables import outline

from support.notebook import nbval


def test_the_outline_holds_no_value_and_computes_nothing():
    touched = []

    class Proxy:
        def __getattribute__(self, name):
            touched.append(name)

    data = {"who": ["Ada", "Grace"], "age": [36, 85]}
    frame = pd.DataFrame(data).astype({"who": "category"})
    lazy = pl.LazyFrame(data, schema={"who": pl.Enum(data["who"]), "age": pl.Int8})
    variables = {
        "frame": frame,
        "lazy": lazy.map_batches(touched.append),
        "broken": lazy.select("nothing"),
        "spread": dd.from_pandas(frame).map_partitions(touched.append, meta=frame),
        "table": pa.table(data),
        "array": np.full((2, 3), 85),
        "ages": dict(zip(*data.values(), strict=True)),
        "name": "Ada",
        "proxy": Proxy(),
        "greet": lambda who="Grace": who,
    }

    text = outline(variables)

    assert touched == [] and not any(value in text for value in ("Ada", "Grace", "36", "85"))
    lines = dict(line.split(": ", 1) for line in text.splitlines())
    assert lines["frame"] == "pandas DataFrame, 2 rows, 2 columns: 'who' category, 'age' int64"
    assert lines["lazy"] == "polars LazyFrame, lazy, 2 columns: 'who' Enum, 'age' Int8"
    assert lines["array"] == "numpy ndarray of int64, shape (2, 3)"
    assert "lazy, 2 columns" in lines["spread"] and "2 rows" in lines["table"]
    assert (lines["broken"], lines["greet"]) == ("polars LazyFrame", "function(who)")


def test_vars_asks_again_only_when_a_variable_of_the_cells_above_changes(study, xai, tmp_path):
    study.run("%%grok --vars\nWhat is here?", id="ask")
    assert "'mass' float64" in xai.requests[0].user_messages[0]
    study.run("later = 1")
    study.run_all()
    assert nbval(study.save(), folder=tmp_path / "elsewhere").returncode == 0
    assert len(xai.requests) == 1

    study.run("df['x'] = 1")
    study.run(id="ask")

    assert "later: int" in xai.requests[1].user_messages[0]
