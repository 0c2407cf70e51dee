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
