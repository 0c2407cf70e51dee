"""The model's Markdown, as nbconvert and a CommonMark renderer with HTML on then show it."""

import json
import random
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

from xaiws_jupyter.notebook.markdown import (
    code_block,
    code_of,
    escape,
    link,
    safe_markdown,
    strip_controls,
)

STREAMS = Path(__file__).parents[2] / "shared" / "streams"
URL = "http://127.0.0.1/a"
ELEMENTS = {
    *("p", "br", "hr", "em", "strong", "del", "s", "a", "span", "code", "pre", "blockquote"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "li", "input", "dl", "dt", "dd"),
    *("table", "thead", "tbody", "tr", "th", "td", "details", "summary", "small"),
}
ATTRIBUTES = {"href", "title", "class", "id", "start", "align", "type", "checked", "disabled"}
MARGINS = ["- ", "1. ", "10. ", "> ", ">", " ", "  ", "   ", "    ", "\t", "  - ", "> - ", "- > "]
PIECES = [
    *("\n", "\n", "\n", "\n\n", "\n\n", " ", " ", "  ", "    ", "\t", "\r", "\u2028", "\xa0"),
    *("\n- ", "\n1. ", "\n> ", "\n  ", "\n   ", "\n    ", "- ", "> ", "# ", "\n: ", "- [ ] "),
    *("`", "`", "``", "```", "\n```\n", "\n```py\n", "\n  ```\n", "\n> ```\n", "\n~~~\n", "~~~"),
    *("$", "$", "$$", "\n$$\n", "$5", "$x$", "$`", "`$", "\\(", "\\)", "\\[", "\\]", "{", "}", "%"),
    *("\\begin{align}", "\\end{align}", "\\begin{x}", "\\end{x}", "\\", "\\\\", "@@0@@", "@", "0"),
    *(
        "[",
        "]",
        "(",
        ")",
        "](",
        "![",
        "!",
        "[r]",
        "]: x",
        ":",
        '"',
        "'",
        "*",
        "**",
        "_",
        "~~",
        "~D",
    ),
    *("|", "\n|a|b|\n|-|-|\n|", "\n---\n", "\n===\n", "a", "word", "&", "#36;", "&#36;", "&bsol;"),
    *("<", ">", "<img src=x onerror=f()>", "<script>", "<!--", "</details>", "</code>", "img"),
    *(URL, f"<{URL}>", f"]({URL})", f"![i]({URL})", f"\n[r]: {URL}\n", "www.localhost/", "\x1b"),
    *("javascript:f()", "[j](javascript:f())", "<javascript:f()>", "\n[r]: javascript:f()\n"),
    *("[j](java&#115;cript&colon;f())", "[d](data:text/html,x)", '" onclick="f()', "\\href{j}{x}"),
]


class Unhighlighted(IPythonRenderer):
    def block_code(self, code, info=None):
        return f"<pre><code>{self.escape_html(code)}</code></pre>"


def commonmark(html):
    parser = MarkdownIt("commonmark", {"html": html}).enable(["table", "strikethrough"])
    parser.validateLink = lambda url: True
    return parser.render


RENDERERS = {
    "nbconvert": MarkdownWithMath(Unhighlighted(escape=False, exclude_anchor_links=True)).render,
    "commonmark": commonmark(html=True),
}


@pytest.fixture(params=RENDERERS)
def render(request):
    return RENDERERS[request.param]


class Page(HTMLParser):
    """What a browser would find in rendered HTML."""

    def __init__(self, html):
        super().__init__()
        self.faults, self.links, self.tags, self.code = [], [], [], []
        self.runs = []  # MathJax searches each stretch of text between two tags.
        self.text, self._in_code = "", False
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        if tag not in ELEMENTS:
            self.faults.append(tag)
        for name, value in attrs:
            if name not in ATTRIBUTES and not (name == "style" and tag in ("th", "td")):
                self.faults.append(name)
            if name == "href":
                self.links.append(value)
                if re.match(r"\s*(?!https?:|mailto:)[a-z][\w+.-]*:", value, re.IGNORECASE):
                    self.faults.append(value)
        if tag == "code":
            self._in_code = True
            self.code.append("")

    def handle_endtag(self, tag):
        self._in_code &= tag != "code"

    def handle_comment(self, data):
        self.faults.append("comment")

    def handle_data(self, data):
        self.text += data
        if self._in_code:
            self.code[-1] += data
        else:
            self.runs.append(data)
            if "\\href{" in data:
                self.faults.append(data)

    @property
    def formulas(self):
        formula = r"\$\$.+?\$\$|\$.+?\$|\\\(.+?\\\)|\\\[.+?\\\]|\\begin\{.+\\end\{.+?\}"
        return [found for run in self.runs for found in re.findall(formula, run, re.DOTALL)]


def nasty(rng):
    """Loose pieces, or lines of them in lists and quotes around a fence with HTML in it."""
    pieces = rng.sample(PIECES, rng.choice([6, 15, 40]))
    if rng.random() < 0.4:
        return "".join(rng.choices(pieces, k=rng.randint(2, 30)))
    margins = ["", *rng.sample(MARGINS, 3)]
    lines = []
    for _ in range(rng.randint(1, 6)):
        margin = rng.choice(margins)
        block = ["".join(rng.choices(pieces, k=rng.randint(0, 4))) for _ in range(2)]
        if rng.random() < 0.4:
            fence = rng.choice(["```", "~~~", "````", "$$"])
            block = [fence, *block, rng.choice(["x", "<img src=x>"]), fence]
        lines += [margin + block[0]] + [re.sub("[^>\t]", " ", margin) + x for x in block[1:]]
    return "\n".join(lines)


def faults_in_an_output(render, thinking, answer):
    """What is wrong with two texts and a footer, laid out as in a cell's output."""
    html = render(
        f"<details><summary>Thinking</summary>\n\n{safe_markdown(thinking)}\n\n</details>\n\n"
        f"{safe_markdown(answer)}\n\n<small>{escape('[r] $0.01')}</small>"
    )
    faults = Page(html).faults
    if html.count("</details>") != 1:
        faults.append("details")
    if not re.search(r"<p><small>[^<]*<span>(\$|&#36;)</span>0.01</small></p>\s*$", html):
        faults.append("footer")
    return faults
