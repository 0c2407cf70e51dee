"""Undoes a task: `%grok undo`, and the lab extension's Undo."""

from collections.abc import Iterator

from ...agent.work import Trail, Work
from ...document.snapshot import Cell
from ..display.wording import count
from ..kernel.page import Page
from ..kernel.workspace import Workspace
from .tasks import save, task_of

NOTHING = "There is no work of Grok's to undo here. Only the machine that did it can."


def undo_nearest(workspace: Workspace) -> None:
    """Undo the nearest `--do` cell above."""
    above = reversed(workspace.document.above(workspace.run.id))
    cell = next((c for c in above if c.grok and "--do" in c.grok.line.split()), None)
    print(undo(workspace, workspace.run.page, cell) if cell else NOTHING)


def undo(workspace: Workspace, page: Page | None, cell: Cell) -> str:
    """Remove a task's cells, restore those that it edited and its variables, and report."""
    task = task_of(workspace, cell)
    if not (task.work.trail.cells or task.ran_here):
        if page:
            page.send_step(cell.id, "undone", {"text": NOTHING, "undone": False})
        return NOTHING
    said = list(_undo_cells(page, task.work.trail)) if page else []
    restored, lost = task.work.restore(workspace.namespace)
    if restored:
        said.append(f"Variables put back: {', '.join(restored)}.")
    if lost:
        said.append(f"Could not put back: {', '.join(lost)}. Run the cells that make them again.")
    if not task.ran_here:
        said.append("No variable was put back, since the kernel has restarted.")
    if not page:
        said.append("If you took Grok's cell, delete it yourself.")
    task.work, task.drafts = Work(Trail(unfinished=True)), {}
    save(workspace, task)
    text = " ".join(["Undone.", *said, "Files that its code wrote stay as they are."])
    if page:
        page.send_step(cell.id, "undone", {"text": text, "undone": True})
    return text


def _undo_cells(page: Page, trail: Trail) -> Iterator[str]:
    removed = restored = kept = 0
    for id, written in trail.cells.items():
        if (cell := page.provider.document.get(id)) is None:
            continue
        if cell.stamp != written.stamp:
            kept += 1
        elif written.was is None:
            page.remove(id, cell.source)
            removed += 1
        else:
            page.replace(id, cell.source, written.was)
            page.send_step(id, "restore", {})
            restored += 1
    if removed or restored:
        done = [f"removed {count(removed, 'cell')}"] * bool(removed)
        done += [f"restored {count(restored, 'cell')}"] * bool(restored)
        yield f"{' and '.join(done).capitalize()}."
    if kept:
        yield f"Left {count(kept, 'cell')} that you have edited since."
