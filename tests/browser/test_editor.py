"""Edit with Grok, and inline completion."""

import pytest
from playwright.sync_api import expect

from xaiws_jupyter.testing import Reply

from support.notebook import LOAD

LOOP = "for n in range(3):\n    total = n\n    print(total)\ndone = True"


def fenced(code, **options):
    return Reply(f"```python\n{code}\n```", **options)


def enter(lab, index):
    """Put the cursor at the end of a cell."""
    lab.cell(index).locator(".cm-content").click()
    lab.page.keyboard.press("ControlOrMeta+End")


def instruct(lab, text):
    expect(lab.page.get_by_label("Instruction")).to_be_focused()
    lab.page.keyboard.type(text)
    lab.page.keyboard.press("Enter")


@pytest.fixture
def box(lab):
    return lab.page.get_by_role("region", name="Edit with Grok")


@pytest.fixture
def ghost(lab):
    return lab.page.locator(".jp-GhostText").first


def test_an_edit_streams_is_refined_accepted_and_undone_by_keys_alone(lab, xai, box, gate):
    lab.open("rate = 0.25", "a = 1\nb = 2").run(0)
    keyboard = lab.page.keyboard
    xai.will_answer(
        fenced("a = 10\nb = 20 # and a long comment", gate=gate, gate_after=9),
        fenced("a = 10\nb = 30"),
    )
    enter(lab, 1)
    keyboard.press("ControlOrMeta+k")
    instruct(lab, "add $`rate * 4`")
    expect(box.locator("ins").first).to_have_text("a = 10")
    expect(box.get_by_role("button", name="Stop")).to_be_visible()
    gate.set()
    expect(box.get_by_role("button", name="Accept")).to_be_visible()
    instruct(lab, "thirty")
    expect(box.locator("ins")).to_have_text(["a = 10", "b = 30"])
    expect(box.get_by_role("button", name="Accept")).to_be_visible()
    assert lab.sources[1] == "a = 1\nb = 2"

    keyboard.press("Enter")

    expect(box).to_have_count(0)
    assert lab.sources == ["rate = 0.25", "a = 10\nb = 30"]
    assert lab.js("panel.model.cells.get(1).executionCount") is None
    keyboard.press("ControlOrMeta+z")
    assert lab.sources[1] == "a = 1\nb = 2"
    first, second = (each.user_messages[0] for each in xai.requests)
    assert "rate = 0.25" in first and "rate: float" in first and first.endswith("add 1.0")
    assert "b = 20" in second and second.endswith("thirty")


def test_a_long_edit_ends_as_exactly_its_diff(lab, xai, box):
    old = [f"value_{n} = {n * 7919}" for n in range(150)]
    new = [line.replace("7", "8") for line in old if "3" not in line]
    xai.will_answer(fenced("\n".join(new), chunk=40, delay_s=0.005))
    lab.open("\n".join(old)).command("xaiws:edit-cell")

    instruct(lab, "change")

    expect(box.get_by_role("button", name="Accept")).to_be_visible()
    expect(box.locator(".xaiws-diff > :not(del)")).to_have_text(new)
    expect(box.locator(".xaiws-diff > :not(ins)")).to_have_text(old)


def test_a_selection_is_edited_alone_while_a_cell_runs(lab, xai, box):
    xai.will_answer(fenced("total += n"))
    lab.open(LOOP)
    with lab.busy():
        enter(lab, 0)
        ends = {"start": {"line": 1, "column": 6}, "end": {"line": 2, "column": 0}}
        lab.js("panel.content.activeCell.editor.setSelection(it)", ends)
        lab.command("xaiws:edit-cell")
        instruct(lab, "Sum")
        box.get_by_role("button", name="Accept").click()

    assert lab.sources[0] == LOOP.replace("total = n", "total += n")


