"""docs/teams.md, with its own snippets: git, nbstripout, jupytext, ruff, Quarto and CI."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from support.addons import use_addon
from support.notebook import KERNELSPEC, LOAD

pytestmark = pytest.mark.usefixtures("numbered")
PAGE = (Path(__file__).parents[2] / "docs" / "teams.md").read_text("utf-8")
CELLS = [
    f"{LOAD}\nimport math\n\nk  = 3",
    "%%grok -o said\nWhat's $`math.pi`, é?\n\n# And\n%d  or $`k`",
    "%%grok\nMore",
    "print(said)",
]


def snippet(holding):
    blocks = re.findall(r"^(`{3,})\w+\n(.*?)^\1$", PAGE, re.S | re.M)
    return next(body for _, body in blocks if holding in body)


def run(folder, *command, fails=False, **env):
    module = [] if command[0] in ("git", "quarto") else [sys.executable, "-m"]
    env = os.environ | {name: str(value) for name, value in env.items()}
    done = subprocess.run([*module, *command], cwd=folder, env=env, capture_output=True, text=True)
    assert bool(done.returncode) == fails, done.stdout + done.stderr
    return done.stdout + done.stderr


def in_ci(folder, program, **options):
    """Run the page's line for this program, with no key and no journal."""
    line = next(each for each in snippet("XAIWS_MODE").splitlines() if each.startswith(program))
    empty = {"XAI_API_KEY": "", "JUPYTER_DATA_DIR": folder / "empty"}
    return run(folder, *line.split(), XAIWS_MODE="replay", **empty, **options)


def write_notebook(path, sources):
    cells = list(map(nbformat.v4.new_code_cell, sources))
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": KERNELSPEC}), path)


def test_stripped_notebooks_of_two_branches_merge_and_replay(xai, open_notebook, folder):
    def git(*words):
        run(folder, "git", "-c", "user.name=Test", "-c", "user.email=test@example.org", *words)

    def commit(id, prompt):
        notebook.run(f"%%grok --no-history\n{prompt}", id)
        notebook.run("%grok export", "export")
        run(folder, "nbstripout", notebook.save().name)
        git("add", ".")
        git("commit", "-m", prompt)

    (folder / ".gitattributes").write_text(snippet("merge="))
    notebook = open_notebook("stripped.ipynb")
    notebook.run(LOAD)
    git("init", "-b", "main")
    notebook.write("%%grok --no-history\nB", "b")
    commit("a", "A")
    git("switch", "-c", "other")
    commit("a", "A2")
    git("switch", "main")
    notebook.write("%%grok --no-history\nA", "a")
    notebook.cell("a").outputs = []
    commit("b", "B2")

    git("merge", "other")

    merged = notebook.path.read_text()
    assert "A2" in merged and "B2" in merged and '"answers"' not in merged
    assert "4 passed" in in_ci(folder, "pytest")
    assert len(xai.requests) == 3


def test_ruff_keeps_what_prompts_use_and_the_answers_replay(xai, open_notebook, folder):
    (folder / "pyproject.toml").write_text(snippet("tool.ruff"))
    notebook = open_notebook()
    for source in CELLS:
        notebook.run(source)
    notebook.save()

    run(folder, "ruff", "check", "--select", "F", "--fix", ".")
    run(folder, "ruff", "format", ".")

    assert "k = 3" in notebook.path.read_text("utf-8")
    assert open_notebook(XAIWS_MODE="replay").run_all()[-1].stdout == "Answer 1\n"


@pytest.fixture
def script(folder, monkeypatch):
    use_addon("jupytext", monkeypatch)
    (folder / "pyproject.toml").write_text(snippet("tool.jupytext"))
    write_notebook(folder / "script.ipynb", [*CELLS, "%grok export"])
    run(folder, "jupytext", "--to", "py:percent", "script.ipynb")
    (folder / "script.ipynb").unlink()
    return folder / "script.py"


