"""What a cell's text says about its part in the conversation."""

import re
import shlex
from typing import NamedTuple

from msgspec import Struct

GROK = "grok"
CODE = "code"


class Step(Struct, frozen=True, array_like=True):
    """A turn, or with no `link` a barrier. A barrier with no session empties them all."""

    session: str | None
    link: str = ""


class GrokCell(NamedTuple):
    line: str
    prompt: str


def read_grok_cell(source: str) -> GrokCell | None:
    line, _, body = source.replace("\r\n", "\n").lstrip().partition("\n")
    if not re.match(r"%%grok(\s|$)", line):
        return None
    return GrokCell(line.removeprefix("%%grok").strip(), tidy_prompt(body))


def tidy_prompt(body: str) -> str:
    return body.replace("\r\n", "\n").lstrip("\n").rstrip()


def split_words(line: str) -> list[str]:
    """Quotes group words. A backslash is only a backslash, as paths and LaTeX need."""
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    return list(lexer)


def barriers_in(source: str) -> tuple[Step, ...]:
    """The `%grok reset` lines of a saved cell, which hold even if nobody here has run it."""
    barriers = []
    for rest in re.findall(r"^%grok[ \t]+reset\b(.*)", source, re.MULTILINE):
        try:
            words = split_words(rest.replace("--session=", "-s "))
        except ValueError:
            continue
        name = words[1] if len(words) > 1 and words[0] in ("-s", "--session") else None
        barriers.append(Step("" if name == "default" else name))
    return tuple(barriers)
