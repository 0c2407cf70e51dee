"""The matching rule: which paid answers may stand for a call, and for a cell that shows nothing."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

from ..conversation.record import Recording
from ..digests import nonce
from ..document.record import Failure, Record
from ..document.snapshot import Cell, Document
from ..prompt.question import Sent
from .journal import Journal, Row
from .journal_format import Memo


class Candidate(NamedTuple):
    """An answer that may fit. `is_filed` says that the journal has it in this very place."""

    recording: Recording
    is_filed: bool = False


class Matcher:
    """Offers answers to the calls of one run of a cell. It offers each answer only once.

    `cell` has the text that is running and the records that it showed before. `seen` has the id
    and stamp of every cell that this kernel has seen in the notebook.
    """

    def __init__(
        self, journal: Journal, document: Document, cell: Cell, seen: Set[tuple[str, int]]
    ) -> None:
        self.journal, self._document, self._cell, self._seen = journal, document, cell, seen
        self.taken: set[str] = set()
        self.is_partial = False
        """Other processes make other calls of this run, so none of the cell's answers is spare."""
        self.shown = [each for record in cell.records for each in record.recordings]
        self._shown_by_key = _queues(self.shown, lambda each: each.calls[0].key)
        self._filed = {id for r in cell.records if r.stamp == cell.stamp for id in r.ids}
        self._rows: dict[str, tuple[dict[int, list[Row]], Iterator[Row]]] = {}

    def candidates(self, sent: Sequence[Sent], repeat: int, *, pin: bool) -> Iterator[Candidate]:
        """Yield the answers for a call, the best first. `sent` has its digests under each salt.

        1. With `--pin`, the cell's own answer to this prompt, whatever its values and history.
        2. The answer that the cell shows.
        3. An earlier answer of this cell, to the same one of its equal calls.
        4. A spare: the answer to an equal call, which no other cell shows or is waiting for.
        """
        keys = [each.key for each in sent]
        for each in sent if pin else ():
            yield from self._offer(_drain(self._own_by_pin.get(each.pin)))
        for key in keys:
            yield from self._offer(_drain(self._shown_by_key.get(key)))
        rows = [self._rows_for(key, repeat) for key in keys]
        for own, _ in rows:
            yield from self._offer(own.get(repeat, ()), repeat)
        for _, spares in rows:
            yield from self._offer(spares, repeat)

    def branches(self, recording: Recording, repeat: int) -> list[Recording]:
        """Return the cell's other answers to this call, in which a tool gave another result."""
        own, _ = self._rows_for(recording.calls[0].key, repeat)
        others = (row.recording for row in own.get(repeat, ()) if row.id not in self.taken)
        return [each for each in others if len(each.calls) > 1]

    @cached_property
    def salts(self) -> list[str]:
        """The salts under which an answer may be keyed. There is nearly always one."""
        shown = [each.salt for each in self.shown]
        last = shown or [each.salt for each in islice(self.last_answers(), 1)]
        return list(dict.fromkeys([*last, *self.journal.salts(self._cell.id)])) or [nonce()]

    @cached_property
    def failures(self) -> dict[int, Failure]:
        """The rows that failed when the cell was recorded, by the number of their call."""
        records = self._cell.records or [memo.record for memo in self._memos[:1]]
        return {each.nth: each for record in records for each in record.failures}

    def last_answers(self) -> Iterator[Recording]:
        """Yield the answers that the cell shows or else last showed, in order."""
        yield from self.shown or self.journal.recordings(self._memos[0].ids if self._memos else ())

    @cached_property
    def _memos(self) -> list[Memo]:
        """The cell's own memos, and those that it had under an id that has since changed."""
        cell = self._cell
        same_text = [
            memo
            for memo in memos_for(self.journal, self._document, cell)
            if memo.cell == cell.id
            or (memo.cell, cell.stamp) not in self._seen
            or _shows(self._document.get(memo.cell), memo)
        ]
        edited = [memo for memo in self.journal.memos(cell=cell.id) if memo not in same_text]
        return [memo for memo in same_text + edited if memo.record.chat is None]

    @cached_property
    def _own_by_pin(self) -> dict[str, deque[Recording]]:
        earlier = (self.journal.recordings(memo.ids) for memo in self._memos)
        return _queues(chain(self.shown, *earlier), lambda each: each.sent.pin)

    @cached_property
    def _shown_elsewhere(self) -> set[str]:
        """The answers that other cells show, apart from the other half of a cell that was split."""
        id, document = self._cell.id, self._document
        neighbours = document.above(id)[-1:] + document.below(id)[:1]
        return {
            answer
            for cell in document.cells
            for record in cell.records
            if cell.id != id and not (cell in neighbours and record.stamp != cell.stamp)
            for answer in record.ids
        }

    def _rows_for(self, key: str, repeat: int) -> tuple[dict[int, list[Row]], Iterator[Row]]:
        """Return the journal's answers for a key: the cell's own by repeat, and the spares."""
        if key in self._rows:
            return self._rows[key]
        rows, own = self.journal.answers(key), defaultdict(list)
        for row in rows:
            if row.cell == self._cell.id:
                own[row.repeat].append(row)
        found = (
            own,
            self._spares([r for r in rows if not (self.is_partial and r.cell == self._cell.id)]),
        )
        if (
            repeat
        ):  # Most calls of a batch have no equal, and keeping their rows would waste memory.
            self._rows[key] = found
        return found

    def _spares(self, rows: list[Row]) -> Iterator[Row]:
        latest: dict[str, dict[int, Row]] = defaultdict(dict)
        for row in rows:
            if row.cell == self._cell.id or not _is_waiting(
                self._document.get(row.cell), row.stamp
            ):
                latest[row.cell].setdefault(row.repeat, row)
        owners = list(latest.values())
        # Blank twins were answered from the top down, so the newest answers are for those below.
        below = self._document.below(self._cell.id) if len(owners) > 1 else ()
        twins = sum(cell.is_blank and cell.stamp == self._cell.stamp for cell in below)
        for owner in owners[twins:] + owners[:twins][::-1]:
            for _, row in sorted(owner.items()):
                if row.id not in self._shown_elsewhere:
                    yield row

    def _offer(self, found: Iterable[Recording | Row], repeat: int = 0) -> Iterator[Candidate]:
        for each in found:
            if each.id not in self.taken:
                self.taken.add(each.id)
                if isinstance(each, Row):
                    place = self._cell.id, self._cell.stamp, repeat
                    yield Candidate(each.recording, (each.cell, each.stamp, each.repeat) == place)
                else:
                    yield Candidate(each, each.id in self._filed)


