"""Writes parsed text as the Markdown that a notebook saves.

JupyterLab (a maths pre-pass, marked, then MathJax), nbconvert (mistune) and CommonMark disagree
about where code and maths begin and end, so safety does not rest on reading the text as they do.
What is written is harmless however it is read, with one exception that they all read alike: a
fence at the left margin, after a blank line.
"""

import re
from collections.abc import Iterator, Sequence

from markdown_it.token import Token

from .code import code_span, write_code
from .text import escape_in_line, escape_line_start

_RULES = {"text-align:left": ":--", "text-align:center": ":-:", "text-align:right": "--:"}
_EMPHASIS = {"em": "*", "strong": "**"}
_PIPE = re.compile(r"\\.|\|")
_BARS = {"|": r"\vert{}", r"\|": r"\Vert{}"}


def write_markdown(tokens: Sequence[Token]) -> str:
    """Return Markdown that shows these tokens in any renderer, and does nothing else."""
    return "\n".join(_joined(_blocks(iter(tokens), ""), tight=False))


def _blocks(tokens: Iterator[Token], indent: str) -> list[tuple[Token, list[str]]]:
    """Read to the end of the open container. Return each block's first token and its lines."""
    blocks: list[tuple[Token, list[str]]] = []
    for token in tokens:
        if token.nesting < 0:
            break
        blocks.append((token, _lines(token, tokens, indent, is_first=not blocks)))
    return blocks


def _lines(token: Token, rest: Iterator[Token], indent: str, *, is_first: bool) -> list[str]:
    """Return the lines of the block that `token` opens, without the `indent` of its containers."""
    match token.type:
        case "paragraph_open" | "heading_open":
            inline, _ = next(rest), next(rest)
            if token.tag == "p":
                return [*map(escape_line_start, filter(None, _inline(inline).split("\n")))]
            title = re.sub("#$", "&#35;", _inline(inline).replace("\n", " ").strip())
            return [f"{'#' * int(token.tag[1])} {title}"]
        case "fence" | "code_block":
            return write_code(token.content, token.info, indent, is_first=is_first)
        case "blockquote_open":
            lines = _joined(_blocks(rest, indent + "> "), tight=False)
            return [f"> {line}" if line else ">" for line in lines or [""]]
        case "bullet_list_open" | "ordered_list_open":
            return _list(rest, indent)
        case "table_open":
            return _table(rest)
    return ["___" if indent else "---"]


def _joined(blocks: list[tuple[Token, list[str]]], *, tight: bool) -> list[str]:
    lines: list[str] = []
    for _, block in blocks:
        lines += [""] * bool(lines and not tight) + block
    return lines


def _list(tokens: Iterator[Token], indent: str) -> list[str]:
    items = []
    while (item := next(tokens)).nesting > 0:
        marker = f"{item.info}{item.markup} "
        items.append((marker, _blocks(tokens, indent + " " * len(marker))))
    tight = all(token.hidden for _, blocks in items for token, _ in blocks if token.tag == "p")
    lines: list[str] = []
    for marker, blocks in items:
        first, *others = _joined(blocks, tight=tight) or ["&nbsp;"]
        lines += [""] * bool(lines and not tight) + [marker + first]
        lines += [line and " " * len(marker) + line for line in others]
    return lines


def _table(tokens: Iterator[Token]) -> list[str]:
    rows: list[list[str]] = []
    rule = []
    while (token := next(tokens)).type != "table_close":
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "th_open":
            rule.append(_RULES.get(str(token.attrs.get("style")), "---"))
        elif token.type == "inline":
            rows[-1].append(_inline(token, in_table=True))
    return [f"| {' | '.join(cells)} |" for cells in (rows[0], rule, *rows[1:])]


def _inline(inline: Token, *, in_table: bool = False) -> str:
    written: list[str] = []
    opened: list[tuple[int, Token]] = []
    emphases = []
    for token in inline.children or ():
        if token.nesting > 0:
            opened.append((len(written), token))
            piece = "[" if token.tag == "a" else f"<{_tag(token)}>"
        elif token.nesting < 0:
            start, opening = opened.pop()
            piece = f"]({opening.attrs['href']})" if token.tag == "a" else f"</{_tag(token)}>"
            emphases += [(start, len(written), token.tag)] * (token.tag in _EMPHASIS)
        else:
            piece = _leaf(token, in_table)
        if written and piece[0] in "$`" and written[-1][-1] == piece[0]:
            written.append("<span></span>")  # Two delimiters would read as one longer one.
        written.append(piece)
    for start, end, tag in emphases:
        if _takes_asterisks(written, start, end):
            written[start] = written[end] = _EMPHASIS[tag]
    # Nothing that is written needs `![`, so no image can come of pieces that happen to meet.
    text = "".join(written).replace("![", "&#33;[")
    # A tag alone on a line would begin a block of HTML.
    return re.sub(r"(?m)^\s*(?=<[^<>]*>\s*$)", "<span></span>", text)


def _leaf(token: Token, in_table: bool) -> str:
    match token.type:
        case "softbreak":
            return "\n"
        case "hardbreak":
            return "<br>"
        case "code_inline":
            return code_span(token.content, in_table=in_table)
        case "formula":
            tex = token.content
            if in_table:
                tex = _PIPE.sub(lambda found: _BARS.get(found[0], found[0]), tex)
            return token.markup + tex + token.markup
    return escape_in_line(token.content)


def _tag(token: Token) -> str:
    return "del" if token.tag == "s" else token.tag


def _takes_asterisks(written: list[str], start: int, end: int) -> bool:
    """Say whether every renderer would pair asterisks here. Elsewhere the tags stay."""
    before = written[start - 1][-1] if start else " "
    after = written[end + 1][0] if end + 1 < len(written) else " "
    first, last = written[start + 1][0], written[end - 1][-1]
    is_plain = end == start + 2 and not (first.isspace() or last.isspace())
    return is_plain and before in " \n" and (after in " \n" or (after in ".,;:" and last.isalnum()))
