"""Untrusted Markdown, read once by one parser and written out for each place that shows it.

`parser.py` decides what is code, maths, a link or text. `lasting.py` writes that as the Markdown
that a notebook saves, and `live.py` as the HTML of the live view and the chat. The parser is slow
to import, so text that has nothing for it to decide goes past it.
"""

import re

from .code import code_block
from .json_text import fenced_if_json, indented_json
from .text import clean_lines, escape, link, strip_controls

__all__ = [
    "code_block",
    "code_of",
    "escape",
    "indented_json",
    "link",
    "safe_markdown",
    "strip_controls",
]

# Without these, text is harmless as it stands, and Jupyter reads it as our parser does.
_MARKUP = re.compile(r"[<$\\`&\[\]|~\t\u2028\u2029]|@@|\n[ >*+\-\d.)]{20}")
_PLAIN_CODE = re.compile(r"(?<!`)`[\w .,()=+-]++`(?!`)")
_PYTHON = {"", "python", "python3", "py", "py3", "ipython", "ipython3"}


def safe_markdown(text: str) -> str:
    """Show HTML as text, images as links and prices as prices; keep code, maths and safe links.

    The result leaves nothing open, so anything may follow it after a blank line.
    """
    text = fenced_if_json(clean_lines(text))
    if not _MARKUP.search("\n" + _PLAIN_CODE.sub("code", text)):
        return text
    from .lasting import write_markdown
    from .parser import parse

    return write_markdown(parse(text))


def code_of(text: str) -> str:
    """The Python or unlabelled fenced blocks of an answer; with no fence at all, the whole text."""
    from .parser import parse

    text = clean_lines(text)
    fences = [token for token in parse(text) if token.type == "fence"]
    if not fences:
        return text
    return "\n\n".join(each.content.strip("\n") for each in fences if each.info.lower() in _PYTHON)
