"""The cell that is running."""

import threading
from dataclasses import dataclass, field

from ...diagnostics import warn
from ...recording.cell_recorder import CellRecorder
from ..display.blank_output import BlankOutput
from .page import Page
from .request import Request


@dataclass(slots=True)
class CellRun:
    """One run of a cell. Calls from outside any cell share one that never ends."""

    recorder: CellRecorder
    request: Request = field(default_factory=Request)
    page: Page | None = None
    """The page that ran it, if that has the lab extension."""
    blank: BlankOutput | None = None
    thread: int | None = None
    """The thread that may show things in the cell."""
    is_inner: bool = False
    """The agent is running it, inside its own cell."""
    told: set[str] = field(default_factory=set)

    @property
    def id(self) -> str:
        return self.recorder.cell.id

    @property
    def source(self) -> str:
        return self.recorder.cell.source

    @property
    def on_stage(self) -> bool:
        """Whether the calling thread may show things in the cell."""
        return self.thread == threading.get_ident()

    @property
    def report(self) -> dict[str, object]:
        """How the cell got its answer, which the lab extension shows beside it."""
        recorder = self.recorder
        replayed = bool(recorder.records.replayed) and not recorder.records.asked
        facts = {
            "replayed": replayed,
            "why_asked": recorder.why_asked,
            "pinned": recorder.overlooked,
        }
        return {"cell": self.request.cell_id, **facts} if any(facts.values()) else {}

    def tell(self, note: str) -> None:
        """Print a note on stderr, once in this run."""
        if note not in self.told:
            self.told.add(note)
            warn(note)
