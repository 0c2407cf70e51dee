"""One cell, or some outputs, as `--cells` would send them."""

import contextlib
from collections.abc import Sequence

from ..document.ipynb import READ_ERRORS, read_outputs
from ..document.snapshot import CODE, Cell
from ..prompt.values import Rendered
from ..prompt.values.limits import MAX_IMAGES
from .cells_above import _last_run, _render
from .kernel.capture import CapturedCell, Output
from .kernel.workspace import Workspace


def read_cell(workspace: Workspace, cell: Cell) -> Rendered:
    """Return a cell's source with its outputs, from this kernel or else from the saved file."""
    ran = _last_run(workspace.capture, cell)
    outputs = saved_outputs(workspace, cell) if ran.outputs is None else ran.outputs
    as_now = CapturedCell(cell.source, ran.outputs, truncated=ran.truncated)
    return _with_few_images(_render("python" if cell.kind == CODE else cell.kind, as_now, outputs))


def render_outputs(outputs: Sequence[Output], *, truncated: bool) -> Rendered:
    """Return outputs without their cell."""
    whole = _render("python", CapturedCell("", truncated=truncated), outputs)
    return _with_few_images(whole._replace(parts=whole.parts[2:-1]))


def saved_outputs(workspace: Workspace, cell: Cell) -> list[Output]:
    """Return the outputs that the page or the file has for this text of the cell."""
    if (outputs := workspace.run.recorder.provider.outputs(cell.id)) is not None:
        return outputs
    file = workspace.recorder.file
    file.reread()
    with contextlib.suppress(*READ_ERRORS):
        if file.path and any((each.id, each.stamp) == (cell.id, cell.stamp) for each in file.cells):
            return read_outputs(file.path, [cell.id]).get(cell.id, [])
    return []


def _with_few_images(rendered: Rendered) -> Rendered:
    images = [nth for nth, part in enumerate(rendered.parts) if not isinstance(part, str)]
    extra = set(images[MAX_IMAGES:])
    parts = [part for nth, part in enumerate(rendered.parts) if nth not in extra]
    more = [f"[{len(extra):,} more images were left out.]"] * bool(extra)
    return rendered._replace(parts=(*parts, *more))
