"""`ask_each`: its shapes, its pool and its failures."""

import re
import threading

import pytest

from xaiws_jupyter.testing import Fault, Reply

pytestmark = pytest.mark.usefixtures("echo")


def progress_of(result):
    return [change["progress"] for change in result.changes if "progress" in change]


def test_results_take_the_shape_of_the_input_and_replay(notebook, xai, replay):
    result = notebook.run("""
import dataclasses, numpy, pandas, polars
assert ask_each(["a", "b"]) == ask_each(p for p in "ab") == ["A", "B"]
assert ask_each(numpy.array(["a", "b"])) == ["A", "B"]
labelled = pandas.Series(["c", "d", "e"], index=[7, 3, 7], name="word")
pandas.testing.assert_series_equal(ask_each(labelled), labelled.str.upper())
answers = ask_each(polars.Series("word", ["f", "g"]))
assert (answers.name, answers.to_list()) == ("word", ["F", "G"])

@dataclasses.dataclass
class Row:
    N: int

assert ask_each(pandas.Series(["1", "2"]), schema=int).dtype == "int64"
for library in (pandas, polars):
    assert ask_each(library.Series(['{"n": 1}']), schema=Row).to_list() == [Row(1)]
""")
    assert len(result.records) == 1 and len(xai.requests) == 15
    replay(notebook)


def test_empty_input_and_missing_values_ask_nothing(notebook, xai):
    result = notebook.run("""
import pandas, polars
assert ask_each([]) == []
assert ask_each(pandas.Series([], dtype=str)).empty and ask_each(polars.Series([])).is_empty()
assert ask_each([None, float("nan"), pandas.NA]) == [None] * 3
assert ask_each("a " + pandas.Series([None, "b"], dtype="string")).isna().tolist() == [True, False]
assert ask_each(polars.Series(["c", None])).to_list() == ["C", None]
""")
    assert [each.user_messages for each in xai.requests] == [["a b"], ["c"]]
    assert "3 rows had a missing value" in result.stderr


def test_what_is_not_a_sequence_of_prompts_is_refused(notebook, xai):
    notebook.run("import pandas")
    for prompts in ("'abc'", "{'a': 'b'}", "{'a', 'b'}", "pandas.DataFrame({'a': ['b']})", "3"):
        assert "a list or Series" in notebook.run(f"ask_each({prompts})", fails=True).error
    dry = notebook.run("ask_each([None, 'a', 'b'], dry_run=True)")
    assert "The first of 2 requests" in dry.stdout and xai.http_calls == []


def test_equal_prompts_get_their_own_answers_and_keep_them(notebook, xai, replay):
    xai.will_answer(*(Reply(f"name {n}", wait_s=(20 - n) / 200) for n in range(20)))
    first = notebook.run("ask_each(['Invent a name'] * 20)", id="names").text
    assert len(set(eval(first))) == 20
    assert notebook.run(id="names").text == first and len(xai.requests) == 20
    replay(notebook)


def test_repeated_prompts_are_pointed_out_while_the_batch_can_be_stopped(notebook, xai):
    gate = threading.Event()
    xai.responder = lambda request: Reply("a", gate=gate)
    running = notebook.send("ask_each(['a', 'b', 'a', None])")

    notebook.kernel.until(lambda: "Only 2 of the 3 prompts differ" in str(running.changes))

    gate.set()
    assert "differ" not in str(notebook.kernel.wait(running).outputs)


def test_the_pool_is_bounded_and_progress_shows_the_running_cost(notebook, xai):
    gate = threading.Event()
    xai.will_answer(*[Reply("a", cost_ticks=10**8)] * 4)
    xai.responder = lambda request: Reply("b", gate=gate)
    running = notebook.send("%config Grok.pool_size = 16\nask_each(map(str, range(100)))")
    xai.wait_for_requests(20)
    shown = {"done": 4, "failed": 0, "total": 100, "cost_usd": 0.04}.items()
    notebook.kernel.until(lambda: any(shown <= each.items() for each in progress_of(running)))
    assert len(xai.requests) == 20
    gate.set()

    assert len(eval(notebook.kernel.wait(running).text)) == 100
    assert xai.connections == 16


def test_a_rate_limit_holds_back_every_socket(notebook, xai):
    gate = threading.Event()
    xai.will_answer(
        Fault.error("rate_limit", "typed", retry_after_s=50), *[Reply("a", gate=gate)] * 3
    )
    notebook.run("%config Grok.pool_size = 4")
    running = notebook.send("ask_each(map(str, range(100)))")
    notebook.kernel.until(lambda: "Rate limit" in str(running.changes))
    gate.set()

    def settled():
        done = [each["done"] for each in progress_of(running)]
        return done.count(len(xai.requests) - 1) > 5

    notebook.kernel.until(settled)
    assert len(xai.requests) <= 4
    notebook.kernel.interrupt()
    assert "Stopped" in notebook.kernel.wait(running).error


def test_failed_rows_are_named_and_the_finished_ones_are_kept(notebook, xai, echo):
    refusal = Fault.error("moderation")
    xai.responder = lambda request: refusal if "bad" in request.user_messages else echo(request)
    notebook.run("import pandas\nrows = pandas.Series(['a', 'bad', 'c'], list('xyz'))")

    error = notebook.run("answers = ask_each(rows)", id="batch", fails=True).error
    assert "1 of 3 rows failed" in error and "Row y:" in error
    notebook.run(re.search(r"run `(.*)` next", error)[1])
    assert notebook.run("finished.dropna().to_dict()").text == "{'x': 'A', 'z': 'C'}"

    skipped = notebook.run("ask_each(rows, on_error='skip').isna().tolist()", id="batch")
    assert skipped.text == "[False, True, False]" and "Row y:" in skipped.stderr
    xai.responder = echo
    assert notebook.run("ask_each(rows).tolist()", id="batch").text == "['A', 'BAD', 'C']"
    assert [each.user_messages for each in xai.requests[3:]] == [["bad"]] * 2


def test_no_run_of_bad_rows_keeps_the_others_from_being_asked(notebook, xai, echo):
    refusal = Fault.error("moderation")
    xai.responder = lambda request: refusal if "bad" in request.user_messages else echo(request)
    result = notebook.run("""
odd = [" ", 5, b"x", "\\n", "$" + "`x` " + "y" * 2**22]
rows = ["bad"] * 60 + ["1"] + odd * 10 + ["no number"] * 60 + ["2"]
[answer for answer in ask_each(rows, schema=int, on_error="skip") if answer]
""")
    assert result.text == "[1, 2]" and "170 of 172 rows failed" in result.stderr


@pytest.mark.parametrize("step", [Fault.error("credits"), Fault.error("parameter"), "no number"])
def test_a_failure_that_every_row_would_meet_ends_the_batch(notebook, xai, step):
    xai.responder = lambda request: step
    source = "ask_each(map(str, range(1000)), schema=int, on_error='skip')"
    assert "The batch ended early" in notebook.run(source, fails=True).error
    assert len(xai.requests) < 64


def test_with_a_session_rows_are_turns_and_a_failure_ends_them(notebook, xai, replay):
    xai.will_answer("A", Fault.error("moderation"))
    notebook.run("ask_each(['a', 'b', 'c'], session='talk')", id="talk", fails=True)
    assert notebook.run(id="talk").text == "['A', 'B', 'C']"
    notebook.run("%%grok -s talk\nd")

    assert ["".join(each.user_messages) for each in xai.requests] == [
        "a",
        "ab",
        "ab",
        "abc",
        "abcd",
    ]
    replay(notebook)
