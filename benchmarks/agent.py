"""The time that an agent adds to each step, and the time to outline variables.

Usage: PYTHONPATH=tests python benchmarks/agent.py PYTHON_WITH_PEERS

Each contender takes 50 steps below 200 cells, in its own kernel. A step's last line reads the
clock, and a relay in front of the simulator notes when the first byte of the next request comes.
"""

import argparse
import bisect
import contextlib
import gc
import os
import socket
import sys
import tempfile
import threading
import time
from collections import defaultdict
from pathlib import Path
from statistics import median, quantiles
from urllib.parse import urlsplit

from bench import OFFLINE, print_table

from xaiws_jupyter.agent.variables import outline
from xaiws_jupyter.testing import Reply, Request, Simulator

from support.kernel import Kernel
from support.lab_page import LabPage
from support.lab_server import LabServer, chromium
from support.notebook import LOAD, Notebook

STEPS = 50
CELLS = [f"value_{n} = [each * {n} for each in range(10)]" for n in range(199)]
SETUP = "import time\nends = []\n" + "\n".join(CELLS)
TASK = "%%grok --do --yes\nGo."
TOOL = f'''
import gc
import os
from IPython.utils.capture import capture_output

def run_cell(code: str) -> str:
    """Run Python."""
    with capture_output() as captured:
        get_ipython().run_cell(code, store_history=True)
    return captured.stdout

prompt, url, key = {SETUP!r}, os.environ["PEER_URL"], os.environ["XAI_API_KEY"]
'''
PEERS = {
    "chatlas": """
from chatlas import ChatOpenAI
chat = ChatOpenAI(model="grok-4.7", base_url=url, api_key=key)
chat.register_tool(run_cell)
chat.chat(prompt, echo="none");
""",
    "pydantic-ai": """
from pydantic_ai import Agent, UsageLimits
from pydantic_ai.models.openai import OpenAIResponsesModel
from pydantic_ai.providers.openai import OpenAIProvider
model = OpenAIResponsesModel("grok-4.7", provider=OpenAIProvider(base_url=url, api_key=key))
agent = Agent(model)

@agent.tool_plain(name="run_cell")
async def on_this_thread(code: str) -> str:
    return run_cell(code)

async with agent.run_stream(prompt, usage_limits=UsageLimits(request_limit=None)) as run:
    await run.get_output()
""",
}


def respond(request: Request) -> Reply:
    if (nth := len(request.tool_results)) == STEPS:
        return Reply("Done.")
    code = f"total_{nth} = sum(value_{nth})\nprint(total_{nth})\nends.append(time.time())"
    # The pause stands for the model's time, in which the page draws the last step.
    return Reply(calls=[("run_cell", {"code": code})], chunk=1000, wait_s=0.15)


class Relay:
    """Passes bytes to a local port and back, and notes when each piece comes from the client."""

    def __init__(self, port: int) -> None:
        self.times: list[float] = []
        self._target, self._listener = port, socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        while True:
            ends = self._listener.accept()[0], socket.create_connection(("127.0.0.1", self._target))
            for pair, times in ((ends, self.times), (ends[::-1], [])):
                pair[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._pump, args=(*pair, times), daemon=True).start()

    @staticmethod
    def _pump(source: socket.socket, sink: socket.socket, times: list[float]) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(2**20):
                times.append(time.time())
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)


def in_lab(lab: LabPage) -> str:
    lab.open(LOAD, SETUP, *CELLS[1:], TASK, "print(ends)").run(0, 1, 200)
    lab.run(201 + STEPS)
    ends = lab.outputs(201 + STEPS)[0]["text"]
    lab.close()
    return ends


def in_kernel(name: str, python: str, home: Path, env: dict[str, str]) -> str:
    if name in PEERS:
        kernel = Kernel(home, env, python)
        for code in (SETUP, TOOL, PEERS[name]):
            kernel.run(code)
    else:
        notebook = Notebook(
            home / f"{time.time_ns()}.ipynb", lambda cwd, **more: Kernel(cwd, env | more)
        )
        kernel = notebook.kernel
        for code in (LOAD, SETUP, *CELLS[1:], TASK):
            notebook.run(code)
    ends = kernel.run("print(ends)").stdout
    kernel.kill()
    return ends


def compare_steps(python: str, rounds: int) -> None:
    gaps: dict[str, list[list[float]]] = defaultdict(list)
    with contextlib.ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        simulator = stack.enter_context(Simulator(keep_requests=False))
        simulator.responder = respond
        relay = Relay(urlsplit(simulator.url).port)
        base = f"127.0.0.1:{relay.port}/v1"
        env = simulator.env | {"XAIWS_URL": f"ws://{base}/responses", "PEER_URL": f"http://{base}"}
        server = stack.enter_context(LabServer(home))
        server.set_kernel_env(env | {"PYTHONPATH": os.environ.get("PYTHONPATH", "")})
        lab = LabPage(stack.enter_context(chromium()), server)
        folders = "JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR", "IPYTHONDIR", "PI_CODING_AGENT_DIR"
        env |= OFFLINE | dict.fromkeys(folders, str(home))
        for _ in range(rounds):
            for name in ("--do, in JupyterLab", "--do, without the extension", *PEERS):
                printed = in_lab(lab) if "Lab" in name else in_kernel(name, python, home, env)
                ends = [float(each) for each in printed.strip("[]\n").split(",")]
                assert len(ends) == STEPS
                next_bytes = (relay.times[bisect.bisect(relay.times, end)] for end in ends)
                gaps[name].append(
                    [(b - end) * 1e3 for b, end in zip(next_bytes, ends, strict=True)]
                )
    spans = {"Steps 1 to 10": slice(10), "Steps 41 to 50": slice(40, None), "All": slice(None)}
    rows = [
        [name, *(f"{median(g for run in runs for g in run[span]):.1f}" for span in spans.values())]
        for name, runs in gaps.items()
    ]
    for row, runs in zip(rows, gaps.values(), strict=True):  # Other processes disturb these least.
        row.append(f"{quantiles([gap for run in runs for gap in run], n=10)[0]:.1f}")
    print_table(
        ["Median from a step's end to the next request (ms)", *spans, "Lowest decile"], rows
    )


def time_outline() -> None:
    import dask.dataframe as dd
    import numpy as np
    import pandas as pd
    import polars as pl

    columns = {f"c{n}": np.arange(5_000_000) for n in range(10)}
    frame, other = pd.DataFrame(columns, copy=False), pl.DataFrame(columns)
    spread = dd.from_pandas(frame[:1000])
    makers = (
        lambda: frame.copy(deep=False),
        other.clone,
        lambda: other.lazy().filter(pl.col("c0") > 5),
        lambda: spread[spread.c0 > 5],
        lambda: columns["c0"],
        lambda: list(range(1000)),
        *(str, float, dict, object),
    )
    variables = {f"variable_{n}": makers[n % len(makers)]() for n in range(500)}
    gc.collect()  # Of the garbage from making them.
    began, cpu_began = time.perf_counter(), time.process_time()
    text = outline(variables)
    took_ms = (time.perf_counter() - began) * 1e3
    cpu_ms = (time.process_time() - cpu_began) * 1e3
    assert len(text.splitlines()) == 500
    print(f"Outlining 500 variables, 200 of them frames: {took_ms:.0f} ms, {cpu_ms:.0f} ms of CPU")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", nargs="?", default=sys.executable)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    time_outline()
    compare_steps(os.path.abspath(options.python), options.rounds)  # noqa: PTH100
