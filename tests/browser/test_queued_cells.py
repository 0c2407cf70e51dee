"""Run All clears outputs before the kernel has read them. Someone else's records outlast it."""

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_output
from playwright.sync_api import expect

from support.notebook import LOAD, nbval

GATED = """import pathlib, time
while not pathlib.Path({!r}).exists():
    time.sleep(0.02)"""
ASKING = "from xaiws_jupyter import ask\nprint(ask('Two'))"
SCRIPT = "<b>Theirs</b><script>window.ran = true</script>"


@pytest.fixture
def theirs(lab, server, xai, tmp_path):
    """Saved cells with answers that the next kernel's journals know nothing of."""
    xai.will_answer("First answer", "Second answer")
    lab.open(LOAD, "%%grok\nOne", ASKING).run_all()
    cells = lab.save().cells
    lab.close()
    server.set_kernel_env(xai.env | {"JUPYTER_DATA_DIR": str(tmp_path / "colleague")})
    return cells


def check_replays(lab, xai):
    lab.run_all()
    expect(lab.output(2).get_by_text("First answer")).to_have_count(1)
    expect(lab.output(3)).to_have_text("Second answer")
    assert len(xai.requests) == 2


def test_cells_that_a_failure_skips_are_left_as_they_were(lab, xai, theirs, tmp_path):
    lab.open("import not_installed", *theirs).run_all()

    expect(lab.output(2)).to_contain_text("First answer")
    expect(lab.output(3)).to_have_text("Second answer")
    lab.edit(0, "")
    lab.run(0)
    assert lab.save().cells[2:] == theirs[1:]
    result = nbval(lab.path, folder=tmp_path / "alone")
    assert result.returncode == 0, result.stdout
    check_replays(lab, xai)


@pytest.mark.parametrize("runs", [1, 2])
def test_a_save_during_a_slow_first_cell_holds_the_records(lab, xai, theirs, tmp_path, runs):
    lab.open(GATED.format(str(tmp_path / "go")), *theirs)
    for _ in range(runs):
        lab.start("notebook:run-all-cells")
        lab.until(lambda: not lab.outputs(2))

    assert lab.save().cells[2].outputs == theirs[1].outputs

    (tmp_path / "go").touch()
    lab.until_js("panel.model.cells.get(3).executionCount")
    assert lab.save().cells[2].outputs == theirs[1].outputs
    assert lab.js("panel.model.cells.get(2).getMetadata('trusted')")
    assert len(xai.requests) == 2


def test_a_restart_during_the_first_cell_leaves_the_records(lab, xai, theirs, tmp_path):
    lab.open(GATED.format(str(tmp_path / "never")), *theirs).start("notebook:run-all-cells")
    lab.until(lambda: not lab.outputs(2))

    lab.restart()

    expect(lab.output(2)).to_contain_text("First answer")
    lab.edit(0, "")
    lab.save()
    check_replays(lab, xai)


def test_a_cell_that_is_run_before_loading_keeps_its_answer(lab, xai, theirs):
    lab.open("", *theirs).run(2)

    expect(lab.output(2)).to_contain_text("not found")
    expect(lab.output(2)).to_contain_text("First answer")
    lab.save()
    check_replays(lab, xai)


def test_a_cell_that_fails_after_loading_folds_its_answer_away(lab, theirs):
    lab.open(*theirs).edit(1, "%%grok\nOne $`missing`")
    lab.run_all()

    expect(lab.output(2)).to_have_text("Second answer")
    expect(lab.output(1)).to_contain_text("`missing` is not defined")
    expect(lab.output(1).get_by_text("First answer")).to_be_hidden()
    lab.output(1).get_by_text("Earlier answer").click()
    expect(lab.output(1).get_by_text("First answer")).to_be_visible()


def test_outputs_that_the_user_clears_stay_cleared(lab, theirs, tmp_path):
    lab.open(GATED.format(str(tmp_path / "go")) + "\n1 / 0", *theirs)
    lab.start("notebook:run-all-cells")
    lab.until(lambda: not lab.outputs(2))

    lab.command("notebook:clear-all-cell-outputs")

    assert "answer" not in nbformat.writes(lab.save())
    (tmp_path / "go").touch()
    lab.js("panel.sessionContext.session.kernel.requestKernelInfo().then(() => {})")
    assert "answer" not in nbformat.writes(lab.save())


def test_outputs_that_come_back_are_no_more_trusted_than_before(lab, theirs):
    html = new_output("display_data", {"text/html": SCRIPT})
    cell = new_code_cell(ASKING, outputs=[html, *theirs[2].outputs], execution_count=1)
    lab.open("1 / 0", cell).run_all()

    expect(lab.output(0)).to_contain_text("ZeroDivisionError")
    expect(lab.output(1).get_by_text("Theirs")).to_be_visible()
    lab.reload()
    expect(lab.output(1).get_by_text("Theirs")).to_be_visible()
    assert not lab.js("panel.model.cells.get(1).trusted")
    assert lab.js("window.ran") is None
