"""Tells language from data, because data may repeat far longer before it is a loop."""

import re
from collections import Counter
from typing import Literal

Form = Literal["self_talk", "sentences", "rows", "figures", "data"]

SENTENCE_END = re.compile(r"""(?<![\s.!?])[.!?]+["')*]*(?:\s+|$)|[。！？।]\s*""")

_FENCE = re.compile(r"[ \t>]*(?:[-*+] +|\d+[.)] +)?(`{3,}(?=[^`]*$)|~{3,})(.*)")
_LINE_HEAD_CHARS = 256
_DATA_MARK = re.compile(
    r"""
      \| | \t | [ ]&[ ] | \\\\                 # tables and LaTeX
    | ["']: | </ | /> | [;{]\s*$               # JSON, XML and code
    | ["'],[ ]?["']                            # lists of strings
    | [,;]"?[A-Za-z] | [A-Za-z"][,;][\d,]      # CSV
    | \d:\d\d:\d\d | \b(?:INFO|DEBUG|WARN|WARNING|ERROR)\b  # logs
    """,
    re.VERBOSE,
)
_CHARS_PER_MARK = 400
_VALUE = re.compile(
    r"\d+(?:\.\d+)?|(?<= )[A-HJ-Z]\b|\b(?:NaN|nan|NA|[Tt]rue|[Ff]alse|None|null|NULL)\b"
)
_CHARS_PER_VALUE_IN_A_ROW = 50
_CHARS_PER_VALUE_IN_A_PARAGRAPH = 20
_SEQUENCE = re.compile(r"[A-Z]{30}|(?!a{30})[acgtun]{30}")
_LONGEST_ROW = 400
_SELF_TALK = re.compile(
    r"\b(?:wait,|hmm|actually,|let me (?!know)|let's (?:try|re)|try again|start over)"
    r"|等等|让我|重新|待って|もう一度",
    re.IGNORECASE,
)


class Fences:
    """Follows Markdown code fences through a text that arrives in pieces."""

    def __init__(self) -> None:
        self._opener = ""
        self._line = ""

    def outside(self, piece: str) -> str:
        """The part of `piece` that is not fenced code."""
        kept = []
        for part in piece.splitlines(keepends=True):
            if not self._opener:
                kept.append(part)
            self._line = (self._line + part)[:_LINE_HEAD_CHARS]
            if part.endswith("\n"):
                self._end_line()
        return "".join(kept)

    def _end_line(self) -> None:
        if fence := _FENCE.match(self._line):
            if not self._opener:
                self._opener = fence[1]
            elif fence[1].startswith(self._opener) and not fence[2].strip():
                self._opener = ""
        self._line = ""


def form_of(text: str) -> Form:
    """The form of the lines that make up most of `text`."""
    lines = [line for line in text.splitlines() if line.strip()]
    chars: Counter[Form] = Counter()
    for line in lines:
        chars[_form_of_line(line, alone=len(lines) == 1)] += len(line)
    half = chars.total() / 2
    if chars["data"] > half:
        return "data"
    if chars["data"] + chars["figures"] > half:
        return "figures"
    if len(_SELF_TALK.findall(text)) >= 2:
        return "self_talk"
    return "sentences" if chars["sentences"] >= half else "rows"


def _form_of_line(line: str, alone: bool) -> Form:
    if len(_DATA_MARK.findall(line)) * _CHARS_PER_MARK >= len(line) or _SEQUENCE.search(line):
        return "data"
    is_wordy = sum(map(str.isalpha, line)) * 3 >= len(line)
    is_paragraph = len(line) > _LONGEST_ROW
    sentences = len(SENTENCE_END.findall(line.lstrip("0123456789. "))) if is_wordy else 0
    values = len(_VALUE.findall(line))
    reach = _CHARS_PER_VALUE_IN_A_PARAGRAPH if is_paragraph else _CHARS_PER_VALUE_IN_A_ROW
    # One number to a sentence may be a loop's counter. Two or more are a calculation or a record.
    if values >= 2 * max(sentences, 1) and values * reach >= len(line):
        return "figures" if sentences else "data"
    # One endless line of symbols is no drawing.
    if sentences or (is_paragraph and (is_wordy or alone)):
        return "sentences"
    return "rows" if is_wordy and not line.startswith("  ") else "data"
