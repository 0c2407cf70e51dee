"""Remembers each `--do` cell's work: all of it in this kernel, and its trail in the journal."""

from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from ...agent.work import Trail, Work
from ...document.snapshot import Cell
from ..kernel.workspace import Workspace


@dataclass
class Task:
    """A `--do` cell and its work. `drafts` are the steps that no cell of the page holds yet."""

    cell: str
    stamp: int
    work: Work
    drafts: dict[str, Cell] = field(default_factory=dict)
    ran_here: bool = False


_tasks: WeakKeyDictionary[Workspace, dict[str, Task]] = WeakKeyDictionary()


def task_of(workspace: Workspace, cell: Cell) -> Task:
    """Return a cell's task. In a terminal, a stopped one is known again by its text."""
    tasks = _tasks.setdefault(workspace, {})
    if cell.id not in tasks:
        stopped = (t for t in tasks.values() if t.stamp == cell.stamp and t.work.trail.unfinished)
        twin = None if workspace.run.request.cell_id or workspace.run.page else next(stopped, None)
        trail = workspace.recorder.journal.note(_note_name(cell.id), Trail)
        tasks[cell.id] = twin or Task(cell.id, cell.stamp, Work(trail))
    return tasks[cell.id]


def begin(workspace: Workspace, task: Task) -> None:
    """Note that a task is at work. Only its old values are kept for Undo, as they may be large."""
    task.ran_here = True
    for other in _tasks[workspace].values():
        if other is not task:
            other.work.release()


def save(workspace: Workspace, task: Task) -> None:
    workspace.recorder.journal.add_note(_note_name(task.cell), task.work.trail)


def _note_name(cell: str) -> str:
    return f"work:{cell}"
