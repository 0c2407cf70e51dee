"""VS Code's messages, as they were seen in the real editor, sent to a real kernel."""

import threading

import pytest

from xaiws_jupyter.testing import Fault, Reply

from support.agent import do, run_cell
from support.hosts import VSCodeNotebook
from support.notebook import LOAD, nbval

ASKING = 'from xaiws_jupyter import ask\nprint("before")\nx = ask("Hello?")\nprint("after")\nx'


@pytest.fixture
def editor(xai, folder, start_kernel):
    editor = VSCodeNotebook(folder / "study.ipynb", start_kernel)
    editor.write(LOAD, "load")
    editor.save()
    editor.run(id="load")
    return editor


@pytest.fixture
def reopened(editor):
    """Three answered cells, in a notebook that was saved, closed and opened again."""
    for word in ("first", "second", "third"):
        editor.run(f"%%grok\n{word}", word)
    editor.save()
    editor.reopen()
    editor.run(id="load")
    return editor


def sent(xai):
    return xai.requests[-1].user_messages


def updates(result):
    return [m["content"] for m in result.messages if m["msg_type"] == "update_display_data"]


def live_text(result):
    return "".join(each["data"].get("text/markdown", "") for each in updates(result))


def test_a_cell_that_asks_keeps_its_outputs_and_passes_nbval(editor, xai, tmp_path):
    xai.will_answer("Hi")

    for result in (editor.run(ASKING, "asking"), editor.run(id="asking")):
        assert (result.stdout, result.text, len(result.records)) == ("before\nafter\n", "'Hi'", 1)
        # On a change of metadata, the editor would put back a stale list of outputs.
        assert not any(each["metadata"] for each in updates(result))

    done = nbval(editor.save(), folder=tmp_path / "elsewhere")
    assert done.returncode == 0, done.stdout
    assert len(xai.requests) == 1


def test_a_display_with_no_plain_text_is_not_taken_for_a_record(editor, tmp_path):
    editor.run(f"display({{'text/html': '<b>Hi</b>'}}, raw=True)\n{ASKING}")

    done = nbval(editor.save(), folder=tmp_path / "elsewhere")

    assert done.returncode == 0, done.stdout


def test_a_failed_cell_keeps_its_error_and_its_earlier_answer(reopened, xai):
    xai.will_answer(Fault.error("moderation"))

    result = reopened.run("%%grok\nthird, edited", "third", fails=True)

    assert result.records[0]["earlier"]
    assert not any(each["metadata"] for each in updates(result))


def test_markdown_streams_and_no_widget_is_opened(editor, xai):
    gate = threading.Event()
    xai.will_answer(Reply("Some **bold** words, and more " * 3, gate=gate, gate_after=12))
    editor.restart()

    results = editor.run_hidden(LOAD), editor.run(id="load"), editor.send("%%grok\nHello")
    editor.kernel.until(lambda: "Some" in live_text(results[-1]))
    gate.set()

    assert not editor.kernel.wait(results[-1]).error
    assert not [m for each in results for m in each.messages if m["msg_type"].startswith("comm")]


@pytest.mark.parametrize(
    ("id", "number", "above"), [("first", 2, []), ("third", 4, ["first", "second"])]
)
def test_an_unsaved_edit_takes_its_cells_place_and_says_so(reopened, xai, id, number, above):
    result = reopened.run("%%grok\nWholly new words", id)

    assert sent(xai) == [*above, "Wholly new words"]
    assert f"an edit of cell {number} " in live_text(result)


def test_cells_below_an_unsaved_edit_follow_it(reopened, xai):
    reopened.run("%%grok\nfirst edited", "first")
    reopened.run_hidden("dir()")

    result = reopened.run(id="second")

    assert sent(xai) == ["first edited", "second"]
    assert "an edit of" not in live_text(result)


def test_a_new_cell_counts_as_the_last_until_it_is_saved(reopened, xai):
    result = reopened.run("%%grok\nfirst again", "new", before="second")
    assert sent(xai) == ["first", "second", "third", "first again"]
    assert "counts as the last" in live_text(result)

    reopened.save()
    result = reopened.run("%%grok\nbetween", "new")

    assert sent(xai) == ["first", "between"]
    assert "counts as" not in live_text(result)


def test_an_edit_is_known_by_its_words_once_cells_have_shifted(reopened, xai):
    reopened.write("A note", before="first", markdown=True)
    reopened.write("y = 1", before="first")
    reopened.save()
    reopened.restart()
    reopened.run(id="load")

    reopened.run("%%grok\nsecond edited", "second")

    assert sent(xai) == ["first", "second edited"]


def test_a_save_corrects_a_wrong_guess(reopened, xai):
    reopened.cells.append(reopened.cells.pop(1))
    reopened.save()
    reopened.restart()
    reopened.run(id="load")
    reopened.run("%%grok\nOther words", "first")
    assert sent(xai) == ["Other words"]

    reopened.save()
    reopened.run("%%grok\nMore words", "first")

    assert sent(xai) == ["second", "third", "More words"]


def test_a_cell_stays_known_through_an_edit_and_an_automatic_save(reopened, xai):
    reopened.run(id="second")
    reopened.write("%%grok\nsecond, half", "second")
    reopened.save()

    result = reopened.run("%%grok\nOther words", "second")

    assert sent(xai) == ["first", "Other words"]
    assert "counts as" not in live_text(result)


def test_a_kernel_that_outlives_the_editor_follows_the_new_handles(reopened, xai):
    reopened.run("%%grok\nopening", before="first")
    reopened.save()
    reopened.run_all()
    reopened.save()
    reopened.reopen(restart=False)

    reopened.run(id="second")
    reopened.run("%%grok\nfirst edited", "first")

    assert sent(xai) == ["opening", "first edited"]


def test_equal_cells_are_told_apart_by_their_handles(editor, xai):
    ids = [editor.write(f"%%grok\n{prompt}") for prompt in ["go on", *"abcdefg", "go on"]]
    xai.will_answer(*"123456789")
    editor.run_all()
    editor.save()
    editor.reopen()
    editor.run(id="load")

    assert [editor.run(id=id).text for id in (ids[-1], ids[0])] == ["9", "1"]
    assert len(xai.requests) == 9


def test_a_file_written_by_another_program_replays(reopened, xai):
    reopened.run_all()
    for cell in reopened.cells:
        cell.execution_count, cell.outputs = None, []
    reopened.save()
    reopened.reload()

    reopened.run_all()

    assert len(xai.requests) == 3


def test_an_automatic_save_during_a_run_loses_no_turn(editor, xai):
    editor.run('from xaiws_jupyter import ask\nprint(1)\nask("first", session="default")', "a")
    del editor.cell("a").outputs[1:]
    editor.write("%%grok\nsecond", "b")
    editor.save()

    editor.run(id="b")

    assert sent(xai) == ["first", "second"]


def test_fix_finds_a_failure_from_before_the_save_and_offers_a_cell(editor, xai):
    editor.run("1 / 0", fails=True)
    editor.run("y = 2")
    editor.save()
    xai.will_answer("```python\n1 / 1\n```")

    result = editor.run("%grok fix")

    assert "ZeroDivisionError" in sent(xai)[0]
    assert result.new_cells == ["1 / 1"]


def test_the_agent_asks_by_input_and_offers_a_cell(editor, xai):
    xai.will_answer(run_cell("y = 6 * 7"), "It is 42.")

    result = do(editor, "%%grok --do\nMultiply.", "y")

    assert (result.text, result.new_cells) == ("It is 42.", ["y = 6 * 7"])
    assert not any(each["metadata"] for each in updates(result))
