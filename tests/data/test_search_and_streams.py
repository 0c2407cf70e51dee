"""`--web` and `--x`, and xAI's recorded streams of calls and searches."""

import json
import re
import threading
from pathlib import Path

import pytest

from xaiws_jupyter.testing import Reply

STREAMS = Path(__file__).parents[3] / "shared" / "streams"
needs_streams = pytest.mark.skipif(not STREAMS.is_dir(), reason="The recordings are not here.")
TOOLS = """
from typing import TypedDict
seen = []

class Step(TypedDict):
    name: str
    weight: int

def note(**arguments):
    seen.append(arguments)
    return "noted"

def ping(): return note()
def ping_empty(): return note()
def lookup_harbor_label(): return note()
def lookup_orchard_label(): return note()
def weather(latitude: str, longitude: str): return note(**locals())
def inspect_manifest(project: str, flags: dict, steps: list[Step], note: str):
    seen.append(locals())
    return "noted"
def join_labels(labels: list[str], separator: str): return note(**locals())
def escape_echo(text: str): return note(**locals())
"""


def events_of(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def output_of(path, kind):
    return [item for item in events_of(path)[-1]["response"]["output"] if item["type"] == kind]


def text_of(path):
    return output_of(path, "message")[-1]["content"][0]["text"]


def test_a_search_shows_progress_and_leaves_linked_sources(notebook, xai, replay):
    url, gate = "http://127.0.0.1/news", threading.Event()
    found = {"web_searches": ["rain"], "x_searches": ["snow"], "citations": [url]}
    xai.will_answer(Reply("Wet.", **found, gate=gate, gate_after=-1), Reply("Wet.", **found))

    running = notebook.send("%%grok --web --x\nWeather?")
    notebook.kernel.until(lambda: all(word in str(running.changes) for word in ("rain", "snow")))
    gate.set()
    notebook.kernel.wait(running)
    assert notebook.run("ask('Weather?', web=True, x=True)").text == "'Wet.'"

    searches = [{"type": "web_search"}, {"type": "x_search"}]
    assert [each.body["tools"] for each in xai.requests] == [searches] * 2
    assert f"]({url})" in running.markdown and "2 tool calls" in running.markdown
    replay(notebook)


@needs_streams
def test_every_recorded_function_call_runs_through_the_magic(notebook, xai, replay):
    notebook.run(TOOLS)
    flags = " ".join(f"--tool {name}" for name in re.findall(r"def (?!note)(\w+)", TOOLS))
    expected = []
    # The call with no arguments was recorded without an answer, so the next file follows it.
    for path in sorted(STREAMS.glob("function-*.jsonl")):
        xai.will_answer(Reply.recorded(path))
        expected += [json.loads(call["arguments"]) for call in output_of(path, "function_call")]
        if output_of(path, "message"):
            assert notebook.run(f"%%grok {flags}\nPlay {path.stem}.").text == text_of(path)

    assert len(expected) == 9
    assert json.loads(notebook.run("import json\nprint(json.dumps(seen))").stdout) == expected
    assert xai.requests[-1].tool_results == ["noted"] * 9
    replay(notebook)


@needs_streams
def test_every_recorded_search_is_cited_and_runs_no_function(notebook, xai, replay):
    paths = sorted(STREAMS.glob("*search*.jsonl"))
    names = {call["name"] for path in paths for call in output_of(path, "custom_tool_call")}
    notebook.run("seen = []\n" + "\n".join(f"def {n}(**_): seen.append(1)" for n in sorted(names)))
    flags = " ".join(f"--tool {name}" for name in sorted(names))
    for path in paths:
        xai.will_answer(Reply.recorded(path))
        result = notebook.run(f"%%grok --web --x {flags}\nPlay {path.stem}.")
        cited = output_of(path, "message")[-1]["content"][0]["annotations"]
        assert result.text == text_of(path)
        assert cited and all(f"]({each['url']})" in result.markdown for each in cited)

    assert names and len(xai.requests) == len(paths) == 3
    assert notebook.kernel.value("seen") == "[]"
    replay(notebook)
