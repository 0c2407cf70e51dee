"""User code and a slow disk stay off the socket loop, and unloading leaves nothing behind."""

import contextlib
import sqlite3
import threading

import pytest

from xaiws_jupyter.testing import Reply

from support.notebook import LOAD

CHECKED = """
import dataclasses
from xaiws_jupyter import ask, ask_each

@dataclasses.dataclass
class Checked:
    size: int

    def __post_init__(self):
        self.verdict = ask(f"Is {self.size} right?")
"""


@pytest.mark.parametrize(
    "call", ["ask('Size?', schema=Checked)", "ask_each(['Size?'], schema=Checked)[0]"]
)
def test_a_validator_may_ask(notebook, xai, call):
    xai.will_answer('{"size": 3}', "Yes")
    notebook.run(CHECKED)

    assert [notebook.run(f"{call}.verdict", "a").text for _ in "12"] == ["'Yes'"] * 2
    assert len(xai.requests) == 2


def test_rows_go_on_being_asked_while_the_journal_is_locked(notebook, xai, home):
    notebook.run("%%grok\nOne")
    locked = threading.Event()
    xai.responder = lambda request: Reply("Fine", gate=locked)
    running = notebook.send("import xaiws_jupyter as x\nx.ask_each(map(str, range(100)))")
    xai.wait_for_requests(2)
    (file,) = home.glob("data/xaiws/journals/*.sqlite")

    with contextlib.closing(sqlite3.connect(file)) as other:
        other.execute("BEGIN IMMEDIATE")
        locked.set()
        xai.wait_for_requests(101)

    assert not notebook.kernel.wait(running).stderr


def test_unloading_removes_the_magics_and_the_hooks_until_the_next_load(xai, open_notebook):
    notebook = open_notebook()
    hooks = "get_ipython().events.callbacks['pre_run_cell']"
    before = notebook.kernel.value(hooks)
    notebook.run(LOAD, "load")
    notebook.run("%%grok\nOne", "a")
    notebook.save()

    assert notebook.run("%unload_ext xaiws_jupyter").outputs == []

    assert "not found" in str(notebook.kernel.wait(notebook.send("%%grok\nTwo", "b")).outputs)
    assert notebook.kernel.value(hooks) == before
    assert notebook.run(id="load").outputs == []
    notebook.run(id="b")
    assert xai.requests[-1].user_messages == ["One", "Two"]
