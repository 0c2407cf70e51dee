"""Finds where a prompt seems to want a variable, but does not write a reference to it."""

import re
from collections.abc import Container

MAX_SCANNED_CHARS = 10_000
MAX_TOLD = 3
_NAME = r"[^\W\d_]\w*+"
_CODE_MATHS_OR_GUESS = re.compile(
    rf"""(?s:(`+).*?\1) | \$[^\s$`][^$`\n]*+(?<!\s)\$(?!\w)
    | (?<![^\s(])(?P<guess>\$?\{{{_NAME}\}}|\${_NAME}|\$`{_NAME}(?![^`]*`))""",
    re.VERBOSE,
)


def near_misses(prompt: str, variables: Container[str]) -> list[str]:
    """A note for each `$df`, `{df}` or unclosed reference, as other tools would have filled in."""
    found = _CODE_MATHS_OR_GUESS.finditer(prompt[:MAX_SCANNED_CHARS])
    names = dict.fromkeys(each["guess"].strip("${}`") for each in found if each["guess"])
    return [
        f"Only the name `{name}` was sent. To send its value, write $`{name}`."
        for name in names
        if name in variables and f"$`{name}`" not in prompt
    ][:MAX_TOLD]
