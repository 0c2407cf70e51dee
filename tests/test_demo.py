"""`xaiws demo`, and the examples that ship with it."""

import json
import re
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import nbformat
import psutil
import pytest

from xaiws_jupyter.cli.tour_script import LABEL

from support.agent import do
from support.notebook import Notebook

EXAMPLES = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))


@pytest.fixture
def start_demo(folder):
    """Gives the environment of a kernel that the demo's server started."""
    servers = []

    def start():
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        options = ["--no-browser", f"--port={port}", "--ip=127.0.0.1", "--IdentityProvider.token=t"]
        # It runs npm, which would be a second child beside the kernel.
        options.append("--ServerApp.jpserver_extensions=jupyter_lsp=False")
        command = [Path(sys.executable).with_name("xaiws"), "demo", *options]
        servers.append(server := subprocess.Popen(command, cwd=folder))
        while server.poll() is None:
            try:
                httpx.post(
                    f"http://127.0.0.1:{port}/api/kernels?token=t", timeout=60
                ).raise_for_status()
                return psutil.Process(server.pid).children()[0].environ()
            except httpx.ConnectError:
                time.sleep(0.2)
        pytest.fail("The demo ended.")

    yield start
    for server in servers:
        server.terminate()
        server.wait()


def test_with_no_key_the_tour_runs_on_the_simulator_and_every_answer_says_so(
    start_demo, folder, start_kernel
):
    env = start_demo()
    tour = folder / "xaiws-demo" / "simulated" / "tour.ipynb"
    assert '"xaiws"' not in tour.read_text("utf-8")

    notebook = Notebook(
        tour, start_kernel, **{name: env[name] for name in ("XAIWS_URL", "XAI_API_KEY")}
    )
    notebook.write("%%grok\nSomething of my own")
    for cell in notebook.cells:
        if cell.cell_type == "code":
            do(notebook, None, *["a"] * ("--do" in cell.source), id=cell.id)

    answers = [
        cell.outputs[-1].data["text/plain"]
        for cell in notebook.cells
        if cell.source.startswith("%%grok")
    ]
    assert [answer.startswith(LABEL) for answer in answers] == [True] * 7
    assert ["no script" in answer for answer in answers] == [False] * 6 + [True]
    assert "says 8 days" in answers[4] and "is -0.83" in answers[5]


README_EXAMPLES = """
import dataclasses, datetime, enum, pandas as pd, pydantic
from xaiws_jupyter import ask, ask_each
df = pd.DataFrame({"review": ["Good", "Bad"], "stars": [5, None]})
fig = df.stars.plot.bar().figure
class Order(pydantic.BaseModel):
    day: datetime.date | None
    size: enum.Enum("Size", "SMALL LARGE")
    count: int = pydantic.Field(gt=3, le=9)
    words: list[str]
print(*ask_each("Is it kind? " + df.review, schema=bool), ask("?", schema=Order).words)
"""


def test_the_demos_simulator_answers_frames_plots_and_schemas(start_demo, folder, start_kernel):
    env = {name: value for name, value in start_demo().items() if name.startswith("XAI")}
    notebook = Notebook(folder / "own.ipynb", start_kernel, **env)
    notebook.run("%load_ext xaiws_jupyter")

    assert notebook.run(README_EXAMPLES).stdout == "True True ['Simulated, not from Grok']\n"
    assert "Simulated" in notebook.run("%%grok\nDoes $`fig` explain $`df`?").markdown


def test_with_a_key_the_demo_uses_it_and_keeps_an_edited_tour(xai, start_demo, folder):
    tour = folder / "xaiws-demo" / "grok" / "tour.ipynb"
    tour.parent.mkdir(parents=True)
    tour.write_text("edited")

    assert start_demo()["XAIWS_URL"] == xai.url
    assert tour.read_text() == "edited"


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_an_example_is_recorded_and_asks_nbval_to_ignore_nothing(path):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)

    assert not re.search(r"nbval[-_]|site-packages", json.dumps(notebook), re.IGNORECASE)
    for cell in notebook.cells:
        if cell.source.startswith("%%grok"):
            (recording,) = cell.outputs[-1].metadata.xaiws.answers
            assert f"<sub>{recording.calls[-1].model} · " in cell.outputs[-1].data["text/markdown"]
