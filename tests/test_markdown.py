"""The model's Markdown, as nbconvert and a CommonMark renderer with HTML on then show it."""

import random
import re
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

from xaiws_jupyter.notebook.display.markdown import (
    code_block,
    code_of,
    escape,
    link,
    safe_markdown,
    strip_controls,
)
from xaiws_jupyter.notebook.display.markdown.live import (
    BLOCK_CHARS,
    CONTINUED,
    GrowingHtml,
    html_blocks,
)

from support.answers import CASES
from support.streams import needs_streams, recorded_answers

URL = "http://127.0.0.1/a"
ELEMENTS = {
    *("p", "br", "hr", "em", "strong", "del", "s", "a", "span", "code", "pre", "blockquote"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "li", "input", "dl", "dt", "dd"),
    *("table", "thead", "tbody", "tr", "th", "td", "details", "summary", "sub"),
}
ATTRIBUTES = {"href", "title", "class", "id", "start", "align", "type", "checked", "disabled"}
MARGINS = ["- ", "1. ", "10. ", "> ", ">", " ", "  ", "   ", "    ", "\t", "  - ", "> - ", "- > "]
PIECES = [
    *("\n", "\n", "\n", "\n\n", "\n\n", " ", " ", "  ", "    ", "\t", "\r", "\u2028", "\xa0"),
    *("\n- ", "\n1. ", "\n> ", "\n  ", "\n   ", "\n    ", "- ", "> ", "# ", "\n: ", "- [ ] "),
    *("`", "`", "``", "```", "\n```\n", "\n```py\n", "\n  ```\n", "\n> ```\n", "\n~~~\n", "~~~"),
    *("$", "$", "$$", "\n$$\n", "$5", "$x$", "$`", "`$", "\\(", "\\)", "\\[", "\\]", "{", "}", "%"),
    *("\\begin{align}", "\\end{align}", "\\begin{x}", "\\end{x}", "\\", "\\\\", "@@0@@", "@", "0"),
    *("[", "]", "(", ")", "](", "![", "!", "[r]", "]: x", ":", '"', "'"),
    *("*", "**", "_", "~~", "~D"),
    *("|", "\n|a|b|\n|-|-|\n|", "\n---\n", "\n===\n", "a", "word", "&", "#36;", "&#36;", "&bsol;"),
    *("<", ">", "<img src=x onerror=f()>", "<script>", "<!--", "</details>", "</code>", "img"),
    *(URL, f"<{URL}>", f"]({URL})", f"![i]({URL})", f"\n[r]: {URL}\n", "www.localhost/", "\x1b"),
    *("javascript:f()", "[j](javascript:f())", "<javascript:f()>", "\n[r]: javascript:f()\n"),
    *("[j](java&#115;cript&colon;f())", "[d](data:text/html,x)", '" onclick="f()', "\\href{j}{x}"),
    *("\\style{a}{x}", "\\def\\x{y}", "\\unicode[a]{1}", "\\mmlToken{mi}[a]{x}", "\n```mermaid\n"),
]
LIVE_TEX = re.compile(r"\\(?:href|style|def|unicode|mmlToken)[{\[\\]")


class Unhighlighted(IPythonRenderer):
    def block_code(self, code, info=None):
        language = (info or "").partition(" ")[0]
        return f"<pre><code class='language-{language}'>{self.escape_html(code)}</code></pre>"


def commonmark():
    parser = MarkdownIt("commonmark", {"html": True}).enable(["table", "strikethrough"])
    parser.validateLink = lambda url: True
    return parser.render


RENDERERS = {
    "nbconvert": MarkdownWithMath(Unhighlighted(escape=False, exclude_anchor_links=True)).render,
    "commonmark": commonmark(),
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
            if name == "class" and value.lower().startswith("language-mermaid"):
                self.faults.append(value)
            if name == "href":
                self.links.append(value)
                if not re.match(r"https?://", value, re.IGNORECASE):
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
            if LIVE_TEX.search(data):
                self.faults.append(data)

    @property
    def formulas(self):
        formula = r"\$\$.+?\$\$|\$.+?\$|\\\(.+?\\\)|\\\[.+?\\\]|\\begin\{.+\\end\{.+?\}"
        return [found for run in self.runs for found in re.findall(formula, run, re.DOTALL)]


def live(text):
    """In our own views MathJax searches only the elements that are marked for it."""
    html = "".join(html_blocks(text))
    pieces = re.split(r'(<span class="mathjax_process">.*?</span>)', html)
    pieces[::2] = [re.sub(r"[$\\]", r"<span>\g<0></span>", piece) for piece in pieces[::2]]
    return Page("".join(pieces))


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
        f"{safe_markdown(answer)}\n\n<sub>{escape('[r] $0.01')}</sub>"
    )
    faults = Page(html).faults
    if html.count("</details>") != 1:
        faults.append("details")
    if not re.search(r"<p><sub>[^<]*<span>(\$|&#36;)</span>0.01</sub></p>\s*$", html):
        faults.append("footer")
    return faults


