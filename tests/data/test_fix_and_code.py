"""`%grok fix` and `--code`."""

import pytest

ANSWER = "Use this:\n```python\nran = True\n```"


def test_fix_sends_the_failure_and_offers_code_that_it_does_not_run(notebook, xai, replay):
    notebook.run("import json\ndef load(text):\n    return [json.loads(t) for t in text]")
    failing = "# NBVAL_IGNORE_OUTPUT\ntry:\n    load('x')\nexcept ValueError:\n    {}[object()]"
    notebook.run(failing, fails=True)
    xai.will_answer(ANSWER)

    result = notebook.run("%grok fix and keep it short")

    text = xai.requests[0].user_messages[0]
    for part in ("except ValueError:", "in load, line 3", "inside json", "JSONDecodeError"):
        assert part in text
    assert "KeyError: <object object at 0x...>" in text and text.count("and keep it short") == 1
    assert "ipykernel" not in text and ".py" not in text
    assert (result.new_cells, result.text) == (["ran = True"], ANSWER)
    assert notebook.kernel.value("'ran' in globals()") == "False"
    replay(notebook)


def test_fix_takes_the_cell_above_or_else_the_last_failure_that_stands(notebook, xai):
    assert "nothing to fix" in notebook.run("%grok fix", id="fix").stdout
    notebook.run("first = (", id="first", fails=True)
    notebook.run("%grok fix", id="below")
    notebook.run("def f():\n    f()\nf()", id="second", fails=True)
    notebook.run(id="fix")
    notebook.run(id="below")

    syntax, recursion = (each.user_messages[0] for each in xai.requests)
    assert "first = (" in syntax and "SyntaxError" in syntax
    assert recursion.count("in f, line 2") == 1

    notebook.run("first = ()", id="first")
    notebook.delete("second")
    assert "nothing to fix" in notebook.run(id="fix").stdout


@pytest.mark.parametrize("source", ["total = 1 / 0", "total = ("])
def test_fix_knows_a_failure_from_before_loading(xai, open_notebook, replay, source):
    notebook = open_notebook()
    notebook.run(source, fails=True)
    notebook.run("%load_ext xaiws_jupyter")
    notebook.run("%grok fix")
    assert f"```python\n{source}\n```" in xai.requests[0].user_messages[0]
    replay(notebook)


def test_code_goes_to_a_new_cell_once_and_stays_in_the_output(notebook, xai):
    xai.will_answer(ANSWER, ANSWER, "```sql\nselect 1\n```", "That is not possible here.", "x = 1")
    cell = notebook.run("%%grok --code -o code\nSet it.", id="cell")
    call = notebook.run("same = ask('Set it.', code=True)", id="call")

    assert cell.new_cells == call.new_cells == ["ran = True"]
    assert "```python\nran = True\n```" in cell.markdown
    assert notebook.kernel.value("code, same, 'ran' in globals()") == repr(
        ("ran = True", "ran = True", False)
    )
    assert notebook.run(id="cell").new_cells == notebook.run(id="call").new_cells == []
    assert notebook.run("%%grok --code\nIn SQL?").new_cells == []
    assert notebook.run("%%grok --code\nIn prose?").new_cells == []
    assert notebook.run("%%grok --code\nWith no fence?").new_cells == ["x = 1"]
    assert len(xai.requests) == 5


def test_a_hint_keeps_its_apostrophes_signs_and_references(notebook, xai):
    notebook.run("row, key = {'key': 'RIGHT', 'a': 'WRONG'}, 'a'\n1 / 0", fails=True)

    notebook.run("""%grok fix --effort low don't use - or -1 or #2, but $`row["key"]`?""")

    assert "don't use - or -1 or #2, but RIGHT?" in xai.requests[0].user_messages[0]


def test_fix_takes_a_python_cell_that_failed_in_our_code_but_never_a_magic(notebook, xai):
    notebook.run("1 / 0", fails=True)
    notebook.run("ask_each('one prompt')", fails=True)
    notebook.run("%%grok --efort low\nHi", fails=True)
    assert "not Python" in notebook.run("%grok fix", fails=True).error

    notebook.run("%grok fix")

    assert "InputError: ask_each takes a list" in xai.requests[0].user_messages[0]


def test_after_a_restart_fix_says_to_run_the_failed_cell_again(notebook):
    notebook.run("1 / 0", fails=True)
    notebook.save()
    notebook.restart()
    notebook.run(id="load")

    assert "run it again first" in notebook.run("%grok fix").stdout
