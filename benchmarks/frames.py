"""Time and extra peak memory to describe a large frame: python benchmarks/frames.py [ROWS]"""

import subprocess
import sys
import threading
import time
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import psutil

from xaiws_jupyter.prompt.values import render

GROUPS = 5  # of ten columns each
WORDS = [f"word {number}" for number in range(1000)]
CASES = (
    "pandas",
    "pandas, text as objects",
    "pandas, objects with gaps",
    "pandas, view of an array",
    "polars",
)


def column_group(case: str, rows: int, seed: int) -> list[Any]:
    random = np.random.default_rng(seed)
    codes = random.integers(0, len(WORDS), rows)
    gaps = np.where(codes < 50, np.nan, random.random(rows))
    plain = [
        *(random.random(rows) for _ in range(3)),
        *(random.integers(0, 10**6, rows) for _ in range(2)),
        codes < 300,
        random.integers(0, 10**15, rows).astype("datetime64[us]"),
    ]
    if case == "polars":
        text = pl.Series(WORDS).gather(codes)
        return [*plain, pl.Series(gaps, nan_to_null=True), text, text.cast(pl.Categorical)]
    text = pd.Series(WORDS, dtype=object if "objects" in case else "string").take(codes)
    if "gaps" in case:
        text = text.where(codes >= 50)
    return [*plain, gaps, text.reset_index(drop=True), pd.Categorical.from_codes(codes, WORDS)]


def make_frame(case: str, rows: int) -> Any:
    if "array" in case:
        return pd.DataFrame(np.random.default_rng(0).random((rows, 10 * GROUPS)), copy=False)
    columns = [column for seed in range(GROUPS) for column in column_group(case, rows, seed)]
    library = pl if case == "polars" else pd
    return library.DataFrame({f"c{number}": column for number, column in enumerate(columns)})


def measure(case: str, rows: int) -> None:
    frame = make_frame(case, rows)
    process, done = psutil.Process(), threading.Event()
    readings = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.005):
            readings.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    started, cpu_started = time.perf_counter(), time.process_time()
    render(frame)
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_started
    done.set()
    watcher.join()
    print(
        f"{case:25} {rows:,} x {frame.shape[1]}: {seconds:.2f} s, {cpu_seconds:.2f} s of CPU, "
        f"{(max(readings) - readings[0]) / 1e6:.0f} MB extra"
    )


if __name__ == "__main__":
    row_count = sys.argv[1] if len(sys.argv) > 1 else "5000000"
    if len(sys.argv) > 2:
        measure(sys.argv[2], int(row_count))
    else:
        # A process for each case, so that none reuses memory that another has freed.
        for name in CASES:
            subprocess.run([sys.executable, __file__, row_count, name], check=True)
