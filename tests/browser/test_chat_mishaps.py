"""The chat in a cell and in the panel, through busy kernels, lost packets and hasty clicks."""

import uuid

import pytest
from playwright.sync_api import expect

from xaiws_jupyter.testing import Fault, Reply

from .story import STORY, held_story
from .test_chat import PASTE, png, press
from support.notebook import LOAD

BOTH = pytest.mark.parametrize("place", ["cell", "panel"])


@pytest.fixture
def place():
    return "cell"


@pytest.fixture
def chat(lab, xai, place):
    xai.responder = lambda request: f"Re: {request.user_messages[-1]}"
    lab.open(f"{LOAD}\ntotal = 1", "%grok chat" if place == "cell" else "pass").run_all()
    return lab.chat if place == "cell" else lab.open_side()


def begin_story(chat, xai, gate):
    xai.will_answer(held_story(gate))
    chat.send("Story")
    expect(chat.turns.last).to_contain_text("Once upon")


@BOTH
def test_stop_and_send_act_while_a_cell_runs_and_leave_it_alone(lab, xai, chat, gate):
    begin_story(chat, xai, gate)
    plot = "import matplotlib.pyplot as plt\nplt.plot([1, 2])"
    ending = "import threading\nthreading.Thread(target=print, args=[len(plt.gca().lines)]).start()"

    with lab.busy(plot, f"{ending}\ntime.sleep(0.3)\ntotal = 2"):
        chat.button("Stop").click()
        lab.until(lambda: not xai.open_connections)
        expect(chat.ask("Next")).to_contain_text("Re: Next")
        assert xai.requests[-1].user_messages == ["Next"]
        assert lab.js("panel.sessionContext.session.kernel.status") == "busy"
        chat.send("Total $`total`")
        expect(chat.turns.last).to_contain_text("Waiting for the kernel")

    expect(chat.settled()).to_contain_text("Re: Total 2")
    assert [each.get("text", "plot") for each in lab.outputs(2)] == ["1\n", "plot"]


@BOTH
def test_without_subshells_stop_shows_at_once_and_the_turn_is_never_kept(lab, xai, place, gate):
    xai.responder = lambda request: Reply("Fine", cost_ticks=10**8)
    lab.open(LOAD, "%grok chat" if place == "cell" else "pass").drop_subshells()
    lab.run_all()
    chat = lab.chat if place == "cell" else lab.open_side()
    chat.ask("One")
    xai.will_answer(Reply(STORY, gate=gate, gate_after=12, cost_ticks=10**8))
    chat.button("Regenerate").click()
    expect(chat.turns.last).to_contain_text("Once upon")

    with lab.busy():
        chat.button("Stop").click()
        chat.settled("stopped")
        gate.set()
        expect(chat.node.locator("header")).to_contain_text("spent $0.0200")
        chat.send("Two")

    chat.settled()
    assert xai.requests[-1].assistant_messages == ["Fine"]
    expect(chat.questions).to_have_text(["One", "One", "Two"])
    assert "THE END" not in chat.node.text_content() + str(lab.save())


@BOTH
def test_it_catches_up_after_lost_packets(lab, xai, chat, gate):
    begin_story(chat, xai, gate)
    with lab.losing_packets():
        gate.set()
        lab.page.wait_for_timeout(500)
    expect(chat.settled()).to_contain_text(STORY)
    expect(chat.turns).to_have_count(1)

    with lab.losing_packets():
        chat.send("Lost")
        lab.page.wait_for_timeout(100)
    expect(chat.settled("failed")).to_contain_text("connection was lost")

    gate.clear()
    begin_story(chat, xai, gate)
    with lab.losing_packets():
        chat.button("Stop").click()
        gate.set()
        lab.page.wait_for_timeout(500)
    expect(chat.questions).to_have_text(["Story", "Lost", "Story"])
    lab.page.wait_for_timeout(500)
    chat.ask("Last")
    assert xai.requests[-1].user_messages == ["Story", "Last"]


@BOTH
def test_a_rename_reload_and_restart_lose_nothing_that_was_typed(lab, xai, chat, place):
    first_name, sources = lab.path.name, lab.sources
    chat.ask("One")
    xai.will_answer(Fault.error("credits"))
    chat.send("Failed")
    chat.settled("failed")
    chat.ask("Two")
    chat.node.get_by_label("Model").select_option("grok-4.3")
    press(chat.turns.last, "Edit")
    chat.node.get_by_label("Edited message").fill("Half typed")
    lab.rename(f"{uuid.uuid4()}.ipynb")
    chat.field.fill("A draft")
    chat.field.evaluate(PASTE, list(png("blue")))

    lab.reload()
    lab.restart()
    lab.run(0, 1)

    if place == "panel":
        lab.open_side()
    expect(chat.node.get_by_label("Edited message")).to_have_value("Half typed")
    expect(chat.questions).to_have_text(["One", "Failed"])
    expect(chat.field).to_have_value("A draft")
    chat.field.press("Enter")
    expect(chat.turns.last).to_contain_text("Re: A draft")
    assert xai.requests[-1].images == [png("blue")]
    assert xai.requests[-1].body["model"] == "grok-4.3"

    chat.field.fill("Private")
    lab.close()
    for name in (first_name, lab.path.name):
        lab.open(*sources, name=name).run_all()
        fresh = lab.chat if place == "cell" else lab.open_side()
        expect(fresh.field).to_have_value("")
        expect(fresh.turns).to_have_count(0)
        lab.close()


