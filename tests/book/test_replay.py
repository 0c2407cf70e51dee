"""The notebook is its own recording."""

import json
import shutil
import threading

import nbformat
import pytest

from xaiws_jupyter.testing import Fault, Reply

from support.notebook import LOAD, nbval

IMPORT = "from xaiws_jupyter import ask"
pytestmark = pytest.mark.usefixtures("numbered")


def test_running_again_costs_nothing_and_shows_the_same(notebook, xai):
    notebook.run("%%grok\nOne")
    notebook.run("%%grok -s side\nTwo")
    notebook.run(f"{IMPORT}\nprint(ask('Three'))")
    first = json.dumps([cell.outputs for cell in notebook.cells])

    notebook.run_all()
    assert json.dumps([cell.outputs for cell in notebook.cells]) == first
    notebook.restart()
    notebook.run_all()

    assert json.dumps([cell.outputs for cell in notebook.cells]) == first
    assert len(xai.requests) == 3


def test_fresh_asks_again_and_its_answer_stays_once_the_flag_is_gone(notebook, xai, tmp_path):
    notebook.run("%%grok\nOne", "a")
    notebook.run("%%grok\nTwo", "b")
    notebook.save()

    assert notebook.run("%%grok --fresh\nOne", "a").text == "Answer 3"
    assert notebook.run(id="b").text == "Answer 4"
    assert nbval(notebook.save(), folder=tmp_path / "ci").returncode == 0
    assert notebook.run("%%grok\nOne", "a").text == "Answer 3"
    assert len(xai.requests) == 4


def test_live_mode_always_asks(notebook):
    notebook.run("%config Grok.mode = 'live'")

    assert [notebook.run("%%grok\nOne", "a").text for _ in "12"] == ["Answer 1", "Answer 2"]


def test_pin_overlooks_values_but_not_the_text(notebook, xai, tmp_path):
    notebook.run("import os; noise = os.urandom(4).hex()", "noise")
    notebook.run("%%grok --pin\nRead $`noise`", "a")
    notebook.run("%%grok\nGo on", "b")

    notebook.run_all()
    assert nbval(notebook.save(), folder=tmp_path / "ci").returncode == 0
    assert len(xai.requests) == 2
    assert notebook.run("%%grok --pin\nRead again $`noise`", "a").text == "Answer 3"


def test_only_options_written_in_the_notebook_key_a_call(notebook, xai, home):
    notebook.run("%%grok\nOne", "a")
    profile = home / "ipython" / "profile_default"
    (profile / "ipython_config.py").write_text("c.Grok.temperature = 0.5")
    notebook.restart(XAIWS_MODEL="grok-4.3", XAIWS_EFFORT="low")

    notebook.run_all()
    assert len(xai.requests) == 1
    notebook.run("%config Grok.temperature = 0.5", before="a")
    assert notebook.run(id="a").text == "Answer 2"


def test_equal_calls_get_their_own_answers_and_replay_in_order(notebook, xai, tmp_path):
    many = f"{IMPORT}\nprint([ask('Invent a name') for _ in range(10)])"
    first = [notebook.run(many).stdout for _ in "12"]
    twins = [notebook.run("%%grok --no-history\nInvent a name").text for _ in "12"]
    assert len(xai.requests) == 22

    notebook.restart()
    again = notebook.run_all()[1:]

    assert [each.stdout or each.text for each in again] == first + twins
    assert [len(each.outputs) for each in again] == [3, 3, 2, 2]
    assert nbval(notebook.save(), folder=tmp_path / "ci").returncode == 0
    assert len(xai.requests) == 22


def test_a_cut_and_pasted_cell_keeps_its_answer(notebook, xai):
    notebook.run("%%grok\nOne", "a")
    notebook.delete("a")

    assert notebook.run("%%grok\nOne", "pasted").text == "Answer 1"


def test_a_newer_saved_record_beats_the_journal(notebook, xai, home, tmp_path):
    notebook.run("%%grok\nOne", "a")
    notebook.restart(JUPYTER_DATA_DIR=tmp_path / "colleague")
    notebook.run(id="load")
    notebook.run("%%grok --fresh\nOne", "a")
    notebook.write("%%grok\nOne", "a")
    notebook.save()

    notebook.restart(JUPYTER_DATA_DIR=home / "data")

    assert notebook.run_all()[-1].text == "Answer 2"


def test_a_corrected_file_wins_although_it_was_copied_with_its_old_time(
    notebook, xai, open_notebook, tmp_path
):
    notebook.run("%%grok\nOne", "a")
    handout = shutil.copy(notebook.save(), notebook.path.with_name("handout.ipynb"))
    notebook.run("%%grok --fresh\nOne", "a")
    notebook.write("%%grok\nOne", "a")
    notebook.save()
    student = open_notebook(handout.name, JUPYTER_DATA_DIR=tmp_path / "student")
    assert student.run_all()[-1].text == "Answer 1"

    shutil.copy2(notebook.path, handout)
    for prompt in ("Two", "Three"):
        student.restart()
        student.run(id="load")
        student.run(f"%%grok\n{prompt}")
        assert xai.requests[-1].assistant_messages[0] == "Answer 2"
    assert student.run(id="a").text == "Answer 2"


