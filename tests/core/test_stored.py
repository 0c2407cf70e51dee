"""Stored-response continuation, through a real kernel."""

import asyncio
import threading

import pytest

from xaiws_jupyter.policy.continuation import Position, choose_start, next_checkpoint
from xaiws_jupyter.policy.items import Prefix, message
from xaiws_jupyter.testing import Fault, Reply

from support.loop_corpus import novel_text
from support.talk import calling, midway, until, write_json

FULL, UNSTORED = "full", "unstored"


@pytest.fixture(autouse=True)
def opted_in(home):
    write_json(home / "config" / "xaiws.json", {"storeResponses": True})


def how(request):
    """How many items followed the reference, if there was one."""
    if "previous_response_id" in request.body:
        return len(request.body["input"])
    return FULL if request.body["store"] else UNSTORED


@pytest.fixture
def say(xai, notebook):
    """Runs a cell, checks that the model saw exactly the cells above, and says how it was sent."""

    def run(prompt, id=None, flags=""):
        before, id = len(xai.requests), id or f"cell-{len(notebook.cells)}"
        notebook.run(f"%%grok {flags}\n{prompt}", id=id)
        cells = notebook.cells[: notebook.cells.index(notebook.cell(id)) + 1]
        above = [c for c in cells if c.source.startswith("%%grok") and "-s " not in c.source]
        assert xai.requests[-1].user_messages == [c.source.partition("\n")[2] for c in above]
        return [how(request) for request in xai.requests[before:]]

    return run


@pytest.mark.parametrize("repeat_ids", [True, "cycle", False])
def test_a_chain_survives_idle_close_reconnect_and_restart(xai, notebook, say, repeat_ids):
    xai.repeat_ids = repeat_ids
    assert [say("1", flags="--system Terse") for _ in range(3)] == [[FULL], [1], [1]]

    # The checkpoint is a socket's first reply, so every turn since then goes again.
    xai.drop_connections()
    assert say("2", flags="--system Terse") == [5]

    notebook.run("%config Grok.idle_timeout_ms = 1")
    assert say("3", flags="--system Terse") == [1]
    asyncio.run(until(lambda: xai.open_connections == 0))
    assert say("4", flags="--system Terse") == [3]

    notebook.save()
    notebook.restart()
    notebook.run(id="load")
    assert "stored by xAI, checkpoint of 13 items" in notebook.run("%grok status").stdout
    assert say("5", flags="--system Terse") == [1]
    assert say("6", flags="--system Chatty") == [FULL]
    assert not any(request.rejected for request in xai.requests)


@pytest.mark.parametrize("repeat_ids", [True, "cycle"])
def test_an_edit_never_continues_from_an_old_id(xai, say, repeat_ids):
    xai.repeat_ids = repeat_ids
    for name in "abcd":
        say(name, id=name)

    assert say("B", id="b") == [FULL]
    assert say("C", id="c") == [1]
    xai.drop_connections()
    assert say("D", id="d") == [3]
    assert say("D again", id="d") == [FULL]
    xai.drop_connections()
    assert say("e") == [1]


def test_a_replay_starts_from_the_checkpoint_and_a_lost_reference_from_nothing(xai, say):
    say("1"), say("2")
    xai.will_answer(Fault.drop())
    assert say("3") == [1, 3]

    xai.forget_stored()
    assert say("4") == [1, FULL]
    assert say("5") == [1]

    xai.will_answer(
        Fault.drop(), Fault.error("lost_id", "typed", variant=1), Fault.error("capacity")
    )
    assert say("6") == [1, 3, FULL, FULL]
    xai.will_answer(midway(Fault.drop()))
    assert say("7") == [1, FULL]


