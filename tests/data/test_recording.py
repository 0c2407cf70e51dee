"""`with recording(path):` in scripts, threads, worker processes and notebooks."""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from xaiws_jupyter import InputError, ReplayMiss, ask, ask_each, recording
from xaiws_jupyter.testing import Fault, Reply

SCRIPT = """
import sys, xaiws_jupyter
from xaiws_jupyter import ask, ask_each

with xaiws_jupyter.recording("étude 1.grok.jsonl"):
    print(ask("Name?"), ask("Name?"), ask_each("Say $`n`", {"n": range(int(sys.argv[1]))}))
assert "IPython" not in sys.modules
"""
POOL = """
import multiprocessing, sys
from xaiws_jupyter import ask, recording

if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool, recording("pool.jsonl"):
        print(pool.map(ask, "abcdef", chunksize=1))
"""


@pytest.fixture(autouse=True)
def numbered(xai):
    """No two answers are the same."""
    xai.responder = lambda request: f"{request.user_messages[-1]}#{len(xai.requests)}"
    return xai.responder


@pytest.fixture
def path(folder):
    return folder / "study.grok.jsonl"


def run(folder, source, *arguments, **env):
    (folder / "script.py").write_text(source, encoding="utf-8")
    command = [sys.executable, "script.py", *arguments]
    return subprocess.run(command, cwd=folder, env=os.environ | env, capture_output=True, text=True)


def test_a_script_pays_once_and_replays_with_no_key(xai, folder):
    first = run(folder, SCRIPT, "3")
    assert first.stdout.startswith("Name?#0 Name?#1 ['Say 0#") and not first.stderr
    saved = (folder / "étude 1.grok.jsonl").read_bytes()

    assert run(folder, SCRIPT, "3", XAIWS_MODE="replay", XAI_API_KEY="").stdout == first.stdout
    assert run(folder, SCRIPT, "3").stdout == first.stdout
    assert (folder / "étude 1.grok.jsonl").read_bytes() == saved and len(xai.requests) == 5

    assert "has no answer to this call" in run(folder, SCRIPT, "4", XAIWS_MODE="replay").stderr
    assert run(folder, SCRIPT, "4").stdout.startswith(first.stdout[:-2]) and len(xai.requests) == 6


def test_a_killed_script_keeps_its_finished_rows(xai, folder, numbered):
    never = threading.Event()
    xai.responder = lambda r: numbered(r) if len(xai.requests) < 22 else Reply("late", gate=never)
    (folder / "script.py").write_text(SCRIPT, encoding="utf-8")
    env = os.environ | {"XAIWS_POOL_SIZE": "4"}
    with subprocess.Popen([sys.executable, "script.py", "40"], cwd=folder, env=env) as script:
        xai.wait_for_requests(22 + 4, timeout_s=120)
        script.kill()

    xai.responder = numbered
    assert run(folder, SCRIPT, "40").returncode == 0 and len(xai.requests) == 42 + 4


@pytest.mark.parametrize("method", ["spawn", *["fork"] * hasattr(os, "fork")])
def test_worker_processes_record_too(xai, folder, method):
    first = run(folder, POOL, method).stdout
    assert "f#" in first and run(folder, POOL, method).stdout == first and len(xai.requests) == 6


def test_equal_calls_in_workers_each_have_their_own_answer(xai, folder):
    script = POOL.replace('pool.map(ask, "abcdef", chunksize=1)', '*pool.map(ask, "a" * 12, 1)')
    first, again = (run(folder, script, "spawn").stdout.split() for _ in range(2))
    assert len(set(first)) == len(xai.requests) == 12 and sorted(again) == sorted(first)


def test_threads_use_their_own_block_or_else_the_latest(xai, folder):
    def label(name):
        with recording(folder / name):
            return ask(name)

    def study():
        with recording(folder / "outer"), ThreadPoolExecutor(4) as pool:
            return [*pool.map(label, "ab")], [*pool.map(ask, "cde")]

    assert study() == study() and len(xai.requests) == 5
    assert [len((folder / name).read_text().splitlines()) for name in ("a", "b", "outer")] == [
        1,
        1,
        3,
    ]
    assert ask("c") != ask("c")