def test_a_failed_answer_is_never_replayed(notebook, xai):
    xai.will_answer(Reply("Half an answer", fault=Fault.error("moderation"), fault_after=6))

    assert notebook.run("%%grok\nOne", "a", fails=True).records == []
    assert notebook.run(id="a").text == "Answer 2"


def test_a_miss_says_what_changed_and_never_connects(notebook, xai):
    notebook.run("x, y = 1, 2", "values")
    notebook.run("%%grok\nOne", "a")
    notebook.run("%%grok\nAdd $`x` and $`y`", "b")
    notebook.save()
    notebook.run("%%grok\nOnly in the journal", "c")
    notebook.restart(XAIWS_MODE="replay", XAI_API_KEY=None)
    notebook.run(id="load")
    notebook.run(id="values")

    def miss(source, id):
        return notebook.run(source, id, fails=True).error

    assert "This cell has no recording" in miss(None, "c")
    assert "the prompt changed" in miss("%%grok\nSum $`x` and $`y`", "b")
    assert "the option 'effort' changed" in miss("%%grok --effort low\nAdd $`x` and $`y`", "b")
    notebook.run("x, y = 1, 3", "values")
    assert "the value of `y` changed" in miss("%%grok\nAdd $`x` and $`y`", "b")
    notebook.run("x, y = 1, 2", "values")
    notebook.delete("a")
    assert "the history above it changed" in miss(None, "b")
    assert xai.connections == 1


def test_a_saved_notebook_holds_nothing_that_was_sent_and_no_secret(xai, open_notebook):
    notebook = open_notebook(XAIWS_STORE="1")
    notebook.run(f"{LOAD}\n{IMPORT}")
    notebook.run(
        "value, result = 'private' + ' value', 'private' + ' result'\ndef tool(): return result"
    )
    xai.will_answer(Reply("", thinking="Hm.", calls=[("tool", {})]), Reply("Done", thinking="So."))
    xai.responder = lambda request: Reply("Fine", thinking="Hm.")
    notebook.run("%%grok --tool tool\nUse $`value`")
    notebook.run("%%grok\nMore")
    notebook.run("ask('And $`value`', values={'value': value})")
    for command in ("status", "history", "cost", "export"):
        notebook.run(f"%grok {command}")

    saved = notebook.save().read_text() + notebook.path.with_suffix(".grok.jsonl").read_text()

    ciphertexts = [item.get("encrypted_content") for item in xai.requests[2].context]
    secrets = [
        xai.api_key,
        *xai.stored,
        *filter(None, ciphertexts),
        "private value",
        "private result",
    ]
    assert len(secrets) >= 6
    assert [secret for secret in secrets if secret in saved] == []
    nbformat.validate(nbformat.read(notebook.path, 4))


def test_an_answer_under_capture_is_still_recorded_in_the_notebook(notebook, xai, tmp_path):
    assert not notebook.run("%%capture kept\n%%grok -o said\nOne").markdown
    assert notebook.run("kept.show()").text == "Answer 1"
    notebook.run("%%grok\nTwo, after $`said`")

    checked = nbval(notebook.save(), folder=tmp_path / "ci")

    assert checked.returncode == 0, checked.stdout
    assert xai.requests[-1].user_messages == ["One", "Two, after Answer 1"]


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize(
    ("upper", "lower"), [("%%grok\nOne", ""), (f"{IMPORT}\nsaid = ask('One')", "print(said)")]
)
def test_a_split_cell_keeps_its_answer(xai, open_notebook, restart, upper, lower):
    notebook = open_notebook(lab=True)
    notebook.run(LOAD, "load")
    notebook.run(f"{upper}\n{lower}", "lower")
    notebook.save()
    notebook.write(upper, "upper", before="lower")
    notebook.write(lower, "lower")
    if restart:
        notebook.save()
        notebook.restart()
        notebook.run(id="load")

    notebook.run(id="upper")

    assert len(xai.requests) == 1


def test_the_live_view_says_why_a_cell_is_asked_again_and_what_is_not_run(xai, open_notebook):
    def notices(source, id):
        gate = threading.Event()
        xai.will_answer(Reply("Early, late", gate=gate, gate_after=5))
        result = notebook.send(source, id)
        notebook.kernel.until(lambda: any(change["text"] for change in result.changes))
        gate.set()
        assert "again" not in notebook.kernel.wait(result).markdown
        return " ".join(each for change in result.changes for each in change.get("notices", ()))

    notebook = open_notebook(lab=True)
    notebook.run(f"{LOAD}\nx = 1")
    assert notices("%%grok\nRead $`x`", "a") == notices("%%grok\nGo on", "b") == ""
    notebook.run("x = 2")

    assert "the value of `x` changed. --pin" in notices(None, "a")
    assert notices(None, "b") == "Asking again, because the history above it changed."
    notebook.write("%%grok\nEdited", "a")
    assert notices("%%grok\nGo further", "b").endswith("edited: 1 %%grok cell above.")
