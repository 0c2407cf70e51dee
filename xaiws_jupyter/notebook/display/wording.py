"""Amounts and times in words."""

import math
import time
from collections.abc import Sequence


def dollars(usd: float) -> str:
    """Return an amount, with four decimals if it is under a dollar."""
    if 0 < usd < 0.0001:
        return "<$0.0001"
    return f"${usd:.4f}" if 0 < usd < 1 else f"${usd:.2f}"


def count(number: int, noun: str) -> str:
    """Return a number with its noun, as in "2 turns"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def utc(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(moment))


def describe_progress(
    done: int, failed: int, total: int, cost_usd: float | None, rate: float | None, stopping: bool
) -> str:
    """Return the line of a running batch, as the widget words it."""
    parts = [f"{done:,} of {total:,}"]
    if stopping:
        parts.append("finishing the rows in flight; interrupt again to abandon them")
    elif rate:
        left_s = math.ceil((total - done - failed) / rate)
        left = f"{left_s} s" if left_s < 100 else f"{round(left_s / 60):,} min"
        parts += f"{rate:.{(rate < 1) + (rate < 10)}f} rows/s", f"{left} left"
    parts += [f"{failed:,} failed"] * bool(failed)
    return " · ".join([*parts, dollars(cost_usd)] if cost_usd else parts)


def preview(text: str, width: int) -> str:
    """Return the start of a text, on one line and with no control codes."""
    line = "".join(filter(str.isprintable, " ".join(text[: 10 * width].split())))
    return line if len(line) <= width else f"{line[: width - 1]}…"


def table(rows: Sequence[Sequence[str]]) -> str:
    """Return rows as aligned columns of plain text."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