def test_nothing_changes_on_stop_reject_prose_or_a_cell_that_changed(lab, xai, box, gate):
    lab.open("a = 1")
    keyboard, alert = lab.page.keyboard, box.get_by_role("alert")
    xai.will_answer(
        fenced("a = 2\n" * 9, gate=gate, gate_after=9), "I cannot do that.", fenced("a = 3")
    )
    keyboard.press("ControlOrMeta+k")
    instruct(lab, "dd change")
    expect(box.locator("ins").first).to_be_visible()
    keyboard.press("Escape")
    lab.until(lambda: not xai.open_connections)
    keyboard.press("Enter")
    expect(alert).to_contain_text("I cannot do that.")
    keyboard.press("Enter")
    expect(box.get_by_role("button", name="Accept")).to_be_visible()
    lab.edit(0, "a = 'mine'")
    keyboard.press("Enter")
    expect(alert).to_contain_text("has changed")

    keyboard.press("Escape")

    expect(box).to_have_count(0)
    assert lab.sources == ["a = 'mine'"]


def test_with_no_kernel_both_say_so(lab, box):
    lab.open("a = 1", kernel=False)
    enter(lab, 0)
    lab.page.keyboard.press("Alt+/")
    expect(lab.page.locator(".jp-toast-message").last).to_contain_text("has no kernel")
    lab.command("xaiws:edit-cell")
    instruct(lab, "Change")
    expect(box.get_by_role("alert")).to_contain_text("has no kernel")


def test_a_completion_comes_on_its_key_alone_even_while_a_cell_runs(lab, xai, ghost):
    xai.will_answer(fenced("len(names)", cost_ticks=10**8))
    lab.open("names = ['Ada' + 'lbert']", "").run(0)
    keyboard = lab.page.keyboard
    with lab.busy():
        enter(lab, 1)
        keyboard.type("len(")
        keyboard.press("Alt+\\")
        lab.page.wait_for_timeout(700)
        assert not xai.requests
        keyboard.press("Alt+/")
        expect(ghost).to_contain_text("names)")
        keyboard.press("Tab")

    assert lab.sources[1] == "len(names)"
    (request,) = xai.requests
    assert request.body["model"] == "grok-4.20-0309-non-reasoning"
    assert "names: list" in request.user_messages[0] and "Adalbert" not in request.user_messages[0]
    expect(lab.page.locator(".xaiws-status")).to_contain_text("spent $0.0100")


def test_the_next_key_cancels_a_completion_and_the_cap_stops_them(lab, xai, gate, ghost):
    xai.will_answer(fenced("x = 1", gate=gate, gate_after=3))
    lab.open(f"{LOAD}\n%config Grok.max_cost_usd = 0.0000001", "x = ").run(0)
    enter(lab, 1)
    lab.page.keyboard.press("Alt+/")
    lab.until(lambda: xai.requests)

    lab.page.keyboard.press("ArrowLeft")

    lab.until(lambda: not xai.open_connections)
    lab.page.keyboard.press("Alt+/")
    expect(lab.page.locator(".jp-toast-message").last).to_contain_text("spending cap")
    expect(ghost).to_have_count(0)
    assert len(xai.requests) == 1


def test_a_completion_does_not_queue_on_a_kernel_without_subshells(lab, xai):
    lab.open("x = ").drop_subshells()
    with lab.busy():
        enter(lab, 0)
        lab.page.keyboard.press("Alt+/")
        expect(lab.page.locator(".jp-toast-message").last).to_contain_text("A cell is running")
    lab.run(0)
    assert not xai.requests


def test_the_settings_editor_turns_on_completion_as_you_type(lab, xai, ghost):
    lab.open("")
    name = lab.path.name

    def switch(on):
        lab.command("settingeditor:open", query="Complete as you type")
        lab.page.get_by_role("checkbox", name="Complete as you type").set_checked(on)
        stored = lab.server.home / "config/lab/user-settings/xaiws-jupyter/side.jupyterlab-settings"
        lab.until(lambda: stored.exists() and ('Type": true' in stored.read_text()) == on)
        lab.js("panel.close()")

    xai.responder = lambda request: fenced("total = 12345")
    switch(True)
    try:
        lab.open(name=name)
        enter(lab, 0)
        lab.page.keyboard.insert_text("total = 1")
        expect(ghost).to_contain_text("2345")
    finally:
        switch(False)
