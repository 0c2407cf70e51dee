"""Finds the recording for a call: in the notebook's records, its export, or the journal."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from itertools import chain

from ...digests import nonce
from ..record import Failure, Record, Recording
from .journal import By, Held, Journal

MAX_SALTS = 8


class Shelf:
    """Records that travel with the notebook, indexed."""

    def __init__(self, cells: Mapping[str, tuple[float, Sequence[Record]]]) -> None:
        self.cells = cells
        self.by_cell: dict[str, list[Recording]] = {}
        self.by_link: dict[str, Recording] = {}
        self.failures: dict[tuple[str, int], Failure] = {}
        self.index: dict[str, dict[str, list[Held]]] = {}
        """By key or pin, then by cell."""
        for cell, (saved_at, records) in cells.items():
            for record in records:
                owner = cell if record.chat is None else chat_owner(record.chat)
                self.failures |= {(owner, each.nth): each for each in record.failures}
                for answer in record.answers:
                    self.by_cell.setdefault(owner, []).append(answer)
                    self.by_link[answer.link] = answer
                    for digest in (answer.calls[0].key, answer.sent.pin):
                        held = self.index.setdefault(digest, {}).setdefault(owner, [])
                        held.append(Held(owner, saved_at, answer))


def chat_owner(name: str) -> str:
    return f"chat:{name}"


class Library:
    def __init__(self) -> None:
        self.shelves: list[Shelf] = []
        """In order of preference."""
        self.claims: dict[str, str] = {}
        """Which cell now shows each recording, so that equal calls get different answers."""
        self._claimed: dict[str, list[str]] = {}
        self._salts = [nonce()]

    def stock(self, shelves: list[Shelf], journal_salts: Sequence[str]) -> None:
        self.shelves = shelves
        saved = Counter(each.salt for shelf in shelves for each in shelf.by_link.values())
        known = [salt for salt, _ in saved.most_common()] + list(journal_salts)
        used = self._salts if self.claims or not known else []
        self._salts = list(dict.fromkeys(known + used))[:MAX_SALTS]

    def salts(self, cell: str) -> list[str]:
        """Nearly always one. A cell that was pasted in from another notebook brings its own."""
        own = [each.salt for shelf in self.shelves for each in shelf.by_cell.get(cell, ())[:1]]
        return list(dict.fromkeys(self._salts + own))

    def saved_for(self, cell: str) -> list[Recording]:
        return next((shelf.by_cell[cell] for shelf in self.shelves if cell in shelf.by_cell), [])

    def failure(self, cell: str, nth: int) -> Failure | None:
        return next(filter(None, (each.failures.get((cell, nth)) for each in self.shelves)), None)

    def by_link(self, link: str) -> Recording | None:
        return next((shelf.by_link[link] for shelf in self.shelves if link in shelf.by_link), None)

    def claim(self, cell: str, recording: Recording) -> None:
        self.claims[recording.id] = cell
        self._claimed.setdefault(cell, []).append(recording.id)
        if recording.salt not in self._salts:
            self._salts.append(recording.salt)

    def release(self, cell: str) -> None:
        for id in self._claimed.pop(cell, ()):
            if self.claims.get(id) == cell:
                del self.claims[id]

    def own(self, journal: Journal | None, by: By, digest: str, cell: str, nth: int) -> list[Held]:
        """A saved record beats a journal entry that is older than its file."""
        saved = (shelf.index.get(digest, {}).get(cell, ()) for shelf in self.shelves)
        found = next(([held[nth]] for held in saved if nth < len(held)), [])
        if journal and (kept := journal.own(by, digest, cell, nth)):
            found.append(kept)
        return found

    def others(
        self,
        journal: Journal | None,
        by: By,
        digest: str,
        cell: str,
        reserved: Callable[[], Set[str]],
    ) -> Iterator[Recording]:
        """Recordings whose cell has gone or moved on. Each is checked when its turn comes."""
        saved = [
            held
            for shelf in self.shelves
            for owner, held in shelf.index.get(digest, {}).items()
            if owner != cell
        ]
        kept = journal.matching(by, digest, cell) if journal else []
        if saved or kept:
            waiting = reserved()
            for held in sorted(chain(*saved, kept), key=_newest_first(by, kept)):
                if held.cell not in waiting and held.recording.id not in self.claims:
                    yield held.recording


def _newest_first(by: By, kept: Sequence[Held]) -> Callable[[Held], float]:
    """Sources are ranked by age. Within one, a cell's equal calls stay in their order."""
    latest: dict[str, float] = {}
    for held in kept:
        latest[held.cell] = max(held.written, latest.get(held.cell, 0))
    journalled = set(map(id, kept)) if by == "key" else set()
    return lambda held: -(latest[held.cell] if id(held) in journalled else held.written)
