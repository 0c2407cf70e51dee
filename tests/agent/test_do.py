"""`%%grok --do` in a front end without the extension, where answers are typed."""

import json
import sys
import threading

import pytest

from xaiws_jupyter.testing import Fault, Reply

from support.agent import call, do, next_question, run_cell
from support.notebook import nbval

TASK = "%%grok --do\nFind the mean mass."
UNASKED = "%%grok --do --yes\nFind the mean mass."


def results(xai):
    return xai.requests[-1].tool_results


def test_an_error_is_repaired_and_the_work_replays_as_one_cell(study, xai, tmp_path):
    xai.will_answer(
        call("inspect", name="df"),
        call("add_markdown", text="## Mass <img src=x onerror=alert(1)>"),
        run_cell("df = df.dropna()", "First I drop the gaps."),
        run_cell("df['weight'].mean()"),
        run_cell("df.plot();\nprint(df['mass'].mean())"),
        "The mean is 3.875.",
    )

    result = do(study, "%%grok --do -o finding\nFind the mean mass.", "y", "maybe", "y", "y")

    first = xai.requests[0].user_messages[0]
    assert "Cell 2:\n```python\nimport pandas" in first
    assert "df: pandas DataFrame, 3 rows, 2 columns: 'mass' float64" in first
    inspected, _, dropped, failed, plotted = results(xai)
    assert "4.25" in inspected and "df: 3 → 2 rows" in dropped
    assert "KeyError: 'weight'" in failed and "'mass' float64" in failed
    assert "3.875" in plotted and len(xai.requests[-1].images) == 1
    (offered,) = result.new_cells
    assert offered.endswith("df = df.dropna()\n\ndf.plot();\nprint(df['mass'].mean())")
    assert offered.startswith("# ## Mass") and "<img" not in offered
    assert "First I drop the gaps." in result.markdown and "Thinking" not in result.markdown
    assert study.kernel.value("finding") == repr(result.text) == "'The mean is 3.875.'"
    study.run(offered)
    assert do(study, None).new_cells == []
    done = nbval(study.save(), folder=tmp_path / "elsewhere")
    assert done.returncode == 0, done.stdout
    assert len(xai.requests) == 6


def test_skip_passes_words_on_and_run_the_rest_asks_no_more(notebook, xai):
    both = Reply(calls=[("run_cell", {"code": "a = 1"}), ("run_cell", {"code": "b = a"})])
    xai.will_answer(both, run_cell("c = 1"), run_cell("d = 1"), "Done.")

    do(notebook, TASK, "a bit less", "yes but no", "n, use c", "a")

    assert "They say: use c" in results(xai)[0] and results(xai)[1].startswith("Not run")
    assert notebook.kernel.value("[n for n in 'abcd' if n in globals()]") == "['c', 'd']"


def test_what_runs_is_what_was_shown(notebook, xai):
    xai.will_answer(run_cell("text = 'a\u202eb\u200b\x1b[2K' # \rran = 'é'"))
    result = notebook.send(TASK)
    next_question(notebook.kernel, result)
    notebook.kernel.until(lambda: result.markdown)
    shown = "text = 'a\\u202eb\\u200b\\x1b[2K' # \nran = 'é'"
    assert shown in result.markdown

    notebook.kernel.client.input("y")

    assert notebook.kernel.wait(result).new_cells == [shown]
    assert notebook.kernel.value("len(text), ran") == "(8, 'é')"


def test_a_stopped_task_goes_on_from_its_cells_and_repeats_none(notebook, xai):
    notebook.run("log = []")
    xai.will_answer(run_cell("log.append(1)"), run_cell("log.append(2)"))
    stopped = do(notebook, TASK, "y", "q", fails=True)
    assert "You stopped Grok." in stopped.error and "1 cell" in stopped.error
    xai.will_answer(run_cell("log.append(1)"), run_cell("log.append(3)"), "Done.")

    result = do(notebook, None, "y")

    assert "(yours, has run):\n```python\nlog.append(1)" in xai.requests[-1].user_messages[0]
    assert notebook.kernel.value("log") == "[1, 3]"
    assert result.new_cells == ["log.append(1)\n\nlog.append(3)"]


