"""An answer reads alike while it streams, when it has ended, and in the chat."""

import threading

from playwright.sync_api import expect

from xaiws_jupyter.testing import Fault, Reply

from support.answers import CASES
from support.notebook import LOAD
from support.streams import needs_streams, recorded_answers

READ = r"""(node) => {
    const blocks = "p, li, tr, th, td, pre, h1, h2, h3, h4, h5, h6, blockquote, br";
    const ours = ".xaiws-code-bar, .jp-InternalAnchorLink, p:has(> sub)";
    const all = (selector) => [...node.querySelectorAll(selector)].filter((e) => !e.closest(ours));
    const read = (each) => {
        if (each.nodeType !== 1) return each.nodeType === 3 ? each.data : "";
        if (each.matches(ours)) return "";
        if (each.matches("mjx-container")) return "∫";
        const text = [...each.childNodes].map(read).join("");
        return each.matches(blocks) ? ` ${text} ` : text;
    };
    const side = (cell) => getComputedStyle(cell).textAlign.replace("-webkit-", "");
    return {
        text: read(node).trim().split(/\s+/).join(" "),
        marks: all("strong, em, li, tr, br, code, h1, h2, h3, h4, hr").map((e) => e.tagName),
        links: all("a").map((link) => link.href),
        code: all("pre").map((pre) => pre.textContent.trimEnd()),
        cells: all("th, td").map((cell) => side(cell).replace("start", "left")),
        errors: all("mjx-merror").length,
    };
}"""


def read(node):
    return node.evaluate(READ)


def wait_to_read(lab, node, wanted):
    """Formulas are typeset a moment after their text appears."""
    try:
        lab.until(lambda: read(node) == wanted)
    finally:
        assert read(node) == wanted


def check_alike(lab, xai, answers, texts=None):
    lab.open(LOAD, "%%grok --fresh\nGo", "%grok chat").run(0)
    finished = []
    for answer in answers:
        xai.will_answer(answer)
        lab.run(1)
        lasting = lab.output(1).locator(".jp-RenderedMarkdown")
        expect(lasting.locator("sub")).to_be_visible()
        formulas = texts[len(finished)].count("∫") if texts else 0
        lab.until(lambda n=formulas, node=lasting: node.locator("mjx-container").count() >= n)
        finished.append(wanted := read(lasting))
        assert not wanted["errors"]

        gate, size = threading.Event(), max(3, len(answer) // 60)
        frames = len(answer) // size + 10  # A few frames come before the first delta.
        held = answer.ljust(size * frames)
        xai.will_answer(Reply(held, chunk=size, delay_s=0.005, gate=gate, gate_after=frames))
        try:
            lab.start("xaiws:regenerate")
            wait_to_read(lab, lab.output(1).locator(".xaiws-live .xaiws-prose").last, wanted)
        finally:
            gate.set()
        expect(lasting.locator("sub")).to_be_visible()
    assert not texts or [each["text"] for each in finished] == texts

    lab.run(2)
    for answer, wanted in zip(answers, finished, strict=True):
        xai.will_answer(Reply(answer, chunk=40))
        lab.chat.send("Go")
        expect(lab.chat.turns).to_have_count(answers.index(answer) + 1)
        wait_to_read(lab, lab.chat.settled().locator(".xaiws-prose").last, wanted)
    return finished


def test_prices_tables_maths_and_json_read_as_they_were_meant(lab, xai):
    *prose, json = CASES
    answers = ["\n\n".join(case.answer for case in prose), json.answer]
    texts = [" ".join(case.text or case.answer for case in prose), json.text]

    first, second = check_alike(lab, xai, answers, texts)

    assert {"left", "center", "right"} <= set(first["cells"])
    assert second["code"] == ['{\n  "cost": "$5 or *$6*",\n  "tags": []\n}']


@needs_streams
def test_what_xai_really_wrote_reads_alike(lab, xai):
    check_alike(lab, xai, ["\n\n---\n\n".join(recorded_answers())])


def test_a_failure_in_mid_answer_keeps_the_text_in_a_cell_and_in_the_chat(lab, xai):
    lab.open(LOAD, "%%grok\nGo", "%grok chat").run(0, 2)
    broken = (
        Reply("**Half** an answer, and the rest", chunk=2, fault=Fault.drop(), fault_after=14),
        Fault.error("bad_key"),
    )

    xai.will_answer(*broken)
    lab.run(1)
    expect(lab.output(1).locator("strong").first).to_have_text("Half")
    expect(lab.output(1)).to_contain_text("This answer is unfinished")

    xai.will_answer(*broken)
    lab.chat.send("Go")
    expect(lab.chat.settled("failed").locator("strong").first).to_have_text("Half")
