"""The lab extension: live order, marks, commands, highlighting and the status bar."""

import pytest
from nbformat.v4 import new_markdown_cell, new_raw_cell
from playwright.sync_api import expect

from xaiws_jupyter.testing import Reply

from .story import held_story
from support.notebook import LOAD

WATCH_MESSAGES = """void panel.sessionContext.session.kernel.anyMessage.connect(
    (_, { msg }) => (window.seen ??= []).push(JSON.stringify(msg)))"""


@pytest.fixture(autouse=True)
def echo(xai):
    xai.responder = lambda request: " then ".join(request.user_messages)


def button(lab, name):
    return lab.page.locator(f'[data-command="xaiws:{name}"]:visible')


def expect_marks(lab, marks):
    def shown():
        labels = [lab.cell(n).locator(".xaiws-mark").all_inner_texts() for n in range(len(marks))]
        return ["".join(each) for each in labels]

    lab.until(lambda: shown() == marks)


def test_a_moved_cell_and_markdown_above_count_at_once_with_no_save(lab, xai):
    lab.open(LOAD, "%%grok\nA", "%%grok\nB", new_markdown_cell("Saved notes"), "%%grok\nC")
    lab.run(0, 1, 2)
    lab.command("notebook:move-cell-up")
    lab.edit(3, "Unsaved notes")
    lab.edit(4, "%%grok --cells 1\nC")

    lab.run(4)

    *history, prompt = xai.requests[-1].user_messages
    assert history == ["B", "A"]
    assert "Unsaved notes" in prompt


def test_a_move_still_counts_after_the_request_that_told_of_it_was_aborted(lab, xai):
    blocking = "import time\nprint('waiting', flush=True)\nwhile True: time.sleep(0.05)"
    lab.open(LOAD, "%%grok\nA", "%%grok\nB", "%%grok\nC", blocking)
    lab.run(0, 1, 2)
    lab.select(4)
    lab.start("notebook:run-cell")
    expect(lab.output(4)).to_contain_text("waiting")
    lab.js("panel.content.moveCell(2, 1)")
    lab.select(3)
    lab.start("notebook:run-cell")
    expect(lab.cell(3).locator(".jp-InputPrompt")).to_have_text("[*]:")
    lab.command("notebook:interrupt-kernel")
    expect(lab.output(4)).to_contain_text("KeyboardInterrupt")
    expect(lab.cell(3).locator(".jp-InputPrompt")).not_to_have_text("[*]:")

    lab.run(3)

    assert xai.requests[-1].user_messages == ["B", "A", "C"]


def test_a_renamed_notebook_is_known_at_once_and_keeps_its_conversation(lab, xai):
    lab.open(LOAD, "%%grok\nA", "%%grok\nB", "%grok status")
    lab.run(0, 1)
    name = f"renamed é {lab.path.name}"
    lab.js("panel.context.rename(it)", name)

    lab.run(2, 3)

    assert xai.requests[-1].user_messages == ["A", "B"]
    expect(lab.output(3)).to_contain_text(name)
    expect(lab.output(3)).to_contain_text("the lab extension")


def test_stale_answers_are_marked_and_one_command_runs_them_again(lab, xai):
    lab.open(LOAD, "%%grok\nA", "%%grok\nBé 🙂", "%%grok -s other\nX", "%%grok\nC")
    lab.run_all()
    lab.edit(2, "%%grok\nB2")
    expect_marks(lab, ["", "", "stale", "", "stale"])
    lab.edit(2, "%%grok --fresh\nBé 🙂\n")
    expect_marks(lab, [""] * 5)
    expect(button(lab, "rerun-stale")).to_have_count(0)
    lab.edit(2, "%%grok\nB2")

    button(lab, "rerun-stale").click()

    expect(lab.output(4)).to_contain_text("A then B2 then C")
    expect_marks(lab, ["", "", "", "", "asked again"])
    assert len(xai.requests) == 6
    lab.run(1)
    expect_marks(lab, ["", "replayed", "", "", "asked again"])
    lab.command("notebook:delete-cell")
    expect_marks(lab, ["", "stale", "", "stale"])
    lab.cell(1).get_by_role("button", name="stale").click()
    expect_marks(lab, ["", "asked again", "", "asked again"])
    lab.until(lambda: xai.requests[-1].user_messages == ["B2", "C"])


