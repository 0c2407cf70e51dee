"""Lets a cell that describes one machine at one moment run anywhere, by showing what it saved."""

from ..conversation.book.saved import read_outputs
from .kernel.path import nbval_notebook
from .kernel.workspace import Workspace


def echo_under_nbval(workspace: Workspace) -> bool:
    return bool(workspace.book.files.replaying and nbval_notebook()) and echo_saved(workspace)


def echo_saved(workspace: Workspace) -> bool:
    """Say whether it did. In a cell with other code, the saved text may not all be ours."""
    files, run = workspace.book.files, workspace.run
    source = run.source.strip()
    alone = source.startswith("%%grok") or (source.startswith("%grok") and "\n" not in source)
    if not (alone and run.slot and files.path and run.take.cell in files.timeline.saved.cells):
        return False
    outputs = read_outputs(files.path, [run.take.cell]).get(run.take.cell, [])
    # JupyterLab saves the prompt of `login` as a stream named stdin, which `print` cannot write.
    streams = [each for each in outputs if each.get("name") in ("stdout", "stdin")]
    kernel = workspace.shell.kernel
    for stream in streams:
        content = {"name": stream["name"], "text": "".join(stream["text"])}
        kernel.send_response(kernel.iopub_socket, "stream", content)
    return bool(streams)
