"""Random work on the document and the recorder alone. tests/browser has it in JupyterLab."""

import asyncio
import copy
import json
import os
import random

import pytest

from xaiws_jupyter import Grok, XaiwsError
from xaiws_jupyter.conversation.state import Client
from xaiws_jupyter.document.ipynb import with_outputs
from xaiws_jupyter.document.providers import LivePage, SavedAndRun
from xaiws_jupyter.document.record import as_metadata
from xaiws_jupyter.document.snapshot import make_cell
from xaiws_jupyter.notebook.display.rendering import earlier_output
from xaiws_jupyter.prompt.flags import Flags
from xaiws_jupyter.prompt.options import resolve_options
from xaiws_jupyter.prompt.question import make_question
from xaiws_jupyter.recording.cell_recorder import CellRecorder
from xaiws_jupyter.recording.recorder import Recorder

from support.notebook import LOAD
from support.random_user import RandomUser


class Page:
    """A notebook as a list of cells. With `live` the kernel sees it, and otherwise its file."""

    def __init__(self, folder, loop, seed, *, live):
        self._folder, self._loop, self._live = folder, loop, live
        self._chance, self._recorder, self._provider = random.Random(seed), None, None
        self._path, self._undone = self._new_path(), []
        self._cells = [self._new(LOAD)]
        self._other = self._new_path(), [self._new(LOAD)]
        self.save()
        self.restart()

    def cells(self):
        return copy.deepcopy(self._cells)

    def add(self, at, source):
        self._change(lambda cells: cells.insert(at, self._new(source)))

    def edit(self, at, source):
        self._change(lambda cells: cells[at].update(source=source))

    def move(self, at, to):
        self._change(lambda cells: cells.insert(to, cells.pop(at)))

    def delete(self, at):
        self._change(lambda cells: cells.pop(at))

    def clear(self, at):
        self._change(lambda cells: cells[at].update(outputs=[]))

    def duplicate(self, at):
        self._change(lambda cells: cells.insert(at + 1, self._copy(cells[at])))

    def split(self, at):
        lines = self._cells[at]["source"].split("\n")
        cut = self._chance.randint(min(2, len(lines)), len(lines))
        self.add(at, "\n".join(lines[:cut]))
        self.edit(at + 1, "\n".join(lines[cut:]))

    def merge(self, at):
        if at + 1 < len(self._cells) and "%" not in self._cells[at + 1]["source"]:
            self.add(at, "\n".join(cell["source"] for cell in self._cells[at : at + 2]))
            self.delete(at + 1)
            self.delete(at + 1)

    def undo(self):
        if self._undone:
            self._cells = self._undone.pop()
            self._tell()

    def paste_across(self, at):
        cell, here = self._copy(self._cells[at]), (self._path, self._cells)
        (self._path, self._cells), self._other = self._other, here
        self._undone = []
        self._change(lambda cells: cells.append(cell))
        self.save()
        self.restart()

    def save(self):
        """The last cell makes each save differ, as one that changes nothing tells nothing."""
        last = self._new("Notes") | {"cell_type": "markdown"}
        self._path.write_text(json.dumps({"cells": [*self._cells, last]}))

    def save_as(self):
        self._path = self._new_path()
        self.save()

    def rename(self):
        self._path = self._path.rename(self._new_path())

    def revert(self):
        if self._live:  # Without the extension, nothing tells the kernel of a revert.
            self._cells = json.loads(self._path.read_text())["cells"][:-1]

    def discard(self):
        self._cells = json.loads(self._path.read_text())["cells"][:-1]
        self._provider = LivePage() if self._live else SavedAndRun()

    def restart(self):
        self.close()
        self._tell()
        self._recorder = Recorder(Client(Grok()))
        self._provider = LivePage() if self._live else SavedAndRun()

    def close(self):
        if self._recorder:
            self._loop.run(self._recorder.conversations.close())
            self._recorder.close()

    def regenerate(self, at):
        self.run(at, fresh=True)

    def run_all(self):
        for at in range(len(self._cells)):
            self.run(at)

    def run(self, at, *, fresh=False):
        cell, provider = self._cells[at], self._catch_up()
        id = provider.identify(cell["source"], cell["id"])
        run = CellRecorder.begin(self._recorder, provider, id, cell["source"])
        cell["outputs"], failed = [], False
        for session in run.cell.resets:
            run.reset(session)
        if run.cell.grok:
            try:
                cell["outputs"].append(self._ask(run, fresh))
            except XaiwsError:
                cell["outputs"], failed = [{"output_type": "error"}], True
        for record in run.end(failed=failed, count=None, is_blank=not cell["outputs"]):
            data = earlier_output(record.earlier[0].as_answer())
            cell["outputs"].append({"data": data, "metadata": as_metadata(record)})

    def expect_stale(self, allowed):
        provider = self._catch_up()
        assert set(self._recorder.stale_cells(provider.document)) in allowed, allowed

    def _ask(self, run, fresh):
        options = resolve_options(Flags(), self._recorder.client.settings)
        question = make_question(run.cell.grok.prompt, options)
        plan = run.look_up(question, "", run.history(""), fresh=fresh)
        outcome = self._loop.run(run.answer(plan, lambda event: None, None)())
        text = run.accept(plan, outcome).text
        record = run.show(plan, outcome.recording, text)
        return {"data": {"text/plain": text}, "metadata": as_metadata(record)}

    def _catch_up(self):
        for file in (*self._folder.parent.rglob("*.ipynb"), *self._folder.parent.rglob("*.sqlite")):
            os.utime(file, (0, self._chance.uniform(0, 4e9)))
        self._recorder.use(self._path, replaying=False)
        self._provider.follow(self._recorder.file)
        if self._live:
            cells = [
                with_outputs(make_cell(c["id"], c["source"]), map(json.dumps, c["outputs"]), None)
                for c in self._cells
            ]
            self._provider.update(cells, [cell.id for cell in cells])
        return self._provider

    def _change(self, change):
        self._undone.append(self.cells())
        change(self._cells)
        self._tell()

    def _tell(self):
        if not self._live:
            self.save()

    def _new(self, source):
        id = f"{self._chance.getrandbits(64):x}"
        return {
            "execution_count": 1,
            "id": id,
            "cell_type": "code",
            "source": source,
            "outputs": [],
        }

    def _copy(self, cell):
        return self._new(cell["source"]) | {"outputs": copy.deepcopy(cell["outputs"])}

    def _new_path(self):
        return self._folder / f"{self._chance.getrandbits(32):x}.ipynb"


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", "3"))))
@pytest.mark.parametrize("live", [True, False], ids=["page", "file"])
def test_requests_and_marks_follow_the_page_whatever_the_file_times(xai, folder, live, seed):
    with asyncio.Runner() as loop:
        page = Page(folder, loop, seed, live=live)
        user = RandomUser(page, xai, seed)

        user.work(steps=250)

        page.close()
    assert user.checked > 50 and user.marked > 50