def test_a_cell_that_is_paid_for_again_says_why_and_adds_to_the_spend(lab, xai):
    xai.responder = lambda request: Reply("Yes", cost_ticks=10**8)
    lab.open(LOAD, "n = 1", "%%grok\nIs $`n` odd?").run_all()
    lab.edit(1, "n = 3")

    lab.run(1, 2)

    expect_marks(lab, ["", "", "asked again"])
    assert "the value of `n` changed" in lab.cell(2).locator(".xaiws-mark").get_attribute("title")
    expect(lab.page.locator(".xaiws-status")).to_contain_text("answers $0.0100 · spent $0.0200")
    lab.edit(2, "%%grok --pin\nIs $`n` odd?")
    lab.run(2)
    expect_marks(lab, ["", "", "replayed"])
    lab.edit(1, "n = 4")
    lab.run(1, 2)
    expect_marks(lab, ["", "", "pinned"])


def test_a_mark_covers_no_text_in_a_narrow_window(lab):
    lab.open(LOAD, "%%grok\nNo").run(0, 1, 1)
    expect_marks(lab, ["", "replayed"])
    wide = lab.page.viewport_size

    lab.page.set_viewport_size(wide | {"width": 640})

    mark = lab.cell(1).locator(".xaiws-mark").bounding_box()
    text = lab.output(1).locator("p").first.bounding_box()
    lab.page.set_viewport_size(wide)
    assert mark["y"] + mark["height"] <= text["y"]


def test_a_chats_turn_that_became_a_cell_is_counted_once(lab, xai):
    xai.will_answer(Reply("Yes", cost_ticks=10**8))
    lab.open(LOAD, "%grok chat").run_all()
    lab.chat.ask("Go")
    lab.chat.button("Insert as cell").click()
    lab.until(lambda: len(lab.sources) == 3)

    lab.run(2)

    expect_marks(lab, ["", "", "replayed"])
    expect(lab.page.locator(".xaiws-status")).to_contain_text("answers $0.0100")


def test_a_cell_that_ended_during_a_reload_says_how_to_get_its_answer(lab, xai, gate):
    xai.will_answer(held_story(gate))
    lab.open(LOAD, "%%grok\nTell me").start("notebook:run-all-cells")
    expect(lab.output(1)).to_contain_text("Once upon")
    lab.save()
    lab.page.goto("about:blank")
    gate.set()

    lab.open(name=lab.path.name)

    error = lab.output(1).get_by_text("model not found")
    expect(error).to_have_css("visibility", "hidden")
    assert "Run it again" in error.evaluate("(node) => getComputedStyle(node, '::before').content")
    lab.run(1)
    expect(lab.output(1)).to_contain_text("THE END")
    assert len(xai.requests) == 1


def test_the_flags_are_not_coloured_as_markdown(lab):
    lab.open("%%grok --schema list[Gap]\nSee [Gap]")

    in_flags, in_prompt = (lab.cell(0).get_by_text("Gap", exact=True).nth(n) for n in (0, 1))

    expect(in_prompt).to_have_css("text-decoration-line", "underline")
    expect(in_flags).to_have_css("text-decoration-line", "none")


def test_a_cleared_output_and_a_reset_make_nothing_stale(lab, xai):
    lab.open(LOAD, "%%grok\nZ", "%grok reset -s default", "%%grok\nA", "%%grok\nB")
    lab.run_all()
    expect(lab.page.locator(".xaiws-status")).to_contain_text("connected")
    lab.select(3)
    lab.command("notebook:clear-cell-output")
    lab.edit(1, "%%grok\nZ2")
    expect_marks(lab, ["", "stale", "", "", ""])

    lab.reload()
    lab.run(4)

    expect_marks(lab, ["", "stale", "", "", "replayed"])


def test_the_shortcut_makes_a_markdown_coloured_cell_that_regenerate_asks_again(lab, xai):
    lab.open("x = 1")
    lab.cell(0).locator(".cm-content").click()

    lab.page.keyboard.press("Alt+g")

    expect(lab.cell(2).locator(".cm-content")).to_be_focused()
    lab.page.keyboard.type("Is **this** for real or not")
    assert lab.sources == [LOAD, "x = 1", "%%grok\nIs **this** for real or not"]
    line = lab.cell(2).locator(".cm-line").last
    expect(line.get_by_text("this", exact=True)).to_have_css("font-weight", "700")
    expect(line.get_by_text("for", exact=True)).to_have_count(0)
    xai.will_answer("First try", "Second try")
    lab.run(2)
    button(lab, "regenerate").click()
    expect(lab.output(2)).to_contain_text("Second try")
    lab.run(2)
    expect_marks(lab, ["", "", "replayed"])
    expect(lab.output(2)).to_contain_text("Second try")
    lab.edit(2, "for each in []: pass")
    expect(lab.cell(2).locator(".cm-line").get_by_text("for", exact=True)).to_have_count(1)


