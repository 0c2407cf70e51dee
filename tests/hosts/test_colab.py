"""Colab cannot be reached from a test, so these run against a stand-in for its page."""

import pytest

from xaiws_jupyter.testing import Fault, Reply

from support.agent import run_cell
from support.hosts import ColabNotebook
from support.kernel import checked
from support.notebook import LOAD, nbval

ASKING = "from xaiws_jupyter import ask\nprint(ask('Hello?'))"


@pytest.fixture
def open_colab(xai, tmp_path, start_kernel):
    def open(**env):
        (tmp_path / "content").mkdir()
        colab = ColabNotebook(tmp_path / "content" / "download.ipynb", start_kernel, **env)
        colab.run(LOAD, "load")
        return colab

    return open


@pytest.fixture
def colab(open_colab):
    colab = open_colab()
    for word in ("first", "second", "third"):
        colab.run(f"%%grok\n{word}", word)
    return colab


def sent(xai):
    return xai.requests[-1].user_messages


def live_text(result):
    return "".join(m["content"].get("data", {}).get("text/markdown", "") for m in result.messages)


def new_machine(colab, tmp_path):
    colab.restart(JUPYTER_DATA_DIR=tmp_path / "another disk")


@pytest.mark.parametrize("keeps_metadata", [True, False])
def test_history_follows_the_page(colab, xai, keeps_metadata):
    colab.keeps_metadata = keeps_metadata
    colab.run("%%grok\nfirst edited", "first")
    assert sent(xai) == ["first edited"]

    colab.delete("second")
    colab.run("%%grok\nbetween", before="third")
    assert sent(xai) == ["first edited", "between"]


def test_a_new_machine_replays_from_the_page_even_if_run_all_clears_it(colab, xai, tmp_path):
    colab.run(ASKING)
    new_machine(colab, tmp_path)
    colab.run(id="load")
    for cell in colab.cells:
        cell.outputs = []

    colab.run_all()

    assert len(xai.requests) == 4


def test_without_metadata_the_journal_replays_and_gives_the_history(colab, xai):
    colab.run(ASKING)
    colab.keeps_metadata = False
    colab.restart()
    colab.run(id="load")

    colab.run("%%grok\nfourth")
    assert sent(xai) == ["first", "second", "third", "fourth"]
    colab.run_all()
    assert len(xai.requests) == 5


def test_without_metadata_an_export_replays_on_a_new_machine(open_colab, xai, tmp_path):
    (tmp_path / "drive").mkdir()
    colab = open_colab()
    colab.keeps_metadata = False
    colab.run(f"%config Grok.notebook = {str(tmp_path / 'drive' / 'study.ipynb')!r}")
    for source in ("%%grok\nfirst", "%%grok\nsecond", ASKING, "%grok export"):
        colab.run(source)
    new_machine(colab, tmp_path)

    colab.run_all()

    assert len(xai.requests) == 3


def test_a_downloaded_notebook_passes_nbval(colab, tmp_path):
    colab.run(ASKING)

    done = nbval(colab.save(), folder=tmp_path / "elsewhere")

    assert done.returncode == 0, done.stdout


def test_only_a_cell_that_calls_asks_the_page_and_only_once(colab):
    colab.asked.clear()

    colab.run("from xaiws_jupyter import ask")
    result = colab.run("ask('one'), ask('two')")

    assert colab.asked == ["get_ipynb"]
    assert "Thinking" in live_text(result)
    assert not [m for m in result.messages if m["msg_type"].startswith("comm")]


def test_a_silent_page_is_named_and_the_known_cells_count(colab, xai):
    colab.answers = False

    result = colab.run("%%grok\nsecond edited", "second")

    assert sent(xai) == ["first", "second edited"]
    assert "did not send the notebook" in live_text(result)


def test_a_failed_cell_is_no_turn_after_a_restart(colab, xai):
    xai.will_answer(Fault.error("moderation"))
    colab.run("%%grok --fresh\nthird", "third", fails=True)
    colab.keeps_metadata = False
    colab.restart()
    colab.run(id="load")

    colab.run("%%grok\nfourth")

    assert sent(xai) == ["first", "second", "fourth"]


def test_cells_above_come_with_the_outputs_that_the_page_shows(colab, xai):
    colab.run("print(6 * 7)")
    colab.restart()
    colab.run(id="load")

    colab.run("%%grok --cells 1\nWhy?")

    assert "42" in sent(xai)[-1]


def test_the_key_comes_from_the_secrets_store(open_colab, xai):
    colab, key = open_colab(XAI_API_KEY=None), xai.env["XAI_API_KEY"]
    assert "add a secret named XAI_API_KEY" in colab.run("%%grok\nHi", "a", fails=True).error

    colab.secrets["XAI_API_KEY"], colab.has_access = f"{key}\n", False
    assert "give this notebook access" in colab.run(id="a", fails=True).error

    colab.has_access = True
    colab.run(id="a")
    assert "Colab's secrets" in colab.run("%grok status").stdout
    assert colab.kernel.value("__import__('os').environ.get('XAI_API_KEY')") == "None"

    colab.answers = False
    colab.run("%%grok\nAgain")
    assert sent(xai) == ["Hi", "Again"]


def test_a_session_finds_the_secret_too(open_colab, xai):
    colab = open_colab(XAI_API_KEY=None)
    colab.secrets["XAI_API_KEY"] = xai.env["XAI_API_KEY"]

    colab.run("from xaiws_jupyter import Session\nawait Session().ask('Hi')")

    assert sent(xai) == ["Hi"]


def test_the_secret_is_neither_fetched_nor_chosen_for_another_server(open_colab, xai):
    colab = open_colab(XAI_API_KEY=None)
    colab.secrets["XAI_API_KEY"] = xai.env["XAI_API_KEY"]
    elsewhere = "%config Grok.url = 'wss://elsewhere.invalid'\n%grok status"  # It only reports.

    colab.run(elsewhere)
    assert "GetSecret" not in colab.asked

    colab.run(f"%config Grok.url = {xai.url!r}")
    colab.run("%%grok\nHi")
    assert "Colab's secrets" not in colab.run(elsewhere).stdout


def test_tools_code_fix_and_the_agent_work(open_colab, xai):
    colab = open_colab()
    colab.run("async def add(a: int, b: int): return a + b")
    xai.will_answer(Reply(calls=[("add", {"a": 1, "b": 2})]), "3", "```python\n1 / 1\n```")
    assert colab.run("%%grok --tool add\nAdd").text == "3"

    colab.run("1 / 0", fails=True)
    assert colab.run("%grok fix").new_cells == ["1 / 1"]

    xai.will_answer(run_cell("print(6 * 7)"), "It is 42.")
    result = checked(colab.kernel.wait(colab.send("%%grok --do --yes\nMultiply.")), fails=False)
    assert (result.text, result.new_cells) == ("It is 42.", ["print(6 * 7)"])
    assert "42" in xai.requests[-1].tool_results[-1]
    assert "--fresh" in colab.kernel.complete("%%grok --fre")
