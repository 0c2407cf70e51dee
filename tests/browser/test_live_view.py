"""A `%%grok` cell while it runs, and what it leaves."""

import random
import re
import threading

import pytest
from playwright.sync_api import expect

from xaiws_jupyter.testing import Fault, Reply

from .story import STORY, held_story
from support.notebook import LOAD

WIDGET_COMMS = """panel.sessionContext.session.kernel
    .requestCommInfo({ target_name: "jupyter.widget" }).then((reply) => reply.content.comms)"""


def start_after_the_probe(lab):
    lab.open(LOAD, "%%grok\nTell me").run(0)
    lab.until(lambda: not lab.js(WIDGET_COMMS))
    lab.select(1)
    lab.start("notebook:run-cell")


def test_thinking_tools_and_text_stream_and_leave_one_static_answer(lab, xai, gate):
    thinking = threading.Event()
    xai.will_answer(
        Fault.error("capacity"),
        Reply(
            thinking="I should look it up. " * 3, calls=[("look", {})], gate=thinking, gate_after=9
        ),
        held_story(gate, "**Bold** start. "),
    )
    lab.open(f"{LOAD}\ndef look():\n    'Look.'\n    return 3", "%%grok --tool look\nTell me")
    lab.start("notebook:run-all-cells")

    live = lab.cell(1).locator(".xaiws-live")
    expect(live.get_by_text("I should look")).to_be_visible()
    expect(live.locator(".xaiws-bar")).to_contain_text("Thinking")
    expect(live.get_by_role("status")).not_to_be_empty()
    thinking.set()
    expect(live.locator("strong")).to_have_text("Bold")
    expect(live.locator(".xaiws-tools")).to_have_text("look({})done")
    expect(live.get_by_text("I should look")).to_be_hidden()
    expect(live).not_to_contain_text("THE END")
    gate.set()

    expect(lab.output(1).locator(".jp-RenderedMarkdown")).to_contain_text("THE END")
    expect(live).to_have_count(0)
    slot, answer = lab.save().cells[1].outputs
    assert slot.data == {"text/plain": ""}
    assert answer.data["text/plain"] == f"**Bold** start. {STORY}"
    blank = lab.output(1).locator(".jp-OutputArea-child").first
    assert blank.evaluate("(node) => node.offsetHeight") <= 4


def test_stop_keeps_the_partial_answer_and_halts_run_all(lab, xai, gate):
    xai.will_answer(held_story(gate), "A new answer")
    lab.open(LOAD, "%%grok\nTell me", "print('went on')")
    lab.start("notebook:run-all-cells")
    expect(lab.output(1)).to_contain_text("Once upon")

    lab.cell(1).get_by_role("button", name="Stop").click()

    expect(lab.output(1)).to_contain_text("This answer is unfinished")
    expect(lab.output(1)).to_contain_text("Once upon")
    expect(lab.cell(2).locator(".jp-InputPrompt")).to_have_text("[ ]:")
    assert lab.outputs(2) == []
    gate.set()
    lab.until_js("panel.sessionContext.session.kernel.status === 'idle'")
    lab.run(1)
    assert lab.outputs(1)[-1]["data"]["text/plain"] == "A new answer"


def test_stop_stays_in_sight_at_the_end_of_a_long_answer(lab, xai, gate):
    lines = [f"Line {n * n:05}.\n\n" for n in range(120)]
    table = f"|{'a|' * 80}\n|{'-|' * 80}\n\n"
    xai.will_answer(Reply(table + "".join(lines), chunk=len(lines[0]), gate=gate, gate_after=140))
    lab.open(LOAD, "%%grok\nCount").start("notebook:run-all-cells")

    lab.output(1).get_by_text("Line 10000.").scroll_into_view_if_needed()

    expect(lab.output(1).get_by_text("Line 00000.")).not_to_be_in_viewport()
    expect(lab.cell(1).get_by_role("button", name="Stop")).to_be_in_viewport()
    live = lab.cell(1).locator(".xaiws-live")
    assert live.bounding_box()["width"] < lab.cell(1).bounding_box()["width"]


def test_markdown_streams_where_widgets_are_not_wanted(lab, xai, gate):
    xai.will_answer(held_story(gate))
    lab.open(f"{LOAD}\n%config Grok.live_view = 'markdown'", "%%grok\nTell me")
    lab.start("notebook:run-all-cells")

    expect(lab.output(1).locator(".jp-RenderedMarkdown")).to_contain_text("Once")
    expect(lab.page.locator(".xaiws-live")).to_have_count(0)
    gate.set()

    expect(lab.output(1)).to_contain_text("xaiws-simulator")
    assert lab.output(1).text_content().count("Once upon") == 1


