"""`ask_each` in a real kernel, and its replay.

Usage: PYTHONPATH=tests python benchmarks/batches.py [ROWS [POOL]]
The kernel is one process, and this one holds a simulator that takes 50 ms a row.
"""

import json
import sys

from bench import print_table, workbench

from xaiws_jupyter.testing import Reply, Simulator

from support.kernel import Kernel
from support.notebook import Notebook

ROW_S = 0.05
SETUP = """
%load_ext xaiws_jupyter
import json, time, psutil
from xaiws_jupyter import ask_each

def readings():
    return time.perf_counter(), time.process_time(), psutil.Process().memory_info().rss

prompts = [f"Is review {{n}} good or bad? The parcel came late." for n in range({rows})]
warm = ask_each(["Warm up."] * {pool})
"""
BATCH = """
before = readings()
answers = ask_each(prompts)
print(json.dumps([now - then for now, then in zip(readings(), before)]))
"""


def measure(label: str, notebook: Notebook, rows: int, ideal_s: float = 0) -> list[str]:
    notebook.run(id="setup")
    seconds, cpu_s, grown = json.loads(notebook.run(id="batch").stdout)
    over = f"{seconds / ideal_s - 1:.1%} over {ideal_s:.2f} s" if ideal_s else ""
    return [
        label,
        f"{seconds:.2f} s",
        over,
        f"{cpu_s / rows * 1e3:.2f} ms",
        f"{grown / 1e6:.1f} MB",
    ]


def main(rows: int = 10_000, pool: int = 16) -> None:
    with workbench() as home, Simulator(keep_requests=False) as xai:
        xai.responder = lambda request: Reply("bad", wait_s=ROW_S)
        env = xai.env | {"XAIWS_POOL_SIZE": pool}
        notebook = Notebook(home / "batch.ipynb", lambda cwd, **env: Kernel(cwd, env), **env)
        try:
            notebook.write(SETUP.format(rows=rows, pool=pool), id="setup")
            notebook.write(BATCH, id="batch")
            notebook.save()
            table = [measure("Asked", notebook, rows, -(-rows // pool) * ROW_S)]
            notebook.restart()
            table.append(measure("Replayed from the journal", notebook, rows))
            notebook.save()
            notebook.run("%grok export")
            notebook.restart(XAIWS_MODE="replay")
            table.append(measure("Replayed from an export", notebook, rows))
        finally:
            notebook.kernel.kill()
    title = f"{rows:,} rows, {pool} sockets"
    print_table([title, "Time", "Against the ideal", "CPU a row", "Memory growth"], table)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
