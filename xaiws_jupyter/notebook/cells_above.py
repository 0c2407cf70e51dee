"""`--cells N`: the cells above with their outputs, written alike by every runner."""

import sys
from binascii import a2b_base64
from collections.abc import Iterator, Sequence
from itertools import groupby

from ..conversation.book.saved import read_outputs
from ..diagnostics import PREFIX
from ..digests import stamp_of
from ..errors import InputError
from ..prompt.normalise import normalise
from ..prompt.question import Value
from ..prompt.values import Image, Rendered, clip, image_from_bytes
from ..prompt.values.fits import without_fit_times
from ..prompt.values.limits import MAX_IMAGES
from ..prompt.values.rendered import SHORTENED, fenced
from .cell_run import CellRun
from .kernel.capture import CapturedCell, Output, readable
from .kernel.workspace import Workspace

MAX_OUTPUT_CHARS = 20_000
AS_SAVED = "was sent as it was last saved, because this kernel does not have its output"
UNSAVED = (
    "Cells that ran before Grok was loaded are known only from the saved file, which lacks some. "
    "Save the notebook and run this cell again to include them."
)


def cells_above(workspace: Workspace, run: CellRun, count: int) -> list[Value]:
    sys.stdout.flush()
    chosen: list[tuple[str, str, CapturedCell]] = []
    lab, timeline = run.request.lab, workspace.book.files.timeline
    markdown = {timeline.lasting_id(id): text for id, text in (lab.markdown if lab else {}).items()}
    above = _ids_above(workspace, run)
    for id in reversed(above):
        if len(chosen) < count and (found := _cell(workspace, run, id, markdown)):
            chosen.insert(0, (id, *found))
    if len(chosen) < count or not workspace.capture.cells.keys() >= set(above[-count:]):
        stamps = timeline.saved.by_stamp
        if any(stamp_of(source) not in stamps for source in workspace.capture.earlier_sources):
            run.tell(UNSAVED)
    if not chosen:
        raise InputError("No cell above this one is known. Save the notebook, or drop --cells.")
    path = workspace.book.files.path
    unseen = [id for id, kind, cell in chosen if cell.outputs is None and kind == "python"]
    try:
        saved = read_outputs(path, unseen) if path and unseen else {}
    except (OSError, ValueError) as error:
        raise InputError(f"The saved outputs cannot be read: {error}. Run those cells.") from None
    values = [
        Value.of(
            f"the cell {len(chosen) - nth} above",
            _render(kind, cell, saved.get(id, []) if cell.outputs is None else cell.outputs),
        )
        for nth, (id, kind, cell) in enumerate(chosen)
    ]
    if sum(isinstance(part, Image) for value in values for part in value.parts) > MAX_IMAGES:
        raise InputError(f"The cells above hold more than {MAX_IMAGES} images. Lower --cells.")
    return values


def _ids_above(workspace: Workspace, run: CellRun) -> list[str]:
    timeline, cell = workspace.book.files.timeline, run.take.cell
    saved = timeline.saved.cells
    if not timeline.has_ids and cell in saved:  # The order of execution has no Markdown.
        return list(saved)[: saved[cell].index]
    return timeline.above(cell)


def _cell(
    workspace: Workspace, run: CellRun, id: str, markdown: dict[str, str]
) -> tuple[str, CapturedCell] | None:
    lab, timeline = run.request.lab, workspace.book.files.timeline
    saved, captured = timeline.saved.cells.get(id), workspace.capture.cells.get(id)
    if id in markdown:
        kind, cell = "markdown", CapturedCell(markdown[id])
    elif saved and saved.kind == "markdown" and not (captured and lab):
        kind, cell = "markdown", CapturedCell(saved.source)
    elif captured:
        kind, cell = "python", captured
    elif saved and saved.kind != "raw":
        kind, cell = "python", CapturedCell(saved.source, None)
    else:
        return None
    return (kind, cell) if cell.source.strip() else None


def _render(kind: str, cell: CapturedCell, outputs: Sequence[Output]) -> Rendered:
    source = cell.source.replace("\r\n", "\n").strip().encode(errors="replace").decode()
    parts: list[str | Image] = ["<cell>", fenced(source, kind)]
    cut = cell.truncated
    # How prints are split into messages, and how the two streams interleave, is up to chance.
    pieces = [*_pieces([each for each in outputs if each.get("name") != "stderr"])]
    pieces += _pieces([each for each in outputs if each.get("name") == "stderr"])
    for is_text, run in groupby(pieces, lambda piece: isinstance(piece, str)):
        if not is_text:
            parts += run
        elif text := _as_shown("".join(map(str, run))):
            text, clipped = clip(text, MAX_OUTPUT_CHARS)
            cut |= clipped
            parts.append(f"Output:{fenced(text)}")
    if cell.truncated:
        parts.append("[Later output was left out.]\n")
    notes = [AS_SAVED] * (kind == "python" and cell.outputs is None) + [SHORTENED] * cut
    return Rendered((*parts, "</cell>"), ", and ".join(notes))


def _pieces(outputs: Sequence[Output]) -> Iterator[str | Image]:
    for output in outputs:
        data = readable(output.get("data", {}))
        if "ename" in output:
            yield f"{output['ename']}: {output.get('evalue')}\n"
        elif picture := data.get("image/png") or data.get("image/jpeg"):
            try:
                is_raw = isinstance(picture, bytes)  # As Pillow gives it to the kernel.
                yield image_from_bytes(picture if is_raw else a2b_base64("".join(picture)))
            except (InputError, ValueError):
                yield "[An image that cannot be sent.]\n"
        elif text := "".join(data["text/plain"]):
            yield f"{text}\n"
        else:
            yield "".join(output.get("text", ""))


def _as_shown(text: str) -> str:
    """A carriage return redraws its line, as progress bars do. Our own warnings are left out."""
    text = without_fit_times(normalise(text))
    lines = [line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n")]
    return "\n".join(line for line in lines if not line.startswith(PREFIX)).strip("\n")
