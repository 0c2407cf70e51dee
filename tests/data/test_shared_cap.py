"""One cap for a kernel and the worker processes that it starts."""

import multiprocessing
import threading

import pytest

from xaiws_jupyter.testing import Reply

DIME = 10**9
ASK_AWAY = """
def ask_away(worker):
    import xaiws_jupyter
    try:
        while True:
            xaiws_jupyter.ask("More.")
    except xaiws_jupyter.LimitError:
        pass
"""
POOL = "import multiprocessing\nwith multiprocessing.get_context({!r}).Pool(3) as pool:\n    "
WORKERS = {
    method: POOL.format(method) + "pool.map(ask_away, range(3))"
    for method in multiprocessing.get_all_start_methods()
} | {
    "dask": "from dask.distributed import Client\n"
    "local = dict(host='127.0.0.1', dashboard_address=None)\n"
    "with Client(n_workers=2, threads_per_worker=4, **local) as c:\n"
    "    c.gather(c.map(ask_away, range(8)))",
    "joblib": "from joblib import Parallel, delayed\n"
    "Parallel(3)(delayed(ask_away)(n) for n in range(3))",
}


@pytest.fixture
def capped(xai, folder, open_notebook):
    (folder / "work.py").write_text(ASK_AWAY)
    xai.responder = lambda request: Reply("a", cost_ticks=DIME, wait_s=0.02)
    notebook = open_notebook(XAIWS_MAX_COST_USD=1)
    notebook.run("%load_ext xaiws_jupyter\nfrom work import ask_away", id="load")
    return notebook


@pytest.mark.parametrize("workers", WORKERS)
def test_workers_spend_from_the_kernels_cap(capped, xai, workers):
    capped.run("%%grok\nFirst")
    capped.run(WORKERS[workers])

    assert 10 <= len(xai.requests) <= 13
    assert "spending cap" in capped.run("%%grok\nMore", fails=True).error
    assert f"${len(xai.requests) / 10:.2f}" in capped.run("%grok cost").stdout

    capped.restart()
    capped.run(id="load")
    assert capped.run("%%grok\nA new kernel starts at zero.").text == "a"


def test_a_killed_workers_requests_count_and_hold_nobody_up(capped, xai):
    xai.will_answer(*[Reply("late", gate=threading.Event())] * 4)
    capped.run(
        "import multiprocessing\nspawn = multiprocessing.get_context('spawn')\n"
        "workers = [spawn.Process(target=ask_away, args=(n,)) for n in range(4)]\n"
        "for worker in workers: worker.start()"
    )
    xai.wait_for_requests(4, timeout_s=120)
    capped.run("for worker in workers: worker.kill()")

    assert capped.run("%%grok\nStill there?").text == "a"
    assert "spent $0.11" in capped.run("%grok cost").stdout