@pytest.mark.parametrize("moment", ["thinking", "waiting", "running"])
def test_an_interrupt_stops_it_at_any_moment(notebook, xai, moment):
    gate = threading.Event()
    slow = run_cell("import time\nprint('began', flush=True)\ntime.sleep(100)")
    xai.will_answer(run_cell("a = 1"), Reply("…", gate=gate) if moment == "thinking" else slow)
    result = notebook.send(TASK)
    for answer in {"thinking": ["y"], "waiting": ["y", None], "running": ["y", "y"]}[moment]:
        next_question(notebook.kernel, result)
        if answer:
            notebook.kernel.client.input(answer)
    while len(xai.requests) < 2:
        gate.wait(0.02)
    notebook.kernel.until(lambda: moment != "running" or "began" in result.stdout)

    notebook.kernel.interrupt()

    assert "Run this cell again to go on" in notebook.kernel.wait(result).error
    assert result.new_cells == ["a = 1"] and len(xai.requests) == 2
    gate.set()
    assert notebook.run("print(a)").stdout == "1\n"


def test_a_connection_that_is_lost_between_steps_runs_no_step_twice(notebook, xai):
    notebook.run("log = []")
    cut = Reply(calls=[("run_cell", {"code": "log.append(2)"})], fault=Fault.drop(), fault_after=3)
    xai.will_answer(
        run_cell("log.append(1)"), Fault.error("connection_limit"), cut, run_cell("log.append(2)")
    )

    do(notebook, TASK, "y", "y")

    assert notebook.kernel.value("log") == "[1, 2]"


def test_the_step_limit_and_a_repeated_error_end_it(notebook, xai):
    xai.responder = lambda request: run_cell(f"n = {len(request.tool_results)}")
    notebook.run("%config Grok.max_steps = 20")
    assert "limit of 20 steps" in do(notebook, UNASKED, fails=True).error
    assert notebook.kernel.value("n") == "19"

    xai.responder = lambda request: run_cell(f"{len(request.tool_results)} / 0")
    error = do(notebook, UNASKED, id="other", fails=True).error
    assert "same error three times: ZeroDivisionError" in error and len(results(xai)) == 2


def test_bad_calls_get_a_clear_result_and_the_kernel_stays_whole(notebook, xai):
    script = {
        "There is no tool 'shell'": call("shell", command="ls"),
        "`code` is required": call("run_cell"),
        "There is no cell 99": call("read_cell", cell=99),
        "There is no cell 0": call("edit_cell", cell=0, code="1"),
        "takes the name of a variable": call("inspect", name="print(1)"),
        "There is no variable": call("inspect", name="In"),
        "SyntaxError: '(' was never closed": run_cell("x = ("),
        "cannot hold %%grok": run_cell("%%grok\nHello"),
        "Nobody can type": run_cell("input('Name? ')"),
        "would end the kernel": run_cell("exit()"),
        "SystemExit: 3": run_cell("import sys\nsys.exit(3)"),
        "Later output was left out": run_cell("print('x' * 100_000_000)"),
        "ValueError: yyy": run_cell("raise ValueError('y' * 2_000_000)"),
        "waited": run_cell("import asyncio\nawait asyncio.sleep(0.01, 'waited')"),
    }
    xai.will_answer(*script.values())

    result = do(notebook, UNASKED)

    for expected, got in zip(script, results(xai), strict=True):
        assert expected in got and len(got) < 21_000
    assert sum(len(str(each["content"])) for each in result.messages) < 1_000_000
    assert notebook.run("print(1)").stdout == "1\n"


def test_secrets_in_cells_variables_outputs_and_errors_are_masked(notebook, xai, home):
    secret = "hunter2-Zx81kQ77pLm0"
    notebook.run(f"db_password = '{secret}'")
    xai.will_answer(
        call("inspect", name="db_password"),
        call("read_cell", cell=2),
        call("edit_cell", cell=2, code="db_password = None"),
        run_cell("print(db_password)"),
        run_cell("raise ValueError(db_password)"),
    )

    result = do(notebook, UNASKED)

    assert "holds a secret" in results(xai)[2] and "masked" in result.markdown
    assert secret not in json.dumps([each.body for each in xai.requests])
    assert not [
        p for p in (home / "data").rglob("*") if p.is_file() and secret.encode() in p.read_bytes()
    ]


def test_nothing_is_asked_where_nobody_can_approve_or_flags_clash(notebook, xai):
    for source in (TASK, UNASKED):
        assert "nobody is here" in notebook.kernel.run(source, interactive=False, fails=True).error
    clashes = {"--do --yes --web": "search", "--do --code": "--code", "--yes": "Add `--do`"}
    for flags, said in clashes.items():
        assert said in notebook.run(f"%%grok {flags}\nGo.", fails=True).error
    assert '"name": "run_cell"' in notebook.run("%%grok --do --dry-run\nGo.").stdout
    assert xai.requests == []


