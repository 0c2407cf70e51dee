"""Splitting Markdown into prose, code and link definitions, by CommonMark's rules for blocks.

There are no HTML blocks, since HTML is text here, and the lines of a formula stay together.
"""

import re
from dataclasses import dataclass, field

from .maths import DISPLAY_OPENER, closer_of
from .text import literal

DEEPEST = 20
"""Lists and quotes nest this far. Renderers recurse, so a deeper marker is shown as text."""

_QUOTE = re.compile(r" {0,3}> ?")
_ITEM = re.compile(r" {0,3}(?:[-+*]|(\d{1,9})[.)])(?: {1,4}(?=[^ ])| |$)", re.ASCII)
_RULE = re.compile(r" {0,3}([-*_])(?: *+\1){2,}+ *+$")
_UNDERLINE = re.compile(r" {0,3}(?:=++|-++) *$")
_HEADING = re.compile(r" {0,3}#{1,6}(?:[ \t]|$)")
_FENCE = re.compile(r"( {0,3})(`{3,}+(?=[^`]*+$)|~{3,}+)\s*(\S*)")
_DEFINITION = re.compile(
    r""" {0,3}\[(?!\^)([^\[\]]++)\]:\s*+(\S++)(?:\s++(?:"[^"]*"|'[^']*'|\([^()]*\)))?\s*$"""
)
_TABLE_RULE = re.compile(r"(?=.*\|) *+\|?+(?: *+:?-++:? *+(?:\||$))++ *$")
_MARKERS = re.compile(r"[ \t>*+\-\d.)]*")


@dataclass(slots=True)
class Prose:
    """A paragraph, heading or table."""

    indent: str
    """What a further line must start with to stay inside the same lists and quotes."""
    prefixes: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)

    def table_start(self) -> int:
        """The index of a table's header row, or the number of lines if there is no table."""
        for index, line in enumerate(self.lines[1:]):
            if _TABLE_RULE.match(line):
                return index
        return len(self.lines)


@dataclass(slots=True)
class Code:
    indent: str
    prefix: str
    fenced: bool
    language: str = ""
    lines: list[str] = field(default_factory=list)
    source: list[str] = field(default_factory=list)
    """The lines of an indented block, as they were written."""


@dataclass(slots=True)
class Definition:
    prefix: str
    label: str
    address: str


Block = Prose | Code | Definition | str
"""A `str` is a line with no text in it: a blank, a rule or an underline."""


def split_blocks(text: str) -> list[Block]:
    return _Splitter(text).split()