@pytest.mark.parametrize(
    "lacking",
    [("anywidget",), ("anywidget", "@jupyter-widgets/jupyterlab-manager")],
    ids=["anywidget", "ipywidgets"],
)
def test_markdown_streams_in_a_page_that_lacks(open_page, xai, gate, lacking):
    lab = open_page(extension=False, lacking=lacking)
    xai.will_answer(held_story(gate))
    start_after_the_probe(lab)

    expect(lab.output(1).locator(".jp-RenderedMarkdown")).to_contain_text("Once")
    gate.set()

    expect(lab.output(1)).to_contain_text("xaiws-simulator")
    assert lab.outputs(1)[0]["data"] == {"text/plain": ""}


def test_the_widget_needs_no_extension_and_leaves_no_comm_open(open_page, xai, gate):
    lab = open_page(extension=False)
    xai.will_answer(held_story(gate))
    start_after_the_probe(lab)

    expect(lab.cell(1).locator(".xaiws-live")).to_contain_text("Once upon")
    gate.set()

    assert lab.js(WIDGET_COMMS) == {}


def test_answers_that_end_before_their_widget_has_loaded_raise_no_error(lab, xai):
    xai.responder = lambda request: "Yes"
    lab.open(LOAD, *(f"%%grok\nQuestion {n}" for n in range(10)))

    lab.run_all()

    # anywidget gives each widget two seconds to load. This timer is behind all of theirs.
    lab.js("new Promise((resume) => setTimeout(resume, 2100))")
    assert len(xai.requests) == 10
    assert [error for error in lab.errors if "anywidget" in error] == []


def test_20000_one_character_deltas_arrive_whole_within_the_default_rate_limit(lab, xai, gate):
    choose = random.Random(1).choices
    text = " ".join("".join(choose("abcdefghijklmnopqrstuvwxyz", k=7)) for _ in range(2_500)) + "."
    xai.will_answer(Reply(text, chunk=1, gate=gate, gate_after=len(text)))
    lab.open(LOAD, "%%grok\nGo on")
    lab.start("notebook:run-all-cells")

    expect(lab.cell(1).locator(".xaiws-live")).to_contain_text(text[:-20])
    gate.set()

    expect(lab.output(1).locator(".jp-RenderedMarkdown")).to_contain_text(text)
    assert [output["output_type"] for output in lab.outputs(1)] == ["display_data"] * 2
    assert "rate exceeded" not in lab.server.log.read_text()


def test_a_batch_shows_its_progress(lab, xai, gate):
    xai.responder = lambda request: Reply(
        "Yes", gate=gate if "c" in request.user_messages else None
    )
    lab.open("import xaiws_jupyter", "xaiws_jupyter.ask_each(list('abc'))")
    lab.start("notebook:run-all-cells")

    expect(lab.cell(1).get_by_role("progressbar")).to_have_attribute("value", "2")
    expect(lab.output(1)).to_contain_text("2 of 3")
    gate.set()

    expect(lab.output(1)).to_have_text("[2]:['Yes', 'Yes', 'Yes']")


def test_a_batch_shows_its_speed_and_takes_two_stops(lab, xai, gate):
    def respond(request):
        row = int(request.user_messages[0])
        if row == 3:
            return Fault.error("moderation")
        return Reply("Yes", wait_s=0.5, cost_ticks=10**7, gate=gate if row >= 150 else None)

    xai.responder, xai.requests_per_second = respond, 37
    lab.open("import xaiws_jupyter", "xaiws_jupyter.ask_each('$`n`', {'n': range(2000)})")
    lab.start("notebook:run-all-cells")
    line = re.compile(r"149 of 2,000 · [\d.]+ rows/s · [\d.]+ (s|min|h) left · 1 failed · \$0\.199")
    expect(lab.output(1)).to_contain_text(line)

    lab.cell(1).get_by_role("button", name="Stop").click()
    expect(lab.output(1)).to_contain_text("finishing the rows in flight")
    lab.cell(1).get_by_role("button", name="Abandon them").click()

    expect(lab.output(1)).to_contain_text("149 of 2,000 rows finished")
