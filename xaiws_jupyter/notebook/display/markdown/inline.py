"""Rewriting a paragraph: code, maths and safe links stay, and all that could be live is text."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from html import unescape

from .blocks import Definition
from .code import UNSAFE_TEX, code_span
from .maths import read_formula
from .text import WEB, escape, link, literal, quote_url

_ENTITY = r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});"
_TOKEN = re.compile(
    rf"[$\\\[\]]|`+|<(?![ =])|!\[|{_ENTITY}|&#|@@+|~~~+|https?://[^\s<>`\\\[\]\"|]++"
)
_BACKTICKS = re.compile(r"`+")
_AUTOLINK = re.compile(r"<(https?://[^\s<>]++)>")
_MARKUP_IN_URL = re.compile(rf"\$|@@|~~~|&#|(?!&amp;){_ENTITY}")
_DESTINATION = re.compile(
    r"""\(\s*+(<[^<>\n]*+>|(?:[^\s()\\]|\\\S|\((?:[^\s()]|\([^\s()]*+\))*+\))*+)
    (\s++(?:"[^"]*+"|'[^']*+'|\([^()]*+\)))?\s*+\)""",
    re.VERBOSE,
)
_PLAIN_TITLE = re.compile(r' "[\w ,.:;?/\'-]*"')
_REFERENCE = re.compile(r"\[([^\[\]]*+)\]")
_ESCAPED = re.compile(rf"\\([!-/:-@\[-`{{-~])|{_ENTITY}")
_PLAIN_BACKSLASH = re.compile(r"\\(?!begin|end|ref|eqref)(?:[^\W_]|[ \n])")
_LONGEST_LABEL = 999
_PRICE_SIGN = r"<span>\$</span>"


class Targets:
    """Link definitions. Each use is written out in full, so none reaches another answer."""

    def __init__(self, definitions: Iterable[Definition], text_length: int) -> None:
        self._addresses: dict[str, str | None] = {}
        for definition in definitions:
            self._addresses.setdefault(_fold(definition.label), _address(definition.address))
        # One long address used many times must not make the result quadratic.
        self._allowance = 10_000 + 10 * text_length

    def use(self, label: str) -> str | None:
        address = self._addresses.get(_fold(label)) if self._addresses else None
        if address is None or len(address) > self._allowance:
            return None
        self._allowance -= len(address)
        return address


def rewrite_inline(
    text: str, targets: Targets, *, at_margin: bool = False, in_table: bool = False
) -> str:
    text = text.replace("\u2028", " ").replace("\u2029", " ")
    if not _TOKEN.search(text):
        return text
    # Nothing that is written needs `![`, so no image can come of pieces that happen to meet.
    return _Rewriter(text, targets, at_margin, in_table).rewrite().replace("![", "&#33;[")


class _Rewriter:
    def __init__(self, text: str, targets: Targets, at_margin: bool, in_table: bool) -> None:
        self._text, self._targets = text, targets
        self._at_margin, self._in_table = at_margin, in_table
        self._written: list[str] = []
        # For each open bracket: its index in what is written, and where its label starts.
        self._brackets: list[tuple[int, int]] = []
        self._backticks: dict[int, list[int]] = {}
        for run in _BACKTICKS.finditer(text):
            self._backticks.setdefault(len(run[0]), []).append(run.start())

    def rewrite(self) -> str:
        text, written, at = self._text, self._written, 0
        while token := _TOKEN.search(text, at):
            if token.start() > at:
                written.append(text[at : token.start()])
            piece, at = self._read(token[0], token.start(), token.end())
            if written and piece[0] in "$`" and written[-1][-1] == piece[0]:
                written.append("<span></span>")  # Two delimiters would read as one longer one.
            written.append(piece)
        for index, _ in self._brackets:
            # Renderers look for the end of a definition's label far below, even inside a fence.
            written[index] = written[index].replace("[", literal("["))
        return "".join(written) + text[at:]

    def _read(self, token: str, start: int, end: int) -> tuple[str, int]:
        """What to write for the token at this position, and where to go on reading."""
        match token[0]:
            case "$" | "\\":
                formula = read_formula(
                    self._text, start, at_margin=self._at_margin, in_table=self._in_table
                )
                return formula or ((_PRICE_SIGN, end) if token == "$" else self._backslash(start))
            case "`":
                return self._code(token, end)
            case "[" | "!":
                self._brackets.append((len(self._written), end))
                return token, end
            case "]":
                return self._link(end) or self._bracket("]", end)
            case "<":
                return self._angle(start)
            case "&":
                return _entity(token), end
            case "h":
                return self._bare_url(token, start)
        return "".join(map(literal, token)), end

    def _backslash(self, at: int) -> tuple[str, int]:
        text = self._text
        escaped = _ESCAPED.match(text, at)
        if not escaped:
            plain = _PLAIN_BACKSLASH.match(text, at) and not UNSAFE_TEX.match(text, at)
            return "\\" if plain else literal("\\"), at + 1
        char = escaped[1]
        if char == "]":
            return self._bracket(r"\]", at + 2)
        if char == "$":
            return _PRICE_SIGN, at + 2
        return literal(char) if char in "\\<`!@&~([" else escaped[0], at + 2

    def _code(self, ticks: str, end: int) -> tuple[str, int]:
        runs = self._backticks.get(len(ticks), [])
        index = bisect_left(runs, end)
        if index == len(runs):
            return literal("`") * len(ticks), end
        code = self._text[end : runs[index]].replace("\n", " ")
        return code_span(code, ticks, in_table=self._in_table), runs[index] + len(ticks)

    def _bracket(self, bracket: str, end: int) -> tuple[str, int]:
        """A closing bracket that must not make a link or a definition."""
        after = self._text[end : end + 1]
        return (bracket + literal(after), end + 1) if after in ("(", ":") else (bracket, end)

    def _link(self, end: int) -> tuple[str, int] | None:
        if not self._brackets:
            return None
        index, start = self._brackets.pop()
        address, title, after = self._destination(start, end)
        if address is None:
            return None
        if self._written[index] == "![":
            label = "image" if start == end - 1 else ""
            if self._brackets and self._text.startswith("](", after):
                self._written[index] = "<span>"  # A badge: the link around it is enough.
                return label + "</span>", after
            self._written[index] = "[" + label
        self._brackets.clear()  # Links do not nest.
        return f"]({address}{title})", after

    def _destination(self, start: int, end: int) -> tuple[str | None, str, int]:
        """The safe address, the title and the end of a link whose label lies between these."""
        if inline := _DESTINATION.match(self._text, end):
            title = inline[2] if _PLAIN_TITLE.fullmatch(inline[2] or "") else ""
            return _address(inline[1]), title, inline.end()
        label = self._text[start : end - 1] if end - start <= _LONGEST_LABEL else ""
        if reference := _REFERENCE.match(self._text, end):
            return self._targets.use(reference[1] or label), "", reference.end()
        return self._targets.use(label), "", end

    def _angle(self, at: int) -> tuple[str, int]:
        autolink = _AUTOLINK.match(self._text, at)
        if not autolink:
            return "&lt;", at + 1
        # With its angle brackets, an address could also be read as a tag with attributes.
        return link(autolink[1], autolink[1]), autolink.end()

    def _bare_url(self, url: str, at: int) -> tuple[str, int]:
        if not _MARKUP_IN_URL.search(url):
            return url, at + len(url)
        url = url.rstrip(".,;:!?)*_")
        return escape(url) if self._brackets else link(url, url), at + len(url)


def _fold(label: str) -> str:
    return " ".join(label.split()).casefold()


def _address(written: str) -> str | None:
    """A web address in a form that has one reading. A relative one would lead into Jupyter."""
    if written.startswith("<") and written.endswith(">"):
        written = written[1:-1]
    address = _ESCAPED.sub(lambda found: found[1] or unescape(found[0]), written)
    return quote_url(address) if WEB.match(address) else None


def _entity(entity: str) -> str:
    """An entity, set apart if it could spell a delimiter or a command for MathJax."""
    if entity == "&#":
        return "&amp;#"
    shown = unescape(entity)
    apart = shown.isascii() and (shown.isalnum() or shown in "$\\@")
    return f"<span>{entity}</span>" if apart else entity
