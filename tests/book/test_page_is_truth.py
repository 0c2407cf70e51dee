"""What the page shows is what is sent, and what replays."""

import copy
import os
import shutil
import threading

import nbformat
import pytest

from xaiws_jupyter.testing import Reply

from support.chat import ChatPage
from support.notebook import LOAD, nbval

pytestmark = pytest.mark.usefixtures("numbered")


@pytest.fixture(params=["ids", "lab"])
def notebook(request, xai, open_notebook):
    notebook = open_notebook(lab=request.param == "lab")
    notebook.run(LOAD, "load")
    return notebook


@pytest.fixture
def page(xai, open_notebook):
    page = open_notebook(lab=True)
    page.run(LOAD, "load")
    return page


def seen(xai):
    return xai.requests[-1].user_messages


def warnings_of(notebook, xai, source, id=None):
    gate = threading.Event()
    xai.will_answer(Reply("Early, late", gate=gate, gate_after=5))
    result = notebook.send(source, id)
    notebook.kernel.until(lambda: any(change["text"] for change in result.changes))
    gate.set()
    notebook.kernel.wait(result)
    return " ".join(each for change in result.changes for each in change.get("notices", ()))


def strip_and_renumber(notebook):
    """As nbstripout does by default."""
    for number, cell in enumerate(notebook.cells):
        cell.update(id=str(number), outputs=[])
    notebook.save()


@pytest.mark.parametrize("kernel", ["lives on", "is new"])
def test_discarded_work_is_not_sent(notebook, xai, kernel):
    notebook.run("%%grok\nPublic question", "a")
    notebook.run("print('public')", "print")
    notebook.save()
    notebook.run("%%grok\nSECRET", "a")
    notebook.run("print('SECRET')", "print")

    notebook.reopen()
    if kernel == "is new":
        notebook.restart()
        notebook.run(id="load")
    warnings = warnings_of(notebook, xai, "%%grok --cells 1\nNext")

    assert seen(xai)[0] == "Public question" and "public" in seen(xai)[1]
    assert "SECRET" not in str(xai.requests[-1].context)
    assert ("The file counts" in warnings) == (not notebook.lab)


def test_a_copys_answers_do_not_replace_the_originals(notebook, xai):
    notebook.run("%%grok\nOne", "a")
    original = notebook.save()
    notebook.run("%%grok --fresh\nOne", "a")
    notebook.write("%%grok\nOne", "a")
    notebook.path = original.with_name("copy.ipynb")
    notebook.save()

    notebook.path = original
    notebook.reopen()

    assert notebook.run_all()[-1].text == "Answer 1"


def test_a_pasted_cell_counts_at_once_with_its_values(page, xai, open_notebook):
    other = open_notebook("other.ipynb", lab=True)
    other.run(f"{LOAD}\nx = 'the real value'")
    other.run("%%grok\n$`x`", "theirs")
    other.save()

    page.cells.append(nbformat.from_dict(other.cell("theirs") | {"id": "pasted"}))
    page.run("%%grok\nNext")

    assert seen(xai) == ["the real value", "Next"]


def test_a_split_marks_the_cells_below_and_a_cleared_cell_does_not(page, xai):
    page.run("%%grok\nOne\nand a half", "a")
    page.run("%%grok\nTwo", "b")
    answered = page.cell("a").outputs
    page.cell("a").outputs = []
    page.save()
    page.restart()
    assert page.stale() == {}

    page.write("%%grok\nOne", "upper", before="a")
    page.cell("a").update(source="and a half", outputs=answered)

    assert page.stale() == {"b": "history"}


def test_touching_the_file_changes_nothing(notebook, xai):
    notebook.run("%%grok\nOld", "a")
    notebook.save()
    notebook.run("%%grok\nNew", "a")

    os.utime(notebook.path, (2e9, 2e9))
    notebook.run("%%grok\nNext")

    assert seen(xai) == ["New", "Next"]


@pytest.mark.parametrize("kept", ["export", "journal"])
def test_a_stripped_and_renumbered_notebook_has_its_history(notebook, xai, tmp_path, kept):
    notebook.run("import os; noise = os.urandom(4).hex()")
    notebook.run("%%grok\nOne")
    notebook.run("%%grok --pin\nTwo $`noise`")
    twins = [notebook.run("%%grok --no-history\nTwin").text for _ in "12"]
    if kept == "export":
        notebook.run("%grok export", "export")
        notebook.delete("export")
    strip_and_renumber(notebook)
    notebook.restart(**{"JUPYTER_DATA_DIR": tmp_path / "elsewhere"} if kept == "export" else {})
    notebook.run(id="0")

    notebook.run("%%grok\nNext", "next")

    assert xai.requests[-1].assistant_messages == ["Answer 1", "Answer 2"]
    notebook.delete("next")
    assert [each.text for each in notebook.run_all()[2:6]] == ["Answer 1", "Answer 2", *twins]
    assert len(xai.requests) == 5


def test_without_the_extension_the_live_view_says_what_it_assumed(xai, open_notebook):
    notebook = open_notebook()
    notebook.run(LOAD)
    notebook.run("%%grok\nOne", "a")
    notebook.write("%%grok\nTwo", "b")
    notebook.save()
    assert warnings_of(notebook, xai, None, "b") == ""
    notebook.run("%%grok\nOne again", "a")

    warnings = warnings_of(notebook, xai, "%%grok\nThree")

    assert "count as they last ran" in warnings and "counts as the last" in warnings


