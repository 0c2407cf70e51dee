"""Random work in real JupyterLab, by its own commands."""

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
        last = self._lab.js("panel.content.activeCell.editor.lineCount - 1")
        place = {"line": last, "column": 0 if last > 1 and at % 2 else 1_000}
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
        lab, name = self._lab, f"{new_id()[:8]}.ipynb"
        lab.start("docmanager:save-as")
        lab.page.locator(".jp-Dialog input").fill(name)
        lab.page.locator(".jp-Dialog .jp-mod-accept").click()
        lab.until_js("panel.context?.path === it", name)
        self._open(name)

    def rename(self):
        lab, name = self._lab, f"{new_id()[:8]}.ipynb"
        lab.js("panel.context.rename(it)", name)
        lab.path = lab.path.with_name(name)

    def discard(self):
        lab = self._lab
        is_dirty = lab.js("panel.model.dirty")
        lab.js("void (window.closing = panel).close()")
        if is_dirty:
            lab.page.get_by_role("button", name="Discard").click()
        lab.until_js("window.closing.isDisposed")
        self._open(lab.path.name)

    def revert(self):
        self._lab.js("panel.context.revert()")

    def restart(self):
        self._lab.restart()
        self.run(0)

    def _open(self, name):
        self._lab.open(name=name)
        self.run(0)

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
