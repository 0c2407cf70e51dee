"""A cell's history is the cells above it, as they now stand."""

import contextlib
import sqlite3

import pytest

from support.notebook import LOAD


@pytest.fixture(params=["ids", "lab"])
def notebook(request, xai, open_notebook):
    notebook = open_notebook(lab=request.param == "lab")
    notebook.run(LOAD, "load")
    return notebook


def ask(notebook, *prompts, flags=""):
    for prompt in prompts:
        notebook.run(f"%%grok {flags}\n{prompt}", prompt)


def seen(xai):
    return xai.requests[-1].user_messages


def test_editing_deleting_and_inserting_cells_changes_the_history(notebook, xai):
    ask(notebook, "a", "b", "c")

    notebook.run("%%grok\nb2", "b")
    assert seen(xai) == ["a", "b2"]
    notebook.run(id="c")
    assert seen(xai) == ["a", "b2", "c"]

    notebook.delete("a")
    notebook.write("%%grok\nbetween", "between", before="c")
    if not notebook.lab:
        notebook.save()
    notebook.run(id="between")
    assert seen(xai) == ["b2", "between"]
    ask(notebook, "d")
    assert seen(xai) == ["b2", "between", "c", "d"]


def test_a_cell_that_fails_or_stops_being_a_prompt_leaves_no_ghost(notebook, xai):
    ask(notebook, "a", "b", "c", "d")

    notebook.run("x = 1", "a")
    notebook.run("%%grok\n$`missing`", "b", fails=True)
    notebook.write("y = 2", "c")
    notebook.save()
    ask(notebook, "e")

    assert seen(xai) == ["d", "e"]


def test_named_conversations_and_one_offs_stay_apart_across_a_kill(notebook, xai):
    ask(notebook, "a")
    ask(notebook, "s1", "s2", flags="-s side")
    ask(notebook, "alone", flags="--no-history")
    assert seen(xai) == ["alone"]
    notebook.save()
    notebook.run("%%grok -s side\ns1b", "s1")
    ask(notebook, "unsaved")
    if not notebook.lab:
        notebook.save()

    notebook.restart()
    notebook.run(id="load")
    ask(notebook, "b")
    assert seen(xai) == ["a", "unsaved", "b"]
    ask(notebook, "s3", flags="-s side")
    assert seen(xai) == ["s1b", "s2", "s3"]
    assert len({request.body["prompt_cache_key"] for request in xai.requests}) == 3


def test_reset_is_a_barrier_at_its_cell_and_deletes_nothing(notebook, xai):
    ask(notebook, "a", "b")
    ask(notebook, "s1", flags="-s side")
    notebook.run("%grok reset -s side", "narrow")
    ask(notebook, "c")
    assert seen(xai) == ["a", "b", "c"]
    ask(notebook, "s2", flags="-s side")
    assert seen(xai) == ["s2"]

    notebook.run("%grok reset", "wide")
    ask(notebook, "d")
    assert seen(xai) == ["d"]
    notebook.run("%%grok\nb2", "b")
    assert seen(xai) == ["a", "b2"]
    notebook.delete("wide")
    ask(notebook, "e")
    assert seen(xai) == ["a", "b2", "c", "d", "e"]


def test_a_new_notebook_does_not_inherit_from_a_deleted_one_of_its_name(
    notebook, xai, open_notebook
):
    ask(notebook, "a")
    notebook.save().unlink()
    ask(notebook, "b")
    notebook.kernel.kill()

    fresh = open_notebook(lab=notebook.lab)
    fresh.write(LOAD, "other")
    fresh.save()
    fresh.run(id="other")
    ask(fresh, "c")

    assert seen(xai) == ["c"]


@pytest.mark.parametrize("keep_original", [False, True])
def test_a_renamed_or_copied_notebook_finds_its_journal(
    notebook, xai, open_notebook, keep_original
):
    notebook.run("x = 'the real value'")
    notebook.run("%%grok\n$`x`")
    notebook.save().with_name("new name.ipynb").write_bytes(notebook.path.read_bytes())
    notebook.kernel.kill()
    if not keep_original:
        notebook.path.unlink()

    moved = open_notebook("new name.ipynb", lab=notebook.lab)
    moved.run(id="load")
    ask(moved, "b")

    assert seen(xai) == ["the real value", "b"]
    assert "Orphans" not in moved.run("%grok status").stdout