@pytest.mark.parametrize("first", ["%%grok", "%%grok --pin"])
def test_pin_keeps_only_the_cells_own_answer(notebook, xai, first):
    for month in ("January", "February"):
        notebook.run(f"x = {month!r}", "x")
        notebook.run(f"{first} --no-history --fresh\nDescribe $`x`", "a")
    notebook.run("x = 'March'", "x")

    notebook.run("%%grok --pin --no-history\nDescribe $`x`", "new")
    assert seen(xai) == ["Describe March"]
    notebook.delete("new")
    notebook.run("x = 'April'", "x")
    notebook.run("%%grok --pin --no-history\nDescribe $`x`", "newer")
    assert seen(xai) == ["Describe April"]


def test_a_pinned_chat_turn_replays_though_its_variable_is_gone(notebook, xai, tmp_path):
    notebook.run("x = 'the real value'", "x")
    chat = ChatPage(notebook)
    chat.ask("Describe $`x`")
    made = chat.request("insert", index=0)
    notebook.run("del x", "x")
    notebook.delete("x")

    assert notebook.run(made["source"], made["cell"]).text == "Answer 1"
    assert nbval(notebook.save(), folder=tmp_path / "ci").returncode == 0
    assert "`x` is not defined" in notebook.run("%%grok --pin\nOther $`x`", fails=True).error
    assert len(xai.requests) == 1


def test_an_answer_on_placeholders_is_asked_again_once_the_values_are_here(notebook, xai, tmp_path):
    notebook.run("x = 'the real value'")
    notebook.run("%%grok\n$`x`")
    notebook.save()
    notebook.restart(JUPYTER_DATA_DIR=tmp_path / "colleague")
    notebook.run(id="load")
    assert "placeholders" in notebook.run("%%grok\nNext", "b").markdown
    assert notebook.run(id="b").text == "Answer 2"
    assert nbval(notebook.save(), folder=tmp_path / "ci").returncode == 0

    assert "placeholders" not in notebook.run_all()[-1].markdown

    assert seen(xai) == ["the real value", "Next"]
    assert notebook.run_all()[-1].text == "Answer 3"


def test_a_tool_that_returns_to_an_older_result_replays_that_answer(page, xai):
    call = Reply(calls=[("look", {})])
    xai.will_answer(call, "One", "Two")
    page.run("def look(): return seen")
    for seen, said in [(1, "One"), (2, "Two"), (1, "One"), (2, "Two")]:
        page.run(f"seen = {seen}", "seen")
        assert page.run("%%grok --tool look\nLook", "a").text == said
    assert len(xai.requests) == 3


def test_a_record_that_lists_a_turn_many_times_counts_it_once(page, xai):
    page.run("%%grok\nOne", "a").records[0]["turns"] *= 1_000

    page.run("%%grok\nNext")

    assert [each.user_messages for each in xai.requests] == [["One"], ["One", "Next"]]


def test_a_copy_of_a_cleared_notebook_keeps_its_answers_and_its_chat(notebook, xai, open_notebook):
    notebook.run("%%grok\nOne", "a")
    ChatPage(notebook).ask("Two")
    for cell in notebook.cells:
        cell.outputs = []
    shutil.copy(notebook.save(), notebook.path.with_name("copy.ipynb"))

    copy = open_notebook("copy.ipynb", lab=notebook.lab)
    copy.run(id="load")

    assert (copy.run(id="a").text, ChatPage(copy).prompts) == ("Answer 1", ["Two"])


def test_a_reset_inside_a_cell_counts_where_it_ran(page, xai):
    page.run("from xaiws_jupyter import ask")
    page.run("ask('a', session='default')\n%grok reset\nask('b', session='default')")
    page.run("if False:\n    %grok reset")
    page.run("%%grok\nc")
    assert seen(xai) == ["b", "c"]

    page.run("if True:\n    %grok reset")
    page.run("%%grok\nd")
    assert seen(xai) == ["d"]


def test_a_page_of_another_protocol_is_refused_and_the_saved_file_counts(xai, open_notebook):
    notebook = open_notebook()
    notebook.run(LOAD)

    opening = notebook.kernel.send_comm("comm_open", "new", {"protocol": 99}, target_name="xaiws")
    notebook.kernel.until(lambda: any(m["msg_type"] == "comm_close" for m in opening.messages))

    status = notebook.kernel.run("%grok status", cellId="a", xaiws={"page": "new"}).stdout
    assert "from the saved file" in status


def test_a_cell_that_another_page_ran_counts_before_this_page_has_seen_it_end(xai, open_notebook):
    one = open_notebook(lab=True)
    source = "import xaiws_jupyter as x\nprint('Asking')\nx.ask('A', session='s')"
    one.run(source, "a")
    two = copy.copy(one)
    two._page, two._running = None, {}
    two.write("x.ask('B', session='s')", "b")
    two.tell_page()
    half_seen = {"id": "a", "cell_type": "code", "source": source, "blank": False, "running": True}
    two.tell_page(cells=[half_seen])

    two.run(id="b")

    assert xai.requests[-1].user_messages == ["A", "B"]
