"""Writing code: between backticks where that is safe, and elsewhere as HTML that shows the same."""

import re

from .text import clean_lines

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
_LANGUAGE = re.compile(r"[A-Za-z0-9_+#.-]{0,40}")
_BACKTICKS = re.compile(r"`{3,}")


def code_block(text: str, language: str = "") -> str:
    """A block that shows this text and that the text cannot close. It must follow a blank line."""
    code = clean_lines(text).removesuffix("\n")
    return _block(code.split("\n") if code else [], language)


def language_of(label: str) -> str:
    """Return the name by which a fence with this label is highlighted."""
    name = found[0] if (found := _LANGUAGE.match(label.lstrip())) else ""
    # Jupyter would draw a diagram, and load any image in it.
    return "text" if name.lower().startswith("mermaid") else name


def write_code(code: str, language: str, indent: str, *, is_first: bool) -> list[str]:
    """Return the lines of a block of code, for the lists and quotes that `indent` stands for."""
    lines = code.removesuffix("\n").split("\n") if code else []
    if not indent:
        return _block(lines, language).split("\n")
    # Renderers disagree about the indentation of an item that starts with a fence.
    starts_item = is_first and indent != "> "
    if starts_item or _could_be_live(code) or _SPOILT_WHEN_NESTED.search(code):
        return [_html_block(lines)]
    # Four columns in, a fence cannot be taken for one at the margin, which would run on past the
    # end of the list.
    padding = "" if ">" in indent else " " * (4 - len(indent))
    return [line and padding + line for line in _block(lines, language).split("\n")]


def code_span(code: str, *, in_table: bool = False) -> str:
    """Return inline code that shows this text."""
    is_awkward = "`" in code or "]:" in code or code != code.strip() or (in_table and "|" in code)
    if is_awkward or code.endswith("\\") or _could_be_live(code):
        return f"<code>{_MARKUP_IN_SPAN.sub(_entity, code)}</code>"
    return f"`{code}`"


def _could_be_live(code: str) -> bool:
    return any(risk.search(code) for risk in (_LIVE, _TAKEN_FOR_MATHS, _DEFINITION, UNSAFE_TEX))


def _block(lines: list[str], language: str) -> str:
    text = "\n".join(lines)
    if _TAKEN_FOR_MATHS.search(text):
        return _html_block(lines)
    fence = "`" * (max(map(len, _BACKTICKS.findall(text)), default=2) + 1)
    return "\n".join([fence + language_of(language), *lines, fence])


def _html_block(lines: list[str]) -> str:
    code = "".join(line + "\n" for line in lines)
    return f"<pre><code>{_MARKUP_IN_BLOCK.sub(_entity, code)}</code></pre>"


def _entity(found: re.Match[str]) -> str:
    return "&lt;" if found[0] == "<" else f"&#{ord(found[0])};"
