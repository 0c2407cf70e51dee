"""Crashes, full disks, second kernels and damaged files."""

import codecs
import contextlib
import os
import random
import sqlite3

import pytest

from xaiws_jupyter.testing import Reply

from support.chat import ChatPage


def journal_of(home):
    (journal,) = (home / "data" / "xaiws" / "journals").glob("*.sqlite")
    return journal


def test_the_journal_is_for_its_owner_only(notebook, home):
    notebook.run("%%grok\nOne")
    folder = journal_of(home).parent

    modes = {path.stat().st_mode & 0o077 for path in (folder.parent, folder, *folder.iterdir())}
    assert modes == {0} or os.name != "posix"


def test_two_kernels_on_one_notebook_lose_no_answer(notebook, xai, open_notebook):
    notebook.save()
    other = open_notebook()
    other.run(id="load")
    batch = "import xaiws_jupyter as x\nprint(x.ask_each([f'{0}{{n}}' for n in range(100)]))"

    running = [
        (each, each.send(batch.format(name), name))
        for each, name in [(notebook, "a"), (other, "b")]
    ]
    assert [each.kernel.wait(result).stderr for each, result in running] == ["", ""]
    notebook.run("%%grok\nFrom one", "one")
    other.run("%%grok\nFrom the other", "two")
    assert xai.requests[-1].user_messages == ["From the other"]

    notebook.restart()
    notebook.run_all()
    notebook.run(batch.format("b"), "b")
    assert len(xai.requests) == 202


def test_a_kill_at_any_point_loses_at_most_the_answer_in_flight(notebook, xai, home):
    chance = random.Random(3)
    xai.responder = lambda request: Reply(f"Re {request.user_messages[-1]}", chunk=100)
    loop = "import xaiws_jupyter as x\nsaid = [x.ask(f'Q{n}', session='s') for n in range(150)]"
    notebook.write(loop, "loop")
    notebook.save()
    for _ in range(5):
        notebook.send(id="loop")
        xai.wait_for_requests(len(xai.requests) + chance.randrange(3, 15))
        notebook.restart()
        notebook.run(id="load")

    assert notebook.run(id="loop").stderr == ""
    assert notebook.kernel.value("said == [f'Re Q{n}' for n in range(150)]") == "True"
    assert xai.requests[-1].user_messages == [f"Q{n}" for n in range(150)]
    assert len(xai.requests) <= 150 + 5
    with contextlib.closing(sqlite3.connect(journal_of(home))) as journal:
        assert journal.execute("PRAGMA integrity_check").fetchone() == ("ok",)


def test_an_unwritable_data_folder_gives_the_answer_and_one_warning(notebook, xai, home):
    (home / "data").mkdir(exist_ok=True)
    (home / "data" / "xaiws").write_text("A file is in the way.")

    results = [notebook.run(f"%%grok\n{prompt}") for prompt in "ab"]

    assert [each.stderr.count("cannot be used") for each in results] == [1, 0]
    assert xai.requests[-1].user_messages == ["a", "b"]
    assert "not in use" in notebook.run("%grok status").stdout


@pytest.mark.skipif(os.name != "posix", reason="It limits the size of files.")
def test_a_full_disk_gives_the_answer_and_keeps_the_history(notebook, xai):
    notebook.run("%%grok\na")
    notebook.run("get_ipython().history_manager.enabled = False; big = 'word ' * 90_000")
    notebook.run("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))")

    results = [notebook.run(f"%%grok\n{prompt}") for prompt in ("$`big`", "c")]

    assert [each.stderr.count("cannot be used") for each in results] == [1, 0]
    assert [message[0] for message in xai.requests[-1].user_messages] == ["a", "w", "c"]


def make_newer(journal):
    with contextlib.closing(sqlite3.connect(journal)) as connection:
        connection.execute("PRAGMA user_version = 3")


