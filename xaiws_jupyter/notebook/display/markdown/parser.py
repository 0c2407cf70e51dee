"""Reads an answer with markdown-it: CommonMark and tables, with maths and without HTML.

In the tokens that come out, every link leads to the web, images are links, and a `formula` holds
TeX that is safe to typeset.
"""

import re
from collections.abc import Iterator
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, paragraph
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from .code import UNSAFE_TEX, language_of
from .maths import DISPLAY_OPENER, closer_of, read_formula
from .tables import HIDDEN_PIPE, hide_pipes
from .text import WEB, quote_url

DEEPEST = 18
"""Renderers recurse, so a marker that would nest deeper is text. A list takes two levels."""

_DOLLARS = re.compile(r"\$+")
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_SCHEME = re.compile(r"(?<![A-Za-z0-9])https?\Z")
_ADDRESS = re.compile(r"""://(?=\w)(?:[^\s<>`\\\[\]"|()]|\([^\s<>`\\\[\]"|()]*+\))++""")
_LINE_BREAKS = re.compile(r"[\n\r\f\u2028\u2029]")
_CHECKBOXES = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}
_LONGEST_PENDING = 1_000


def parse(text: str, definitions: dict[str, Any] | None = None) -> list[Token]:
    """Return the tokens of text that has clean lines. `definitions` gathers its link targets."""
    return PARSER.parse(hide_pipes(text), {} if definitions is None else definitions)


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Read the rest as a paragraph, where the parser would drop it."""
    return state.level >= DEEPEST and paragraph(state, start, end, silent)


def _formula_lines(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Make one paragraph of a formula's lines, which may look like list items or underlines."""

    def line_at(index: int) -> str:
        return state.src[state.bMarks[index] + state.tShift[index] : state.eMarks[index]]

    opener = DISPLAY_OPENER.match(lines := line_at(start))
    if not opener or (closer := closer_of(opener[0])) in lines[opener.end() :]:
        return False
    for last in range(start + 1, end):
        line = line_at(last)
        if not line or state.sCount[last] < state.blkIndent or line.startswith(("```", "~~~")):
            return False
        lines += "\n" + line
        if closer in line or opener[0] in line:
            break
    if not read_formula(lines, 0, len(lines)):
        return False
    if not silent:
        state.line = last + 1
        state.push("paragraph_open", "p", 1).map = [start, state.line]
        inline = state.push("inline", "", 0)
        inline.content, inline.children = lines.strip(), []
        state.push("paragraph_close", "p", -1)
    return True


def _formula(state: StateInline, silent: bool) -> bool:
    source, at = state.src, state.pos
    if source[at] not in "$\\":
        return False
    if formula := read_formula(source, at, state.posMax):
        if not silent and UNSAFE_TEX.search(formula.tex):
            state.push("code_inline", "code", 0).content = " ".join(
                source[at : formula.end].split()
            )
        elif not silent:
            token = state.push("formula", "", 0)
            token.content, token.markup = formula.tex, "$$" if formula.is_display else "$"
        state.pos = formula.end
    elif dollars := _DOLLARS.match(source, at, state.posMax):  # No part of a run opens a formula.
        state.pending += "" if silent else dollars[0]
        state.pos = dollars.end()
    return state.pos > at


def _line_break(state: StateInline, silent: bool) -> bool:
    """Read `<br>`, the one tag that is obeyed, since a table's cell has no other line break."""
    if tag := _BREAK.match(state.src, state.pos, state.posMax):
        if not silent:
            state.push("hardbreak", "br", 0)
        state.pos = tag.end()
    return bool(tag)


def _bare_address(state: StateInline, silent: bool) -> bool:
    """Make a link of a web address. The parser stops at its colon, with the scheme pending."""
    rest = _ADDRESS.match(state.src, state.pos, state.posMax)
    if silent or state.linkLevel or not rest or not (scheme := _SCHEME.search(state.pending[-6:])):
        return False
    address = scheme[0] + rest[0].rstrip(".,;:!?*_~'")
    state.pending = state.pending.removesuffix(scheme[0])
    state.push("link_open", "a", 1).attrs = {"href": quote_url(address)}
    state.push("text", "", 0).content = address
    state.push("link_close", "a", -1)
    state.pos += len(address) - len(scheme[0])
    return True


def _flush(state: StateInline, silent: bool) -> bool:
    """Keep the pending text short: the parser copies it for each character that it adds."""
    if not silent and len(state.pending) > _LONGEST_PENDING and state.src[state.pos] not in ":\n":
        state.pushPending()
    return False


def _tidy_blocks(state: StateCore) -> None:
    for index, token in enumerate(state.tokens):
        token.content = token.content.replace(HIDDEN_PIPE, "|")
        if token.type == "fence":
            token.info = language_of(token.info)
        elif token.type == "inline" and state.tokens[index - 2].type == "list_item_open":
            start = token.content[:4]
            token.content = _CHECKBOXES.get(start, start) + token.content[4:]


def _tidy_inlines(state: StateCore) -> None:
    # One long address that is used many times must not make the result quadratic.
    allowance = 10_000 + 10 * len(state.src)

    def tidied(tokens: list[Token], in_link: bool) -> Iterator[Token]:
        nonlocal allowance
        kept: list[bool] = []
        for token in tokens:
            if token.type == "image":
                opening = Token("link_open", "a", 1, attrs={"href": token.attrs["src"]})
                label = token.children or [Token("text", "", 0, content="image")]
                link = [opening, *label, Token("link_close", "a", -1)]
                yield from tidied(link, in_link or any(kept))
            elif token.type == "link_open":
                address = str(token.attrs["href"])
                allowance -= len(address)
                kept.append(bool(address) and allowance > 0 and not (in_link or any(kept)))
                token.attrs = {"href": address}
                yield from [token] * kept[-1]
            elif token.type == "link_close":
                yield from [token] * kept.pop()
            elif token.content or not token.type.startswith("text"):
                token.type = token.type.removesuffix("_special")
                token.content = _LINE_BREAKS.sub(" ", token.content)
                yield token

    for token in state.tokens:
        if token.children:
            token.children = list(tidied(token.children, False))


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Allow only the web. A relative address would lead into Jupyter."""
        return bool(WEB.match(url))

    def normalizeLink(self, url: str) -> str:
        return quote_url(url.replace(HIDDEN_PIPE, "|"))

    def normalizeLinkText(self, link: str) -> str:
        return link


PARSER = _Parser("js-default", {"maxNesting": DEEPEST + 4})
PARSER.block.ruler.before("table", "too_deep", _too_deep)
PARSER.block.ruler.after("fence", "formula_lines", _formula_lines, {"alt": ["paragraph"]})
PARSER.inline.ruler.after("text", "flush", _flush)
PARSER.inline.ruler.before("escape", "formula", _formula)
PARSER.inline.ruler.before("autolink", "line_break", _line_break)
PARSER.inline.ruler.push("bare_address", _bare_address)
PARSER.core.ruler.after("block", "tidy_blocks", _tidy_blocks)
PARSER.core.ruler.push("tidy_inlines", _tidy_inlines)
