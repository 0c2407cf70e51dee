"""`--cells N`: the cells above with their outputs, written alike by every runner."""

import re
import sys
from binascii import a2b_base64
from collections.abc import Iterator, Sequence
from itertools import groupby

from ..diagnostics import PREFIX
from ..digests import stamp_of
from ..document.ipynb import READ_ERRORS, read_outputs
from ..document.snapshot import CODE, Cell
from ..errors import InputError
from ..prompt.normalise import normalise
from ..prompt.question import Value
from ..prompt.values import Image, Rendered, clip, image_from_bytes
from ..prompt.values.fits import without_fit_times
from ..prompt.values.limits import MAX_IMAGES
from ..prompt.values.rendered import SHORTENED, fenced
from .kernel.capture import Capture, CapturedCell, Output
from .kernel.cell_run import CellRun
from .kernel.readable import NOTE, SHOWS, readable
from .kernel.workspace import Workspace

MAX_OUTPUT_CHARS = 20_000
AS_SAVED = "was sent as it was last saved, because this kernel does not have its output"
UNSAVED = (
    "Cells that ran before Grok was loaded are known only from the saved file, which lacks some. "
    "Save the notebook and run this cell again to include them."
)
_TIMING = (  # Of %time, %timeit and tqdm.
    r"^(?:CPU times|Wall time|Compiler +|Parser +): .*|^[\d.e+]+ \S+ (?:±|\+-) .* per loop .*"
    r"|^The slowest run took .*|\[\d[\d:]+(?:<[\d:?]+)?, +[\d.?]+\S*/\S*\]"
)
# Some lines are printed only after a slow run, so several in a row count as one.
_TIMINGS = re.compile(rf"(?:{_TIMING})(?:\n(?:{_TIMING}))*", re.MULTILINE)

# As in the result of `plt.xlabel(...)`, where they depend on the font.
_LABEL_PLACES = re.compile(r"^Text\([-\d.e]+, [-\d.e]+, ", re.MULTILINE)


def cells_above(workspace: Workspace, run: CellRun, count: int) -> list[Value]:
    """Return a value for each of the nearest `count` cells above that have any text."""
    sys.stdout.flush()
    capture, file = workspace.capture, workspace.recorder.file
    above = workspace.document.above(run.id)
    cells = [cell for cell in above if cell.kind != "raw" and cell.source.strip()][-count:]
    runs = [_last_run(capture, cell) for cell in cells]
    if not run.page and (len(cells) < count or any(each.outputs is None for each in runs)):
        stamps = {cell.stamp for cell in (*file.cells, *workspace.document.cells)}
        if any(stamp_of(source) not in stamps for source in capture.earlier_sources):
            run.tell(UNSAVED)
    if not cells:
        raise InputError("No cell above this one is known. Save the notebook, or drop --cells.")
    unseen = [cell.id for cell, ran in zip(cells, runs, strict=True) if ran.outputs is None]
    try:
        saved = (
            read_outputs(file.path, unseen) if unseen and file.path and file.path.exists() else {}
        )
    except READ_ERRORS as error:
        raise InputError(f"The saved outputs cannot be read: {error}. Run those cells.") from None
    values = []
    for nth, (cell, ran) in enumerate(zip(cells, runs, strict=True)):
        shown = run.recorder.provider.outputs(cell.id) or saved.get(cell.id, [])
        outputs = shown if ran.outputs is None else ran.outputs
        rendered = _render("python" if cell.kind == CODE else cell.kind, ran, outputs)
        value = Value.of(f"the cell {len(cells) - nth} above", rendered)
        timeless = [_masked(_TIMINGS, "<timing>", part) for part in value.parts]
        placeless = [_masked(_LABEL_PLACES, "Text(", part) for part in timeless]
        values.append(value.keyed_by(placeless, timeless))
    if sum(isinstance(part, Image) for value in values for part in value.parts) > MAX_IMAGES:
        raise InputError(f"The cells above hold more than {MAX_IMAGES} images. Lower --cells.")
    return values


def _last_run(capture: Capture, cell: Cell) -> CapturedCell:
    """Return the cell as this kernel ran it, unless the page has gone back to another version."""
    ran = capture.cells.get(cell.id)
    if cell.kind != CODE:
        return CapturedCell(cell.source)
    if ran and (stamp_of(ran.source) == cell.stamp or (ran.count and ran.count == cell.count)):
        return ran
    return CapturedCell(cell.source, None)


def _masked(pattern: re.Pattern[str], mask: str, part: str | Image) -> str | Image:
    """Return an output as it keys a call. What is masked is sent, but is no new question."""
    is_output = isinstance(part, str) and part.startswith("Output:")
    return pattern.sub(mask, str(part)) if is_output else part


def _render(kind: str, cell: CapturedCell, outputs: Sequence[Output]) -> Rendered:
    source = cell.source.replace("\r\n", "\n").strip().encode(errors="replace").decode()
    parts: list[str | Image] = ["<cell>", fenced(source, kind)]
    cut = cell.truncated
    # A saved output has a type. A captured one has none, and is readable already.
    outputs = [o | {"data": readable(o)} if "output_type" in o else o for o in outputs]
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
    notes += filter(None, dict.fromkeys(each.get("data", {}).get(NOTE) for each in outputs))
    return Rendered((*parts, "</cell>"), ", and ".join(notes))


def _pieces(outputs: Sequence[Output]) -> Iterator[str | Image]:
    for output in outputs:
        data = output.get("data", {})
        if "ename" in output:
            yield f"{output['ename']}: {output.get('evalue')}\n"
        elif picture := data.get("image/png") or data.get("image/jpeg"):
            try:
                is_raw = isinstance(picture, bytes)  # As Pillow gives it to the kernel.
                image = image_from_bytes(picture if is_raw else a2b_base64("".join(picture)))
                yield image._replace(shows=data.get(SHOWS, ""))
            except (InputError, ValueError):
                yield "[An image that cannot be sent.]\n"
        elif text := data.get("text/plain"):
            yield f"{text}\n"
        else:
            yield "".join(output.get("text", ""))


def _as_shown(text: str) -> str:
    """A carriage return redraws its line, as progress bars do. Our own warnings are left out."""
    text = without_fit_times(normalise(text))
    lines = [line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n")]
    return "\n".join(line for line in lines if not line.startswith(PREFIX)).strip("\n")
