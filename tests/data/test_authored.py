"""A reference in a Python string is evaluated only if the user wrote it there."""

import json

import pytest

DATA = [
    '$`print("sprung")`',
    "$`secret`",
    "$`rubric`",
    "$`{name}`",
    "$`not python",
    "don`t",
    "```\nunclosed",
]


@pytest.fixture
def notebook(notebook):
    (notebook.path.parent / "rows.json").write_text(json.dumps(DATA))
    notebook.run(
        "import json, pathlib, textwrap, pandas\n"
        "rows = json.loads(pathlib.Path('rows.json').read_text())\n"
        "secret, rubric, name = 'SECRET', 'RUBRIC', 'NAME'"
    )
    return notebook


def sent(xai):
    return sorted(request.user_messages[-1] for request in xai.requests)


@pytest.mark.parametrize(
    "source",
    [
        "[ask(f'Row: {row} Judge by $`rubric`.') for row in rows]",
        "ask_each('Row: ' + pandas.Series(rows) + ' Judge by $`rubric`.')",
        "ask_each(TEMPLATE.format(row) for row in rows)",
        "pandas.Series(rows).map(TEMPLATE.format).map(ask)",
    ],
)
def test_references_in_data_stay_text_even_if_written_elsewhere(notebook, xai, source):
    notebook.run("other = ['Check $`secret` now', '$`secret`', f'$`{name}`']")
    notebook.run("TEMPLATE = 'Row: {} Judge by $`rubric`.'")
    notebook.run("%%grok --dry-run\n$`secret`")

    result = notebook.run(source + ";")

    assert sent(xai) == sorted(f"Row: {row} Judge by RUBRIC." for row in DATA)
    assert result.stdout == ""
    assert result.stderr.count("was sent as text") == 1


def test_written_references_are_found_wherever_code_can_hold_them(notebook, xai):
    notebook.run("def judge(rubric):\n    return ask('$`rubric`')\njudge('local')")
    notebook.run("%%time\nask('Timed $`name`')")
    notebook.run("long = '''\n    Say %s of\n    $`name`\n'''")
    notebook.run("ask(textwrap.dedent(long % 'more').strip())")
    notebook.run("ask('Not ```\\n```\\n$`name`\\n```')")
    assert sent(xai) == ["Not ```\n```\n$`name`\n```", "Say more of\nNAME", "Timed NAME", "local"]


def test_a_template_from_before_the_first_call_works_without_the_extension(
    xai, open_notebook, replay
):
    notebook = open_notebook()
    notebook.run("from xaiws_jupyter import ask\nsize, TEMPLATE = 3, 'Name $`size` {}'")
    notebook.run("ask(TEMPLATE.format('birds'))")
    assert sent(xai) == ["Name 3 birds"]
    replay(notebook)


@pytest.mark.parametrize("magic", ["", "%%time\n"])
def test_rows_that_are_pasted_into_a_cell_are_data_too(notebook, xai, magic):
    pasted = [*DATA, "Long enough to give it the words before $`secret` and the words after it too"]

    result = notebook.run(f"{magic}ask_each('Row: ' + pandas.Series({pasted!r}))")
    notebook.run(f"{magic}one = [{{'text': 'See $`name`'}}]\nask('Row: ' + one[0]['text'])")

    assert sent(xai) == sorted(f"Row: {row}" for row in [*pasted, "See $`name`"])
    assert "sprung" not in result.stdout


def test_a_list_of_whole_prompts_or_of_lines_to_join_keeps_its_references(notebook, xai):
    notebook.run("questions = ['Define $`name`', 'Apply $`rubric`']")
    notebook.run("ask_each(questions), ask(' '.join(['Joined', 'to $`name`']))")
    assert sent(xai) == ["Apply RUBRIC", "Define NAME", "Joined to NAME"]
