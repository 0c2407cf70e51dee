"""A reference in a Python string is looked up in `values=`, and never evaluated."""

import shutil
from pathlib import Path

import pytest

TRAP = '$`open("sprung", "w")`'
DATA = [TRAP, "$`{name}`", "$`not python", "don`t", "```\nunclosed", "df$`name`"]


@pytest.fixture
def notebook(notebook):
    notebook.run("import io, pandas\nrubric, name = 'RUBRIC', 'NAME'")
    return notebook


def sent(xai):
    return sorted(request.user_messages[-1] for request in xai.requests)


def test_data_that_was_pasted_into_a_cell_stays_text(notebook, xai):
    notebook.run(f"%%writefile review.txt\nNice {TRAP}")
    csv = "text\nNice " + TRAP
    for source in [
        f"ask_each('Row: ' + pandas.read_csv(io.StringIO({csv!r}), sep=';').text)",
        "ask('Row: ' + open('review.txt').read().strip())",
        f"row = dict(text='Nice {TRAP}')\nask('Row: ' + row['text'])",
        f"mail = '''Row: Nice {TRAP}'''\nask(mail)",
    ]:
        assert "sent as text" in notebook.run(source).stderr

    assert sent(xai) == [f"Row: Nice {TRAP}"] * 4
    assert not (notebook.path.parent / "sprung").exists()


def test_no_data_hides_a_passed_value(notebook, xai, replay):
    prompts = f"[f'Row: {{row}} Judge by $`rubric`.' for row in {DATA!r}]"

    result = notebook.run(f"ask_each({prompts}, values={{'rubric': rubric}}, raw=True)")

    assert sent(xai) == sorted(f"Row: {row} Judge by RUBRIC." for row in DATA)
    assert result.stderr == ""
    replay(notebook)


def test_an_entry_is_found_by_its_exact_text_and_is_not_scanned(notebook, xai):
    notebook.run(
        r"ask('$`a[0]` \\$`b` $`b`$ US$`b`', values={'a[0]': '$`b`', 'b': 2, 'c': iter('')})"
    )
    assert sent(xai) == [r"$`b` \$`b` $`b`$ US2"]


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        (
            "ask('By $`rubric`: $`name.lower()`')",
            '{"rubric": rubric, "name.lower()": name.lower()}',
        ),
        ("ask('Is it $`len(name)`?')", 'values={"len(name)": len(name)}'),
        ("def judge(own): ask('$`own`')\njudge(1)", 'values={"own": own}'),
        ("ask('$`a.b`', values={'a': 1})", 'values={"a.b": a.b}'),
        ("ask_each(['Fine', 'By $`rubric`'], on_error='skip')", 'values={"rubric": rubric}'),
        ("ask_each(['Which digit is $`im`?' for im in range(3)])", '{"im": [first, second, ...]}'),
        ("im = 1\nask_each('Which digit is $`im`?' for _ in 'ab')", '{"im": [first, second, ...]}'),
        ("ask('Hi', values=[name])", "`values` must be a dict"),
        ("ask('$`it`', values={'it': iter('')})", "$`it` cannot be sent"),
    ],
)
def test_a_forgotten_entry_is_refused_with_the_call_to_write(notebook, xai, source, shown):
    assert shown in notebook.run(source, fails=True).error
    assert xai.http_calls == []


def test_r_code_in_a_cell_is_text(notebook, xai):
    notebook.run("token = 'private'")
    notebook.run("%%grok\nWhy does table(df$`token`) fail?")
    assert sent(xai) == ["Why does table(df$`token`) fail?"]


def test_a_call_rewritten_with_values_replays_what_0_2_0_recorded(xai, folder, open_notebook):
    shutil.copy(Path(__file__).with_name("recorded_by_0_2_0.ipynb"), folder / "study.ipynb")
    notebook = open_notebook(XAIWS_MODE="replay")
    notebook.run(id="setup")
    rewritten = {
        "one": "values={'name': name, 'rows[:2]': rows[:2], 'text': text}",
        "many": "values={'name': name}",
        "typed": "",
    }
    for id, values in rewritten.items():
        cell = notebook.cell(id)
        recorded = "".join(each.get("text", "") for each in cell.outputs)
        source = f"{cell.source.removesuffix('))')}, {values}))"
        assert notebook.run(source, id).stdout == recorded != ""
    assert notebook.run(id="shown").text == "[1, 2]"
    assert notebook.run(id="tool").text == "Found"
    assert xai.http_calls == []
