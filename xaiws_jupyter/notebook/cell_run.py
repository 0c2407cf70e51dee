"""The cell that is running."""

import threading
from dataclasses import dataclass, field

from ..conversation.book.take import Take
from ..diagnostics import warn
from .display.blank_output import Slot
from .kernel.request import Request


@dataclass(slots=True)
class CellRun:
    """One execution of a cell. Calls from outside any cell share one that never ends."""

    take: Take
    source: str = ""
    request: Request = field(default_factory=Request)
    slot: Slot | None = None
    thread: int | None = None
    """The thread that may show things in the cell."""
    told: set[str] = field(default_factory=set)

    @property
    def on_stage(self) -> bool:
        return self.thread == threading.get_ident()

    @property
    def mark(self) -> dict[str, object]:
        """What the lab extension shows beside the cell."""
        take = self.take
        facts = {"replayed": take.replayed, "why_asked": take.why_asked, "pinned": take.overlooked}
        return {"cell": self.request.cell_id, **facts} if any(facts.values()) else {}

    def tell(self, note: str) -> None:
        if note not in self.told:
            self.told.add(note)
            warn("".join(filter(lambda char: char.isprintable() or char == "\n", note)))
