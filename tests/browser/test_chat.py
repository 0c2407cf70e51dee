"""Talking in the chat."""

import io
import re

import PIL.Image
import pytest
from playwright.sync_api import expect

from xaiws_jupyter.testing import Fault, Reply

from .story import held_story
from support.notebook import LOAD

PASTE = """(field, bytes) => {
    const clipboardData = new DataTransfer();
    clipboardData.items.add(new File([new Uint8Array(bytes)], "pasted.png", { type: "image/png" }));
    field.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
}"""


@pytest.fixture
def chat(lab, xai):
    """The chat is in cell 2, below one turn. Each answer repeats its question."""
    xai.responder = lambda request: f"Re: {request.user_messages[-1]}"
    lab.open(f"{LOAD}\ntotal = 42", "%%grok\nAbove", "%grok chat", "%%grok\nBelow")
    lab.run(0, 1, 2)
    return lab.chat


def png(colour):
    file = io.BytesIO()
    PIL.Image.new("RGB", (32, 32), colour).save(file, "png")
    return file.getvalue()


def press(turn, name):
    turn.get_by_role("button", name=name, exact=True).last.click()


def test_it_continues_the_cells_above_and_joins_them_only_when_inserted(lab, xai, chat):
    expect(chat.node).to_contain_text("continues 1 turn above")
    xai.will_answer("The first", "The second")
    chat.node.get_by_label("Model").select_option("grok-4.3")
    chat.node.get_by_label("Effort").select_option("low")
    chat.ask("Is $`total` even?")
    chat.ask("Is $`total` even?")
    assert xai.requests[-1].user_messages == ["Above", "Is 42 even?", "Is 42 even?"]
    assert xai.requests[-1].body["model"] == "grok-4.3"
    assert xai.requests[-1].body["reasoning"]["effort"] == "low"
    lab.run(3)
    assert xai.requests[-1].user_messages == ["Above", "Below"]

    press(chat.turns.first, "Insert as cell")
    lab.until(lambda: len(lab.sources) == 5)
    assert lab.sources[3] == "%%grok --pin --model grok-4.3 --effort low\nIs $`total` even?"
    asked = len(xai.requests)
    lab.run(3)
    expect(lab.output(3)).to_contain_text("The first")
    assert len(xai.requests) == asked
    lab.run(4)
    assert xai.requests[-1].user_messages == ["Above", "Is 42 even?", "Below"]


def test_keys_write_and_send_and_fire_no_notebook_shortcut(lab, xai, chat):
    sources, keyboard = lab.sources, lab.page.keyboard
    chat.field.click()
    keyboard.press("Enter")
    keyboard.type("oops")
    keyboard.press("ControlOrMeta+z")
    expect(chat.field).not_to_have_value("oops")
    chat.field.clear()
    keyboard.type("dd a b x m 00 ii")
    keyboard.press("Shift+Enter")
    method = lab.context.new_cdp_session(lab.page)
    method.send(
        "Input.imeSetComposition", {"text": "にほん", "selectionStart": 3, "selectionEnd": 3}
    )
    confirm = {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 229}
    method.send("Input.dispatchKeyEvent", confirm)
    method.send("Input.insertText", {"text": "日本"})
    expect(chat.field).to_have_value("dd a b x m 00 ii\n日本")
    expect(chat.turns).to_have_count(0)

    keyboard.press("Enter")

    chat.settled()
    assert xai.requests[-1].user_messages == ["Above", "dd a b x m 00 ii\n日本"]
    expect(chat.field).to_be_focused()
    expect(chat.field).to_have_value("")
    expect(chat.node.locator('[aria-live="polite"]')).to_contain_text("Re: dd a b")
    for name in ("Insert as cell", "Regenerate"):
        keyboard.press("Shift+Tab")
        expect(chat.button(name)).to_be_focused()
    keyboard.type("dd")
    xai.will_answer("Again, by keyboard")
    keyboard.press("Enter")
    expect(chat.turns).to_contain_text(["Again, by keyboard"])
    assert lab.sources == sources
    chat.settled()
    keyboard.press("ControlOrMeta+s")
    lab.until(lambda: "Re: Above" in lab.path.read_text())


