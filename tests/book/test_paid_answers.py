"""A paid answer is only deleted by `forget` or by clearing its output."""

import json
import subprocess
import sys
import threading

import pytest

from xaiws_jupyter.digests import digest
from xaiws_jupyter.testing import Fault, Reply

from support.chat import ChatPage
from support.notebook import LOAD, nbval

pytestmark = pytest.mark.usefixtures("numbered")
IMPORTS = "from xaiws_jupyter import ask, ask_each"
BATCH = "labels = ask_each([f'row {n}' for n in range(size)])"


@pytest.fixture
def elsewhere(tmp_path):
    """Moves a saved notebook to a machine with no journal."""
    machines = (tmp_path / f"machine {number}" for number in range(9))

    def move(notebook, **env):
        notebook.save()
        notebook.restart(JUPYTER_DATA_DIR=next(machines), **env)
        notebook.run(id="load")

    return move


def export_of(notebook):
    return notebook.path.with_suffix(".grok.jsonl")


def strip(notebook):
    for cell in notebook.cells:
        cell.outputs = []


@pytest.mark.parametrize("needed", ["before", "between"])
def test_a_cell_that_fails_keeps_the_answers_that_it_did_not_reach(
    notebook, xai, elsewhere, needed
):
    data = notebook.path.with_name("data.csv")
    data.touch()
    lines = [IMPORTS, "size = 20", "ask('First')", BATCH]
    lines.insert(2 if needed == "before" else 3, "open('data.csv').close()")
    notebook.run("\n".join(lines), "cell")
    data.unlink()

    for _ in "12":
        elsewhere(notebook)
        notebook.run(id="cell", fails=True)
    data.touch()
    elsewhere(notebook)
    (record,) = notebook.run(id="cell").records

    assert (len(xai.requests), len(record["answers"]), "earlier" in record) == (21, 21, False)


def test_so_does_the_very_cell_that_first_imports_the_package(xai, open_notebook, tmp_path):
    notebook = open_notebook()
    notebook.path.with_name("data.csv").touch()
    notebook.run("import xaiws_jupyter\nopen('data.csv').close()\nxaiws_jupyter.ask('One')", "a")
    notebook.save().with_name("data.csv").unlink()
    notebook.restart(JUPYTER_DATA_DIR=tmp_path / "colleague")

    (record,) = notebook.run(id="a", fails=True).records

    assert record["earlier"][0]["calls"][0]["text"] == "Answer 1"


@pytest.mark.parametrize("ending", ["failure", "stop"])
def test_a_failed_regenerate_shows_the_earlier_answer_folded_as_no_turn(
    notebook, xai, elsewhere, ending
):
    notebook.run("%%grok\nOne", "a")
    fault = Fault.error("moderation") if ending == "failure" else None
    xai.will_answer(Reply("Half", fault=fault, gate=None if fault else threading.Event()))
    result = notebook.send("%%grok --fresh\nOne", "a")
    if ending == "stop":
        xai.wait_for_requests(2)
        notebook.kernel.interrupt()

    assert notebook.kernel.wait(result).error
    assert result.markdown.startswith("<details><summary>Earlier answer")
    assert "Answer 1" in result.markdown
    notebook.run("%%grok\nNext")
    assert xai.requests[-1].user_messages == ["Next"]
    elsewhere(notebook)
    assert notebook.run("%%grok\nOne", "a").text == "Answer 1"


def test_a_chat_whose_cell_fails_keeps_its_turns(notebook, elsewhere):
    ChatPage(notebook).ask("One")
    notebook.run("%grok chat --tool missing", "chat", fails=True)

    elsewhere(notebook)

    assert ChatPage(notebook).prompts == ["One"]


def test_trying_a_few_rows_cuts_neither_the_record_nor_the_export(notebook, xai, elsewhere):
    def run_with(size, command="%grok export"):
        notebook.run(f"{IMPORTS}\nsize = {size}", "size")
        notebook.run(BATCH, "batch")
        notebook.run(command, "export")
        return len(export_of(notebook).read_text().splitlines())

    assert (run_with(30), run_with(5)) == (30, 30)
    strip(notebook)
    elsewhere(notebook)
    assert (run_with(5), run_with(30), run_with(5, "%grok export --prune")) == (30, 30, 5)
    export_of(notebook).unlink()
    elsewhere(notebook)
    assert (run_with(30), len(xai.requests)) == (30, 30)


@pytest.mark.parametrize("joined", ["{0}{1}", "<<<<<<< HEAD\n{0}=======\n{1}>>>>>>> other\n"])
def test_the_exports_of_two_branches_can_simply_be_joined(notebook, xai, elsewhere, joined):
    exports = []
    for rows in ("'ab'", "'bc'"):
        notebook.run(f"{IMPORTS}\nask_each(list({rows}))", "batch")
        notebook.run("%grok export", "export")
        exports.append(export_of(notebook).read_text())
        export_of(notebook).unlink()
        strip(notebook)
        elsewhere(notebook)
    export_of(notebook).write_text(joined.format(*exports))

    assert not notebook.run(f"{IMPORTS}\nask_each(list('abc'))", "batch").stderr
    assert not notebook.run(id="export").stderr
    assert len(xai.requests) == len(export_of(notebook).read_text().splitlines()) == 4


