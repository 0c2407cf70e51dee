"""A batch that is stopped, killed or too large for its notebook."""

import json
import threading

import pytest

from xaiws_jupyter.testing import Fault, Reply

BATCH = "assert ask_each(f'r{n}' for n in range(80)) == [f'R{n}' for n in range(80)]"


@pytest.mark.parametrize("ending", ["interrupt", "kill", "kill before any save"])
def test_a_rerun_asks_only_for_what_is_missing(notebook, xai, echo, ending):
    never = threading.Event()
    notebook.run("%config Grok.pool_size = 16")
    xai.responder = lambda r: echo(r) if len(xai.requests) < 30 else Reply("late", gate=never)
    notebook.write(BATCH, id="batch")
    if ending == "kill":
        notebook.save()
    running = notebook.send(id="batch")
    xai.wait_for_requests(30 + 16)  # Each socket has finished a row and begun another.
    finished = {each.user_messages[0] for each in xai.requests[:30]}

    if ending == "interrupt":
        notebook.kernel.interrupt()
        notebook.kernel.until(lambda: "'stopping': True" in str(running.changes))
        notebook.kernel.interrupt()
        assert "Stopped: 30 of 80 rows finished" in notebook.kernel.wait(running).error
    else:
        notebook.restart()
        notebook.run(id="imports")
    xai.responder = echo
    notebook.run(id="batch")

    again = [each.user_messages[0] for each in xai.requests[46:]]
    assert sorted(again) == sorted({f"r{n}" for n in range(80)} - finished)


@pytest.mark.parametrize("stops", [1, 2])
def test_one_stop_lets_rows_in_flight_finish_and_two_abandon_them(notebook, xai, echo, stops):
    gate = threading.Event()
    xai.responder = lambda request: Reply(echo(request), gate=gate, cost_ticks=10**8)
    running = notebook.send(BATCH, id="batch")
    xai.wait_for_requests(16)
    notebook.kernel.interrupt()
    notebook.kernel.until(lambda: "'stopping': True" in str(running.changes))
    (gate.set if stops == 1 else notebook.kernel.interrupt)()

    kept = 16 if stops == 1 else 0
    assert f"Stopped: {kept} of 80 rows finished" in notebook.kernel.wait(running).error
    cost = notebook.run("%grok cost").stdout
    assert ("spent $0.1600" if kept else "The server reported $0.00. The other $0.04") in cost
    gate.set()
    notebook.run(id="batch")
    assert len(xai.requests) == 16 + 80 - kept


def test_more_rows_cost_only_the_new_ones(notebook, xai, echo):
    notebook.run("ask_each(['a', 'b'])", id="batch")
    assert notebook.run("ask_each(['c', 'b', 'a'])", id="batch").text == "['C', 'B', 'A']"
    assert len(xai.requests) == 3


def test_answers_over_1_mib_point_to_export_and_replay_from_it(notebook, xai, replay):
    def long(request):
        row = request.user_messages[0]
        return Reply(" ".join(f"{row}.{n * n}" for n in range(3_000)), chunk=10_000)

    xai.responder = long
    result = notebook.run("sum(map(len, ask_each(map(str, range(40)))))")
    assert int(result.text) > 2**20 and "%grok export" in result.stderr
    assert len(json.dumps(result.outputs)) < 2_000

    notebook.save()
    notebook.run("%grok export", id="export")
    notebook.delete("export")
    replay(notebook, notebook.path.with_suffix(".grok.jsonl"))


def test_skipped_rows_fail_again_in_replay_and_are_asked_again_otherwise(
    notebook, xai, echo, replay
):
    xai.will_answer(Fault.error("moderation"))
    notebook.run("%config Grok.pool_size = 1")
    batch = "print(ask_each(['same', 'same', 'other'], on_error='skip'))"
    first = notebook.run(batch, "batch")
    assert first.stdout == "[None, 'SAME', 'OTHER']\n"
    notebook.run("%grok export")
    replay(notebook)

    notebook.cell("batch").outputs = []
    notebook.save()
    notebook.restart(XAIWS_MODE="replay")
    exported = notebook.run_all()[-2]
    assert (exported.stdout, exported.stderr) == (first.stdout, first.stderr)

    notebook.save()
    notebook.restart(XAIWS_MODE="auto")
    assert notebook.run_all()[-2].stdout == "['SAME', 'SAME', 'OTHER']\n"
    assert len(xai.requests) == 4