def shown(render, text):
    return Page(render(safe_markdown(text)))


def test_nothing_live_survives_and_nothing_is_left_open(render):
    rng = random.Random(5)
    for _ in range(2_500):
        texts = nasty(rng), nasty(rng)
        assert faults_in_an_output(render, *texts) == [], texts


def test_the_check_does_find_what_is_live(render):
    for text in ("<img src=x>", "[j](/x)", "$\\href{j}{x}$", "```mermaid\na\n```", "<!-- -->"):
        assert Page(render(text)).faults, text


@pytest.mark.parametrize(
    "text",
    [
        "<img src=x onerror=f()>",
        "<script>f()</script> and <!-- more",
        "[j](javascript:f()) [d](data:text/html,x) [r](/logout) [m](mailto:a)",
        "<javascript:f()>",
        "handlers[kind](event)",
        "From $5 to $12, or US$3.50/$4.",
        "Set $HOME and $PATH.",
        "@@0@@",
    ],
)
def test_these_are_shown_as_they_were_written(render, text):
    page = shown(render, text)
    assert (page.text.strip(), page.links, page.formulas, page.faults) == (text, [], [], [])


@pytest.mark.parametrize(
    "text", [f"[a]({URL})", f"![a]({URL})", f"<{URL}>", f"[a][r]\n\n[r]: {URL}", f"[[1]]({URL})"]
)
def test_links_and_images_become_links(render, text):
    page = shown(render, text)
    assert (page.links, page.faults) == ([URL], [])


@pytest.mark.parametrize(
    ("text", "formula"),
    [("$a^2$", "$a^2$"), (r"\(b\)", "$b$"), (r"\[x+1\]", "$$x+1$$"), ("$`c`$", "$c$")],
)
def test_maths_is_left_to_be_typeset_beside_a_price(render, text, formula):
    assert shown(render, f"For $5, take {text} now.").formulas == [formula]


@pytest.mark.parametrize("around", ["${}$", "$${}$$", r"\({}\)", r"\begin{{align}}{}\end{{align}}"])
@pytest.mark.parametrize(
    "tex", [r"\href{j}{x}", r"\style{a}{x}", r"\def\x{y}", r"\unicode[a]{1}", r"\mmlToken{mi}{x}"]
)
def test_tex_that_links_styles_or_defines_is_shown_as_code(render, around, tex):
    page = shown(render, around.format(tex))
    assert (page.code, page.formulas) == ([around.format(tex)], [])


@pytest.mark.parametrize("fence", ["```mermaid", "~~~ Mermaid", "> ```mermaid", "````mermaid x"])
def test_a_diagram_stays_code(render, fence):
    page = shown(render, f"{fence}\n{'> ' * fence.startswith('>')}graph TD")
    assert (page.code, page.faults) == (["graph TD\n"], [])


@pytest.mark.parametrize(
    ("opening", "margin"), [("", ""), ("- a\n\n", "  "), ("1. a\n", "   "), ("", "> ")]
)
def test_fenced_code_stays_byte_for_byte(render, opening, margin):
    rng = random.Random(6)
    pieces = [piece for piece in PIECES if piece not in ("\r", "\x1b")]
    for _ in range(400):
        code = "x" + "".join(rng.choices(pieces, k=rng.randint(1, 12))) + "x\n"
        fence = "`" * (code.count("`") + 3)
        lines = [f"{fence}py", *code.split("\n")[:-1], fence]
        text = opening + "\n".join(margin + line for line in lines)
        assert shown(render, text).code == [code], text


def test_the_saved_markdown_is_still_readable_as_it_stands():
    answer = "# Cost\n\n**Note:** take $x$, `y` and *z*.\n\n1. a\n   - b\n\n```py\nx = 1\n```"
    assert safe_markdown(answer) == answer


def words(page):
    return page.text.split()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.answer[:30])
def test_an_answer_reads_as_it_was_meant_live_and_saved(render, case):
    for page in shown(render, case.answer), live(case.answer):
        text = page.text
        for formula in page.formulas:
            text = text.replace(formula, "∫", 1)
        assert "".join(text.split()) == "".join((case.text or case.answer).split())


@needs_streams
def test_recorded_answers_read_as_they_would_unsanitised():
    render = RENDERERS["commonmark"]
    answers = recorded_answers()
    assert answers
    for answer in answers:
        before, after = Page(render(answer)), shown(render, answer)
        assert set(before.links) <= set(after.links)
        assert words(after) == words(before) or after.formulas or answer[0] == "{"
        assert re.findall(r"\w+", after.text) == re.findall(r"\w+", before.text)


def test_the_html_for_the_page_holds_nothing_live():
    rng = random.Random(10)
    for _ in range(2_500):
        text = nasty(rng)
        assert live(text).faults == [], text


def grown(text, step):
    html, blocks = GrowingHtml(), []
    for end in range(step, len(text) + step, step):
        keep = html.update(text[:end])
        blocks[keep:] = html.blocks[keep:]
    return blocks


