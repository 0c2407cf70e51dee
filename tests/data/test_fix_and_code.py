"""`%grok fix` and `--code`."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from xaiws_jupyter.events import Retracted, TextDelta
from xaiws_jupyter.prompt.code_answer import MarkdownStream, as_markdown, final_code
from xaiws_jupyter.testing import Reply


def coded(code, explanation="Use this:"):
    return json.dumps({"explanation": explanation, "code": code})


ANSWER = coded("ran = True")
SHOWN = "Use this:\n\n```python\nran = True\n```"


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
    assert (result.new_cells, result.text) == (["ran = True"], SHOWN)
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


def test_fix_takes_an_error_that_was_saved_before_a_restart(notebook, xai):
    notebook.run("{}['gone']", fails=True)
    notebook.save()
    notebook.restart()
    notebook.run(id="load")
    xai.will_answer(ANSWER)

    assert notebook.run("%grok fix").new_cells == ["ran = True"]
    assert "{}['gone']" in (sent := xai.requests[0].user_messages[0]) and "KeyError: 'gone'" in sent


def test_fix_sees_the_columns_of_what_the_cell_names_and_offers_again_when_repeated(notebook, xai):
    notebook.run("import pandas as pd\nsales, other = pd.DataFrame({'units': [77]}), 1")
    notebook.run("sales['unit']", fails=True)
    xai.will_answer(ANSWER)

    first, again = notebook.run("%grok fix", id="fix"), notebook.run(id="fix")

    (sent,) = (each.user_messages[0] for each in xai.requests)
    assert "'units' int64" in sent and "77" not in sent and "other" not in sent
    assert first.new_cells == again.new_cells == ["ran = True"]
    notebook.run("ran = True")
    assert notebook.run(id="fix").new_cells == []


def test_a_fix_keeps_the_secret_that_the_model_did_not_see(notebook, xai):
    notebook.run("password = 'hunter2-Zx81kQ77'\n1 / 0", fails=True)
    xai.will_answer(coded("password = '[masked]'\n1 / 1"))
    assert notebook.run("%grok fix").new_cells == ["password = 'hunter2-Zx81kQ77'\n1 / 1"]


def test_a_hint_stays_as_typed_between_its_flags(notebook, xai):
    notebook.run("1 / 0", fails=True)
    hints = (
        "replace -inf with NaN",
        "it holds the '90s data",
        'use "a  b" and -m pip --x here',
        "-inf",
    )
    for hint in hints:
        notebook.run(f"%grok fix --system 'Be brief' {hint} --effort low")
        assert f"corrected cell. {hint}\n" in xai.requests[-1].user_messages[0]
        assert xai.requests[-1].body["reasoning"] == {"effort": "low"}
    assert "Did you mean `--effort`" in notebook.run("%grok fix --efort low", fails=True).error


def test_only_the_code_is_offered_whatever_else_the_answer_quotes(notebook, xai):
    quoting = "Not\n```python\nwrong()\n```\nwhich gives\n```\nError\n```"
    xai.will_answer(coded("right()", quoting), coded("", quoting), quoting)

    results = [notebook.run(f"%%grok --code --no-history\nTry {n}.") for n in range(3)]

    assert [each.new_cells for each in results] == [["right()"], [], []]
    assert "explanation" not in json.dumps(results[0].changes)
    assert xai.requests[0].body["text"]["format"]["schema"]["required"] == ["explanation", "code"]


@pytest.mark.parametrize("told", ["max_output_tokens", None])
def test_code_that_was_cut_short_is_neither_offered_nor_assigned(notebook, xai, told):
    xai.will_answer(Reply(coded("remove(old_files)")[:-10], incomplete=told))

    result = notebook.run("%%grok --code -o code\nTidy up.", fails=True)

    assert "not whole" in result.error and result.new_cells == []
    assert notebook.kernel.value("'code' in globals()") == "False"


PIECES = st.lists(st.sampled_from(['"code": "', "```", "```python", "\n", "\\", "é😀", "x", " "]))


@given(PIECES.map("".join), PIECES.map("".join), st.integers(1, 9))
def test_the_stream_adds_up_to_the_answer_which_ends_with_the_code(explanation, body, size):
    code = f"x{body}x"
    reply, shown = coded(code, explanation), []

    def show(event):
        if isinstance(event, Retracted):
            del shown[len(shown) - event.text_chars :]
        else:
            shown.extend(event.text)

    stream = MarkdownStream(show)
    for at in range(0, len(reply), size):
        stream(TextDelta(reply[at : at + size]))

    assert as_markdown(reply) == ("".join(shown), True)
    assert final_code("".join(shown)) == code