def test_a_closed_journal_is_found_in_a_folder_with_any_name(xai, open_notebook, home):
    data = home / "données 100%25 #1"
    first = open_notebook(JUPYTER_DATA_DIR=str(data))
    first.run(LOAD, "load")
    first.run("x = 'the real value'")
    first.run("%%grok\n$`x`")
    first.kernel.kill()
    first.save().rename(first.path.with_name("new name.ipynb"))
    (file,) = data.glob("xaiws/journals/*.sqlite")
    with contextlib.closing(sqlite3.connect(file)) as journal:
        journal.execute("PRAGMA wal_checkpoint")
    assert list(file.parent.iterdir()) == [file]

    moved = open_notebook("new name.ipynb", JUPYTER_DATA_DIR=str(data))
    moved.run(id="load")
    ask(moved, "b")

    assert seen(xai) == ["the real value", "b"]
    assert not file.exists()


@pytest.mark.parametrize("keep_original", [False, True])
def test_notebooks_from_one_template_share_no_later_work(
    notebook, xai, open_notebook, home, keep_original
):
    ask(notebook, "shared")
    sibling = notebook.save().with_name("sibling.ipynb")
    sibling.write_bytes(notebook.path.read_bytes())
    xai.will_answer("Asked again")
    ask(notebook, "shared", flags="--fresh")
    notebook.save()
    ask(notebook, "confidential")
    notebook.kernel.kill()
    if not keep_original:
        notebook.path.unlink()

    other = open_notebook(sibling.name, lab=notebook.lab)
    other.run(id="load")
    ask(other, "mine")

    assert seen(xai) == ["shared", "mine"]
    assert "Asked again" not in (*xai.requests[-1].assistant_messages, other.run(id="shared").text)
    files = (home / "data" / "xaiws" / "journals").iterdir()
    assert len({file.stem for file in files if b"confidential" in file.read_bytes()}) == 1


def test_a_rename_while_the_kernel_runs_keeps_the_conversation(notebook, xai):
    notebook.run("x = 'the real value'")
    notebook.run("%%grok\n$`x`")
    notebook.path = notebook.save().rename(notebook.path.with_name("new name.ipynb"))
    ask(notebook, "b")
    assert seen(xai) == ["the real value", "b"]

    notebook.save()
    notebook.restart()
    notebook.run(id="load")
    ask(notebook, "c")
    assert seen(xai) == ["the real value", "b", "c"]


def test_the_extension_makes_a_move_right_with_no_save(xai, open_notebook):
    notebook = open_notebook(lab=True)
    notebook.run(LOAD)
    ask(notebook, "a", "b", "c")

    notebook.cells.insert(1, notebook.cells.pop())
    notebook.run(id="b")

    assert seen(xai) == ["c", "a", "b"]


@pytest.mark.parametrize("order", ["load a new b c", "top c a b", "load b c new a"])
def test_run_all_follows_the_page_though_every_cell_is_queued(xai, open_notebook, order):
    notebook = open_notebook(lab=True)
    notebook.run(LOAD, "load")
    ask(notebook, "a", "b", "c")
    notebook.save()
    notebook.write("%%grok\nnew", "new")
    notebook.write("x = 1", "top")
    notebook.cells = [notebook.cell(id) for id in order.split()]

    notebook.run_all_at_once()

    assert seen(xai) == order.split()[1:]


def test_a_colleague_continues_from_the_records_and_evaluates_nothing(notebook, xai, tmp_path):
    xai.will_answer("Seven")
    notebook.run("calls = []")
    notebook.run("%%grok\nCount $`calls.append(1) or 7`")
    notebook.save()

    notebook.restart(JUPYTER_DATA_DIR=tmp_path / "another machine")
    notebook.run(f"{LOAD}\ncalls = []")
    result = notebook.run("%%grok\nGo on")

    assert seen(xai) == ["Count [the value of `calls.append(1) or 7`, not sent]", "Go on"]
    assert xai.requests[-1].assistant_messages == ["Seven"]
    assert "sent as placeholders" in result.markdown
    assert notebook.kernel.value("calls") == "[]"


def test_without_ids_a_repeated_source_rewinds_so_run_all_is_free(xai, open_notebook):
    notebook = open_notebook(ids=False, JPY_SESSION_NAME=None)
    notebook.run(LOAD)
    ask(notebook, "a", "b", "c")

    notebook.run_all()
    assert len(xai.requests) == 3
    notebook.run(id="a")
    ask(notebook, "d")

    assert seen(xai) == ["a", "d"]
    assert "the conversation lives in memory" in notebook.run("%grok status").stdout


def test_a_file_without_ids_is_matched_by_source(xai, open_notebook, tmp_path):
    notebook = open_notebook()
    notebook.run(LOAD, "load")
    ask(notebook, "a", "b")
    text = notebook.save().read_text()
    notebook.path.write_text(text.replace('\n   "id": "', '\n   "was": "'))
    for cell in notebook.cells:
        cell.id += "-new"

    notebook.restart()
    notebook.run(id="load-new")
    notebook.run(id="b-new")
    assert len(xai.requests) == 2
    ask(notebook, "c")
    assert seen(xai) == ["a", "b", "c"]
