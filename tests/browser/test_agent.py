"""`%%grok --do` and `%grok fix` in JupyterLab."""

import json
import os
from pathlib import Path

from playwright.sync_api import expect

from xaiws_jupyter.testing import Reply

from support.agent import call, run_cell
from support.notebook import LOAD, nbval

CARS = "import matplotlib.pyplot as plt\nfrom vega_datasets import data\n\ncars = data.cars()"
TASK = "%%grok --do\nHow does fuel economy depend on weight in cars? Plot it."
CLEAN = 'known = cars.dropna(subset=["{}"])'
PLOT = 'known.plot.scatter("Weight_in_lbs", "Miles_per_Gallon", figsize=(7, 2.4){})\nplt.show()'
FIT = 'print(round(known["Weight_in_lbs"].corr(known["Miles_per_Gallon"]), 2))'


def card(lab):
    return lab.page.locator(".xaiws-card")


def choose(lab, label, showing):
    expect(card(lab)).to_contain_text(showing)
    card(lab).get_by_role("button", name=label, exact=True).click()


def begin(lab, index):
    lab.select(index)
    lab.start("notebook:run-cell")


def until_done(lab, index, text):
    expect(lab.output(index)).to_contain_text(text)
    expect(lab.page.get_by_role("button", name="Undo Grok's work")).to_be_visible()


def look(lab, name):
    """With SCREENSHOTS set to a folder, save the page in both themes."""
    for theme in ("Dark", "Light") if (folder := os.environ.get("SCREENSHOTS")) else ():
        lab.set_theme(theme)
        lab.page.wait_for_timeout(500)
        lab.page.screenshot(path=Path(folder, f"{name}-{theme.lower()}.png"))


def test_an_analysis_is_approved_by_clicks_replays_alone_and_is_undone(lab, xai, tmp_path):
    xai.will_answer(
        call("add_markdown", text="### Economy and weight"),
        run_cell(CLEAN.format("MPG"), "First I drop the cars whose economy is unknown."),
        run_cell(CLEAN.format("Miles_per_Gallon"), "The column has a longer name."),
        run_cell(PLOT.format("")),
        call("edit_cell", "The points overlap.", cell=5, code=PLOT.format(", alpha=0.4")),
        call("edit_cell", cell=2, code=f"{CARS}\nlen(cars)"),
        call("edit_cell", cell=4, code=CLEAN.format("Miles_per_Gallon")),
        call("edit_cell", cell=5, code=PLOT.format(", alpha=0.4")),
        run_cell(FIT),
        "Economy falls with weight: the correlation is -0.83.",
    )
    lab.open(LOAD, CARS, TASK, "below = 1").run(0, 1)
    begin(lab, 2)

    expect(card(lab)).to_contain_text("whose economy is unknown")
    look(lab, "new")
    choose(lab, "Run", '["MPG"]')
    expect(card(lab).locator("del")).to_have_text(CLEAN.format("MPG"))
    expect(lab.output(4)).to_contain_text("KeyError")
    look(lab, "repair")
    choose(lab, "Run", "Replace the failed cell")
    expect(lab.cell(4)).to_contain_text("By Grok · known: new pandas DataFrame, 398 rows")
    choose(lab, "Run", "plot.scatter")
    expect(card(lab).locator("ins")).to_contain_text("alpha=0.4")
    look(lab, "edit")
    choose(lab, "Run the rest", "alpha")
    until_done(lab, 2, "-0.83")
    look(lab, "done")

    steps = ["### Economy and weight", CLEAN.format("Miles_per_Gallon"), PLOT.format(", alpha=0.4")]
    assert lab.sources == [LOAD, f"{CARS}\nlen(cars)", TASK, *steps, FIT, "below = 1"]
    assert "Run All" in xai.requests[6].tool_results[-1]
    assert "Run All" not in lab.output(2).inner_text()
    lab.run(7)
    saved = lab.save()
    counts = [cell.execution_count for cell in saved.cells if cell.cell_type == "code"]
    assert counts == [1, 8, 3, 9, 10, 11, 12]
    assert [list(each.data) for each in saved.cells[5].outputs] == [["image/png", "text/plain"]]
    done = nbval(lab.path, folder=tmp_path / "elsewhere")
    assert done.returncode == 0, done.stdout
    assert len(xai.requests) == 10

    lab.edit(6, "mine = 1")
    lab.page.get_by_role("button", name="Undo Grok's work").dblclick()

    expect(lab.output(2)).to_contain_text("Removed 3 cells and restored 1 cell.")
    expect(lab.output(2)).to_contain_text("Variables put back: cars, known.")
    assert lab.sources == [LOAD, CARS, TASK, "mine = 1", "below = 1"] and lab.outputs(1) == []
    expect(lab.page.locator(".xaiws-by-grok")).to_have_count(0)
    look(lab, "undone")


