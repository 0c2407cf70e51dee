"""The side panel. What it shares with the chat in a cell is in test_chat*.py."""

import shutil

import nbformat
import pytest
from playwright.sync_api import expect

from xaiws_jupyter.testing import Reply

from .test_chat import press
from support.notebook import LOAD, nbval

PLOT = "import PIL.Image\nprint('drawn')\nPIL.Image.new('RGB', (32, 32), 'red')"


@pytest.fixture(autouse=True)
def echo(xai):
    xai.responder = lambda request: f"Re: {request.user_messages[-1][-40:]}"


def test_it_needs_no_cell_and_follows_the_notebook_in_front(lab, xai):
    first = lab.open("x = 1").path.name
    lab.page.keyboard.press("Alt+Shift+G")
    expect(lab.side.field).to_be_focused()
    lab.side.ask("First")
    lab.side.field.fill("A draft")
    assert lab.sources == ["x = 1"]

    lab.open("import sys; print('xaiws' + '_jupyter' in sys.modules)")
    expect(lab.side.node).to_contain_text(lab.path.name)
    expect(lab.side.turns).to_have_count(0)
    lab.run(0)
    assert lab.outputs(0)[0]["text"] == "False\n"
    lab.side.ask("Second")
    assert xai.requests[-1].user_messages == ["Second"]

    lab.open(name=first)
    expect(lab.side.field).to_have_value("A draft")
    lab.side.ask("Third")
    assert xai.requests[-1].user_messages == ["First", "Third"]
    lab.page.keyboard.press("Escape")
    lab.until_js("panel.node.contains(document.activeElement)")


def test_its_turns_travel_in_the_file_and_show_with_no_kernel(lab, xai, tmp_path):
    lab.open(LOAD, "%%grok\nIn a cell").run_all()
    side = lab.open_side()
    side.ask("In the panel")
    expect(side.node).to_contain_text("continues 1 turn of the notebook")
    lab.until_js("panel.model.getMetadata('xaiws_panel')")
    nbformat.validate(lab.save())
    assert nbval(lab.path, folder=tmp_path / "alone").returncode == 0
    lab.close()
    shutil.rmtree(lab.server.home / "data" / "xaiws-jupyter", ignore_errors=True)
    copy = shutil.copy(lab.path, lab.path.with_name(f"copy of {lab.path.name}"))

    lab.open(name=copy.name, kernel=False).open_side()

    expect(side.turns).to_contain_text(["Re: In the panel"])
    side.send("More")
    expect(side.settled("failed")).to_contain_text("has no kernel")
    lab.js("panel.sessionContext.changeKernel({ name: 'python3' }).then(() => {})")
    side.button("Retry").click()
    side.settled()
    assert xai.requests[-1].user_messages == ["In a cell", "In the panel", "More"]
    side.button("Clear").click()
    side.button("Clear for good?").click()
    lab.until_js("!panel.model.getMetadata('xaiws_panel')")


def test_its_first_message_passes_a_running_cell(lab, xai):
    lab.open("pass")
    with lab.busy():
        expect(lab.open_side().ask("Hello")).to_contain_text("Re: Hello")
        assert lab.js("panel.sessionContext.session.kernel.status") == "busy"


def test_chips_show_what_is_sent_and_stay_with_a_regenerated_turn(lab, xai):
    lab.open("secret = 1", PLOT).run_all()
    lab.select(1)
    side = lab.open_side()

    side.button("+ Cell 2").click()

    expect(side.chips).to_have_text(["Cell 2", "Output of cell 2", "Plot 1 of cell 2"])
    side.button("Output of cell 2").click()
    expect(side.node.get_by_role("region", name="Output of cell 2")).to_have_text("drawn")
    side.button("Remove Cell 2").click()
    expect(side.ask("What?")).to_contain_text("Output of cell 2, 1 image attached")
    lab.restart()
    xai.will_answer("Again")
    side.button("Regenerate").click()
    expect(side.turns).to_contain_text(["Again"])
    first, second = xai.requests
    assert first.body["input"] == second.body["input"]
    assert len(first.images) == 1
    assert first.user_messages[0].split() == [
        "Output",
        "of",
        "cell",
        "2:",
        "```",
        "drawn",
        "```",
        "What?",
    ]


