"""Writes parsed text as HTML for the live view and the chat, one top-level block at a time."""

import re
from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING, Any

from .json_text import fenced_if_json
from .text import clean_lines

if TYPE_CHECKING:
    from markdown_it.token import Token

BLOCK_CHARS = 3_000
"""A growing list, table, fence or paragraph is cut past this, which bounds the work of a frame."""

CONTINUED = "<!--continued-->"
"""Begins a block that goes on with the one before it."""

_NOT_PLAIN = re.compile(r"[<$\\`&\[\]|~*_\t\u2028\u2029]|://|  \n|^(?![^\W\d_]|$)", re.MULTILINE)
_MORE_WORDS = re.compile(r"(?:[^\W\d_]|[ ,.'-])*+")
_LAST_WORD = re.compile(r" [^\W\d_]++[,.]?+(?= *\Z)")
_PROSE_END = re.compile(r"(?:</(?:p|li|ul|ol)>\n)++\Z")
_PARAGRAPH = re.compile(r"(?:.+\n?)+")


def html_blocks(text: str) -> list[str]:
    """Return the HTML of each block of a finished text."""
    return [html for _, html in _read(fenced_if_json(clean_lines(text)), {})[0]]


class GrowingHtml:
    """The HTML of text that is still arriving. Blocks that can no longer change are parsed once."""

    def __init__(self) -> None:
        self.blocks: list[str] = []
        self._start_again()

    def _start_again(self) -> None:
        self._text, self._settled_text, self._settled_blocks = "", "", 0
        self._definitions: dict[str, Any] = {}
        self._reopening: str | None = None
        """After a cut, the lines that the rest needs above it, such as a table's head."""

    def update(self, text: str) -> int:
        """Bring `blocks` up to date with the whole text. Return the first that may have changed."""
        text = fenced_if_json(clean_lines(text))
        if not text.startswith(self._settled_text):
            self._start_again()
        before, self._text, first = self._text, text, self._settled_blocks
        if self._add_words(before, text):
            return len(self.blocks) - 1
        while self._draw(text):
            pass
        return first

    def _add_words(self, before: str, text: str) -> bool:
        """Add plain words that follow a plain word, as in most frames. They need no parser."""
        word = _LAST_WORD.search(before, max(len(before) - 40, 0))
        is_short = len(text) - len(self._settled_text) <= BLOCK_CHARS
        if not (
            word
            and is_short
            and text.startswith(before)
            and _MORE_WORDS.fullmatch(text, len(before))
        ):
            return False
        html = "".join(self.blocks[self._settled_blocks :][-1:])
        end = _PROSE_END.search(html, max(len(html) - 200, 0))
        if not (end and html.endswith(word[0], 0, end.start())):
            return False
        self.blocks[-1] = html[: end.start()] + text[word.end() :].rstrip(" ") + end[0]
        return True

    def _draw(self, text: str) -> bool:
        """Write the unsettled blocks and settle what is complete. Say whether a cut was made."""
        head = self._reopening or ""
        source = head + text[len(self._settled_text) :]
        definitions = {name: kept.copy() for name, kept in self._definitions.items()}
        blocks, tokens = _read(source, definitions)
        lines = source.split("\n")
        # A blank line ends a block for good once the whole of the next line is known.
        ends = [line for line, _ in blocks[1:] if line < len(lines) - 1 and not lines[line - 1]]
        settled, reopening = _offset(lines, ends[-1]) if ends else 0, None
        if not ends and len(source) > BLOCK_CHARS + len(head):
            settled, reopening = _cut(source, lines, tokens)
        if settled > len(head) and reopening is not None:
            blocks = _read(source[:settled], definitions)[0]
        written = [html for _, html in blocks]
        if written and self._reopening is not None:
            written[0] = CONTINUED + written[0]
        self.blocks[self._settled_blocks :] = written
        if settled <= len(head):
            return False
        self._settled_blocks += sum(not ends or line < ends[-1] for line, _ in blocks)
        self._settled_text += source[len(head) : settled]
        self._reopening = reopening
        if definitions:  # One in the unsettled text may still be cut short.
            _read(source[:settled], self._definitions)
        return reopening is not None


def _offset(lines: list[str], line: int) -> int:
    return sum(map(len, lines[:line])) + line


def _cut(source: str, lines: list[str], tokens: Sequence["Token"]) -> tuple[int, str]:
    """Return where to cut a long last block, or 0, and the lines with which its rest must begin."""
    starts = [(each.type, each.level, each.map[0]) for each in tokens if each.map]
    kind, _, first = next((each for each in starts[::-1] if not each[1]), ("paragraph_open", 0, 0))
    last = len(lines) - 3  # It is whole, and is no closing fence that ends the text.
    if kind == "paragraph_open":
        return source.rfind(" ", 0, len(source) - 1) + 1, ""
    if kind in ("fence", "table_open"):
        head = lines[first : first + (1 if kind == "fence" else 2)]
        is_inside = first + len(head) < last and lines[last].strip(" `~")
        return _offset(lines, last) if is_inside else 0, "\n".join(head) + "\n"
    items = [line for name, level, line in starts if (name, level) == ("list_item_open", 1)]
    return _offset(lines, max((line for line in items if line <= last), default=0)), ""


def _read(text: str, definitions: dict[str, Any]) -> tuple[list[tuple[int, str]], list["Token"]]:
    """Return the first line and the HTML of each block, and the tokens if it took the parser."""
    blocks, line, at = [], 0, 0
    if not _NOT_PLAIN.search(text):
        for found in _PARAGRAPH.finditer(text):
            line, at = line + text.count("\n", at, found.start()), found.start()
            blocks.append((line, f"<p>{escape(found[0].strip(), quote=False)}</p>\n"))
        return blocks, []
    from .parser import PARSER, parse

    tokens = parse(text, definitions)
    for index, token in enumerate(tokens):
        _write_special(token)
        if token.level == 0 and token.nesting <= 0:
            html = PARSER.renderer.render(tokens[at : index + 1], PARSER.options, {})
            blocks.append(((tokens[at].map or [0])[0], html))
            at = index + 1
    return blocks, tokens


def _write_special(token: "Token") -> None:
    """Turn the tokens that markdown-it cannot write into ones that hold their HTML."""
    for each in token.children or ():
        if each.type == "formula":
            tex = rf"\[{each.content}\]" if each.markup == "$$" else rf"\({each.content}\)"
            each.type = "html_inline"
            each.content = f'<span class="mathjax_process">{escape(tex)}</span>'
            if each.markup == "$$":  # The paragraphs of a tight list have nothing between them.
                each.content = f"\n{each.content}\n"
