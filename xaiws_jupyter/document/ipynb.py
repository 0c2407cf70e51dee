"""Reads cells and their records from nbformat's JSON, as a file or the page gives it."""

import codecs
import contextlib
from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Raw, Struct, field
from msgspec.structs import replace

from ..digests import digest, stamp_of
from .record import Record, Unusable, read_record
from .snapshot import CODE, Cell, make_cell
from .text_notebooks import TEXT_READERS

MADE_UP = "source-"
"""How the id begins that a cell gets if its file has none for it."""
READ_ERRORS = OSError, ValueError, msgspec.DecodeError, RecursionError
Lines = str | list[str]


class _Metadata(Struct):
    xaiws: Raw = Raw()


class _Data(Struct):
    plain: Lines | None = field(default=None, name="text/plain")
    markdown: Lines = field(default="", name="text/markdown")


class _Output(Struct):
    data: _Data = field(default_factory=_Data)
    metadata: _Metadata | None = None


class _Cell(Struct):
    cell_type: str = CODE
    id: str | None = None
    source: Lines = ""
    execution_count: int | None = None
    outputs: list[Raw] = []


class _Notebook(Struct):
    cells: list[_Cell]


class SavedFile:
    """A notebook's file, which is read again only when it may have changed."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.cells: list[Cell] = []
        self.version = ""
        """A digest of the cells and their answers, which `touch` or a copy leaves the same."""
        self.problem = ""
        self._signature: object = None

    @property
    def keeps_outputs(self) -> bool:
        return not (self.path and self.path.suffix in TEXT_READERS)

    def reread(self) -> None:
        """Catch up with the disk. If the file is gone or half saved, its last cells stand."""
        if self.path is None or (signature := signature_of(self.path)) in (None, self._signature):
            return
        self._signature, self.problem = signature, ""
        try:
            self.cells = read_cells(self.path)
        except READ_ERRORS as error:
            self.problem = f"{self.path.name} cannot be read as a notebook: {error}."
        self.version = digest(
            [(c.id, c.kind, c.stamp, c.is_blank, [r.ids for r in c.records]) for c in self.cells]
        )


def signature_of(path: Path) -> tuple[int, ...] | None:
    """Return something that changes whenever the file may have. It only saves reading it."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def read_cells(path: Path) -> list[Cell]:
    """Return the cells of a notebook's file."""
    return [
        with_outputs(make_cell(id, "".join(c.source), c.cell_type), c.outputs, c.execution_count)
        for id, c in _raw_cells(path).items()
    ]


def with_outputs(cell: Cell, outputs: Iterable[Raw | str], count: int | None) -> Cell:
    """Return the cell as it is when it shows these outputs, each given as JSON."""
    records, markdown, problem, is_blank = [], {}, "", True
    for raw in outputs:
        try:
            output = msgspec.json.decode(raw, type=_Output)
        except (ValueError, msgspec.DecodeError):
            output = _Output()
        text = None if output.data.plain is None else "".join(output.data.plain)
        data = output.metadata and output.metadata.xaiws
        is_blank &= text == "" and not data  # Such as a live view that was saved as it played.
        try:
            if data:
                records.append(record := read_record(data, Record, text or ""))
                markdown[record.ids] = "".join(output.data.markdown)
        except Unusable as unusable:
            problem = str(unusable)
    shown = {"records": tuple(records), "markdown": markdown, "is_blank": is_blank}
    return replace(cell, count=count, problem=problem, **shown)


def read_outputs(path: Path, ids: list[str]) -> dict[str, list[dict[str, Any]]]:
    """Return the whole saved outputs of these cells."""
    cells = _raw_cells(path)
    decode = msgspec.json.Decoder(dict[str, Any]).decode
    return {id: [decode(raw) for raw in cells[id].outputs] for id in ids if id in cells}


def _json_cells(path: Path) -> list[_Cell]:
    # Outputs stay raw bytes, so a notebook full of plots costs little more than reading it.
    content = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    return msgspec.json.decode(content, type=_Notebook).cells


def _text_cells(path: Path) -> list[_Cell]:
    """Return a text notebook's cells. As in jupytext, a paired .ipynb supplies their outputs."""
    cells = [_Cell(kind, None, source) for kind, source in TEXT_READERS[path.suffix](path)]
    twins: dict[int, deque[_Cell]] = defaultdict(deque)
    with contextlib.suppress(*READ_ERRORS):
        for twin in _json_cells(path.with_suffix(".ipynb")):
            twins[stamp_of("".join(twin.source))].append(twin)
    for cell in cells:
        if same := twins[stamp_of("".join(cell.source))]:
            twin = same.popleft()
            cell.id, cell.outputs, cell.execution_count = (
                twin.id,
                twin.outputs,
                twin.execution_count,
            )
    return cells


def _raw_cells(path: Path) -> dict[str, _Cell]:
    cells: dict[str, _Cell] = {}
    repeats: Counter[int] = Counter()
    for cell in _text_cells(path) if path.suffix in TEXT_READERS else _json_cells(path):
        id = cell.id
        if not id or id in cells:
            stamp = stamp_of("".join(cell.source))
            id = f"{MADE_UP}{stamp:08x}-{repeats[stamp]}"
            repeats[stamp] += 1
        cells[id] = cell
    return cells
