"""Hides from the parser the pipes that do not divide a table's cells.

The parser splits a row at every pipe and drops the cells that are left over, which would cut
`$P(A|B)$` in two and lose the end of its row.
"""

import re

from .maths import read_formula

HIDDEN_PIPE = "\x01"
"""Answers have lost their control characters by now, so this one is free."""

_RULE = re.compile(r"[ \t>]*+(?=.*\|)\|?+(?:[ \t]*+:?-++:?[ \t]*+(?:\||$))++[ \t]*$")
_DIVIDER = re.compile(r"(?<!\\)\|")
_SPAN_START = re.compile(r"`[^`]++`|\$++|\\.")
_NEW_BLOCK = re.compile(r"[ \t>]*+(?:$|```|~~~)")


def hide_pipes(text: str) -> str:
    """Return the text with `HIDDEN_PIPE` for each pipe that belongs inside a cell."""
    if "|" not in text:
        return text
    lines, width = text.split("\n"), 0
    for index, line in enumerate(lines):
        if index and _RULE.match(line):
            width = len(_dividers(line))
            lines[index - 1] = _hide_in_spans(lines[index - 1], width)
        elif _NEW_BLOCK.match(line):
            width = 0
        elif width and not _RULE.match("".join(lines[index + 1 : index + 2])):
            row = list(line := _hide_in_spans(line, width))
            for surplus in _dividers(line)[width:]:
                row[surplus] = HIDDEN_PIPE
            lines[index] = "".join(row)
    return "\n".join(lines)


def _dividers(row: str) -> list[int]:
    """Return the places of the pipes that have a cell on both sides."""
    start, end = len(row) - len(row.lstrip(" \t>")), len(row.rstrip())
    return [pipe.start() for pipe in _DIVIDER.finditer(row, start + 1, end - 1)]


def _hide_in_spans(row: str, width: int) -> str:
    """Hide the pipes in code and formulas, for as long as the row has too many cells."""
    surplus, at = len(_dividers(row)) - width, 0
    written: list[str] = []
    while (surplus > 0 or r"\|" in row) and (mark := _SPAN_START.search(row, at)):
        formula = read_formula(row, mark.start(), len(row))
        end = formula.end if formula else mark.end()
        span = row[mark.start() : end]
        if formula:  # The parser would take the backslash from a norm's bars.
            span = span.replace(r"\|", "\\" + HIDDEN_PIPE)
        if 0 < (pipes := len(_DIVIDER.findall(span))) <= surplus:
            span, surplus = _DIVIDER.sub(HIDDEN_PIPE, span), surplus - pipes
        written += row[at : mark.start()], span
        at = end
    return "".join(written) + row[at:]
