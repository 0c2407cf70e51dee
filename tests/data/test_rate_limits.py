"""A batch against limits on requests, sockets and file descriptors."""

import sys
import threading
import time

import pytest

from xaiws_jupyter.testing import Fault, Reply

ROWS = "rows = [f'r{{n}}' for n in range({})]\nassert ask_each(rows) == [r.upper() for r in rows]"


@pytest.fixture
def slow_echo(xai):
    xai.responder = lambda request: Reply(request.user_messages[-1].upper(), wait_s=0.2)


@pytest.mark.parametrize("states_limits", [True, False])
def test_a_rate_limit_fails_no_row_and_refuses_few(notebook, xai, slow_echo, states_limits):
    xai.requests_per_second, xai.states_limits = 37, states_limits
    notebook.run(ROWS.format(150))
    assert 0 < xai.over_limit < 50


def test_batches_in_several_processes_back_off_together(notebook, xai, slow_echo):
    xai.requests_per_second = 20
    notebook.run(
        "import multiprocessing\n"
        "with multiprocessing.get_context('spawn').Pool(4) as pool:\n"
        "    assert pool.map(ask_each, [['a'] * 25] * 4) == [['A'] * 25] * 4"
    )
    assert 0 < xai.over_limit < 20


@pytest.mark.parametrize("sockets", [1, 5, 40])
def test_a_limit_on_sockets_fails_no_row_nor_the_next_cell(notebook, xai, sockets):
    xai.max_sockets = sockets
    xai.responder = lambda r: Reply(r.user_messages[-1].upper(), wait_s=sockets / 100)
    notebook.run(ROWS.format(150))
    assert xai.connections == sockets and 0 < xai.over_limit < 30
    assert notebook.run("%%grok\nroom for one more").text == "ROOM FOR ONE MORE"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such limit.")
@pytest.mark.parametrize("hard", ["in_use + 40", "hard"])
def test_a_low_limit_on_file_descriptors_is_raised_or_kept_to(notebook, xai, slow_echo, hard):
    notebook.run(
        "import psutil, resource\n"
        "in_use, hard = psutil.Process().num_fds(), resource.getrlimit(resource.RLIMIT_NOFILE)[1]\n"
        f"resource.setrlimit(resource.RLIMIT_NOFILE, (in_use + 10, {hard}))"
    )
    notebook.run(ROWS.format(100))
    assert (xai.connections > 16) == (hard == "hard")


def test_a_batch_grows_only_as_rows_succeed_and_never_past_the_pool_size(notebook, xai):
    gate = threading.Event()
    xai.will_answer(*["a"] * 20)
    xai.responder = lambda request: Reply("b", gate=gate)
    running = notebook.send("%config Grok.pool_size = 50\nask_each(map(str, range(200)))")
    xai.wait_for_requests(70)
    gate.set()

    notebook.kernel.wait(running)
    assert xai.connections == 50
    while xai.open_connections > 16:
        time.sleep(0.01)
    assert xai.open_connections == 16


def test_a_limit_that_never_lifts_ends_the_batch(notebook, xai):
    xai.responder = lambda request: Fault.error("rate_limit")
    error = notebook.run("ask_each(map(str, range(1000)), on_error='skip')", fails=True).error
    assert "The batch ended early" in error and "rate limit" in error and len(xai.requests) < 40
