"""nbval, papermill, nbclient and nbconvert."""

import json
import os
import subprocess
import sys

import pytest
from nbformat import from_dict

from support.notebook import LOAD, nbval

pytestmark = pytest.mark.usefixtures("numbered")


@pytest.mark.parametrize("runner", ["papermill", "nbclient", "nbconvert"])
def test_other_runners_replay_and_what_they_write_replays_too(
    notebook, xai, runner, tmp_path, monkeypatch
):
    notebook.run("%%grok\nOne")
    notebook.write("A note", markdown=True)
    notebook.run("%%grok\nTwo")
    notebook.run("from xaiws_jupyter import ask_each\nprint(ask_each(['a', 'b', 'a']))")
    path = notebook.save()
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "empty"))
    monkeypatch.setenv("XAIWS_MODE", "replay")
    command = {
        "papermill": ["papermill", path.name, "out.ipynb"],
        "nbclient": ["jupyter", "execute", path.name, "--output", "out.ipynb"],
        "nbconvert": [
            "nbconvert",
            "--execute",
            "--to",
            "notebook",
            path.name,
            "--output",
            "out.ipynb",
        ],
    }[runner]

    subprocess.run([sys.executable, "-m", *command], cwd=path.parent, check=True)

    checked = nbval(path.with_name("out.ipynb"), folder=tmp_path / "ci")
    assert checked.returncode == 0, checked.stdout
    assert len(xai.requests) == 5
    assert not (tmp_path / "empty" / "xaiws").exists()


def test_nbval_fails_the_cell_whose_prompt_changed(notebook, xai, tmp_path):
    notebook.run("%%grok\nOne", "a")
    notebook.run("%%grok\nTwo", "b")
    notebook.write("%%grok\nTwo!", "b")

    checked = nbval(notebook.save(), folder=tmp_path / "ci")

    assert "1 failed, 2 passed" in checked.stdout
    assert "the prompt changed" in checked.stdout
    assert len(xai.requests) == 2


def test_reports_about_one_machine_pass_nbval_and_are_live_elsewhere(notebook, xai, tmp_path):
    notebook.run("%%grok\nOne")
    notebook.run("%%grok --dry-run\nTwo")
    for command in ("status", "cost", "models", "help"):
        notebook.run(f"%grok {command}", command)
    notebook.write("%grok login", "login")
    notebook.cell("login").outputs = [
        from_dict({"output_type": "stream", "name": name, "text": "As JupyterLab saved it\n"})
        for name in ("stdin", "stdout")
    ]
    notebook.cell("help").outputs[0].text = "As an earlier release worded it\n"

    checked = nbval(notebook.save(), folder=tmp_path / "ci")

    assert checked.returncode == 0, checked.stdout
    notebook.restart(XAIWS_MODE="replay")
    notebook.run(id="load")
    assert "no call yet" in notebook.run(id="cost").stdout
    notebook.restart(XAIWS_MODE="auto", XAI_API_KEY=None)
    notebook.run(id="load")
    keyless = notebook.run(id="models")
    assert "grok-4.7" in keyless.stdout and "was saved" in keyless.stderr


@pytest.mark.parametrize("runner", ["papermill", "jupyter execute"])
def test_a_runner_that_names_no_notebook_pays_once_for_what_was_not_saved(
    notebook, xai, open_notebook, runner, home
):
    other = open_notebook("other.ipynb")
    other.run(LOAD)
    other.run("%%grok\nElsewhere")
    other.save()
    notebook.run("%%grok\nSaved")
    notebook.write("%%grok\nThe news tonight")
    notebook.save()
    named = ["study.ipynb", "other"]
    if runner == "papermill":
        named = ["study.ipynb", "out.ipynb", "-p", "n", "1", "--cwd", home]
    command = [sys.executable, "-m", *runner.split(), *named]
    env = os.environ | {"PWD": str(notebook.path.parent)}

    for _ in range(2):
        subprocess.run(command, cwd=notebook.path.parent, env=env, check=True)

    assert [each.user_messages for each in xai.requests[2:]] == [["Saved", "The news tonight"]]


def test_papermill_is_found_behind_a_launcher_as_in_a_windows_venv(notebook, xai, home):
    launch = "import subprocess, sys; subprocess.run([sys.executable, *sys.argv[1:]])"
    argv = [sys.executable, "-c", launch, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    spec = home / "data" / "kernels" / "launched" / "kernel.json"
    spec.parent.mkdir(parents=True)
    spec.write_text(json.dumps({"argv": argv, "display_name": "Launched", "language": "python"}))
    notebook.run("%%grok\nOne")
    command = [
        sys.executable,
        "-m",
        "papermill",
        notebook.save().name,
        "out.ipynb",
        "-k",
        "launched",
    ]

    subprocess.run(command, cwd=notebook.path.parent, check=True)

    assert len(xai.requests) == 1