def test_streaming_ends_in_the_blocks_of_the_whole_text_wherever_it_is_cut():
    rng = random.Random(11)
    for _ in range(600):
        text = "\n\n".join(nasty(rng) for _ in range(3)).replace("]:", "]")
        assert grown(text, rng.randint(1, 25)) == html_blocks(text), text
    for _ in range(300):
        text = re.sub(r"word|\n", r"\g<0> some more words, it's so. ", nasty(rng)).replace(
            "]:", "]"
        )
        assert grown(text, rng.randint(1, 9)) == html_blocks(text), text


@pytest.mark.parametrize(
    ("head", "line"),
    [
        ("", "{}. An *item*\n"),
        ("```py\n", "x = {}\n\n"),
        ("| n |\n|--:|\n", "| {} |\n"),
        ("", "word {} "),
        ("[", '{{"n": {}}}, '),
    ],
    ids=["list", "fence", "table", "paragraph", "json"],
)
def test_a_long_block_is_cut_so_that_a_frame_stays_small(head, line):
    text = head + "".join(map(line.format, range(1, 1_500)))
    blocks = grown(text, 200)

    assert max(len(Page(block).text) for block in blocks) < 3 * BLOCK_CHARS
    assert all(block.startswith(CONTINUED) for block in blocks[1:])
    cut, whole = (Page("".join(each)) for each in (blocks, html_blocks(text)))
    assert [word for word in words(cut) if word != "n"] == [w for w in words(whole) if w != "n"]
    assert "".join(cut.code) == "".join(whole.code)


def test_markers_nested_without_end_lose_no_text(render):
    assert "deepest" in shown(render, "> - " * 200 + "deepest").text


@pytest.mark.parametrize("text", ['{"a": 1} is JSON', "[1] says so", '["a"](b)', "{x}", "[1]"])
def test_prose_that_starts_like_json_stays_prose(render, text):
    assert shown(render, text).code == []


@pytest.mark.parametrize(
    "unit",
    [
        *("[", "[a](", "![", "]", "`", "` ``"),
        *("$", "$a ", "$$\n", "\\(", "\\[\n", "\\begin{align}"),
        *("<", "<http://", "&#", "> ", "- ", "|a", "-|", " ", "\n    a", "[a]: ", "http://$", "{"),
    ],
)
def test_a_long_run_of_one_mark_is_rewritten_in_one_pass(unit):
    """Quadratic work on this much text would pass the suite's time limit."""
    text = "$ " + unit * (100_000 // len(unit))
    assert len(safe_markdown(text)) < 30 * len(text)


def test_one_long_address_used_often_does_not_swell_the_result():
    text = f"[r]: {URL}{'a' * 20_000}\n\n" + "[r] " * 5_000
    assert len(safe_markdown(text)) < 30 * len(text)


def test_a_code_block_shows_any_text_and_cannot_be_closed_by_it(render):
    rng = random.Random(7)
    for _ in range(600):
        code = "x" + strip_controls(nasty(rng)) + "x\n"
        page = Page(render(code_block(code, nasty(rng)) + "\n\nafter"))
        assert (page.code, page.faults, page.runs[-2]) == ([code], [], "after"), code


def test_escaped_text_is_one_line_of_plain_text(render):
    rng = random.Random(8)
    for _ in range(1_000):
        text = nasty(rng).replace("\r", "")
        page = Page(render(escape(text)))
        assert set(page.tags) <= {"p", "span", "a"} and not page.faults + page.formulas, text
        assert page.text.split() == strip_controls(text).split(), text


def test_a_link_has_one_address_whatever_its_label_and_address_hold(render):
    rng = random.Random(9)
    for _ in range(600):
        made = link(nasty(rng), URL + nasty(rng))
        page = Page(render(made))
        assert page.faults == [] and len(page.links) == 1 and page.links[0].startswith(URL), made


def test_a_link_off_the_web_is_only_its_label():
    assert link("Docs", URL) == f"[Docs]({URL})"
    assert link("", URL) == f"[{URL}]({URL})"
    assert link("Docs", "javascript:f()") == link("Docs", "/logout") == "Docs"


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        ("x = 1", "x = 1"),
        ("Try:\r\n```python\r\nif a:\r\n\tb()\r\n```\r\nDone.", "if a:\n\tb()"),
        ("```py\na\n```\n```bash\nrm b\n```\n~~~\nc\n~~~", "a\n\nc"),
        ("1. Run:\n   ```Python\n   if a:\n       b\n   ```", "if a:\n    b"),
        ('````python\ns = """\n```\n"""\n````', 's = """\n```\n"""'),
        ("```python\ncut_short(", "cut_short("),
        ("```sql\nselect 1\n```", ""),
    ],
)
def test_the_code_of_an_answer_is_its_python(answer, code):
    assert code_of(answer) == code


def test_terminal_controls_are_dropped_wherever_a_stream_is_cut():
    text = "a\x1b[2Jb\x1b]0;t\x07\x9b\r\x08\tc\né"
    for cut in range(len(text)):
        assert strip_controls(text[:cut]) + strip_controls(text[cut:]) == "a[2Jb]0;t\tc\né"