def test_a_turn_with_no_whole_stored_ending_breaks_the_chain(xai, notebook, say):
    say("1")
    xai.will_answer(Reply("Never", gate=threading.Event(), gate_after=2))
    stopped = notebook.send("%%grok\n2", id="two")
    xai.wait_for_requests(2)
    notebook.kernel.interrupt()
    assert notebook.kernel.wait(stopped).error
    assert say("2", id="two") == [FULL]

    xai.will_answer(calling(text="Cut", incomplete="max_time_limit"))
    assert (say("3"), say("4")) == ([1], [FULL])
    xai.will_answer(Reply("Cut", incomplete="max_output_tokens"))
    assert (say("5"), say("6")) == ([1], [1])


def test_too_large_to_store_keeps_the_output_and_stops_storing_until_compaction(xai, notebook, say):
    say("1")
    xai.will_answer(Reply("Kept whole", fault=Fault.error("storage"), fault_after=-1))
    assert say("2") == [1]
    assert say("3") == [UNSTORED] and xai.requests[-1].assistant_messages[1] == "Kept whole"
    assert "not stored" in notebook.run("%grok status").stdout

    notebook.save()
    notebook.restart()
    notebook.run(id="load")
    assert say("4") == [UNSTORED]

    xai.will_answer("Summary", "Stored again", Fault.error("storage"))
    for cell in ("%grok compact", "%%grok\n5", "%%grok\n6"):
        notebook.run(cell)
    assert [how(request) for request in xai.requests[-4:]] == [UNSTORED, FULL, 1, UNSTORED]


def test_the_cutoff_counts_reported_usage_plus_what_follows(xai, notebook, say):
    notebook.run("%config Grok.max_stored_context_tokens = 2_000")
    notebook.run("def look_up(topic: str):\n    return 'word ' * 1_000")
    xai.will_answer(Reply("Small", context_tokens=900), calling(context_tokens=1_000))
    say("1")
    assert say("2", flags="--tool look_up") == [1, UNSTORED]

    # Usage, where there is some, counts for more than the size of the history.
    notebook.run("%config Grok.max_stored_context_tokens = 20_000")
    xai.will_answer(*(Reply("Fine", context_tokens=tokens) for tokens in (3_000, 20_000)))
    assert [say(novel_text(100_000)), say("4"), say("5")] == [[UNSTORED], [FULL], [UNSTORED]]

    notebook.run("%grok compact")
    notebook.run("%%grok\n6")
    assert how(xai.requests[-1]) == FULL


def test_each_conversation_has_its_own_chain_and_a_one_off_has_none(xai, notebook, say):
    say("1")
    notebook.run("%%grok -s side\nA")
    assert say("2") == [1]
    notebook.run("%%grok -s side\nB")
    assert (how(xai.requests[-1]), xai.requests[-1].user_messages) == (1, ["A", "B"])

    notebook.run("%%grok --no-history\nAlone")
    assert how(xai.requests[-1]) == UNSTORED


def test_a_chain_goes_on_over_http_but_not_at_another_url(xai, notebook, say):
    say("1")
    notebook.run(f"%config Grok.url = {xai.http_url!r}")

    assert [say("2"), say("3"), say("4")] == [[FULL], [1], [1]]


def test_nothing_is_stored_without_a_notebook(xai, start_kernel):
    kernel = start_kernel()
    for cell in ("%load_ext xaiws_jupyter", "%%grok\nOne", "%%grok\nTwo"):
        kernel.run(cell)

    assert [how(request) for request in xai.requests] == [UNSTORED] * 2


def test_a_checkpoint_expires_after_30_days_and_moves_only_to_a_new_id():
    items = [message("user", "1"), message("user", "2")]
    old, new = (Position(id, Prefix.of(items[:1]), "here", saved_at=0) for id in "ab")

    def start(days):
        now = days * 86_400
        return choose_start(items, None, old, socket_has_stored=False, scope="here", now=now)

    assert (start(29).position, start(30).position) == (old, None)
    assert next_checkpoint(old, new, first_on_socket=True, id_is_new=True) == new
    assert next_checkpoint(old, new, first_on_socket=True, id_is_new=False) == old