def test_images_are_pasted_or_attached_and_stay_with_a_regenerated_turn(xai, chat):
    picker = chat.node.locator("input[type=file]")
    picker.set_input_files({"name": "notes.txt", "mimeType": "text/plain", "buffer": b"text"})
    expect(chat.node).to_contain_text("notes.txt was not attached")
    for name in ("red", "green"):
        picker.set_input_files({"name": name, "mimeType": "image/png", "buffer": png(name)})
    chat.button("Remove green").click()
    chat.field.evaluate(PASTE, list(png("blue")))

    expect(chat.ask("Which colours?")).to_contain_text("2 images attached")
    assert xai.requests[-1].images == [png("red"), png("blue")]
    xai.will_answer("Red and blue")
    chat.button("Regenerate").click()
    expect(chat.turns).to_contain_text(["Red and blue"])
    assert xai.requests[-1].images == [png("red"), png("blue")]


def test_an_answer_shows_its_thinking_tools_code_sources_and_cost(lab, xai):
    code = "def f(x):\n    return x < 1"
    xai.will_answer(
        Reply(thinking="Let me look.", calls=[("look", {"city": "Oslo"})], cost_ticks=10**8),
        Reply(f"So:\n\n```python\n{code}\n```", citations=["https://x.test/a"], cost_ticks=10**8),
    )
    tool = "def look(city: str):\n    'Look.'\n    return 3"
    lab.open(f"{LOAD}\n{tool}", "%grok chat --tool look --web")
    lab.run_all()

    turn = lab.chat.ask("Look")

    expect(turn.get_by_text("Let me look.")).to_be_hidden()
    turn.get_by_text("Thinking").click()
    expect(turn.get_by_text("Let me look.")).to_be_visible()
    expect(turn).to_contain_text('look({"city":"Oslo"})')
    expect(turn.get_by_role("link")).to_have_attribute("href", "https://x.test/a")
    expect(turn).to_contain_text(re.compile(r"xaiws-simulator · \d+ tokens · \$0\.0200"))
    expect(lab.page.locator(".xaiws-status")).to_contain_text("$0.0200")
    expect(turn.locator("pre code span").first).to_have_text("def")
    press(turn.locator(".xaiws-code-bar"), "Copy")
    expect(lab.chat.node).to_contain_text("Copied.")
    assert lab.js("navigator.clipboard.readText()") == code
    press(turn.locator(".xaiws-code-bar"), "Insert as cell")
    lab.until(lambda: lab.sources[2:] == [code])
    assert lab.outputs(2) == []


def test_stop_regenerate_edit_and_clear_change_what_the_model_sees(xai, chat, gate):
    chat.ask("One")
    xai.will_answer(held_story(gate))
    chat.send("Stopped")
    expect(chat.turns.last).to_contain_text("Once upon")
    chat.button("Stop").click()
    expect(chat.settled("stopped")).to_contain_text("Once upon")
    chat.button("Dismiss").click()
    chat.ask("Two")
    assert xai.requests[-1].user_messages == ["Above", "One", "Two"]

    xai.will_answer("Another answer")
    press(chat.turns.last, "Regenerate")
    expect(chat.turns).to_contain_text(["Re: One", "Another answer"])
    assert xai.requests[-1].assistant_messages == ["Re: Above", "Re: One"]
    chat.settled()

    press(chat.turns.first, "Edit")
    chat.node.get_by_label("Edited message").fill("Uno")
    chat.button("Resend and drop 1 later turn").click()
    chat.settled()
    expect(chat.questions).to_have_text(["Uno"])
    assert xai.requests[-1].user_messages == ["Above", "Uno"]

    chat.button("Clear").click()
    chat.button("Clear for good?").click()
    expect(chat.turns).to_have_count(0)
    chat.ask("Alone")
    assert xai.requests[-1].user_messages == ["Alone"]


def test_regenerate_asks_before_it_drops_later_turns(xai, chat, gate):
    chat.ask("One")
    chat.ask("Two")
    xai.will_answer(held_story(gate), "Another answer")
    chat.send("Stopped")
    expect(chat.turns.last).to_contain_text("Once upon")
    chat.send("Too soon")
    expect(chat.node).to_contain_text("Wait for this answer")
    chat.button("Stop").click()
    chat.settled("stopped")
    assert "Wait for this answer" not in chat.node.text_content()

    chat.turns.first.get_by_role("button", name="Regenerate").dblclick()
    expect(chat.questions).to_have_text(["One", "Two", "Stopped"])
    chat.button("Drop 2 later turns?").click()

    expect(chat.settled()).to_contain_text("Another answer")
    expect(chat.questions).to_have_text(["One"])