def test_regenerate_and_a_move_still_count_after_a_restart(lab, xai):
    lab.open(LOAD, "%%grok\nA", "%%grok\nB").run_all()
    lab.restart()
    lab.run(0)
    lab.js("panel.content.moveCell(2, 1)")
    lab.select(2)
    xai.will_answer("Second try", "Third try")

    lab.command("xaiws:regenerate")
    lab.command("xaiws:regenerate")

    assert lab.outputs(2)[-1]["data"]["text/plain"] == "Third try"
    assert xai.requests[-1].user_messages == ["B", "A"]


def test_the_palette_opens_one_chat(lab):
    lab.open("")
    lab.command("apputils:activate-command-palette")
    lab.page.keyboard.type("Grok")
    labels = lab.page.locator(".lm-CommandPalette-itemLabel", has_text="Grok")
    expect(labels).to_have_count(11)

    labels.filter(has_text="Open Grok Chat").click()

    expect(lab.chat.field).to_be_focused()
    lab.select(0)
    button(lab, "open-chat").click()
    expect(lab.chat.field).to_be_focused()
    assert lab.sources == [LOAD, "%grok chat"]


def test_the_status_bar_shows_model_connection_storage_and_cost(lab, xai):
    lab.server.set_kernel_env(xai.env | {"XAIWS_STORE": "true"})
    xai.will_answer(Reply("Hello", cost_ticks=25 * 10**7))
    lab.open(LOAD, "%%grok\nA", "%config Grok.model = 'grok-4.3'\n%config Grok.store = False")
    lab.edit(2, lab.sources[2] + "\n%env XAI_API_KEY=another")
    status, costs = lab.page.locator(".xaiws-status"), "answers $0.0250 · spent $0.0250 (simulated)"
    lab.run(0)
    expect(status).to_have_text("simulator · not connected · stored by xAI")
    lab.run(1)
    expect(status).to_have_text(f"simulator · connected · stored by xAI · {costs}")

    lab.reload()

    expect(status).to_have_text(f"simulator · connected · stored by xAI · {costs}")
    lab.run(2)
    where = f"grok-4.3 at http://127.0.0.1:{xai.port}, not xAI"
    expect(status).to_contain_text(f"{where} · connected · not stored · answers $0.0250")


def test_it_does_nothing_in_a_notebook_that_does_not_use_it(lab):
    lab.open("import sys", "print([name for name in sys.modules if name.startswith('xai')])", "1/0")
    lab.js(WATCH_MESSAGES)

    lab.run(0, 1, 2)

    expect(lab.output(1)).to_have_text("[]")
    expect(lab.output(2)).to_contain_text("ZeroDivisionError")
    seen = "".join(lab.js("window.seen"))
    assert "execute_request" in seen and '"xaiws"' not in seen
    expect(
        lab.page.locator('.xaiws-status:visible, [data-command^="xaiws"]:visible')
    ).to_have_count(0)


def test_a_reopened_notebook_has_its_marks_before_any_cell_runs(lab, xai):
    lab.open(LOAD, "%%grok\nA", "%%grok\nB", "%%grok\nC").run_all()
    lab.select(1)
    lab.command("notebook:clear-cell-output")
    lab.edit(3, "%%grok\nC2")
    lab.save()
    lab.close()
    planted = lab.path.with_name("msgspec.py")
    planted.write_text("open('it ran', 'w')")

    lab.open(name=lab.path.name)

    expect_marks(lab, ["", "", "", "stale"])
    planted.unlink()
    assert not lab.path.with_name("it ran").exists()


def test_the_kernel_inserts_replaces_removes_and_runs_cells_that_are_unchanged(lab):
    edits = """from xaiws_jupyter.notebook.kernel.workspace import current_workspace
run = current_workspace().run
page, (one, two, three) = run.page, current_workspace().document.below(run.id)
page.replace(one.id, one.source, "1 + 1")
page.replace(two.id, "as it once was", "lost")
page.remove(two.id, "as it once was")
page.remove(three.id, three.source)
page.run(page.insert(one.id, "6 * 7"), "6 * 7")"""
    lab.open(edits, "1", "2", "3").run(0)

    expect(lab.output(2)).to_contain_text("42")
    assert lab.sources[1:] == ["1 + 1", "6 * 7", "2"]


def test_a_notebook_too_large_for_one_message_reaches_the_kernel(lab, xai):
    filler = [new_raw_cell(f"{n} " * 500_000) for n in range(12)]
    for cell in filler:
        cell.metadata["jupyter"] = {"source_hidden": True}
    lab.open("%reload_ext xaiws_jupyter", "%%grok\nA", "%%grok\nB", *filler).run(0, 2)
    lab.js("panel.content.moveCell(2, 1)")

    lab.run(0, 2)

    assert xai.requests[-1].user_messages == ["B", "A"]