def overwrite(journal, start):
    with contextlib.closing(sqlite3.connect(journal)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    content = journal.read_bytes()
    journal.write_bytes(content[:start] + b"\xa5" * (len(content) - start))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (make_newer, "a newer xaiws-jupyter wrote it"),
        (lambda journal: overwrite(journal, 0), "not a database"),
        (lambda journal: overwrite(journal, 8192), "malformed"),
    ],
)
def test_a_newer_or_damaged_journal_is_reported_and_untouched(notebook, xai, home, damage, cause):
    notebook.run("%%grok\na")
    notebook.save()
    notebook.restart()
    damage(journal := journal_of(home))
    before = journal.read_bytes()

    results = [notebook.run(id="load"), notebook.run("%%grok\nb"), notebook.run("%%grok\nc")]

    assert results[0].outputs == []
    assert "".join(each.stderr for each in results).count(cause) == 1
    assert xai.requests[-1].user_messages == ["a", "b", "c"]
    assert journal.read_bytes() == before


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda output: output.metadata.xaiws.update(format=3), "newer xaiws-jupyter"),
        (lambda output: output.metadata.xaiws.update(answers=7), "is damaged"),
        (lambda output: output.data.update({"text/plain": "Forged"}), "does not match its answer"),
    ],
)
def test_a_newer_or_damaged_record_is_reported_and_not_used(notebook, xai, damage, cause):
    damage(notebook.run("%%grok\na", "a").outputs[-1])
    notebook.run("%%grok --no-history\nb", "b")
    before = notebook.save().read_bytes()
    notebook.restart(XAIWS_MODE="replay")
    notebook.run(id="load")

    assert cause in notebook.run(id="a", fails=True).error
    assert "simulated" in notebook.run(id="b").text
    assert notebook.path.read_bytes() == before


def test_cleared_outputs_come_back_from_the_journal(notebook, xai):
    first = notebook.run("%%grok\na", "a").markdown
    notebook.cell("a").outputs = []
    notebook.save()
    notebook.restart()
    notebook.run(id="load")

    notebook.run("%%grok\nb")
    assert xai.requests[-1].user_messages == ["a", "b"]
    assert notebook.run(id="a").markdown == first
    assert len(xai.requests) == 2


def test_records_survive_a_save_in_the_middle_of_run_all(notebook, xai, tmp_path):
    notebook.run("%%grok\na", "a")
    notebook.save()
    notebook.restart(JUPYTER_DATA_DIR=tmp_path / "elsewhere")
    notebook.run(id="load")
    notebook.cell("a").outputs = []
    notebook.save()

    notebook.run(id="a")

    assert len(xai.requests) == 1


def test_a_notebook_with_a_bom_and_crlf_replays_and_a_broken_one_is_named(notebook, xai):
    notebook.run("%%grok\nTwo\nlines é", "a")
    notebook.write("%%grok\r\nTwo\r\nlines é\r\n", "a")
    content = notebook.save().read_bytes()
    notebook.path.write_bytes(codecs.BOM_UTF8 + content.replace(b"\n", b"\r\n"))
    notebook.restart(XAIWS_MODE="replay")
    assert "simulated" in notebook.run_all()[-1].text

    notebook.path.write_bytes(content[:200])
    assert "study.ipynb cannot be read as a notebook" in notebook.run(id="a").stderr


@pytest.mark.parametrize("name", ["study.ipynb", "a copy.ipynb"])
def test_a_colleagues_first_run_all_may_fail_and_be_saved(notebook, xai, tmp_path, name):
    notebook.run("from xaiws_jupyter import ask_each", "imports")
    first = notebook.run("%%grok\na", "a").markdown
    notebook.run("ask_each(['b', 'c'])", "rows")
    ChatPage(notebook).ask("d")
    notebook.save()
    notebook.restart(JUPYTER_DATA_DIR=tmp_path / "colleague")
    for cell in notebook.cells:
        cell.outputs = []
    notebook.run(id="load")
    notebook.run("import not_installed", "imports", fails=True)
    notebook.save()
    notebook.path = notebook.path.with_name(name)
    notebook.save()

    notebook.restart()
    notebook.run(id="load")
    notebook.run("from xaiws_jupyter import ask_each", "imports")

    assert ChatPage(notebook).prompts == ["d"]
    notebook.run("%%grok\ne")
    assert xai.requests[-1].user_messages == ["a", "e"]
    assert notebook.run(id="a").markdown == first
    notebook.run(id="rows")
    assert len(xai.requests) == 5
