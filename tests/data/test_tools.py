"""Plain functions as tools."""

import pytest

from xaiws_jupyter.testing import Fault, Reply

TOOLS = '''
import pathlib, sys, threading, time
seen, offset = [], 0

def add(a: int, b: int = 1) -> int:
    """Add two numbers."""
    seen.append(threading.current_thread().name)
    print("adding", a, b)
    return a + b + offset

def attempt(what: str):
    return {
        "divide": lambda: 1 / 0,
        "exit": lambda: sys.exit(2),
        "lazy": lambda: iter([]),
        "long": lambda: list(range(10**5)),
        "path": lambda: pathlib.Path("notes.txt").resolve(),
        "ask": lambda: ask("Inner?"),
        "turn": lambda: ask("Inner?", session="default"),
        "wait": lambda: print("waiting", flush=True) or time.sleep(600),
    }[what]()

def hidden():
    seen.append("hidden")
'''
ADD = Reply(calls=[("add", {"a": 2})])


@pytest.fixture
def notebook(notebook):
    notebook.run(TOOLS)
    return notebook


def attempts(*kinds):
    return Reply(calls=[("attempt", {"what": kind}) for kind in kinds])


@pytest.mark.parametrize("source", ["%%grok --tool add\nSum?", "print(ask('Sum?', tools=[add]))"])
def test_parallel_calls_run_on_the_main_thread_and_print_in_their_cell(
    notebook, xai, replay, source
):
    xai.will_answer(Reply(calls=[("add", {"a": 1, "b": 2}), ("add", {"a": 5})]), ADD, "Done.")

    result = notebook.run(source)

    assert xai.requests[0].body["tools"][0]["description"] == "Add two numbers."
    assert xai.requests[-1].tool_results == ["3", "6", "3"]
    assert result.stdout.startswith("adding 1 2\nadding 5 1\nadding 2 1\n")
    assert "Done." in result.text + result.stdout
    assert notebook.run("print(seen)").stdout == f"{['MainThread'] * 3}\n"
    replay(notebook)


def test_bad_calls_and_exceptions_go_back_to_the_model(notebook, xai):
    bad = [("add", {"a": "two"}), ("add", "{oops"), ("add", {}), ("hidden", {})]
    xai.will_answer(Reply(calls=bad), attempts("divide", "exit", "lazy"), "Sorry.")

    assert notebook.run("%%grok --tool add,attempt\nTry.").text == "Sorry."

    causes = ["Expected `int`", "JSON object", "required", "no tool 'hidden'"]
    causes += ["ZeroDivisionError", "SystemExit", "use it up"]
    for result, cause in zip(xai.requests[-1].tool_results, causes, strict=True):
        assert result.startswith("Error: ") and cause in result
    assert notebook.kernel.value("seen") == "[]"


def test_a_long_result_is_shortened_and_a_returned_path_is_not_read(notebook, xai):
    (notebook.path.parent / "notes.txt").write_text("private")
    xai.will_answer(attempts("long", "path"), "Done.")
    result = notebook.run("%%grok --tool attempt\nTry.")
    long, path = xai.requests[-1].tool_results
    assert "more left out" in long and path == "./notes.txt"
    assert "The result of <code>attempt</code> was shortened" in result.markdown


def test_rounds_are_bounded(notebook, xai):
    xai.responder = lambda request: ADD
    notebook.run("%config Grok.max_tool_rounds = 3")
    result = notebook.run("%%grok --tool add -o answer\nSum?", fails=True)
    assert "after 3 rounds" in result.error and len(xai.requests) == 4
    assert notebook.kernel.value("len(seen), 'answer' in globals()") == "(3, False)"


def test_a_replay_runs_tools_again_and_a_pinned_one_runs_none(notebook, xai):
    xai.will_answer(ADD, "Three.", "Four.")
    notebook.run("%%grok --tool add\nSum?", id="sum")
    assert notebook.run(id="sum").stdout == "adding 2 1\n" and len(xai.requests) == 2

    notebook.run("offset = 1")
    assert notebook.run(id="sum").text == "Four."
    assert [each.tool_results for each in xai.requests[2:]] == [["4"]]

    notebook.save()
    notebook.run("offset = 2\n%config Grok.mode = 'replay'")
    assert "the result of the tool add changed" in notebook.run(id="sum", fails=True).error
    pinned = notebook.run("%%grok --tool add --pin\nSum?", id="sum")
    assert (pinned.text, pinned.stdout, len(xai.requests)) == ("Four.", "", 3)


def test_a_retry_never_repeats_a_finished_call(notebook, xai):
    cut_off = Reply(calls=[("add", {"a": 9})], fault=Fault.error("capacity"), fault_after=-1)
    xai.will_answer(cut_off, ADD, Fault.drop(), Fault.error("capacity"), "Three.")
    result = notebook.run("%%grok --tool add\nSum?")
    assert (result.text, result.stdout) == ("Three.", "adding 2 1\n")
    assert xai.requests[-1].tool_results == ["3"]


def test_an_interrupt_during_a_tool_stops_the_cell_and_leaves_no_turn(notebook, xai):
    xai.will_answer(attempts("wait"), "Yes.")
    running = notebook.send("%%grok --tool attempt\nWait.")
    notebook.kernel.until(lambda: "waiting" in running.stdout)
    notebook.kernel.interrupt()

    assert "Stopped" in notebook.kernel.wait(running).error
    assert notebook.run("%%grok\nStill there?").text == "Yes."
    assert xai.requests[-1].user_messages == ["Still there?"]


def test_a_tool_may_ask_but_not_in_the_conversation_that_called_it(notebook, xai, replay):
    xai.will_answer(attempts("ask", "turn"), "Inner.", "Outer.")
    assert notebook.run("%%grok --tool attempt\nTry.").text == "Outer."
    inner, refused = xai.requests[-1].tool_results
    assert inner == "Inner." and "cannot ask in the conversation that called it" in refused
    replay(notebook)


def test_the_tools_of_a_batch_run_on_the_main_thread_too(notebook, xai):
    def respond(request):
        return "".join(request.tool_results) or Reply(calls=[("add", request.user_messages[0])])

    xai.responder = respond
    result = notebook.run("""ask_each(['{"a": %d}' % n for n in range(20)], tools=[add])""")
    assert eval(result.text) == [str(n + 1) for n in range(20)]
    assert notebook.kernel.value("set(seen)") == "{'MainThread'}"
