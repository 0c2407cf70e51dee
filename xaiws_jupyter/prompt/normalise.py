"""Removes what belongs to one machine or run from text that will be sent."""

import os
import re
from pathlib import Path

_RULES = [
    (r"\x1b\[[0-9;?]*[A-Za-z]", ""),
    (r"(?<= at )0x[0-9a-fA-F]{6,}", "0x..."),
    (r"(?<![^\s'\"(])[^\s'\"(]*[/\\]ipykernel_\d+[/\\]\d+\.py", "<cell>"),
    (r"(?<![^\s'\"(])[^\s'\"(]*[/\\](?:site|dist)-packages[/\\]", ""),
    (r"\r\n", "\n"),
]


def normalise(text: str) -> str:
    """Return the text without colours, addresses and the paths of this machine."""
    for pattern, replacement in _RULES:
        text = re.sub(pattern, replacement, text)
    for folder, name in ((Path.cwd(), "."), (Path.home(), "~")):
        if folder.name:
            text = text.replace(f"{folder}{os.sep}", f"{name}/")
    return text.encode(errors="replace").decode()


def describe_error(error: BaseException) -> str:
    """Return an error's type and message, the same on every machine."""
    return normalise(f"{type(error).__name__}: {error}")
