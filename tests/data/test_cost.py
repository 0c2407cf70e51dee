"""`%grok cost`, the spending cap and `%grok models`."""

import json
import re

from xaiws_jupyter.testing import Fault, Reply

CENT = 10**8


def rows_of(result):
    return [re.split(r"\s{2,}", line) for line in result.stdout.splitlines()]


def test_cost_is_told_by_cell_and_model_with_what_was_saved(notebook, xai):
    assert "no call yet" in notebook.run("%grok cost").stdout
    xai.will_answer(*(Reply("a", cost_ticks=n * CENT, model="grok-4.7") for n in (1, 2)))
    xai.responder = lambda request: Reply("b", cost_ticks=5 * CENT, model="grok-4.3")
    notebook.run("%%grok\nFirst " + "long " * 2_000, id="first")
    notebook.run("%%grok\nSecond")
    notebook.run("ask_each('abc'.split('b'))")
    notebook.run("ask('Size?', schema=int)", fails=True)
    notebook.run(id="first")

    result = notebook.run("%grok cost")

    assert [(row[0][:6], *row[1:4], row[-1]) for row in rows_of(result)[1:7]] == [
        ("First ", "grok-4.7", "1", "1", "$0.0100"),
        ("Second", "grok-4.7", "1", "0", "$0.0200"),
        ("ask_ea", "grok-4.3", "2", "0", "$0.1000"),
        ("ask('S", "grok-4.3", "1", "0", "$0.0500"),
        ("All ce", "grok-4.7", "2", "1", "$0.0300"),
        ("All ce", "grok-4.3", "3", "0", "$0.1500"),
    ]
    assert "has spent $0.1800. Replays saved $0.0100" in result.stdout
    assert float(re.search(r"cache saved about \$([\d.]+)", result.stdout)[1]) > 0


def test_the_cap_stops_the_next_request_but_no_replay(notebook, xai):
    xai.responder = lambda request: Reply("a", cost_ticks=CENT)
    notebook.run("%config Grok.max_cost_usd = 0.035\n%config Grok.pool_size = 1")
    notebook.run("%%grok\nFirst", id="first")

    error = notebook.run("ask_each(list('abcdef'), on_error='skip')", id="rows", fails=True).error
    assert "spending cap of $0.035" in error and len(xai.requests) == 4
    for source in ("%%grok\nMore", "ask('More')"):
        assert "spending cap" in notebook.run(source, fails=True).error
    assert notebook.run(id="first").text == "a" and len(xai.requests) == 4

    notebook.run("%config Grok.max_cost_usd = 1")
    notebook.run(id="rows")
    assert len(xai.requests) == 7


def test_the_cap_also_ends_a_loop_of_tool_calls(notebook, xai):
    xai.responder = lambda request: Reply(calls=[("ping", {})], cost_ticks=CENT)
    notebook.run("%config Grok.max_cost_usd = 0.02\ndef ping(): ...")
    assert "spending cap" in notebook.run("%%grok --tool ping\nGo.", fails=True).error
    assert len(xai.requests) == 2


def test_models_are_listed_by_the_server_and_never_in_replay_mode(notebook, xai):
    assert {row[0] for row in rows_of(notebook.run("%grok models"))} > xai.models.keys()
    notebook.run("%config Grok.mode = 'replay'")
    assert "never connects" in notebook.run("%grok models", fails=True).error
    assert len(xai.http_calls) == 1


def test_a_cell_that_was_reused_is_listed_by_what_it_asked(notebook):
    notebook.run("%%grok\nWhat it asked", id="scratch")

    assert rows_of(notebook.run("%grok cost", id="scratch"))[1][0] == "What it asked"


def test_an_answer_with_no_price_is_not_passed_off_as_free(notebook, xai):
    answer = {"type": "message", "content": [{"type": "output_text", "text": "Hi"}]}
    ending = {"model": "local", "output": [answer], "usage": {"input_tokens": 9}}
    xai.will_answer(Fault.frame(json.dumps({"type": "response.completed", "response": ending})))
    notebook.run("%config Grok.max_cost_usd = 1")

    assert "the spending cap did not count" in notebook.run("%%grok\nHello").markdown
    assert "leave out 1 request with no known price" in notebook.run("%grok cost").stdout