def test_turns_tools_and_failed_rows_replay(xai, path, numbered, monkeypatch):
    def look_up(topic: str) -> str:
        return "facts"

    def study():
        with recording(path):
            table = ask_each(["fine", "bad"], on_error="skip", details=True)
            turns = [ask(prompt, session="talk") for prompt in ("One", "Two")]
            return table.to_json(date_format="iso"), turns, ask("Use it", tools=[look_up])

    def respond(request):
        if request.body.get("tools") and not request.tool_results:
            return Reply(calls=[("look_up", {"topic": "x"})])
        return Fault.error("moderation") if "bad" in request.user_messages else numbered(request)

    xai.responder = respond
    first = study()
    assert "usage guidelines" in first[0] and xai.requests[3].user_messages == ["One", "Two"]
    monkeypatch.setenv("XAIWS_MODE", "replay")
    assert study() == first and len(xai.requests) == 6


def test_fresh_adds_an_answer_which_then_stands(xai, path):
    def asked(**flags):
        with recording(path):
            return ask("Hi", **flags)

    assert [asked(), asked(fresh=True), asked()] == ["Hi#0", "Hi#1", "Hi#1"]
    assert len(path.read_text().splitlines()) == 2


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
        lambda data: data.rstrip(),
        lambda data: data + data[:50],
    ],
    ids=["BOM and CRLF", "no last newline", "torn last line"],
)
def test_a_file_that_was_edited_or_cut_is_still_added_to(xai, path, spoil):
    def study(*prompts):
        with recording(path):
            return ask_each(prompts)

    study("a")
    path.write_bytes(spoil(path.read_bytes()))
    assert study("a", "b") == study("a", "b") == ["a#0", "b#1"]


def test_a_path_that_cannot_be_used_is_refused_before_any_request(xai, folder, monkeypatch):
    (folder / "data.csv").write_text("text,label\n")
    (folder / "dangling").symlink_to(folder / "gone" / "file")
    for bad, expected in {
        folder: "not a regular file",
        folder / "no" / "such.jsonl": "folder does not exist",
        folder / "data.csv": "is not a recording",
        folder / "dangling": "cannot be written",
        None: "the path of a file",
    }.items():
        with pytest.raises(InputError, match=expected), recording(bad):
            ask("Hi")
    assert (folder / "data.csv").read_text() == "text,label\n" and not xai.http_calls

    monkeypatch.setenv("XAIWS_MODE", "replay")
    with pytest.raises(ReplayMiss, match="does not exist"), recording(folder / "new.jsonl"):
        ask("Hi")
    with pytest.raises(ReplayMiss, match=r"xaiws_jupyter\.recording\(path\)"):
        ask("Hi")


def test_notebooks_and_scripts_read_each_others_files(notebook, xai, path, folder):
    shown = notebook.run("print(ask_each('Say $`n`', {'n': [1, 1, 2]}))").stdout
    notebook.run("%grok export")
    with recording(path):
        assert f"{ask_each('Say $`n`', {'n': [1, 1, 2]})}\n" == shown
    with recording(folder / "script.jsonl"):
        answer = ask("From a script")

    notebook.run("%grok import script.jsonl")
    assert notebook.run("ask('From a script')").text == repr(answer) and len(xai.requests) == 4

    inside = notebook.run("import xaiws_jupyter\nwith xaiws_jupyter.recording('in'): ask('Inside')")
    assert not inside.records
    assert json.loads((folder / "in").read_text())["answers"][0]["calls"][0]["text"] == "Inside#4"


def test_the_example_study_runs_as_a_script_with_no_key(xai):
    study = Path(__file__).parents[2] / "notebooks" / "study.py"
    env = os.environ | {"XAI_API_KEY": "", "XAIWS_MODE": "replay"}
    printed = subprocess.run(
        [sys.executable, study], env=env, capture_output=True, text=True
    ).stdout

    cells = json.loads(study.with_suffix(".ipynb").read_bytes())["cells"]
    saved = ["".join(each.get("text", "")) for cell in cells for each in cell.get("outputs", ())]
    assert printed in saved and "xaiws-simulator" in printed and not xai.http_calls