def recall(
    journal: Journal, document: Document, cell: Cell, fits: Callable[[Record], bool]
) -> list[Record]:
    """Return the records that count for a blank cell: the last ones with its text and history."""
    found: dict[str, Memo] = {}
    for memo in memos_for(journal, document, cell):
        if memo.record.turns and fits(memo.record):
            found.setdefault(memo.record.turns[0].session, memo)
    return [journal.record_of(memo) for memo in found.values()]


def memos_for(journal: Journal, document: Document, cell: Cell) -> list[Memo]:
    """Return the memos for a cell's text: its own, then those whose cell has gone or changed."""

    def is_free(owner: str) -> bool:
        other = document.get(owner)
        return other is None or other.stamp != cell.stamp

    owners = journal.cells_with_memos(cell.stamp)
    chosen = [cell.id] * (cell.id in owners) + [o for o in owners if o != cell.id and is_free(o)]
    return [memo for owner in chosen for memo in journal.memos(cell=owner, stamp=cell.stamp)]


def _is_waiting(owner: Cell | None, stamp: int) -> bool:
    """Say whether a cell will want back the answers that it had when its text had this stamp."""
    return bool(owner and owner.stamp == stamp and not any(r.answers for r in owner.records))


def _shows(cell: Cell | None, memo: Memo) -> bool:
    return bool(cell and any(record.ids == memo.ids for record in cell.records))


def _queues(
    recordings: Iterable[Recording], digest_of: Callable[[Recording], str]
) -> dict[str, deque[Recording]]:
    queues: dict[str, deque[Recording]] = {}
    for recording in recordings:
        queues.setdefault(digest_of(recording), deque()).append(recording)
    return queues


def _drain(queue: deque[Recording] | None) -> Iterator[Recording]:
    while queue:
        yield queue.popleft()
