"""Untrusted Markdown, rewritten so that a trusted output can show it.

JupyterLab (a maths pre-pass, marked, then MathJax), nbconvert (mistune) and CommonMark disagree
about where code and maths begin and end, so safety does not rest on reading the text as they do.
What is written is harmless however it is read, with one exception that they all read alike: a
fence at the left margin, after a blank line.

nbval compares the result, which makes it a stored format. No library's parser takes part in it.
"""

import re

from .blocks import DEEPEST, Code, Definition, Prose, split_blocks
from .code import code_block, write_code
from .inline import Targets, rewrite_inline
from .text import clean_lines, escape, link, strip_controls

__all__ = ["code_block", "code_of", "escape", "link", "safe_markdown", "strip_controls"]

_MARKUP = re.compile(r"[<$\\`&\[\]\t\u2028\u2029]|@@|~~~")
_DEEP_NESTING = re.compile(rf"\n[ >*+\-\d.)]{{{DEEPEST}}}")
_PYTHON = {"", "python", "python3", "py", "py3", "ipython", "ipython3"}


def safe_markdown(text: str) -> str:
    """Show HTML as text, images as links and prices as prices; keep code, maths and safe links.

    The result leaves nothing open, so anything may follow it after a blank line.
    """
    text = clean_lines(text)
    if _MARKUP.search(text) or _DEEP_NESTING.search("\n" + text):
        return _rewrite(text)
    return text


def code_of(text: str) -> str:
    """The Python or unlabelled fenced blocks of an answer; with no fence at all, the whole text."""
    text = clean_lines(text)
    fences = [block for block in split_blocks(text) if isinstance(block, Code) and block.fenced]
    if not fences:
        return text
    return "\n\n".join(
        "\n".join(fence.lines).strip("\n") for fence in fences if fence.language.lower() in _PYTHON
    )


def _rewrite(text: str) -> str:
    blocks = split_blocks(text)
    targets = Targets((block for block in blocks if isinstance(block, Definition)), len(text))
    written: list[str] = []
    for block in blocks:
        match block:
            case Prose():
                written.append(_write_prose(block, targets))
            case Code():
                written.append(write_code(block, above=written[-1] if written else ""))
            case Definition():
                written.append(block.prefix.rstrip())
            case str():
                written.append(block)
    return "\n".join(written)


def _write_prose(prose: Prose, targets: Targets) -> str:
    # A cell's pipes and a row's end bind more tightly than any inline mark.
    table_at = prose.table_start()
    paragraph = "\n".join(prose.lines[:table_at])
    lines = []
    if table_at:
        lines += rewrite_inline(paragraph, targets, at_margin=not prose.indent).split("\n")
    lines += [rewrite_inline(row, targets, in_table=True) for row in prose.lines[table_at:]]
    prefixes = prose.prefixes
    if len(lines) != len(prefixes):
        prefixes = [prefixes[0]] + [prose.indent] * (len(lines) - 1)
    return "\n".join(map(str.__add__, prefixes, lines))