def test_a_torn_line_costs_only_its_own_answer(notebook, xai, elsewhere):
    notebook.run(f"{IMPORTS}\nsize = 5\n{BATCH}", "batch")
    notebook.run("%grok export", "export")
    first, *others = export_of(notebook).read_text().splitlines(keepends=True)
    export_of(notebook).write_text("".join([first[:60], "\n", *others, '{"format": 3}\n']))
    strip(notebook)
    elsewhere(notebook)

    warnings = notebook.run(id="batch").stderr
    assert "Line 1 of study.grok.jsonl is damaged" in warnings and "newer" in warnings
    assert "moved to study.grok.jsonl.damaged" in notebook.run(id="export").stderr

    formats = [json.loads(line)["format"] for line in export_of(notebook).read_text().splitlines()]
    assert (len(xai.requests), sorted(formats)) == (6, [2] * 5 + [3])
    assert notebook.path.with_name("study.grok.jsonl.damaged").read_text() == first[:60] + "\n"
    assert "cannot be read" in notebook.run("%grok import nothing.jsonl", fails=True).error


def run_job(notebook, *command):
    done = subprocess.run([sys.executable, "-m", *command], cwd=notebook.path.parent)
    return done.returncode


def test_jupyter_execute_replays_a_batch_that_is_too_large_for_its_notebook(notebook, xai):
    xai.responder = lambda request: Reply(" ".join(map(str, range(20_000))), chunk=50_000)
    assert "over 1 MiB" in notebook.run(f"{IMPORTS}\nsize = 12\n{BATCH}").stderr
    notebook.save()

    assert run_job(notebook, "jupyter", "execute", "study.ipynb") == 0
    assert len(xai.requests) == 12


def test_papermill_pays_once_though_a_row_fails_and_its_input_is_its_output(notebook, xai):
    notebook.cell(notebook.write("size = 1")).metadata["tags"] = ["parameters"]
    notebook.write(f"{IMPORTS}\n{BATCH}")
    notebook.write("%grok export")
    notebook.save()
    xai.will_answer(Fault.error("moderation"))
    job = "papermill", "study.ipynb", "study.ipynb", "-p", "size"

    assert [run_job(notebook, *job, size) for size in ("20", "20", "5")] == [1, 0, 0]

    assert len(xai.requests) == 21
    assert len(export_of(notebook).read_text().splitlines()) == 20


def test_how_long_the_cell_above_took_is_sent_but_is_no_new_question(notebook, xai):
    notebook.kernel.run("pauses = [0.02, 0.02, 0.2, 0.001]")  # Uneven runs get a line of warning.
    notebook.run("%%time\nimport random, time\ntime.sleep(random.random() / 50)")
    notebook.run("%timeit -n1 -r2 time.sleep(pauses.pop())")
    notebook.run("%%grok --cells 2\nIs it slow?")
    notebook.run("%%grok\nWhy?")

    notebook.run_all()

    assert len(xai.requests) == 2 and "Wall time: " in xai.requests[0].user_messages[0]


def answer_prompt(notebook, source, reply):
    result = notebook.send(source)
    notebook.kernel.client.get_stdin_msg(timeout=60)
    notebook.kernel.client.input(reply)
    return notebook.kernel.wait(result).stdout


def test_forget_lists_what_would_go_and_asks_first(notebook, xai, open_notebook, home):
    moved = open_notebook("moved.ipynb")
    moved.run(LOAD)
    moved.run("%%grok\nOne")
    moved.kernel.kill()
    notebook.run("%%grok\nTwo")

    def journals():
        return len(list(home.glob("data/xaiws/journals/*.sqlite")))

    for command, name in [("%grok forget --orphans", "moved"), ("%grok forget", "study")]:
        before = journals()
        assert "add --yes" in notebook.kernel.run(command, interactive=False, fails=True).error
        listed = answer_prompt(notebook, command, "")
        assert f"{name}.ipynb, with 1 answer" in listed and journals() == before
        assert "deleted" in answer_prompt(notebook, command, "y") and journals() == before - 1


def test_nothing_writes_forgotten_turns_back(notebook, xai, open_notebook, home):
    notebook.save()
    other = open_notebook()
    other.run(id="load")
    other.run("%%grok\nconfidential elsewhere")
    chat = ChatPage(notebook)
    chat.ask("confidential here")

    notebook.run("%grok forget --yes")
    chat.ask("later here")
    other.run("%%grok\nlater elsewhere")

    kept = b"".join(file.read_bytes() for file in home.glob("data/xaiws/journals/*"))
    assert b"later here" in kept and b"later elsewhere" in kept
    assert b"confidential" not in kept


def test_under_nbval_a_replay_gives_back_its_saved_markdown_unless_that_was_edited(
    notebook, tmp_path
):

    output = notebook.run("%%grok\nOne", "a").outputs[-1]
    output.data["text/markdown"] = "As another release drew it"
    assert nbval(notebook.save(), folder=tmp_path / "edited").returncode == 1

    output.metadata.xaiws["markdown"] = digest(output.data["text/markdown"])
    assert nbval(notebook.save(), folder=tmp_path / "older").returncode == 0
    assert "Answer 1" in notebook.run(id="a").markdown


def test_under_nbval_a_dry_run_is_compared_with_the_real_request(notebook, tmp_path):
    notebook.run("x = 'rain'", "x")
    notebook.run("%%grok\nOne")
    assert "encrypted_content" in notebook.run("%%grok --dry-run\nAbout $`x`").stdout
    assert nbval(notebook.save(), folder=tmp_path / "same").returncode == 0

    notebook.write("x = 'snow'", "x")

    assert "1 failed" in nbval(notebook.save(), folder=tmp_path / "other").stdout
