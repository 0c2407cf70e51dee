"""`<name>.grok.jsonl`: a notebook's records, one answer to a line."""

from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ...errors import InputError
from ...settings.places import write_whole
from ..record import Record, Unusable, make_record, read_record


def export_path(notebook: Path) -> Path:
    return notebook.with_suffix(".grok.jsonl")


def read_export(path: Path) -> dict[str, list[Record]]:
    """The records by cell id."""
    cells: dict[str, list[Record]] = {}
    number = 0
    try:
        with path.open(encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):  # noqa: B007
                if line.strip():
                    record = read_record(line)
                    cells.setdefault(record.cell, []).append(record)
    except Unusable as problem:
        raise InputError(f"Line {number} of {path.name} {problem}.") from None
    except UnicodeError:
        raise InputError(f"{path.name} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror}.") from None
    return cells


def write_export(path: Path, records: Iterable[Record]) -> None:
    lines = []
    for record in records:
        if record.chat is not None or not record.answers:
            lines.append(replace(record, shown=False))
            continue
        for nth, answer in enumerate(record.answers):
            once = {} if nth else {"turns": record.turns, "failures": record.failures}
            lines.append(make_record(record.stamp, [answer], cell=record.cell, **once))
    content = msgspec.json.Encoder(order="deterministic").encode_lines(lines)
    try:
        if not path.exists() or path.read_bytes() != content:
            write_whole(path, content)
    except OSError as error:
        raise InputError(f"{path.name} cannot be written: {error.strerror}.") from None
