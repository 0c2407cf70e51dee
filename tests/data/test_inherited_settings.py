"""A notebook's settings hold for the sessions and workers that it starts."""

import multiprocessing

import pytest

from xaiws_jupyter.testing import Simulator

WORK = """
import xaiws_jupyter

def work(prompt):
    try:
        return xaiws_jupyter.ask(prompt)
    except xaiws_jupyter.XaiwsError as error:
        return f"{type(error).__name__}: {error}"

def route(_):
    from xaiws_jupyter.credentials.routes import choose_route

    return choose_route(xaiws_jupyter.Grok()).source or "withheld"
"""
POOL = "import multiprocessing\nrun = multiprocessing.get_context({!r}).Pool(1).map"
STARTS = {
    **{method: POOL.format(method) for method in multiprocessing.get_all_start_methods()},
    "threads": "import concurrent.futures as it\nrun = it.ThreadPoolExecutor().map",
    "joblib": "from joblib import Parallel, delayed\n"
    "run = lambda work, rows: Parallel(2)(map(delayed(work), rows))",
    "dask": "from dask.distributed import Client\n"
    "it = Client(n_workers=1, host='127.0.0.1', dashboard_address=None)\n"
    "run = lambda work, rows: it.gather(it.map(work, rows, pure=False))",
}


@pytest.fixture
def private():
    with Simulator() as simulator:
        yield simulator


@pytest.fixture
def notebook(xai, open_notebook, folder):
    """It imports the package, but neither loads the extension nor makes a call of its own."""
    (folder / "jobs.py").write_text(WORK)
    notebook = open_notebook()
    notebook.run("import os\nfrom jobs import route, work")
    return notebook


@pytest.mark.parametrize("start", STARTS)
def test_workers_follow_the_notebook_even_after_they_have_started(notebook, xai, private, start):
    def ask(before=""):
        return notebook.run(f"{before}\nprint(*run(work, ['Hi']))").stdout

    notebook.run("%env XAIWS_MODEL=grok-4.6")
    config = f"%config Grok.url = {private.url!r}\n%env XAIWS_MODEL=grok-4.5"
    assert "simulated" in ask(f"{config}\n{STARTS[start]}")
    notebook.run("%env XAIWS_MODEL=grok-4.3")
    assert "simulated" in ask()
    assert "cap of $0 is reached" in ask("%config Grok.max_cost_usd = 0")
    assert "ReplayMiss" in ask("%config Grok.mode = 'replay'")

    assert [each.body["model"] for each in private.requests] == ["grok-4.5", "grok-4.3"]
    assert xai.http_calls == []


def test_a_session_follows_the_notebook_unless_it_is_told_otherwise(notebook, xai, private):
    notebook.run("from xaiws_jupyter import Session\nsession = Session(effort='low')")
    notebook.run(f"%config Grok.url = {private.url!r}\n%config Grok.effort = 'high'")
    notebook.run("await session.ask('Hi')")
    notebook.run("%config Grok.mode = 'replay'")

    assert "ReplayMiss" in notebook.run("await session.ask('Hi')", fails=True).error
    assert [each.body["reasoning"] for each in private.requests] == [{"effort": "low"}]
    assert xai.http_calls == []


@pytest.mark.parametrize("setting", ["%env XAIWS_URL={}", "%config Grok.url = '{}'"])
def test_a_worker_keeps_the_key_from_a_url_that_the_notebook_set(notebook, setting):
    """The worker only chooses a route, and connects to nothing."""
    source = f"{setting.format('wss://gateway.example')}\n{STARTS['spawn']}\nrun(route, [0])"
    assert notebook.run(source).text == "['withheld']"


def test_workers_send_nothing_if_the_settings_cannot_reach_them(notebook, xai, home):
    (home / "data" / "xaiws").mkdir(parents=True, exist_ok=True)
    (home / "data" / "xaiws" / "workers").write_text("in the way")
    notebook.run(f"%config Grok.max_cost_usd = 1\n{STARTS['spawn']}")
    assert "did not reach it" in notebook.run("print(run(work, ['Hi']))").stdout
    assert xai.http_calls == []


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("%env XAIWS_MAX_COST=1", "%env XAIWS_MAX_COST_USD=1"),
        ("%env XAI_WS_MODE=replay", "%env XAI_WS_MODE="),
        ("%env XAIWS_BASEURL=ws://localhost:9", "%env XAIWS_BASEURL="),
        ("%config Grok.max_cost = 1", "%config Grok.max_cost_usd = 1"),
        ("%config Grok.uri = 'ws://localhost:9'", "%config Grok.uri = None"),
    ],
)
def test_a_near_miss_of_a_cap_mode_or_url_stops_requests(notebook, xai, wrong, right):
    notebook.run(wrong)
    said = notebook.run(f"{STARTS['spawn']}\nprint(work('Hi'), *run(work, ['Hi']))").stdout
    assert said.count("is not a setting. Did you mean") == 2 and xai.http_calls == []

    notebook.run(right)
    assert "simulated" in notebook.run("work('Hi')").text


def test_a_near_miss_of_another_variable_only_warns(notebook):
    result = notebook.run("%env XAIWS_TEMPRATURE=1\n%env XAIWS_UNRELATED_JOB_ID=1\nwork('Hi')")
    assert "simulated" in result.text and "UNRELATED" not in result.stderr
    assert result.stderr.count("Did you mean XAIWS_TEMPERATURE?") == 1


def test_the_notebooks_settings_are_told_from_the_machines(xai, open_notebook):
    notebook = open_notebook(XAIWS_MODEL="grok-4.3", XAIWS_EFFORT="low")
    notebook.run("%env XAIWS_EFFORT=high\n%config Grok.system = 'Be brief.'")
    notebook.run(
        "import os, xaiws_jupyter\nos.environ['XAIWS_MAX_TOKENS'] = '99'\n"
        "settings = xaiws_jupyter.Session().settings"
    )
    for settings in ("settings", "get_ipython().configurables[-1]"):
        found = notebook.kernel.value(f"sorted({settings}.set_by_notebook)")
        assert found == "['effort', 'max_tokens', 'system']"


def test_settings_are_still_followed_after_the_extension_is_loaded_again(notebook, xai):
    notebook.run("%load_ext xaiws_jupyter")
    notebook.run(
        "%reload_ext xaiws_jupyter\n%unload_ext xaiws_jupyter\n%config Grok.effort = 'low'"
    )
    notebook.run("%load_ext xaiws_jupyter\n%config Grok.model = 'grok-4.3'")
    notebook.run(f"{STARTS['spawn']}\nwork('Hi'), run(work, ['Hi'])")
    sent = [(each.body["model"], each.body["reasoning"]) for each in xai.requests]
    assert sent == [("grok-4.3", {"effort": "low"})] * 2
