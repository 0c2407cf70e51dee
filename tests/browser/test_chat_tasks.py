"""The Do switch, in a cell's chat and in the panel."""

import pytest
from playwright.sync_api import expect

from .test_agent import card, choose
from support.agent import run_cell
from support.notebook import LOAD, nbval


@pytest.mark.parametrize("place", ["cell", "panel"])
def test_a_task_is_approved_in_the_notebook_and_its_finding_is_a_turn(lab, xai, tmp_path, place):
    xai.will_answer("Try $`1 / 0`, or ``` it.", run_cell("y = x * 2"), "It is 42.", "Yes.")
    lab.open(f"{LOAD}\nx = 21", "%grok chat" if place == "cell" else "pass").run_all()
    chat = lab.chat if place == "cell" else lab.open_side()
    chat.ask("How?")
    chat.node.get_by_role("switch", name="Do").check()

    chat.send("Do that with $`x`")

    expect(chat.turns.last).to_contain_text("Approve its steps there")
    choose(lab, "Run", showing="y = x * 2")
    expect(chat.settled()).to_contain_text("It is 42.")
    assert lab.sources[2].startswith("%%grok --do\n") and lab.sources[3:] == ["y = x * 2"]
    task = xai.requests[1].user_messages[-1]
    assert "Try $`1 / 0`" in task and task.endswith("Do that with 21")
    chat.node.get_by_role("switch", name="Do").uncheck()
    chat.ask("Sure?")
    assert xai.requests[-1].assistant_messages[1:] == ["It is 42."]
    lab.page.wait_for_timeout(300)
    lab.save()
    result = nbval(lab.path, folder=tmp_path / "alone")
    assert result.returncode == 0, result.stdout


def test_stop_ends_a_task_but_never_the_users_own_cell(lab, xai):
    xai.will_answer(run_cell("y = 1"))
    chat = lab.open("pass").open_side()
    chat.node.get_by_role("switch", name="Do").check()
    with lab.busy(after="print('finished')"):
        chat.send("Work")
        expect(chat.turns.last).to_contain_text("Waiting for the kernel")
        chat.button("Stop").click()
        chat.settled("stopped")
        lab.page.wait_for_timeout(300)
    assert [each["text"] for each in lab.outputs(1)] == ["finished\n"]

    chat.button("Retry").click()
    expect(card(lab)).to_contain_text("y = 1")
    chat.button("Stop").click()

    expect(card(lab)).to_have_count(0)
    assert [lab.sources[0], *lab.sources[3:]] == [LOAD, "%%grok --do\nWork"]
    assert len(xai.requests) == 1


def test_without_the_extension_the_task_waits_in_a_cell(open_page, xai):
    xai.will_answer("Nothing to do.")
    lab = open_page(extension=False).open(LOAD, "%grok chat")
    lab.run_all()
    lab.chat.node.get_by_role("switch", name="Do").check()
    lab.chat.send("Work")
    expect(lab.chat.turns.last).to_contain_text("Run it to begin")

    lab.run(2)

    expect(lab.chat.settled()).to_contain_text("Nothing to do.")
