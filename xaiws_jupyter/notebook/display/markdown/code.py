"""Writing code: between backticks where that is safe, and elsewhere as HTML that shows the same."""

import re
from typing import TYPE_CHECKING

from .text import clean_lines

if TYPE_CHECKING:
    from .blocks import Code

# TeX that makes links, styles the page (a style can load an image) or changes later formulas.
UNSAFE_TEX = re.compile(
    r"""\\(?:href|url|style|class|cssId|data|bbox|unicode|mmlToken|enclose|fcolorbox|require
        |[gex]?def|let|futurelet|global|csname|begingroup\w*|includegraphics|[bx]?cancel(?:to)?(?=\s*\[)
        |(?:re)?new(?:command|environment|tagform|columntype)|providecommand|Newextarrow
        |Declare\w+|definecolor|usetagform|mathtoolsset|setOptions|html[A-Z]\w*
        |(?:text|row|cell|column)?color(?:box)?(?!(?:\[\w+\])?\{[\w\#,.\ ]*\})
    )(?![A-Za-z])""",
    re.VERBOSE,
)
# JupyterLab or nbconvert finds maths in these even inside a fence.
_TAKEN_FOR_MATHS = re.compile(r"\$\$|\\(?:begin|end)\{|\\\\[\[\]]|\\\\\(|@@\d")
# These would be live for a renderer that did not see code around them.
_LIVE = re.compile(r"<[A-Za-z/!?]|!\[|\]\(|&#|&(?:dollar|bsol|commat);|\\@|@@|~~~|```")
_DEFINITION = re.compile(r"^[ >*+\-\d.):]*+\[(?:\\[\s\S]|[^\[\]\\])*+\]:", re.MULTILINE)
# Inside a list or quote, JupyterLab finds maths between dollars and changes white space.
_SPOILT_WHEN_NESTED = re.compile(r"[$\t\u2028\u2029]|^ +$", re.MULTILINE)
_MARKUP_IN_SPAN = re.compile(r"[<&\[\]`*_~|$\\@]|:(?=//)|(?<=www)\.", re.IGNORECASE)
_MARKUP_IN_BLOCK = re.compile(r"[<&\[\]`~|$\\@\n\t\u2028\u2029]")
_EMPTY_ITEM = re.compile(r"[ >*+\-\d.)]*[*+\-.)] *")
_LANGUAGE = re.compile(r"[A-Za-z0-9_+#.-]{0,40}")
_BACKTICKS = re.compile(r"`{3,}")


def code_block(text: str, language: str = "") -> str:
    """A block that shows this text and that the text cannot close. It must follow a blank line."""
    code = clean_lines(text).removesuffix("\n")
    return _block(code.split("\n") if code else [], language)


def write_code(code: "Code", *, above: str) -> str:
    """A block of the model's code, in its place in a list or quote, below what is `above`."""
    text = "\n".join(code.lines)
    if not code.fenced and not _could_be_live(text) and not re.search(r"[$`]|\]:", text):
        return "\n".join(code.source)
    if not code.indent:
        return ("\n" if above else "") + _block(code.lines, code.language)
    # Renderers disagree about the indentation of an item that starts with a fence.
    starts_item = code.prefix != code.indent or _EMPTY_ITEM.fullmatch(above)
    if starts_item or _could_be_live(text) or _SPOILT_WHEN_NESTED.search(text):
        return code.prefix + _html_block(code.lines)
    # Four columns in, a fence cannot be taken for one at the margin, which would run on past the
    # end of the list.
    indent = code.indent if ">" in code.indent else code.indent.ljust(4)
    lines = _block(code.lines, code.language).split("\n")
    return "\n".join(indent + line if line else indent.rstrip() for line in lines)


def code_span(code: str, ticks: str = "`", *, in_table: bool = False) -> str:
    """Inline code, given what stood between the backticks."""
    if in_table and "|" in code:
        code = code.replace(r"\|", "|")
    elif len(ticks) < 3 and "`" not in code and "]:" not in code and not _could_be_live(code):
        return ticks + code + ticks
    if code[0] == code[-1] == " " and code.strip(" "):
        code = code[1:-1]
    return f"<code>{_MARKUP_IN_SPAN.sub(_entity, code)}</code>"


def _could_be_live(code: str) -> bool:
    return any(risk.search(code) for risk in (_LIVE, _TAKEN_FOR_MATHS, _DEFINITION, UNSAFE_TEX))


def _block(lines: list[str], language: str) -> str:
    text = "\n".join(lines)
    if _TAKEN_FOR_MATHS.search(text):
        return _html_block(lines)
    name = found[0] if (found := _LANGUAGE.match(language)) else ""
    if name.lower().startswith("mermaid"):
        name = "text"  # Jupyter would draw the diagram, and load any image in it.
    fence = "`" * (max(map(len, _BACKTICKS.findall(text)), default=2) + 1)
    return "\n".join([fence + name, *lines, fence])


def _html_block(lines: list[str]) -> str:
    code = "".join(line + "\n" for line in lines)
    return f"<pre><code>{_MARKUP_IN_BLOCK.sub(_entity, code)}</code></pre>"


def _entity(found: re.Match[str]) -> str:
    return "&lt;" if found[0] == "<" else f"&#{ord(found[0])};"
