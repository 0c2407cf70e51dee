"""The text of a rich display, for an object or an output whose plain text says nothing."""

import json
import re
from collections.abc import Mapping
from html.parser import HTMLParser
from typing import Any

from . import limits
from .charts import plotly_specification, vega_specification
from .rendered import SHORTENED, Rendered, clip, fenced

_BLOCKS = {"p", "div", "br", "li", "tr", "table", "caption", "pre", "dt", "dd", "summary"}
_BLOCKS |= {f"h{level}" for level in range(1, 7)}
_UNREAD = "script", "style", "iframe", "svg", "audio", "video", "template"
_PICTURES = "img", "iframe", "svg", "audio", "video", "canvas"
_ALTAIR_CALL = re.compile(r"\}\)\((?=\{)")
_METHODS = {
    "_repr_markdown_": "text/markdown",
    "_repr_latex_": "text/latex",
    "_repr_html_": "text/html",
}
AS_TEXT = "was sent as the text of its display, without colours or pictures"


def render_display(value: Any) -> Rendered | None:
    """Return the text that an object's display methods give, if they give any."""
    for method, mime in _METHODS.items():
        shown = getattr(value, method)() if hasattr(type(value), method) else None
        shown = shown[0] if isinstance(shown, tuple) else shown
        if isinstance(shown, str) and (rendered := render_bundle({mime: shown})):
            return rendered
    return None


def render_bundle(data: Mapping[str, Any]) -> Rendered | None:
    """Return the text of a MIME bundle's richest part, or None if no part has any."""
    for mime, content in data.items():
        if mime.startswith("application/vnd.plotly."):
            return plotly_specification(content)
        if mime.startswith("application/vnd.vega"):
            return vega_specification(content)
    for mime in "text/markdown", "text/latex":
        if mime in data:
            return _shortened("".join(data[mime]))
    if html := "".join(data.get("text/html", "")):
        if "vegaEmbed" in html and (calls := list(_ALTAIR_CALL.finditer(html))):
            return vega_specification(json.JSONDecoder().raw_decode(html, calls[0].end())[0])
        if text := _HtmlText(html).text:
            rendered = _shortened(text)
            return rendered._replace(note=" and ".join(filter(None, [AS_TEXT, rendered.note])))
    for mime in "application/json", "application/geo+json":
        if mime in data:
            return _shortened(json.dumps(data[mime], ensure_ascii=False, default=str))
    return None


def _shortened(text: str) -> Rendered:
    text, cut = clip(text, limits.DATA_CHARS)
    return Rendered((fenced(text),), SHORTENED * cut)


class _HtmlText(HTMLParser):
    """The words of some HTML, with each row of a table on a line and pipes between its cells."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self._pieces: list[str] = []
        self._unread: str | None = None
        self._has_words = self._in_cell = False
        self._column, self._width = 0, 1
        self._spanned: dict[int, int] = {}
        """For each column, how many more rows a cell from above covers."""
        self.feed(html)
        self.close()

    @property
    def text(self) -> str:
        lines = (" ".join(line.split()) for line in "".join(self._pieces).split("\n"))
        return "\n".join(filter(None, lines)) if self._has_words else ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._unread:
            return
        self._pieces += [" [picture left out] "] * (tag in _PICTURES)
        if tag in _UNREAD:
            self._unread = tag
        elif tag in ("td", "th"):
            self._begin_cell(dict(attrs))
        elif tag == "tr":
            self.handle_endtag("td")
            self._column = 0
        self._break(tag)

    def handle_endtag(self, tag: str) -> None:
        if self._unread in (None, tag):
            self._unread = None
            if tag in ("td", "th", "tr", "table") and self._in_cell:
                self._pieces.append(" |" * self._width)
                self._in_cell = False
            self._break(tag)

    def handle_data(self, data: str) -> None:
        if not self._unread:
            self._has_words |= bool(data.strip())
            self._pieces.append(data.replace("\n", " ").replace("|", r"\|"))

    def _break(self, tag: str) -> None:
        if tag in _BLOCKS:
            self._pieces.append(" " if self._in_cell else "\n")

    def _begin_cell(self, attributes: dict[str, str | None]) -> None:
        def span(name: str) -> int:
            written = attributes.get(name) or ""
            return min(int(written), 1_000) if re.fullmatch(r"[1-9]\d{0,5}", written) else 1

        self.handle_endtag("td")
        self._pieces.append("" if self._column else "|")
        while self._spanned.get(self._column):
            self._spanned[self._column] -= 1
            self._column += 1
            self._pieces.append(" |")
        self._width, self._in_cell = span("colspan"), True
        columns = range(self._column, self._column + self._width)
        self._spanned |= dict.fromkeys(columns, span("rowspan") - 1)
        self._column += self._width
        self._pieces.append(" ")
