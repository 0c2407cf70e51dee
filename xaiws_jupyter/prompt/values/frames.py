"""A table as its shape, its columns with statistics, and its rows or a sample of them."""

import datetime
import heapq
import numbers
import re
from collections import Counter
from typing import Any

from . import limits
from .columns import Column, Table, table_of, tally_side_by_side
from .objects import describe, scalar_text
from .rendered import SHORTENED, Rendered, clip, fenced
from .statistics import Moments, number_text, quantile, spread

_LABEL_CHARS = 80
_REMARK_CHARS = 1_000
_COMMON_VALUES = 5
_NEEDS_QUOTES = re.compile(r'[",\r\n]|\A\s|\s\Z|\A\Z')


def render_frame(value: object) -> Rendered:
    """Describe a pandas, polars or Arrow value."""
    return render_table(table_of(value))


def render_table(table: Table) -> Rendered:
    text, note = table_text(table)
    return Rendered((fenced(text),), note)


def table_text(table: Table) -> tuple[str, str]:
    """Return the description of a table, and the note that says what it leaves out."""
    lines = [f"{table.title}: {table.rows} rows x {table.width} columns"]
    if table.axis:
        names = ", ".join(describe(name, _LABEL_CHARS)[0] for name in table.axis)
        lines.append(f"The columns' labels are values of {names}.")
    lines += _column_lines(table)
    if not table.rows or not (table.columns or table.labels):
        note = SHORTENED if table.width > len(table.columns) else ""
    elif rows := _all_rows(table):
        lines += ["", "All rows, as CSV (an empty field is null):", *rows]
        note = ""
    else:
        lines += ["", *_sample_rows(table)]
        note = "was sent as a summary and a sample of its rows"
    return "\n".join(lines), note


def _column_lines(table: Table) -> list[str]:
    detailed = min(table.width, limits.DETAILED_COLUMNS)
    count = min(limits.ESTIMATE_ROWS, limits.ESTIMATE_CELLS // max(detailed, 1))
    positions = spread(table.rows, count)
    lines = []
    if count < table.rows:
        lines.append(f"Figures marked ~ are estimated from {count} rows. The others are exact.")
    if detailed < table.width:
        lines.append(f"Statistics are given for the first {detailed} columns only.")
    tally_side_by_side(table.columns[:detailed], table.rows)
    for number, column in enumerate(table.labels + table.columns, -len(table.labels)):
        moments = column.moments() if number < detailed and column.kind == "number" else None
        nulls = column.nulls()
        facts = [clip(column.dtype(), _LABEL_CHARS)[0], f"{nulls} null"]
        if number < detailed and nulls < table.rows:
            facts += _facts(column, moments, positions, table.rows, nulls)
        if number < detailed:
            facts += [clip(remark, _REMARK_CHARS)[0] for remark in column.remarks()]
        name = "(unnamed)" if column.name is None else describe(column.name, _LABEL_CHARS)[0]
        lines.append(f"- {'index ' if number < 0 else ''}{name}: {', '.join(facts)}")
    if table.width > len(table.columns):
        lines.append(f"[… {table.width - len(table.columns)} more columns left out]")
    return lines


def _facts(
    column: Column, moments: Moments | None, positions: list[int], rows: int, nulls: int
) -> list[str]:
    if column.kind == "time":
        low, high = column.extremes()
        return [f"min {low}", f"max {high}"]
    if column.kind == "flag":
        true = column.trues()
        return [f"{true} true", f"{rows - nulls - true} false"]
    about = "~" if len(positions) < rows else ""
    if moments is None:
        values = [value for value in column.take(positions) if value is not None]
        return _common_values(values, about, len(positions))
    facts = moments.facts(column.digits)
    if ordered := column.ordered(positions):
        figures = (quantile(ordered, share) for share in (0.25, 0.5, 0.75))
        quartiles = (about + moments.located(figure, column.digits) for figure in figures)
        facts.append(f"quartiles {' / '.join(quartiles)}")
    return facts


def _common_values(values: list[Any], about: str, rows: int) -> list[str]:
    if not values:
        return []
    try:
        counts = Counter(values)
    except TypeError:  # Lists and dicts have no useful tally.
        return [f"holds {' and '.join(sorted({type(value).__name__ for value in values}))} values"]
    facts = [f"{'at least ' if about else ''}{len(counts)} distinct"]
    # Ties keep the order of first appearance, which is the same in every process.
    common = heapq.nlargest(_COMMON_VALUES, counts.items(), key=lambda pair: pair[1])
    shares = [
        f"{describe(value, _LABEL_CHARS)[0]} ({f'~{count / rows:.1%}' if about else count})"
        for value, count in common
        if count > 1
    ]
    return [*facts, f"most common {', '.join(shares)}"] if shares else facts


def _all_rows(table: Table) -> list[str] | None:
    """None unless the table fits whole."""
    if table.rows > limits.WHOLE_ROWS or table.rows * table.width > limits.WHOLE_CELLS:
        return None
    room, columns = limits.DATA_CHARS, []
    for column in table.labels + table.columns:
        fields = []
        for value in column.take(list(range(table.rows))):
            field, cut = _field(value, column.digits, room)
            room -= len(field) + 1
            if cut or room < 0:
                return None
            fields.append(field)
        columns.append([_heading(column), *fields])
    return [",".join(row) for row in zip(*columns, strict=True)]


def _sample_rows(table: Table) -> list[str]:
    ends = limits.SAMPLE_ROWS // 4
    positions = list(range(min(table.rows, limits.SAMPLE_ROWS)))
    if table.rows > limits.SAMPLE_ROWS:
        middle = spread(table.rows - 2 * ends, limits.SAMPLE_ROWS - 2 * ends)
        positions[ends:] = [ends + p for p in middle] + [*range(table.rows - ends, table.rows)]
    shown = table.columns[: limits.DETAILED_COLUMNS]
    cells = len(positions) * (len(table.labels) + len(shown))
    room = max(_LABEL_CHARS, min(limits.SAMPLE_CELL_CHARS, limits.DATA_CHARS // cells))
    columns = [["(row)", *map(str, positions)]]
    for column in table.labels + shown:
        fields = (_field(value, column.digits, room)[0] for value in column.take(positions))
        columns.append([_heading(column), *fields])
    part = f" and the first {len(shown)} columns" if len(shown) < table.width else ""
    return [
        f"A sample of {len(positions)} of the {table.rows} rows{part}, "
        "as CSV (an empty field is null):",
        *(",".join(row) for row in zip(*columns, strict=True)),
    ]


def _heading(column: Column) -> str:
    return "(unnamed)" if column.name is None else _field(column.name, 12, _LABEL_CHARS)[0]


def _field(value: object, digits: int, limit: int) -> tuple[str, bool]:
    if value is None:
        return "", False
    if isinstance(value, float):
        return number_text(float(value), digits), False
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta | numbers.Number):
        value = scalar_text(value)
    text, cut = clip(value, limit) if isinstance(value, str) else describe(value, limit)
    return ('"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text), cut
