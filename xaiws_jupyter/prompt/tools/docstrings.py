"""Splits a docstring into its description and what it says of each parameter."""

import re
from collections.abc import Collection

_TITLES = r"(?:(?:keyword |other )?(?:args|arguments|parameters)|params)"
_GOOGLE = re.compile(rf"{_TITLES}:", re.IGNORECASE)
_NUMPY = re.compile(_TITLES, re.IGNORECASE)
_GOOGLE_ENTRY = re.compile(r"([*\w]+)\s*(?:\(.*?\))?\s*:(.*)")
_SPHINX_ENTRY = re.compile(r":(param|parameter|arg|argument|key|keyword|type) [^:]*?(\w+):(.*)")


def split_docstring(docstring: str, names: Collection[str]) -> tuple[str, dict[str, str]]:
    """Reads the Google, NumPy and Sphinx styles. Every other section stays in the description."""
    import inspect

    lines = [line.rstrip() for line in inspect.cleandoc(docstring).splitlines()]
    prose: list[str] = []
    found: dict[str, str] = {}
    at = 0
    while at < len(lines):
        line = lines[at].strip()
        if _GOOGLE.fullmatch(line):
            # A heading on the docstring's first line has lost its indentation to cleandoc.
            end = _block_end(lines, at) if at else len(lines)
            at += 1
            while at < end:
                if entry := _GOOGLE_ENTRY.match(lines[at].strip()):
                    found[entry[1]], at = _entry_text(entry[2], lines, at)
                else:
                    prose += filter(None, [lines[at]])
                    at += 1
        elif _NUMPY.fullmatch(line) and _is_underlined(lines, at):
            at += 2
            while at < len(lines) and not _is_underlined(lines, at):
                listed = lines[at].partition(":")[0].replace(",", " ").split()
                text, at = _entry_text("", lines, at)
                found |= dict.fromkeys(listed, text)
        elif entry := _SPHINX_ENTRY.match(line):
            text, at = _entry_text(entry[3], lines, at)
            if entry[1] != "type":
                found[entry[2]] = text
        else:
            prose.append(lines[at])
            at += 1
    return "\n".join(prose).strip(), {name: found[name] for name in names if found.get(name)}


def _is_underlined(lines: list[str], at: int) -> bool:
    return at + 1 < len(lines) and bool(re.fullmatch(r"\s*-{3,}", lines[at + 1]))


def _block_end(lines: list[str], at: int) -> int:
    """Where the lines indented under line `at` end."""
    depth = len(lines[at]) - len(lines[at].lstrip())
    end = at + 1
    while end < len(lines) and not lines[end][: depth + 1].strip():
        end += 1
    return end


def _entry_text(first: str, lines: list[str], at: int) -> tuple[str, int]:
    end = _block_end(lines, at) if lines[at] else at + 1
    return " ".join(" ".join([first, *lines[at + 1 : end]]).split()), end
