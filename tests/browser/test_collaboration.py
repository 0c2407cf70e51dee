"""Two users on one notebook and one kernel, under jupyter-collaboration."""

import json

import pytest
from playwright.sync_api import expect

from xaiws_jupyter.testing import Reply

from .story import STORY, held_story
from support.addons import lab_with
from support.lab_page import LabPage
from support.notebook import LOAD, nbval


@pytest.fixture
def share(browser, xai, tmp_path, monkeypatch):
    """Opens a notebook of these cells for two users."""
    xai.responder = lambda request: Reply(" then ".join(request.user_messages))
    with lab_with("collaboration", tmp_path, monkeypatch) as server:
        server.set_kernel_env(xai.env)
        users = [LabPage(browser, server) for _ in "12"]

        def share(*cells):
            users[0].open(*cells)
            users[1].open(name=users[0].path.name)
            return users

        yield share
        for user in users:
            user.context.close()
            assert not [error for error in user.errors if "xaiws-jupyter" in error]


def expect_stale(users, *indexes):
    for user in users:
        expect(user.page.locator(".xaiws-stale")).to_have_count(len(indexes))
        for index in indexes:
            expect(user.cell(index).get_by_role("button", name="stale")).to_be_visible()


def test_history_marks_and_records_are_right_for_both(share, xai, gate, tmp_path):
    calls = "import xaiws_jupyter as x\nprint(x.ask('Aside'))"
    one, two = both = share(LOAD, "%%grok\nA", "%%grok\nB", "%%grok\nC", calls)
    one.run(0, 1)
    two.run(2)
    one.run(3)
    two.run(4)
    for user in both:
        expect(user.output(3)).to_contain_text("A then B then C")
        expect(user.page.locator(".xaiws-status")).to_contain_text("connected")
    expect_stale(both)

    two.edit(1, "%%grok\nA2")
    expect_stale(both, 1, 2, 3)
    xai.will_answer(held_story(gate))
    one.select(1)
    one.start("notebook:run-cell")
    expect(one.page.locator(".xaiws-live")).to_contain_text("Once upon")
    two.until(lambda: "xaiws_live" in str(two.outputs(1)))
    two.page.wait_for_timeout(500)  # Its marks are redrawn meanwhile.
    expect(two.page.locator(".xaiws-lost")).to_have_count(0)
    two.select(2)
    two.start("notebook:run-cell")
    expect(one.cell(2).locator(".jp-InputPrompt")).to_have_text("[*]:")
    gate.set()
    expect(one.output(2)).to_contain_text("A2 then B")
    assert xai.requests[-1].assistant_messages == [STORY]
    expect_stale(both, 3)
    two.cell(3).get_by_role("button", name="stale").click()
    expect(one.output(3)).to_contain_text("A2 then B then C")
    expect_stale(both)

    two.restart()
    two.run_all()
    one.run(3)
    expect(one.cell(3).locator(".xaiws-mark")).to_have_text("replayed")
    assert len(xai.requests) == 7
    one.save()
    result = nbval(one.path, folder=tmp_path / "ci")
    assert result.returncode == 0, result.stdout


def test_a_cell_queued_behind_the_other_users_sees_that_turn(share, xai, gate):
    one, two = both = share(LOAD, "%%grok\nA", "%%grok\nB", "%%grok --code\nC")
    one.run(0, 1)
    two.run(2)
    one.edit(1, "%%grok --fresh\nA")
    xai.will_answer(held_story(gate), "Second", "```python\nx = 1\n```")
    one.select(1)
    one.start("notebook:run-cell")
    expect(one.page.locator(".xaiws-live")).to_contain_text("Once upon")
    for user, index in [(two, 2), (one, 3)]:
        user.select(index)
        user.start("notebook:run-cell")
        for each in both:
            expect(each.cell(index).locator(".jp-InputPrompt")).to_have_text("[*]:")

    gate.set()

    two.until(lambda: two.sources[4:] == one.sources[4:] == ["x = 1"])
    assert [each.assistant_messages for each in xai.requests[-2:]] == [[STORY], [STORY, "Second"]]
    expect_stale(both)


def test_a_run_all_that_fails_leaves_both_with_their_records(share, xai):
    one, two = share(LOAD, "pass", "%%grok\nA")
    one.run_all()
    expect(two.output(2)).to_contain_text("xaiws-simulator")
    two.edit(1, "import time; time.sleep(2); 1 / 0")

    two.start("notebook:run-all-cells")

    expect(one.output(1)).to_contain_text("ZeroDivisionError")
    for user in (one, two):
        expect(user.output(2).get_by_text("xaiws-simulator")).to_have_count(1)
    assert '"answers"' in json.dumps(one.save().cells[2])