def test_keys_answer_and_the_user_may_edit_the_code_or_the_notebook_meanwhile(lab, xai):
    xai.will_answer(
        call("edit_cell", cell=2, code="a = 2"),
        run_cell("print('theirs\u202e')"),
        run_cell("b = 1"),
        run_cell("c = 1"),
    )
    lab.open(LOAD, "a = 1", TASK).run(0, 1)
    begin(lab, 2)
    run = card(lab).get_by_role("button", name="Run", exact=True)
    expect(run).to_be_enabled()
    expect(card(lab)).not_to_be_focused()
    lab.edit(1, "a = 'mine'")
    lab.page.keyboard.press("Alt+r")
    expect(card(lab)).to_be_focused()
    lab.page.keyboard.press("y")

    expect(card(lab)).to_contain_text("theirs\\u202e")
    expect(run).to_be_enabled()
    lab.page.keyboard.press("e")
    card(lab).get_by_label("Code").fill("print('mine')")
    look(lab, "editing")
    run.click()
    expect(card(lab)).to_contain_text("b = 1")
    expect(lab.output(3)).to_have_text("mine")
    lab.js("panel.model.sharedModel.moveCell(3, 0)")
    lab.js("panel.model.sharedModel.moveCell(0, 3)")
    expect(run).to_be_enabled()
    card(lab).get_by_label("Words for Grok").press_sequentially("say no\n")
    choose(lab, "Stop", "c = 1")

    until_done(lab, 2, "You stopped Grok.")
    look(lab, "stopped")
    refused, edited, skipped = xai.requests[-1].tool_results
    assert "has changed cell 2" in refused and "print('mine')" in edited and "say no" in skipped
    assert lab.sources == [LOAD, "a = 'mine'", TASK, "print('mine')"]


def test_an_interrupted_task_goes_on_after_a_restart_and_can_still_be_undone(lab, xai):
    xai.will_answer(run_cell("a = 1"), run_cell("b = 2"))
    lab.open(LOAD, TASK).run(0)
    begin(lab, 1)
    choose(lab, "Run", "a = 1")
    expect(card(lab)).to_contain_text("b = 2")
    lab.command("notebook:interrupt-kernel")
    until_done(lab, 1, "You stopped Grok.")
    expect(card(lab)).to_have_count(0)
    lab.restart()
    xai.will_answer(run_cell("a = 1"), run_cell("print(a + 1)"), "Two.")
    lab.run(0)

    begin(lab, 1)
    choose(lab, "Run the rest", "Run this cell again?")

    until_done(lab, 1, "Two.")
    assert lab.sources[2:] == ["a = 1", "print(a + 1)"]
    lab.restart()
    lab.run_all()
    expect(lab.output(3)).to_have_text("2")
    assert len(xai.requests) == 5 and len(lab.sources) == 4
    lab.page.get_by_role("button", name="Undo Grok's work").click()
    expect(lab.output(1)).to_contain_text("since the kernel has restarted")
    assert lab.sources == [LOAD, TASK]