def test_a_jupytext_script_is_python_and_pays_once(script, xai, folder):
    compile(text := script.read_text("utf-8"), script.name, "exec")
    assert snippet('language="grok"').splitlines()[0] in text
    script.write_text(text, "utf-8", newline="\r\n")

    for _ in range(2):
        run(folder, "jupytext", "--execute", "--to", "ipynb", "-o", "out.ipynb", script.name)
    in_ci(folder, "jupytext")

    assert len(xai.requests) == 2
    checked = (folder / "checked.ipynb").read_text("utf-8")
    assert "Answer 2" in checked and "stderr" not in checked


@pytest.mark.parametrize("lab", [False, True], ids=["no extension", "extension"])
def test_a_script_opened_as_a_notebook_keeps_its_history(script, xai, open_notebook, lab):
    def reopen():
        notebook = open_notebook("unsaved.ipynb", lab=lab, JPY_SESSION_NAME=script)
        notebook.path = script
        return notebook, [notebook.write(source) for source in CELLS]

    reopen()[0].run_all()
    notebook, ids = reopen()
    results = [notebook.run(id=ids[0]), notebook.run(id=ids[2]), notebook.run("%%grok\nLast")]

    assert [each.stderr for each in results] == [""] * 3
    assert results[1].text == "Answer 2"
    assert xai.requests[-1].assistant_messages == ["Answer 1", "Answer 2"]
    assert "earlier kernel" not in str(results[2].changes)


def test_a_script_replays_from_the_outputs_of_its_pair(script, xai, folder):
    run(folder, "jupytext", "--execute", "--to", "ipynb", script.name)
    (folder / "script.grok.jsonl").unlink()

    in_ci(folder, "jupytext")

    assert len(xai.requests) == 2


def test_a_script_replays_in_a_kernel_that_lacks_jupytext(xai, open_notebook, folder):
    (folder / "script.py").write_text("# %%\n")
    for _ in range(2):
        notebook = open_notebook(JPY_SESSION_NAME=folder / "script.py")
        results = [notebook.run(source) for source in CELLS]

    assert len(xai.requests) == 2
    assert "takes jupytext" in results[1].stderr


REPORT = f"""---
title: A report
---

Some prose.

```{{python}}
#| eval: false
%%grok
Only shown
```

{snippet("#| echo")}
````{{python}}
%%grok --cells 9
More, with
```
a fence
```
````
"""


def test_a_kernel_that_quarto_keeps_starts_each_render_from_the_top(xai, start_kernel, folder):
    """These are the variables and messages of Quarto 1.9."""
    (folder / "report.qmd").write_text(REPORT, "utf-8-sig", newline="\r\n")
    kernel = start_kernel(PWD=folder, QUARTO_DOCUMENT_FILE="report.qmd")
    cells = [
        f"{LOAD}\nk = 3",
        "%%grok\nIs $`k` a prime?",
        "%grok export",
        "%%grok --cells 9\nMore, with\n```\na fence\n```",
        "%reset -f",
    ]

    for _ in range(2):
        kernel.send_comm("comm_open", "quarto_comm", {}, target_name="quarto_kernel_setup")
        assert not "".join(kernel.run(source, interactive=False).stderr for source in cells)

    assert [len(each.user_messages) for each in xai.requests] == [1, 2]
    assert "Some prose." in xai.requests[1].user_messages[1]


@pytest.mark.skipif(not shutil.which("quarto"), reason="It needs Quarto.")
def test_quarto_pays_once_and_replays_in_ci(xai, folder, monkeypatch):
    monkeypatch.setenv("QUARTO_PYTHON", sys.executable)
    report = folder / "report.qmd"
    report.write_text(f"---\ntitle: A report\n---\n\n{snippet('#| echo')}")

    # The first two share a kernel, which the third shuts down.
    for how in (["--execute-daemon", "20"], ["--execute-daemon", "20"], ["--no-execute-daemon"]):
        run(folder.parent, "quarto", "render", f"{folder.name}/report.qmd", *how)
    in_ci(folder, "quarto")

    page = (folder / "report.html").read_text("utf-8")
    assert "Answer 1" in page and "stderr" not in page and "widget" not in page
    report.write_text(report.read_text().replace("k = 3", "k = 4"))
    assert "the value of `k` changed" in in_ci(folder, "quarto", fails=True)
    assert len(xai.requests) == 1
