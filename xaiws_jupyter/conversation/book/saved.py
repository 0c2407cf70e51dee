"""Reads a saved notebook: the order of its cells, their sources and their records."""

import codecs
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Raw, Struct

from ...digests import stamp_of
from ..record import Record, Unusable, read_record
from .cells import CODE, GROK, Step, barriers_in, read_grok_cell

Lines = str | list[str]


class _Metadata(Struct):
    xaiws: Raw = Raw()


class _Output(Struct):
    data: Raw = Raw(b"{}")
    metadata: _Metadata | None = None


class _Plain(Struct):
    text: Lines = msgspec.field(default="", name="text/plain")


class _Cell(Struct):
    cell_type: str = CODE
    id: str | None = None
    source: Lines = ""
    outputs: list[Raw] = []


class _Notebook(Struct):
    cells: list[_Cell]


@dataclass(slots=True)
class SavedCell:
    id: str
    index: int
    kind: str
    source: str
    stamp: int
    barriers: tuple[Step, ...]
    records: list[Record] = field(default_factory=list)
    recorded_at: float = 0
    """When the file that held `records` was saved."""
    turns: tuple[Step, ...] = ()
    problem: str = ""

    def hold(self, records: list[Record], at: float) -> None:
        self.records, self.recorded_at = records, at
        # A cell that is no longer what gave its output has no turn, unless it is a %%grok cell
        # that waits to be run again.
        standing = [each for each in records if self.kind == GROK or each.stamp == self.stamp]
        self.turns = tuple(Step(t.session, t.link) for each in standing for t in each.turns)


@dataclass(slots=True)
class SavedNotebook:
    cells: dict[str, SavedCell] = field(default_factory=dict)
    saved_at: float = 0
    """When it came here, which is later than `modified_at` if a copy kept the time."""
    modified_at: float = 0
    by_stamp: dict[int, list[SavedCell]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


def unnamed_id(stamp: int, repeat: int = 0) -> str:
    return f"source-{stamp:08x}-{repeat}"


def read_notebook(path: Path, earlier: SavedNotebook, arrived_at: float = 0) -> SavedNotebook:
    """Run All clears outputs, and a save then writes none, so `earlier` records are carried on."""
    modified_at = path.stat().st_mtime
    notebook = SavedNotebook(saved_at=max(modified_at, arrived_at), modified_at=modified_at)
    for index, (id, cell) in enumerate(_cells(path).items()):
        source = "".join(cell.source)
        kind = GROK if cell.cell_type == CODE and read_grok_cell(source) else cell.cell_type
        barriers = barriers_in(source) if kind == CODE else ()
        saved = SavedCell(id, index, kind, source, stamp_of(source), barriers)
        try:
            saved.hold([r for raw in cell.outputs if (r := _record_in(raw))], notebook.saved_at)
        except Unusable as problem:
            saved.problem = f"The record in cell {index + 1} of {path.name} {problem}."
            notebook.problems.append(saved.problem)
        before = earlier.cells.get(id)
        if not (saved.records or saved.problem) and before and before.stamp == saved.stamp:
            saved.hold(before.records, before.recorded_at)
        notebook.cells[id] = saved
        notebook.by_stamp.setdefault(saved.stamp, []).append(saved)
    return notebook


def read_outputs(path: Path, ids: list[str]) -> dict[str, list[dict[str, Any]]]:
    cells = _cells(path)
    decode = msgspec.json.Decoder(dict[str, Any]).decode
    return {id: [decode(raw) for raw in cells[id].outputs] for id in ids if id in cells}


def _cells(path: Path) -> dict[str, _Cell]:
    # Outputs stay raw bytes, so a notebook full of plots costs little more than reading it.
    content = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    cells: dict[str, _Cell] = {}
    repeats: Counter[int] = Counter()
    for cell in msgspec.json.decode(content, type=_Notebook).cells:
        id = cell.id
        if not id or id in cells:
            stamp = stamp_of("".join(cell.source))
            id = unnamed_id(stamp, repeats[stamp])
            repeats[stamp] += 1
        cells[id] = cell
    return cells


def _record_in(raw: Raw) -> Record | None:
    output = msgspec.json.decode(raw, type=_Output)
    if not (output.metadata and output.metadata.xaiws):
        return None
    text = "".join(msgspec.json.decode(output.data, type=_Plain).text)
    return read_record(output.metadata.xaiws, text)