def test_an_error_shows_in_place_and_loses_neither_text_nor_turns(lab, xai, chat):
    chat.send("What is $`later`?")
    expect(chat.settled("failed").get_by_role("alert")).to_contain_text("later")
    assert len(xai.requests) == 1
    lab.edit(3, "later = 7")
    lab.run(3)
    chat.button("Retry").click()
    expect(chat.settled()).to_contain_text("Re: What is 7?")

    xai.will_answer(Fault.error("credits"))
    chat.field.fill("A draft")
    chat.button("Regenerate").click()
    expect(chat.settled("failed").get_by_role("alert")).to_contain_text("credit")
    expect(chat.turns.first).to_contain_text("Re: What is 7?")
    expect(chat.field).to_have_value("A draft")
    chat.button("Retry").click()
    expect(chat.turns).to_have_count(1)
    chat.settled()


def test_cells_run_while_it_streams_and_no_output_lands_in_them(lab, xai, gate):
    tool = "def noisy():\n    'Look.'\n    print('noise')\n    display('more noise')\n    return 1"
    xai.will_answer(
        Reply("Wait for me, please", calls=[("noisy", {})], gate=gate, gate_after=6),
        "From a cell",
        "Done",
    )
    lab.open(f"{LOAD}\n{tool}", "%grok chat --tool noisy", "print('mine')", "%%grok\nHello")
    lab.run(0, 1)
    lab.chat.send("Go")
    expect(lab.chat.turns).to_contain_text(["Wait"])

    lab.run(3, 2)
    gate.set()

    expect(lab.chat.settled()).to_contain_text("Done")
    assert xai.requests[-1].tool_results == ["1"]
    expect(lab.output(3)).to_contain_text("From a cell")
    assert [each["text"] for each in lab.outputs(2)] == ["mine\n"]
    assert not [n for n in range(4) if "noise" in str(lab.outputs(n))]


def test_it_follows_the_stream_unless_the_reader_has_scrolled_up(lab, xai, chat, gate):
    lines = [f"Line {n * n:05}.\n\n" for n in range(120)]
    xai.will_answer(Reply("".join(lines), chunk=len(lines[0]), gate=gate, gate_after=65))
    gap = "(log) => log.scrollHeight - log.scrollTop - log.clientHeight"
    chat.send("Count")
    expect(chat.log).to_contain_text("Line 03025")
    lab.until(lambda: chat.log.evaluate(gap) < 8 and chat.log.evaluate("(log) => log.scrollTop"))

    chat.log.hover()
    lab.page.mouse.wheel(0, -300)
    expect(chat.button("↓ Latest")).to_be_visible()
    gate.set()
    expect(chat.settled()).to_contain_text(lines[-1].strip())

    assert chat.log.evaluate(gap) > 1000
    chat.button("↓ Latest").click()
    lab.until(lambda: chat.log.evaluate(gap) < 8)


def test_it_fits_a_narrow_layout_and_takes_the_themes_colours(lab, xai):
    xai.will_answer(f"{'long' * 40}\n\n```\n{'wide' * 40}\n```\n\n|{'a|' * 30}\n|{'-|' * 30}")
    lab.open(
        "from ipywidgets import HBox, Label\nfrom xaiws_jupyter import Chat\n"
        "HBox([Label('Beside'), Chat('side', layout={'max_width': '280px'})])"
    )
    lab.run_all()
    turn = lab.chat.ask("Go")
    expect(turn.locator("table")).to_be_visible()

    assert lab.chat.node.bounding_box()["width"] <= 280
    for part in (lab.chat.node, lab.chat.log):
        assert part.evaluate("(node) => node.scrollWidth - node.clientWidth") == 0
    colour = "(node) => getComputedStyle(node).color"
    assert lab.chat.field.evaluate(colour).startswith("rgba(0, 0, 0")
    lab.set_theme("Dark")
    assert "255, 255, 255" in lab.chat.field.evaluate(colour)
    lab.set_theme("Light")
