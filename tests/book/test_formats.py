"""What format 1 stored opens whole, and no record can do worse than be refused.

The files in format_1/ and release_0_2_0/ are never written again.
"""

import contextlib
import json
import random
import sqlite3
from pathlib import Path

import nbformat
import pytest

from xaiws_jupyter.document.record import Record, Unusable, read_record
from xaiws_jupyter.notebook.display.rendering import answer_markdown
from xaiws_jupyter.recording.journal_folder import Index
from xaiws_jupyter.settings import places

from support.chat import ChatPage
from support.notebook import nbval

STORED = Path(__file__).with_name("format_1")
RELEASED = Path(__file__).with_name("release_0_2_0")
"""A colleague's turn, a pin, a dry run, a batch with equal and failed rows, and a chat."""
ODD_VALUES = [None, True, -1, 2**70, 1e300, "", "<img src=x>", "\ud800", [], [[]], {}, {"a": 1}]


def shown(outputs):
    """The outputs as plain text, and which answers their records hold."""
    records = [each.get("metadata", {}).get("xaiws", {}) for each in outputs]
    texts = [each.get("text") or each["data"]["text/plain"] for each in outputs]
    return list(filter(None, texts)), [record.get("answers") for record in records if record]


def install(stored, kept, folder, journal_of="study.ipynb"):
    """Put the notebook in the folder with no outputs, beside its export or its journal."""
    saved = nbformat.read(stored / "study.ipynb", 4)
    outputs = [shown(cell.outputs) for cell in saved.cells]
    for cell in saved.cells:
        cell.outputs = []
    nbformat.write(saved, folder / "study.ipynb")
    if kept == "export":
        (folder / "study.grok.jsonl").write_bytes((stored / "study.grok.jsonl").read_bytes())
    else:
        file = Index(places.data_dir()).journal_file((folder / journal_of).resolve())
        file.parent.mkdir(parents=True)
        with contextlib.closing(sqlite3.connect(file)) as journal:
            journal.executescript((stored / "journal.sql").read_text())
    return outputs


@pytest.mark.parametrize("stored", [STORED, RELEASED], ids=lambda path: path.name)
def test_its_records_pass_nbval(tmp_path, stored):
    checked = nbval(stored / "study.ipynb", folder=tmp_path / "ci")

    assert checked.returncode == 0, checked.stdout


@pytest.mark.parametrize("kept", ["export", "journal"])
def test_its_export_and_its_journal_each_bring_back_every_output(xai, folder, open_notebook, kept):
    outputs = install(STORED, kept, folder)
    notebook = open_notebook()

    notebook.run(id="load")
    notebook.run("%%grok\nAnd now?", "new")
    assert len(xai.requests[-1].user_messages) == 3
    assert ("cake" in xai.requests[-1].user_messages[0]) == (kept == "journal")
    notebook.delete("new")

    assert [shown(result.outputs) for result in notebook.run_all()] == outputs
    assert len(xai.requests) == 1


@pytest.mark.parametrize("kept", ["export", "journal", "journal under an old name"])
def test_its_chats_batches_and_backups_come_back_too(xai, folder, open_notebook, kept):
    install(RELEASED, kept, folder, "old.ipynb" if "old" in kept else "study.ipynb")
    xai.will_answer("Asked now")
    notebook = open_notebook()
    notebook.run(id="load")
    notebook.run(id="setup")

    answers = [notebook.run(id=id).text for id in ("theirs", "pinned")]
    rows = notebook.run(id="rows").stdout

    assert answers == ["Answer 1", "Answer 2"]
    assert rows == "['Asked now', 'Answer 4', 'Answer 5', 'Answer 6']\n"
    assert ChatPage(notebook).prompts == ["Is $`x` wet?", "Sure?"]
    assert [each.user_messages for each in xai.requests] == [["bad"]]


def mutate(value, chance):
    if not (isinstance(value, dict | list) and value) or chance.random() < 0.1:
        return chance.choice(ODD_VALUES)
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if chance.random() < 0.1:
        del value[key]
    else:
        value[key] = mutate(value[key], chance)
    return value


def test_a_mangled_record_is_refused_or_shown_as_harmless_text():
    chance, shown = random.Random(5), 0
    lines = (STORED / "study.grok.jsonl").read_text("utf-8").splitlines()
    for _ in range(5_000):
        with contextlib.suppress(Unusable):
            record = read_record(
                json.dumps(mutate(json.loads(chance.choice(lines)), chance)), Record
            )
            for recording in record.answers:
                assert "<img" not in answer_markdown(recording.as_answer()).split("```")[0]
                shown += 1
    assert 100 < shown < 4_000
