"""`ask_each` in a real kernel, and its replay: python benchmarks/batches.py [ROWS [POOL]]

The kernel is one process, and this one holds a simulator that takes 50 ms a row.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from xaiws_jupyter.testing import Reply, Simulator

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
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


def measure(label: str, notebook: Notebook, rows: int, ideal_s: float = 0) -> None:
    notebook.run(id="setup")
    seconds, cpu_s, grown = json.loads(notebook.run(id="batch").stdout)
    against = f", {seconds / ideal_s - 1:.1%} over the ideal {ideal_s:.2f} s" if ideal_s else ""
    print(
        f"{label:24} {seconds:.2f} s{against}; {cpu_s / rows * 1e3:.2f} ms of CPU a row; "
        f"{grown / 1e6:.1f} MB more memory"
    )


def main(rows: int = 10_000, pool: int = 16) -> None:
    with tempfile.TemporaryDirectory() as folder, Simulator(keep_requests=False) as xai:
        xai.responder = lambda request: Reply("bad", wait_s=ROW_S)
        for name in [name for name in os.environ if name.startswith(("XAIWS_", "PI_XAI_"))]:
            del os.environ[name]
        homes = "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR", "PI_CODING_AGENT_DIR"
        env = xai.env | dict.fromkeys(homes, folder) | {"XAIWS_POOL_SIZE": pool}
        notebook = Notebook(Path(folder, "batch.ipynb"), lambda cwd, **e: Kernel(cwd, e), **env)
        try:
            notebook.write(SETUP.format(rows=rows, pool=pool), id="setup")
            notebook.write(BATCH, id="batch")
            notebook.save()
            print(f"{rows:,} rows over {pool} sockets")
            measure("Asked", notebook, rows, -(-rows // pool) * ROW_S)
            notebook.restart()
            measure("Replayed from journal", notebook, rows)
            notebook.save()
            notebook.run("%grok export")
            notebook.restart(XAIWS_MODE="replay")
            measure("Replayed from export", notebook, rows)
        finally:
            notebook.kernel.kill()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
