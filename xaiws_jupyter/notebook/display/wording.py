"""Amounts and times in words."""

import time
from collections.abc import Sequence


def dollars(usd: float) -> str:
    if 0 < usd < 0.0001:
        return "<$0.0001"
    return f"${usd:.4f}" if 0 < usd < 1 else f"${usd:.2f}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def utc(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(moment))


def describe_progress(done: int, failed: int, total: int, cost_usd: float | None) -> str:
    parts = [f"{done} of {total}", failed and f"{failed} failed", cost_usd and dollars(cost_usd)]
    return " · ".join(part for part in parts if isinstance(part, str))


def preview(text: str, width: int) -> str:
    line = "".join(filter(str.isprintable, " ".join(text[: 10 * width].split())))
    return line if len(line) <= width else f"{line[: width - 1]}…"


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
