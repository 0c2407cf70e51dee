"""What the user is asked before code runs, and what they may answer."""

import re
import unicodedata
from collections.abc import Callable
from typing import Literal

from msgspec import Struct

Choice = Literal["run", "skip", "all", "stop"]
TYPED_CHOICES = "Run it? y = yes, n = skip (add words for Grok), a = run the rest, q = stop: "
_TYPED: dict[str, Choice] = {
    **dict.fromkeys(("y", "yes"), "run"),
    **dict.fromkeys(("n", "no"), "skip"),
    **dict.fromkeys(("a", "all"), "all"),
    **dict.fromkeys(("q", "quit"), "stop"),
}
# These are letters and marks to Unicode, but are drawn as nothing.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\U000e0100-\U000e01ef]"
)


class Proposal(Struct, frozen=True):
    """Code that waits for approval. It goes below the cell `cell`, or with `old` into it."""

    title: str
    cell: str
    code: str
    old: str | None = None


class Verdict(Struct, frozen=True):
    """The user's answer. `code` is their own version of the code, and `words` go to the model."""

    choice: Choice
    code: str | None = None
    words: str = ""


Approve = Callable[[Proposal], Verdict]


def read_typed(answer: str) -> Verdict | None:
    """Return what a typed answer means, or None if it has to be asked again."""
    found = re.fullmatch(r"\s*(\w+)(?:[\s,.:;]+(.*?))?\s*", answer, re.DOTALL)
    choice = _TYPED.get(found[1].lower()) if found else None
    if not (found and choice) or (found[2] and choice != "skip"):
        return None  # "a bit less" and "yes but not that file" approve nothing.
    return Verdict(choice, words=found[2] or "")


def visible(code: str) -> str:
    """Write hidden and direction-changing characters as escapes, and end lines as Python does.

    This is the text that is shown, run and kept. In a string, an escape means the same.
    """
    return re.sub(r"[^\n\t -~]", _escaped, re.sub(r"\r\n?", "\n", code))


def _escaped(found: re.Match[str]) -> str:
    char = found[0]
    is_hidden = unicodedata.category(char)[0] in "CZ" or _BLANK.match(char)
    return char.encode("unicode_escape").decode() if is_hidden else char
