"""Splits a magic line into words."""

import re
from collections.abc import Iterator

_QUOTED = r""""[^"]*"|'[^']*'"""
_BRACKETS = r"\[(?:[^][]|\[(?:[^][]|\[[^][]*+\])*+\])*+\]"
_WORD = re.compile(
    rf"""(?P<flag>-[\w-]+=(?=['"]))?(?:
        (?P<quoted>(?:{_QUOTED})(?:{_QUOTED}|[^\s'"])*+)
        | (?P<unclosed>['"])
        | (?:\$`[^`]*+`|{_BRACKETS}|\S)++
    )""",
    re.VERBOSE,
)


def split_words(line: str) -> Iterator[str]:
    """Yield the words of a magic line.

    Quotes group only a word that starts with one, so `don't` and `Literal["a", "b"]` stay as typed.
    So does a backslash, as paths and LaTeX need. An unclosed quote raises ValueError.
    """
    for word in _WORD.finditer(line):
        if word["unclosed"]:
            raise ValueError("A quote is not closed.")
        if word["quoted"]:
            yield (word["flag"] or "") + re.sub(_QUOTED, lambda it: it[0][1:-1], word["quoted"])
        else:
            yield word[0]