@BOTH
def test_the_first_message_passes_a_running_cell(lab, chat):
    with lab.busy():
        expect(chat.ask("Hello")).to_contain_text("Re: Hello")
        assert lab.js("panel.sessionContext.session.kernel.status") == "busy"


def test_an_open_edit_counts_new_turns_and_a_stopped_one_keeps_its_images(xai, chat, gate):
    chat.field.evaluate(PASTE, list(png("red")))
    chat.ask("One")
    press(chat.turns.first, "Edit")
    chat.ask("Two")
    chat.ask("Three")
    xai.will_answer(held_story(gate))

    chat.button("Resend and drop 2 later turns").click()

    expect(chat.turns.last).to_contain_text("Once upon")
    chat.button("Stop").click()
    chat.ask("Four")
    chat.button("Retry").click()
    expect(chat.questions).to_have_text(["One", "Two", "Three", "Four", "One"])
    chat.settled()
    assert xai.requests[-1].images == [png("red")] * 2


def test_a_double_click_is_one_press_and_the_cost_only_rises(lab, xai, chat, gate):
    xai.will_answer(
        Reply("Dear", gate=gate, cost_ticks=3 * 10**8), Reply("Cheap", cost_ticks=10**8)
    )
    chat.field.fill("Hello")
    chat.button("Send").dblclick()
    gate.set()
    chat.settled()
    chat.button("Insert as cell").dblclick()
    lab.until(lambda: len(lab.sources) > 2)

    chat.button("Regenerate").click()

    expect(chat.node.locator("header")).to_contain_text("spent $0.0400")
    assert lab.sources[2:] == ["%%grok --pin\nHello"]


def test_a_second_chat_of_the_name_leaves_word_in_the_first_cell(lab, xai):
    lab.open(LOAD, "%grok chat", "%grok chat").run_all()

    expect(lab.output(1).get_by_text("has moved to another cell")).to_be_visible()
    lab.run(1)
    expect(lab.output(2).get_by_text("has moved to another cell")).to_be_visible()
    expect(lab.output(1).get_by_role("textbox", name="Message")).to_be_visible()


@pytest.mark.parametrize("extension", [True, False])
def test_an_inserted_turn_runs_where_only_chat_was_imported(open_page, xai, extension):
    xai.will_answer("Replayed")
    lab = open_page(extension=extension).open("from xaiws_jupyter import Chat\nChat()")
    lab.run_all()

    press(lab.chat.ask("Hello"), "Insert as cell")

    lab.until(lambda: lab.sources[::2] == [LOAD, "%%grok --pin\nHello"])
    lab.run(2)
    expect(lab.output(2)).to_contain_text("Replayed")
    assert len(xai.requests) == 1


def test_an_empty_answer_offers_retry_and_escape_leaves(lab, xai, chat):
    xai.responder = lambda request: Reply("")
    chat.send("Hello")

    expect(chat.settled("failed")).to_contain_text("gave no answer")
    assert "--fresh" not in chat.node.text_content()
    chat.field.press("Escape")
    lab.page.keyboard.press("b")
    lab.until(lambda: len(lab.sources) == 3)


def test_it_brings_its_own_background_into_a_white_container(lab):
    lab.open("import ipywidgets as w, xaiws_jupyter\nw.Tab([xaiws_jupyter.Chat()])").run_all()
    lab.set_theme("Dark")
    background = lab.chat.node.evaluate("(node) => getComputedStyle(node).backgroundColor")
    lab.set_theme("Light")

    assert background == "rgb(33, 33, 33)"


def test_a_new_grok_cell_loads_the_magics_before_all_code(lab):
    lab.open("x = 1", "y = 2")
    for _ in range(2):  # The second time, the kernel has the magics and the notebook does not.
        lab.select(1)
        lab.command("xaiws:new-cell")
        assert lab.sources == [LOAD, "x = 1", "y = 2", "%%grok\n"]
        lab.until_js("panel.model.cells.get(0).executionCount")
        lab.js("void [3, 0].map((at) => panel.model.sharedModel.deleteCell(at))")
