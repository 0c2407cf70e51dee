"""What a value becomes, and the rules for text that every renderer shares."""

import re
from typing import NamedTuple

from ...errors import InputError
from .limits import MAX_TEXT_CHARS

SHORTENED = "was shortened to fit"


class Image(NamedTuple):
    """A PNG or JPEG within xAI's rules."""

    data: bytes
    mime: str
    shows: str = ""
    """A digest of what it was drawn from. If there is one, it keys a call in the pixels' place."""


class Rendered(NamedTuple):
    """`note` tells the user what was left out. Notebooks save it, so it never holds data."""

    parts: tuple[str | Image, ...]
    note: str = ""


def clip(text: str, limit: int) -> tuple[str, bool]:
    """At most `limit` characters: the head, a marker and the tail. True if anything was cut."""
    if len(text) <= limit:
        return text, False
    marker = "[… {:,} characters left out …]"
    kept = limit - len(marker.format(len(text)))
    if kept < 0:
        return (text[: limit - 1] + "…" if limit > 0 else ""), True
    head, tail = text[: kept - kept // 3], text[len(text) - kept // 3 :]
    return head + marker.format(len(text) - kept) + tail, True


def check_length(characters: int) -> None:
    if characters > MAX_TEXT_CHARS:
        raise InputError(
            f"It is longer than the limit of {MAX_TEXT_CHARS:,} characters. Send a part of it."
        )


def well_formed(text: str) -> str:
    """Escapes lone surrogates, which UTF-8 cannot carry."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def without_addresses(text: str) -> str:
    return re.sub(r" at 0x[0-9a-fA-F]{6,}", "", text)


def fenced(text: str, language: str = "") -> str:
    """A code block on lines of its own, whatever backticks the text holds."""
    fence = "`" * max((len(run) + 1 for run in re.findall(r"`{3,}", text)), default=3)
    body = text.removesuffix("\n")
    return f"\n{fence}{language}\n{body}\n{fence}\n"
