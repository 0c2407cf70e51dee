"""`ask` and `ask_each` in threads, scripts, forked workers and Dask."""

import multiprocessing
import subprocess
import sys

import pytest

from xaiws_jupyter.testing import Reply

pytestmark = pytest.mark.usefixtures("echo")

SCRIPT = """
import asyncio, sys
from xaiws_jupyter import ask, ask_each

TEMPLATE = "about $`topic`"

async def slow():
    await asyncio.sleep(0)
    return "result"

def main(topic):
    print(ask("use it", tools=[slow]), ask(TEMPLATE, values=locals()), ask_each(["a", "b"]))

main("rain")
assert "IPython" not in sys.modules
"""
DASK = """
import dask.dataframe, pandas
from dask.distributed import Client

def label(texts):
    return ask_each("label " + texts)

texts = pandas.Series([f"t{n}" for n in range(40)], index=range(100, 140), name="text")
with Client(n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address=None):
    parts = dask.dataframe.from_pandas(texts, npartitions=8)
    labels = parts.map_partitions(label, meta=("text", "str")).compute()
assert labels.to_dict() == ("LABEL " + texts.str.upper()).to_dict()
"""


def test_calls_from_threads_are_recorded_in_their_cell(notebook, xai, replay):
    result = notebook.run(
        "from concurrent.futures import ThreadPoolExecutor\n"
        "with ThreadPoolExecutor(8) as pool:\n"
        "    print(*pool.map(ask, 'abcdefghijkl'), *pool.map(ask_each, ['mn'.split(), ['o']]))"
    )
    assert result.stdout == "A B C D E F G H I J K L ['MN'] ['O']\n"
    assert len(result.records[0]["answers"]) == 14
    replay(notebook)


def test_a_plain_script_needs_no_ipython_and_leaves_no_file(xai, folder):
    (folder / "script.py").write_text(SCRIPT)
    xai.will_answer(Reply(calls=[("slow", {})]))
    done = subprocess.run([sys.executable, "script.py"], cwd=folder, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("USE IT ABOUT RAIN ['A', 'B']\n", "")
    assert xai.requests[1].tool_results == ["result"]
    assert [path.name for path in folder.iterdir()] == ["script.py"]


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="No fork here.")
def test_forked_workers_leave_the_kernels_socket_and_journal_alone(notebook, xai):
    notebook.run("ask('before')", id="before")
    result = notebook.run(
        "import multiprocessing\n"
        "with multiprocessing.get_context('fork').Pool(2) as pool:\n"
        "    print(pool.map(ask, 'abcd'))"
    )
    assert result.stdout == "['A', 'B', 'C', 'D']\n"
    assert notebook.run("ask('after')").text == "'AFTER'"
    assert [each.connection == 1 for each in xai.requests] == [True, *[False] * 4, True]
    notebook.run(id="before")
    assert len(xai.requests) == 6


def test_ask_each_labels_the_partitions_of_a_dask_cluster(notebook, xai):
    notebook.run(DASK)
    assert len(xai.requests) == 40