class _Splitter:
    def __init__(self, text: str) -> None:
        self._lines = text.split("\n")
        self._next = 0
        self._blocks: list[Block] = []
        # For each open quote "> ", and for each open list item as many spaces as it is indented.
        self._open: list[str] = []
        self._paragraph: Prose | None = None

    def split(self) -> list[Block]:
        while self._next < len(self._lines):
            self._next += 1
            if line := self._lines[self._next - 1]:
                self._read(line)
            else:
                del self._open[self._enter("")[0] :]
                self._add("")
        return self._blocks

    def _read(self, source: str) -> None:
        line = _expand_tabs(source)
        depth, at = self._enter(line)
        opened, at = self._new_containers(line, depth, at)
        prefix, rest = line[:at], line[at:]
        too_deep = _QUOTE.match(rest) or (_ITEM.match(rest) and not _RULE.match(rest))
        if too_deep and depth + len(opened) == DEEPEST:
            rest = rest.lstrip(" ")
            rest = literal(rest[0]) + rest[1:]
        fence = _FENCE.match(rest)
        heading = _HEADING.match(rest)
        no_text = not rest.strip(" ") or bool(_RULE.match(rest))
        if self._paragraph and not opened:
            no_text |= depth == len(self._open) and bool(_UNDERLINE.match(rest))
            if not (fence or heading or no_text):
                self._read_prose(self._paragraph, prefix, rest)
                return
        self._open[depth:] = opened
        indent = "".join(self._open)
        if no_text:
            self._add(line)
        elif fence:
            self._add(self._read_fence(Code(indent, prefix, True, fence[3]), fence))
        elif rest.startswith("    "):
            self._add(self._read_indented(Code(indent, prefix, False, "", [rest[4:]], [source])))
        elif definition := _DEFINITION.match(rest):
            self._add(Definition(prefix, definition[1], definition[2]))
        elif heading:
            self._add(Prose(indent, [prefix], [rest]))
        else:
            self._add(paragraph := Prose(indent))
            self._paragraph = paragraph
            self._read_prose(paragraph, prefix, rest)

    def _add(self, block: Block) -> None:
        self._blocks.append(block)
        self._paragraph = None

    def _enter(self, line: str) -> tuple[int, int]:
        """How many of the open containers this line stays inside, and where their markers end."""
        at = 0
        for depth, container in enumerate(self._open):
            if container == "> ":
                if not (quote := _QUOTE.match(line, at)):
                    return depth, at
                at = quote.end()
            elif line.startswith(container, at):
                at += len(container)
            elif line[at:].strip(" "):
                return depth, at
            else:
                at = len(line)
        return len(self._open), at

    def _new_containers(self, line: str, depth: int, at: int) -> tuple[list[str], int]:
        opened: list[str] = []
        while depth + len(opened) < DEEPEST:
            if marker := _QUOTE.match(line, at):
                opened.append("> ")
            elif (marker := _ITEM.match(line, at)) and not _RULE.match(line, at):
                interrupts = self._paragraph and not opened and depth == len(self._open)
                if interrupts and (marker[1] not in (None, "1") or marker.end() == len(line)):
                    break
                opened.append(" " * (len(marker[0]) + (marker[0][-1] != " ")))
            else:
                break
            at = marker.end()
        return opened, at

    def _inside(self, index: int) -> str | None:
        """A later line without its markers, if there is one and it stays in every container."""
        if index >= len(self._lines):
            return None
        line = self._lines[index]
        depth, at = self._enter(line)
        if depth < len(self._open):
            depth, at = self._enter(line := _expand_tabs(line))
        return line[at:] if depth == len(self._open) else None

    def _read_fence(self, code: Code, fence: re.Match[str]) -> Code:
        margin, marks = len(fence[1]), fence[2]
        while (line := self._inside(self._next)) is not None:
            self._next += 1
            bare = line.lstrip(" ")
            spaces = len(line) - len(bare)
            if spaces < 4 and bare.startswith(marks) and not bare.rstrip(" \t").strip(marks[0]):
                return code
            code.lines.append(line[min(spaces, margin) :])
        if code.lines and not self._lines[self._next - 1]:
            # The blank line after an unclosed fence belongs to what follows.
            code.lines.pop()
            self._next -= 1
        return code

    def _read_indented(self, code: Code) -> Code:
        start = index = self._next
        while (line := self._inside(index)) is not None:
            index += 1
            if line.startswith(("    ", "\t")) and line.strip(" \t"):
                self._next = index
            elif line.strip(" \t"):
                break
        for index in range(start, self._next):
            line = self._inside(index) or ""
            code.lines.append(line[1:] if line.startswith("\t") else line[4:])
        code.source += self._lines[start : self._next]
        return code

    def _read_prose(self, paragraph: Prose, prefix: str, rest: str) -> None:
        paragraph.prefixes.append(prefix)
        paragraph.lines.append(rest)
        opener = DISPLAY_OPENER.match(rest.lstrip(" "))
        if not opener or (closer := closer_of(opener[0])) in opener.string[opener.end() :]:
            return
        # A formula's lines may look like list items or underlines.
        lines: list[str] = []
        while (line := self._inside(self._next + len(lines))) and line.strip():
            lines.append(line)
            if _FENCE.match(line):
                return
            if closer in line:
                paragraph.prefixes += [paragraph.indent] * len(lines)
                paragraph.lines += lines
                self._next += len(lines)
                return
            if opener[0] in line:
                return


def _expand_tabs(line: str) -> str:
    """Tabs among a line's opening markers, as spaces."""
    if "\t" not in line or not (markers := _MARKERS.match(line)):
        return line
    return markers[0].expandtabs(4) + line[markers.end() :]