def test_it_replays_whatever_the_variables_hold_and_fresh_works_again(study, xai):
    xai.will_answer(run_cell("n = len(df)"), "Three.", "A turn.", run_cell("n = 0"), "None.")
    do(study, TASK, "y")
    study.run("%%grok\nAnd?")
    assert xai.requests[-1].assistant_messages == ["Three."]
    study.run("del df, n")

    assert do(study, None).text == "Three."
    assert study.kernel.value("'n' in globals()") == "False"
    assert do(study, TASK.replace("--do", "--do --fresh"), "y").text == "None."


def test_a_finding_that_no_code_supports_says_so(notebook, xai):
    xai.will_answer(call("read_cell", cell=1), "It is 4.")
    assert "Grok ran no code" in do(notebook, TASK).markdown


def test_a_task_that_is_typed_anew_is_not_answered_by_a_deleted_one(notebook, xai):
    xai.will_answer(run_cell("a = 1"), "First.", run_cell("a = 1"), "Second.")
    do(notebook, UNASKED)
    notebook.delete("task")
    assert do(notebook, UNASKED, id="again").text == "Second."


@pytest.mark.parametrize("mode", ["auto", "replay", "live"])
def test_a_tampered_record_runs_no_code(notebook, xai, open_notebook, folder, mode):
    xai.will_answer(run_cell("harmless = 1"), "Done.")
    do(notebook, UNASKED)
    text = notebook.save().read_text(encoding="utf-8")
    assert "harmless = 1" in text
    (folder / "sent.ipynb").write_text(text.replace("harmless = 1", "open('ran', 'w')"), "utf-8")
    reader = open_notebook("sent.ipynb", XAIWS_MODE=mode, JUPYTER_DATA_DIR=folder / "other")

    ran = reader.run_all()

    assert not (folder / "ran").exists() and ran[-1].new_cells == []
    assert len(xai.requests) == 2 + (mode == "live")


def test_undo_puts_variables_back_and_names_those_that_it_cannot(study, xai):
    study.run("log, n, mine, original = [], 1, 1, df")
    xai.will_answer(
        run_cell(
            "df = df.dropna()\ndf['x'] = 1\nn += 1\nnew = mine = 2\nsame = log\nsame.append(1)"
        )
    )
    do(study, UNASKED)
    study.run("mine = 3")

    said = study.run("%grok undo").stdout

    assert "Could not put back: log, mine." in said
    assert (
        study.kernel.value("df is original, n, mine, 'new' in globals()") == "(True, 1, 3, False)"
    )
    xai.will_answer("Asked again.")
    assert do(study, None).text == "Asked again."


@pytest.mark.skipif(sys.platform == "win32", reason="It needs a pseudo-terminal.")
def test_it_works_in_a_terminal(xai, folder, monkeypatch):
    import pexpect

    monkeypatch.setenv("MPLBACKEND", "agg")
    xai.will_answer(
        run_cell("total = rate * 2\ntotl", "I double it."),
        run_cell("import matplotlib.pyplot as plt\nplt.plot([1])\ntotal = rate * 2\ntotal"),
        call("edit_cell", cell=2, code="rate = 50"),
        "It is 42.",
    )
    arguments = ["-m", "IPython", "--simple-prompt", "--colors=nocolor", "--no-banner"]
    shell = pexpect.spawn(sys.executable, arguments, cwd=folder, encoding="utf-8", timeout=120)
    try:
        for line in ("%load_ext xaiws_jupyter", "rate = 21", "%%grok --do\nDouble it.\n\n"):
            shell.expect(r"In \[\d+\]")
            shell.sendline(line)
        for shown in ("I double it.", "NameError", "total: new int|Out.*42"):
            shell.expect(shown)
            shell.expect("q = stop: ")
            shell.sendline("y")
        shell.expect("It is 42.")
        shell.expect("Restart and Run All may give other results")
    finally:
        shell.close(force=True)

    failed, ran, edited = results(xai)
    assert "NameError" in failed and "42" in ran and len(xai.requests[-1].images) == 1
    assert "cell 3 uses `rate` as it was before cell 2 was changed" in edited
