"""Gives back what a cell saved, where nbval must not see a change of machine or of release."""

from typing import Any

from ..digests import digest
from ..document.ipynb import read_outputs
from ..recording.cell_recorder import CellRecorder
from .kernel.path import nbval_notebook
from .kernel.workspace import Workspace


def under_nbval(run: CellRecorder) -> bool:
    """Say whether nbval is comparing this replay with the saved outputs."""
    return run.recorder.replaying and nbval_notebook() is not None


def saved_markdown(run: CellRecorder, ids: tuple[str, ...]) -> str | None:
    """Under nbval, return the Markdown that the cell saved for these answers, if it is unedited."""
    records = (each for each in run.cell.records if each.ids == ids and under_nbval(run))
    if (record := next(records, None)) is None:
        return None
    markdown = run.cell.markdown.get(ids)
    return markdown if record.format == 1 or record.markdown == digest(markdown) else None


def outputs_under_nbval(workspace: Workspace, run: CellRecorder) -> list[dict[str, Any]] | None:
    """Return the saved outputs with which nbval is comparing this run, if it is."""
    file, id = workspace.recorder.file, run.cell.id
    if under_nbval(run) and file.path and any(cell.id == id for cell in file.cells):
        return read_outputs(file.path, [id]).get(id)
    return None


def saved_streams(workspace: Workspace) -> list[dict[str, Any]]:
    """Return what the running cell printed when it was saved, with the prompts of its inputs."""
    path, id = workspace.recorder.file.path, workspace.run.id
    is_saved = path and any(cell.id == id for cell in workspace.recorder.file.cells)
    outputs = read_outputs(path, [id]).get(id, []) if path and is_saved else []
    streams = (each for each in outputs if each.get("name") in ("stdout", "stdin"))
    return [{"name": each["name"], "text": "".join(each["text"])} for each in streams]


def repeat_saved_streams(workspace: Workspace) -> bool:
    """Print again what a lone `%grok` line saved. Say whether it had saved anything."""
    source = workspace.run.source.strip()
    if not (source.startswith("%grok") and "\n" not in source and workspace.has_kernel):
        return False
    workspace.recorder.file.reread()
    kernel, streams = workspace.shell.kernel, saved_streams(workspace)
    for stream in streams:  # `print` cannot write the stream named stdin.
        kernel.send_response(kernel.iopub_socket, "stream", stream)
    return bool(streams)
