"""Reads a document from the top, for each cell's history and for the answers that are stale."""

import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from hashlib import sha256
from typing import Literal, NamedTuple

from ..conversation.record import Recording
from .record import Placement, Record
from .snapshot import CODE, Cell

Staleness = Literal["edited", "history"]


class Turn(NamedTuple):
    """One turn of a history. An imported turn has no recording."""

    link: str
    recording: Recording | None
    prompt: str | None
    """As it was typed, with its references not filled in. None if code made it."""
    source: str = ""


def history_digest(turns: Sequence[Turn]) -> str:
    """Return the digest by which a history keys a call."""
    return sha256(_links(turns)).hexdigest()


def placement(session: str, above: Sequence[Turn], link: str) -> Placement:
    """Return the place of a new turn, for its record."""
    return Placement(session, link, zlib.crc32(_links(above)))


def _links(turns: Sequence[Turn]) -> bytes:
    return "".join([turn.link for turn in turns]).encode()


class Reading:
    """What the cells read so far add up to. Requests and stale marks both come from this."""

    def __init__(self) -> None:
        self.cells: list[Cell] = []
        self.turns: dict[str, list[Turn]] = {}
        self.stale: dict[str, Staleness] = {}
        self.unanswered = 0
        """How many `%%grok` cells were written or edited, and not run."""
        self.recalled: dict[str, list[Record]] = {}
        """The records that count for each cell that shows nothing."""
        self._crcs: dict[str, int] = {}
        self._stale_sessions: set[str] = set()

    def read(self, cells: Iterable[Cell], recall: "Recall", resets: "Resets") -> None:
        """Go on with the next cells."""
        for cell in cells:
            self.cells.append(cell)
            if cell.kind != CODE:
                continue
            for session in resets.get((cell.id, cell.stamp), cell.resets):
                self._reset(session)
            records: Sequence[Record] = cell.records
            if cell.is_blank:
                records = self.recalled[cell.id] = recall(cell, self.fits)
            if records:
                self._add(cell, records)
            if cell.shows_answer:
                is_edited = self.stale.get(cell.id) == "edited"
                self.unanswered += is_edited or (cell.is_blank and not records)

    def fits(self, record: Record) -> bool:
        """Say whether a record's turns were answered on the history that stands here."""
        firsts = {turn.session: turn.after for turn in reversed(record.turns)}
        return all(self._crcs.get(session, 0) == after for session, after in firsts.items())

    def _reset(self, session: str | None) -> None:
        for name in list(self.turns) if session is None else [session]:
            self.turns[name], self._crcs[name] = [], 0
            self._stale_sessions.discard(name)

    def _add(self, cell: Cell, records: Sequence[Record]) -> None:
        seen: set[str] = set()
        for record in records:
            # An edited prompt still shows its answer. Other code that was edited shows no turn.
            if record.stamp != cell.stamp and not cell.grok:
                continue
            if cell.grok and record.shown and not cell.is_blank:
                self._judge(cell, record)
            answers = {answer.link: answer for answer in record.answers}
            prompt = cell.grok.prompt if cell.grok and (record.shown or cell.is_blank) else None
            for turn in record.turns:
                if (link := turn.link) in seen:
                    continue
                seen.add(link)
                added = Turn(link, answers.get(link), prompt, cell.source)
                self.turns.setdefault(turn.session, []).append(added)
                self._crcs[turn.session] = zlib.crc32(
                    link.encode(), self._crcs.get(turn.session, 0)
                )
                if cell.id in self.stale:
                    self._stale_sessions.add(turn.session)

    def _judge(self, cell: Cell, record: Record) -> None:
        if record.stamp != cell.stamp:
            self.stale[cell.id] = "edited"
        elif not self.fits(record) or any(t.session in self._stale_sessions for t in record.turns):
            self.stale[cell.id] = "history"


Resets = Mapping[tuple[str, int], Sequence[str | None]]
"""What cells that have run did reset, by id and stamp. Any other cell is judged by its text."""
Recall = Callable[[Cell, Callable[[Record], bool]], list[Record]]
"""Gives the recorded turns for a blank cell's text, among those whose history fits."""