def test_its_cells_keep_their_own_displays_answers_and_bounded_output(lab, xai, tmp_path):
    shows = "shown = display('old', display_id=True)\nshown.update('new')"
    asks = "from xaiws_jupyter import ask\nprint(ask('Inner?'))"
    flood = "# NBVAL_IGNORE_OUTPUT\nprint('x\\n' * 50_000_000)"
    xai.will_answer(run_cell(shows), run_cell(asks), "Inner.", run_cell(flood), run_cell("1 / 0"))
    xai.will_answer("Done.")

    lab.open(LOAD, TASK.replace("--do", "--do --yes")).run(0, 1)

    assert lab.sources[2:] == [shows, asks, flood]
    assert [each["data"]["text/plain"] for each in lab.outputs(2)] == ["'new'"]
    assert "xaiws" in lab.outputs(3)[-1]["metadata"] and lab.outputs(3)[1]["text"] == "Inner.\n"
    assert lab.outputs(4)[0]["text"].endswith("[Later output was left out.]\n")
    expect(lab.output(1)).to_contain_text("last cell failed, and was removed")
    lab.js("(panel.model.sharedModel.deleteCell(4), panel.model.sharedModel.deleteCell(2))")
    lab.save()
    done = nbval(lab.path, folder=tmp_path / "elsewhere")
    assert done.returncode == 0, done.stdout


def test_without_the_extension_answers_are_typed_and_the_steps_come_as_one_cell(
    open_page, xai, tmp_path
):
    lab = open_page(extension=False)
    xai.will_answer(run_cell("totl"), run_cell("total = 6 * 7"), run_cell("total"), "It is 42.")
    lab.open(LOAD, TASK).run(0)
    begin(lab, 1)
    field = lab.page.locator(".jp-OutputArea-stdin-item:not(.jp-OutputArea-stdin-hiding) input")

    for answer, showing in (("y", "totl"), ("a", "6 * 7")):
        expect(lab.output(1)).to_contain_text(showing)
        field.fill(answer)
        look(lab, "typed")
        field.press("Enter")

    lab.until(lambda: lab.sources[2:] == ["total = 6 * 7\n\ntotal"])
    lab.run(2)
    lab.save()
    done = nbval(lab.path, folder=tmp_path / "elsewhere")
    assert done.returncode == 0, done.stdout


def button(lab, name):
    return lab.page.locator(f'[data-command="xaiws:{name}"]:visible')


def test_fix_offers_a_change_in_place_and_pays_once_however_often_it_is_clicked(lab, xai):
    xai.will_answer(json.dumps({"explanation": "Divide by one.", "code": "n = 1\nprint(n / 1)"}))
    lab.open(LOAD, "n = 1\nprint(n / 0)").run(0)
    expect(button(lab, "new-cell")).to_be_visible()
    expect(button(lab, "fix")).to_have_count(0)
    lab.run(1)

    button(lab, "fix").dblclick()
    expect(card(lab).locator("del")).to_have_text("print(n / 0)")
    look(lab, "fix")
    choose(lab, "Reject", "print(n / 1)")
    assert lab.sources[1:] == ["n = 1\nprint(n / 0)", "%grok fix"]
    lab.select(1)
    button(lab, "fix").click()
    expect(card(lab)).to_have_count(1)
    lab.edit(1, "mine")
    choose(lab, "Accept", "print(n / 1)")
    expect(card(lab)).to_contain_text("The cell has changed since.")
    lab.edit(1, "n = 1\nprint(n / 0)")
    choose(lab, "Accept and run", "print(n / 1)")

    expect(lab.output(1)).to_have_text("1.0")
    assert lab.sources[1:] == ["n = 1\nprint(n / 1)"] and len(xai.requests) == 1


def test_a_double_click_on_regenerate_pays_once(lab, xai, gate):
    xai.will_answer("First", Reply("Second", gate=gate))
    lab.open(LOAD, "%%grok\nA").run(0, 1)

    button(lab, "regenerate").dblclick()
    lab.command("xaiws:regenerate")
    gate.set()

    expect(lab.output(1)).to_contain_text("Second")
    lab.run(0)
    assert len(xai.requests) == 2
