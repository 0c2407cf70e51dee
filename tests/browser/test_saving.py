"""What a notebook that JupyterLab saved gives back: after a reload, in nbval and as HTML."""

import nbformat
import pytest
from nbconvert import HTMLExporter
from playwright.sync_api import expect

from xaiws_jupyter.testing import Reply

from .story import STORY, held_story
from support.notebook import LOAD, nbval

IN_A_LAYOUT = "import ipywidgets, xaiws_jupyter\nipywidgets.VBox([xaiws_jupyter.Chat('side')])"


@pytest.mark.parametrize("extension", [True, False], ids=["extension", "no extension"])
def test_a_notebook_edited_out_of_order_passes_nbval_alone(open_page, xai, tmp_path, extension):
    lab = open_page(extension=extension)
    xai.responder = lambda request: Reply(" then ".join(request.user_messages), thinking="Hm.")
    lab.open(f"{LOAD}\nn = 3", "%%grok\nFirst $`n`", "%%grok -o last\nThird", "print(last)")
    assert lab.js("app.commands.hasCommand('xaiws:new-cell')") == extension
    lab.run(0, 2, 1)
    lab.command("notebook:insert-cell-below")
    lab.edit(2, "%%grok\nSecond")
    if not extension:
        lab.save()
    lab.run(2)
    lab.run(3, 1)
    lab.edit(1, "%%grok\nFirst, edited $`n`")
    xai.will_answer(Reply("Slow enough for the cells below to queue", wait_s=0.5))
    lab.run_all()
    saved, asked = lab.save(), len(xai.requests)
    assert saved.cells[4].outputs[0].text == "First, edited 3 then Second then Third\n"

    result = nbval(lab.path, folder=tmp_path / "same")
    assert result.returncode == 0, result.stdout
    saved.cells[3].source = "%%grok -o last\nChanged"
    nbformat.write(saved, tmp_path / "changed.ipynb")
    result = nbval(tmp_path / "changed.ipynb", folder=tmp_path / "other")
    assert "Cell 3" in result.stdout and "the prompt changed" in result.stdout
    assert "3 passed" in result.stdout
    assert len(xai.requests) == asked


@pytest.mark.parametrize(
    ("source", "extension"),
    [("%grok chat", True), (IN_A_LAYOUT, False)],
    ids=["magic", "layout, no extension"],
)
def test_a_chat_survives_a_reload_and_is_saved_as_a_transcript(
    open_page, xai, gate, tmp_path, source, extension
):
    lab = open_page(extension=extension)
    xai.will_answer("The **first** answer", held_story(gate))
    lab.open(LOAD, source)
    lab.run_all()
    chat = lab.chat
    chat.ask("One <b>")
    chat.send("Two")
    expect(chat.turns.last).to_contain_text("Once upon")
    chat.field.fill("A draft")

    lab.reload()

    expect(chat.turns).to_contain_text(["The first answer", "Once upon"])
    expect(chat.field).to_have_value("A draft")
    expect(lab.page.locator(".xaiws-chat-transcript")).to_be_hidden()
    gate.set()
    expect(chat.settled().locator("p")).to_have_text(STORY)
    lab.until(lambda: "THE END" in str(lab.outputs(1)))
    saved = lab.save()
    nbformat.validate(saved)
    assert "widgets" not in saved.metadata
    html, _ = HTMLExporter().from_notebook_node(saved)
    assert "<strong>first</strong>" in html and "One &lt;b&gt;" in html and STORY in html
    result = nbval(lab.path, folder=tmp_path / "alone")
    assert result.returncode == 0, result.stdout

    lab.close()
    lab.open(name=lab.path.name, kernel=False)
    expect(lab.output(1).get_by_text(STORY)).to_be_visible()
    if extension:
        expect(lab.output(1).get_by_text("widget")).to_be_hidden()
    assert len(xai.requests) == 2


def test_a_chat_shown_in_another_cell_can_be_moved_made_again_and_removed(lab, xai):
    xai.will_answer("First answer", "Second answer")
    lab.open("import xaiws_jupyter\nchat = xaiws_jupyter.Chat()", "chat", "pass")
    lab.run(0, 1)
    transcript = lab.output(0).locator(".xaiws-chat-transcript")
    lab.chat.ask("One")
    expect(transcript).to_be_hidden()

    lab.select(1)
    lab.command("notebook:move-cell-down")
    expect(lab.cell(2).locator(".xaiws-turn")).to_contain_text(["First answer"])
    lab.run(0, 2)
    lab.chat.ask("Two")
    lab.select(2)
    lab.command("notebook:delete-cell")

    expect(transcript.get_by_text("Second answer")).to_be_visible()
    expect(transcript).to_contain_text("First answer")


def test_a_restart_keeps_the_chats_turns_and_the_unanswered_question(lab, xai, gate):
    xai.will_answer("Kept", held_story(gate), "Answered")
    lab.open(LOAD, "%grok chat")
    lab.run_all()
    lab.chat.ask("One")
    lab.chat.send("Two")
    expect(lab.chat.turns.last).to_contain_text("Once upon")

    lab.restart()

    expect(lab.chat.node).to_contain_text("The kernel has stopped")
    lab.command("xaiws:open-chat")
    expect(lab.chat.questions).to_have_text(["One", "Two"])
    lab.chat.button("Retry").click()
    expect(lab.chat.settled()).to_contain_text("Answered")
    assert xai.requests[-1].assistant_messages == ["Kept"]


def test_notebook_7_streams_marks_and_chats(open_page, xai, gate):
    lab = open_page(notebook7=True)
    xai.will_answer(held_story(gate), "In the chat")
    lab.open(LOAD, "%%grok\nTell me", "%grok chat")
    lab.start("notebook:run-all-cells")

    expect(lab.page.locator(".xaiws-live")).to_contain_text("Once upon")
    gate.set()
    expect(lab.chat.ask("And?")).to_contain_text("In the chat")
    assert xai.requests[-1].user_messages == ["Tell me", "And?"]
    lab.edit(1, "%%grok\nTell me more")
    expect(lab.cell(1).get_by_role("button", name="stale")).to_be_visible()
    expect(lab.page.locator('[data-command="xaiws:new-cell"]')).to_be_visible()
