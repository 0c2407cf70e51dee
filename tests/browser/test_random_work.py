"""Random work in real JupyterLab, by its own commands."""

import contextlib
import os

import pytest

from support.kernel import new_id
from support.notebook import LOAD
from support.random_user import RandomUser

STALE = """[...panel.content.widgets].filter((cell) => cell.node.querySelector("button.xaiws-mark"))
    .map((cell) => cell.model.id)"""


class Page:
    """Two notebooks in one page. Pasting across brings the other to the front."""

    def __init__(self, lab):
        self._lab = lab
        self._other = lab.open(LOAD).path
        lab.run(0)
        lab.open(LOAD).run(0)

    def cells(self):
        return self._lab.js("[...panel.model.cells].map((cell) => cell.toJSON())")

    def expect_stale(self, allowed):
        self._lab.until(lambda: set(self._lab.js(STALE)) in allowed)

    def add(self, at, source):
        self._on(at - 1, "notebook:insert-cell-below")
        self._lab.edit(at, source)

    def edit(self, at, source):
        self._lab.edit(at, source)

    def run(self, at):
        self._on(at, "notebook:run-cell")

    def run_all(self):
        self._lab.run_all()

    def regenerate(self, at):
        self._on(at, "xaiws:regenerate")

    def move(self, at, to):
        self._lab.js("panel.content.moveCell(...it)", [at, to])

    def delete(self, at):
        self._on(at, "notebook:delete-cell")

    def clear(self, at):
        self._on(at, "notebook:clear-cell-output")

    def duplicate(self, at):
        self._on(at, "notebook:duplicate-below")

    def split(self, at):
        self._lab.select(at)
        self._lab.js(
            "panel.content.scrollToItem(it).then(() => panel.content.activeCell.ready)", at
        )
        lines = self.cells()[at]["source"].split("\n")
        in_the_middle = len(lines) > 2 and at % 2
        place = {"line": len(lines) - 1, "column": 0 if in_the_middle else len(lines[-1])}
        self._lab.js("panel.content.activeCell.editor.setCursorPosition(it)", place)
        self._lab.command("notebook:split-cell-at-cursor")

    def merge(self, at):
        if all("%" not in cell["source"] for cell in self.cells()[at + 1 : at + 2]):
            self._on(at, "notebook:merge-cell-below")

    def to_markdown_and_back(self, at):
        self._on(at, "notebook:change-cell-to-markdown")
        self._on(at, "notebook:change-cell-to-code")

    def undo(self):
        self._lab.command("notebook:undo-cell-action")

    def paste_across(self, at):
        self._on(at, "notebook:copy-cell")
        name, self._other = self._other.name, self._lab.path
        self._lab.open(name=name)
        self._on(len(self.cells()) - 1, "notebook:paste-cell-below")

    def save(self):
        self._lab.save()

    def save_as(self):
        """JupyterLab then closes the original, and opens the copy."""
        name = f"{new_id()[:8]}.ipynb"
        with self._closing(then_open=name):
            self._lab.start("docmanager:save-as")
            self._lab.page.locator(".jp-Dialog input").fill(name)
            self._lab.page.locator(".jp-Dialog .jp-mod-accept").click()

    def rename(self):
        lab, name = self._lab, f"{new_id()[:8]}.ipynb"
        lab.js("panel.context.rename(it)", name)
        lab.path = lab.path.with_name(name)

    def discard(self):
        with self._closing(then_open=self._lab.path.name):
            self._lab.js("void panel.close()")

    def revert(self):
        self._lab.js("panel.context.revert()")

    def restart(self):
        self._lab.restart()
        self.run(0)

    @contextlib.contextmanager
    def _closing(self, then_open):
        lab = self._lab
        discard = lab.page.get_by_role("button", name="Discard")
        lab.js("void (window.closing = panel)")
        yield
        lab.until(lambda: discard.count() or lab.js("window.closing.isDisposed"))
        if not lab.js("window.closing.isDisposed"):
            discard.click()
        lab.until_js("window.closing.isDisposed")
        lab.open(name=then_open).run(0)

    def _on(self, at, command):
        self._lab.select(at)
        self._lab.command(command)


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", "2"))))
def test_requests_and_marks_follow_the_page(lab, xai, seed):
    size = lab.page.viewport_size
    lab.page.set_viewport_size(size | {"height": 2_400})  # A cell out of view shows no mark.
    user = RandomUser(Page(lab), xai, seed)

    user.work(steps=70)

    lab.page.set_viewport_size(size)
    assert user.checked > 10 and user.marked > 10
