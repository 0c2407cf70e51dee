"""The document: a notebook's cells in order at one moment, each with the records that it shows."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ..digests import stamp_of
from ..prompt.magic_words import split_words
from .record import Record

CODE = "code"


class GrokSource(NamedTuple):
    """The two parts of a `%%grok` cell."""

    line: str
    prompt: str

    @property
    def is_batch(self) -> bool:
        """Whether the prompt is a template for many rows. Such a cell shows no answer."""
        return bool(re.search(r"(?<!\S)--each\b", self.line))


class Cell(Struct, frozen=True, eq=False):
    """One cell. A cell that changes is a new object, so cells compare by identity."""

    id: str
    kind: str
    source: str
    stamp: int
    grok: GrokSource | None
    resets: tuple[str | None, ...]
    """The conversations that its `%grok reset` lines empty, with None for all of them."""
    records: tuple[Record, ...] = ()
    is_blank: bool = True
    """It shows nothing: no record, and no other output either."""
    count: int | None = None
    """The execution count that stands beside it."""
    markdown: Mapping[tuple[str, ...], str] = {}
    """The Markdown that was saved with each record, by the record's ids."""
    problem: str = ""
    """Why a record in it cannot be used."""

    @property
    def shows_answer(self) -> bool:
        """Whether it is a `%%grok` cell whose output is one answer."""
        return bool(self.grok and not self.grok.is_batch)

    def showing(self, other: "Cell") -> "Cell":
        """Return a cell with this one's text and the other's outputs."""
        text = {"source": self.source, "stamp": self.stamp, "grok": self.grok}
        return replace(other, kind=self.kind, resets=self.resets, **text)

    def with_records(
        self, records: tuple[Record, ...], count: int | None, *, is_blank: bool
    ) -> "Cell":
        """Return the cell as a run has left it."""
        shown = {"records": records, "count": count, "is_blank": is_blank}
        return replace(self, markdown={}, problem="", **shown)


def make_cell(id: str, source: str, kind: str = CODE) -> Cell:
    """Return a cell with this text that shows nothing."""
    grok = read_grok_source(source) if kind == CODE else None
    resets = _resets_in(source) if kind == CODE and not grok else ()
    return Cell(id, kind, source, stamp_of(source), grok, resets)


class Document:
    """The cells of a notebook, from top to bottom."""

    def __init__(self, cells: Iterable[Cell] = ()) -> None:
        self.cells = list(cells)
        self._places = {cell.id: place for place, cell in enumerate(self.cells)}

    def get(self, id: str) -> Cell | None:
        return self.cells[self._places[id]] if id in self._places else None

    def above(self, id: str) -> list[Cell]:
        """Return the cells above this one. Every cell is above one that is not in the document."""
        return self.cells[: self._places.get(id)]

    def below(self, id: str) -> list[Cell]:
        return self.cells[self._places.get(id, len(self.cells)) + 1 :]


def read_grok_source(source: str) -> GrokSource | None:
    """Split the text of a `%%grok` cell. Any other text gives None."""
    line, _, body = source.replace("\r\n", "\n").lstrip().partition("\n")
    if not re.match(r"%%grok(\s|$)", line):
        return None
    return GrokSource(line.removeprefix("%%grok").strip(), tidy_prompt(body))


def tidy_prompt(body: str) -> str:
    """Return a typed prompt without CRs or the blank lines around it."""
    return body.replace("\r\n", "\n").lstrip("\n").rstrip()


def _resets_in(source: str) -> tuple[str | None, ...]:
    sessions = []
    for rest in re.findall(r"^%grok[ \t]+reset\b(.*)", source, re.MULTILINE):
        words = split_words(rest.replace("--session=", "-s "))
        try:
            name = next(words, None) if next(words, None) in ("-s", "--session") else None
        except ValueError:
            continue
        sessions.append("" if name == "default" else name)
    return tuple(sessions)
