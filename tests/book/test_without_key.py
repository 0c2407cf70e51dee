"""A student with no key changes a value in a recorded lesson."""

import pytest

from support.notebook import LOAD

pytestmark = pytest.mark.usefixtures("numbered")
GO_ON = f'{LOAD}\n%config Grok.without_key = "recorded"'
LESSON = {
    "k": "from xaiws_jupyter import ask, ask_each\nk = 3",
    "uses": "%%grok -o said\nIs $`k` a prime?",
    "below": "%%grok\nWhy?",
    "calls": "print(ask('Same'), ask('Double $`k`', values={'k': k}))",
    "rows": "print(ask_each('Half of $`n`', [{'n': 1}, {'n': k}]))",
}


@pytest.fixture
def hand_out(xai, open_notebook, tmp_path):
    """Records the lesson, and opens it on a student's machine."""

    def hand_out(first, *, stripped=False):
        notebook = open_notebook("lesson.ipynb")
        notebook.run(first, "load")
        taught = {id: notebook.run(source, id) for id, source in LESSON.items()}
        taught = {id: each.stdout or each.text for id, each in taught.items()}
        if stripped:
            notebook.kernel.run("%grok export", cellId="export")
            notebook.write(f"{first}\n%grok import lesson.grok.jsonl", "load")
            for cell in notebook.cells:
                cell.outputs = []
        notebook.path = notebook.path.with_name("my lesson.ipynb")
        notebook.save()
        notebook.restart(XAI_API_KEY=None, JUPYTER_DATA_DIR=tmp_path / "student")
        notebook.run(id="load")
        notebook.run(LESSON["k"].replace("3", "4"), "k")
        return notebook, taught

    return hand_out


def test_the_error_names_the_change_and_undoing_it_replays(hand_out):
    student, taught = hand_out(LOAD)

    errors = {id: student.run(id=id, fails=True).error for id in list(LESSON)[1:]}

    assert "the value of `k` changed" in errors["uses"] and "%grok login" in errors["uses"]
    assert "the history above it changed" in errors["below"]
    assert "`k` changed" in errors["calls"] and "`n` changed" in errors["rows"]
    student.write(LESSON["k"], "k")
    assert [each.stdout or each.text for each in student.run_all()[1:]] == list(taught.values())


@pytest.mark.parametrize("stripped", [False, True])
def test_the_teachers_setting_goes_on_with_marked_answers(hand_out, xai, stripped):
    student, taught = hand_out(GO_ON, stripped=stripped)

    shown = {id: student.run(id=id) for id in list(LESSON)[1:]}

    assert all((each.stdout or each.text) == taught[id] for id, each in shown.items())
    assert "for other values: the value of <code>k</code> changed" in shown["uses"].markdown
    assert "follows one that is for other values" in shown["below"].markdown
    assert [shown[id].stderr.count("for other values") for id in ("calls", "rows")] == [1, 1]
    assert student.kernel.value("said") == "'Answer 1'"
    assert "the prompt changed" in student.run("%%grok\nHow?", "below", fails=True).error

    student.write(LESSON["below"], "below")
    student.write(LESSON["k"], "k")
    assert "other values" not in str([each.outputs for each in student.run_all()])


def test_the_setting_changes_nothing_in_ci_or_with_a_key(hand_out, xai):
    student, _ = hand_out(GO_ON)
    student.run_all()
    student.save()

    student.restart(XAIWS_MODE="replay")
    student.run(id="load")
    student.run(id="k")
    assert "`k` changed" in student.run(id="uses", fails=True).error

    student.restart(XAIWS_MODE=None, XAI_API_KEY=xai.api_key)
    student.run(id="load")
    student.run(id="k")
    student.run(id="below")
    assert "Is 4" not in str(xai.requests[-1].user_messages)
    assert student.run(id="uses").text == f"Answer {len(xai.requests)}"
    assert xai.requests[-1].user_messages == ["Is 4 a prime?"]
