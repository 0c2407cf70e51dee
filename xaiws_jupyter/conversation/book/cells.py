"""What a cell's text says about its part in the conversation."""

import re
from typing import NamedTuple

from msgspec import Struct

from ...prompt.magic_words import split_words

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


def barriers_in(source: str) -> tuple[Step, ...]:
    """The `%grok reset` lines of a saved cell, which hold even if nobody here has run it."""
    barriers = []
    for rest in re.findall(r"^%grok[ \t]+reset\b(.*)", source, re.MULTILINE):
        words = split_words(rest.replace("--session=", "-s "))
        try:
            name = next(words, None) if next(words, None) in ("-s", "--session") else None
        except ValueError:
            continue
        barriers.append(Step("" if name == "default" else name))
    return tuple(barriers)