def test_explain_attaches_the_error_and_a_turn_becomes_a_cell(lab, xai):
    lab.open("def f(): return {}['k']", "f()").run_all()
    lab.output(1).click(button="right")

    lab.page.get_by_role("menuitem", name="Explain with Grok").click()

    expect(lab.side.chips).to_have_text(["Cell 2", "Error of cell 2"])
    expect(lab.side.field).to_have_value("Explain this error.")
    assert not xai.requests
    lab.page.keyboard.press("Enter")
    press(lab.side.settled(), "Insert as cell")
    (sent,) = xai.requests[0].user_messages
    assert "KeyError" in sent and "return {}['k']" in sent and "\x1b" not in sent
    lab.until(lambda: lab.sources[::3] == [LOAD, "%%grok --pin\nExplain this error."])
    lab.run(3)
    expect(lab.output(3)).to_contain_text("Explain this error.")
    assert len(xai.requests) == 1


def test_at_and_tab_complete_variables_attributes_and_cells(lab, xai):
    lab.open("sales = 3 + 4j\nsalt = 2", "print(salt)").run_all()
    side, keyboard = lab.open_side(), lab.page.keyboard
    options = side.node.get_by_role("option").and_(side.node.locator("li"))

    keyboard.type("Is @sa")
    expect(options).to_contain_text(["sales", "salt"])
    keyboard.press("ArrowDown")
    keyboard.press("Enter")
    keyboard.type("of @2")
    expect(options).to_contain_text(["Cell 2"])
    keyboard.press("Tab")
    keyboard.type("like $`sales.im")
    keyboard.press("Tab")
    expect(side.field).to_have_value("Is $`salt` of cell 2 like $`sales.imag")
    keyboard.type("`, a@sa or @nobody")
    keyboard.press("Enter")

    side.settled()
    (sent,) = xai.requests[0].user_messages
    assert "print(salt)" in sent and sent.endswith("Is 2 of cell 2 like 4.0, a@sa or @nobody")


def test_with_no_key_it_offers_a_hidden_field(lab, server, xai):
    server.set_kernel_env({"XAIWS_URL": xai.url})
    side = lab.open("pass").open_side()
    field = side.node.get_by_label("API key")
    expect(field).to_have_attribute("type", "password")
    try:
        field.fill("xai-wrong-key")
        field.press("Enter")
        expect(side.node.get_by_role("alert")).to_be_visible()
        field.fill(xai.api_key)
        field.press("Enter")

        expect(field).to_be_hidden()
        expect(side.ask("Hello")).to_contain_text("Re: Hello")
        assert xai.api_key not in str(lab.save()) + lab.page.content()
    finally:
        for saved in server.home.rglob("keys.json"):
            saved.unlink()


def test_a_damaged_record_is_reported_and_left_as_it_is(lab):
    damaged = {"id": 3, "record": {"format": 2, "answers": [None, {"calls": 1}], "prompts": "x"}}
    lab.open("pass").js("panel.model.setMetadata('xaiws_panel', it)", damaged)

    expect(lab.open_side().node).to_contain_text("The panel's record is damaged")
    assert lab.save().metadata.xaiws_panel == damaged


def test_notebook_7_has_the_panel_edits_and_completions(open_page, xai):
    lab = open_page(notebook7=True).open("x = ")
    xai.will_answer("Hello", Reply("```\nx = 1\n```"), Reply("```\nx = 2\n```"))
    expect(lab.open_side().ask("Hi")).to_contain_text("Hello")
    lab.cell(0).locator(".cm-content").click()
    lab.page.keyboard.press("Alt+/")
    expect(lab.page.locator(".jp-GhostText").first).to_contain_text("1")
    lab.page.keyboard.press("ControlOrMeta+k")
    lab.page.get_by_label("Instruction").fill("Two")
    lab.page.keyboard.press("Enter")
    lab.page.get_by_role("button", name="Accept", exact=True).click()
    assert lab.sources == ["x = 2"]
