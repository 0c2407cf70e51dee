"""`<name>.grok.jsonl`: a notebook's records, one answer to a line, so that two can be joined."""

import codecs
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import asdict, replace

from ..conversation.record import Recording
from ..document.record import FORMAT, Record, TooNew, Unusable, make_record, read_record
from ..errors import InputError
from ..settings.places import write_whole
from .database import Statement
from .journal import Journal
from .journal_format import Memo, put_answer, put_memo

EXPORTED = "exported"
"""Stands for the cell of an exported chat, so that the chat is found by its name alone."""
WRITE_BATCH = 2_000
_CONFLICT_MARK = re.compile(rb"([<=>|])\1{6}|\s*$")
encode_line = msgspec.json.Encoder(order="deterministic").encode


class Line(Record, frozen=True, omit_defaults=True):
    """A record in an export. A batch has a line for each answer."""

    cell: str = ""
    repeat: int = 0
    """Which of its cell's equal calls the answer is for."""
    more: bool = False
    """It goes on from the line before."""


class Imported(NamedTuple):
    """How many answers an export held, and what was wrong with its first bad lines."""

    answers: int
    problems: list[str]


def export_path(notebook: Path) -> Path:
    """Return where a notebook's export is kept."""
    return notebook.with_suffix(".grok.jsonl")


def import_export(
    path: Path, journal: Journal, start: int = 0, on_line: Callable[[Line], None] = lambda _: None
) -> Imported:
    """Add an export's answers to the journal, from the byte `start` on.

    An answer that the journal knows keeps its rank there.
    """
    answers, problems, pending = 0, list[str](), list[Statement]()
    head, ids, is_new = Line(FORMAT, 0, 0), list[str](), False

    def end_record() -> None:
        record = Record(**{name: getattr(head, name) for name in Record.__struct_fields__})
        for cell in (head.cell, *[EXPORTED] * (head.chat is not None)) if is_new else ():
            pending.append(put_memo(Memo.of(cell, record, ids)))

    for number, _, line in _read_lines(path, start):
        if isinstance(line, Unusable):
            problems += [f"Line {number} of {path.name} {line}."] * (len(problems) < 3)
            continue
        on_line(line)
        if not (line.more and (line.cell, line.stamp) == (head.cell, head.stamp)):
            end_record()
            head, ids, is_new = line, [], not any(journal.recordings(line.ids[-1:]))
        for answer in line.answers:
            pending += put_answer(line.cell, line.stamp, line.repeat, answer, as_newest=False)
        ids += line.ids
        answers += len(line.answers)
        if len(pending) >= WRITE_BATCH:
            journal.database.write(*pending)
            journal.database.flush()
            pending.clear()
    end_record()
    journal.database.write(*pending)
    return Imported(answers, problems)


def lines_of(memo: Memo, answers: Iterable[Recording]) -> Iterator[Line]:
    """Yield the lines of one record. A conversation's turns stay together on one."""
    head, repeats = replace(memo.record, shown=False), Counter[str]()
    if head.turns or head.chat is not None or not memo.ids:
        yield Line(**asdict(replace(head, answers=tuple(answers))), cell=memo.cell)
        return
    for nth, answer in enumerate(answers):
        record = make_record(head.stamp, [answer], failures=() if nth else head.failures)
        key = answer.calls[0].key
        yield Line(**asdict(record), cell=memo.cell, repeat=repeats[key], more=nth > 0)
        repeats[key] += 1


def write_export(path: Path, current: Iterable[Line], *, keep_others: bool) -> Path | None:
    """Write these lines, after the others that the file has if those are to be kept.

    Damaged lines are moved to another file, whose path is returned.
    """
    written: list[bytes] = []
    held: set[object] = set()
    for each in current:
        written.append(encode_line(each))
        held.update(_contents(each))
    others: list[bytes] = []
    damaged = []
    for _, raw, line in _read_lines(path) if path.exists() else ():
        if isinstance(line, TooNew):
            others.append(raw)
        elif isinstance(line, Unusable):
            damaged.append(raw + b"\n")
        elif keep_others and not held.issuperset(_contents(line)):
            held.update(_contents(line))
            others.append(encode_line(replace(line, format=FORMAT)))
    content = b"".join(each + b"\n" for each in (*others, *written))
    aside = path.with_name(f"{path.name}.damaged")
    try:
        if damaged:
            with aside.open("ab") as file:
                file.writelines(damaged)
        if not path.exists() or path.read_bytes() != content:
            write_whole(path, content)
    except OSError as error:
        raise InputError(f"{path.name} cannot be written: {error.strerror}.") from None
    return aside if damaged else None


def _contents(line: Line) -> tuple[object, ...]:
    """Return what would be lost with a line: its answers, or else its imported turns or errors."""
    return line.ids or (*line.turns, *line.failures)


def _read_lines(path: Path, start: int = 0) -> Iterator[tuple[int, bytes, Line | Unusable]]:
    """Yield each line with its number and text. The marks of a git conflict are passed over."""
    repeats: Counter[tuple[str, str]] = Counter()
    try:
        with path.open("rb") as file:
            file.seek(start)
            for number, text in enumerate(file, 1):
                if number == 1 and text.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                    raise InputError(f"{path.name} is not UTF-8 text. Save it as UTF-8.")
                raw = text.removeprefix(codecs.BOM_UTF8).rstrip()
                if _CONFLICT_MARK.match(raw):
                    continue
                try:
                    line = read_record(raw, Line)
                except Unusable as problem:
                    yield number, raw, problem
                    continue
                yield number, raw, _upgraded(line, repeats) if line.format == 1 else line
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror}.") from None


def _upgraded(line: Line, repeats: Counter[tuple[str, str]]) -> Line:
    """Return a line of format 1 with its place, which that format left to the order of lines."""
    if line.chat is not None or not line.answers:
        return line
    call, whole_cell = (line.cell, line.answers[0].calls[0].key), (line.cell, "")
    line = replace(line, repeat=repeats[call], more=repeats[whole_cell] > 0)
    repeats.update((call, whole_cell))
    return line
