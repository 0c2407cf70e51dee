"""What the model gets for real objects and outputs, and what the user is told is left out."""

import pytest

from xaiws_jupyter.prompt.values import render

from support.real_values import OUTPUTS, SETUP, VALUES


@pytest.fixture(scope="module")
def namespace():
    exec(SETUP, names := {})
    return names


@pytest.mark.parametrize("case", VALUES, ids=lambda case: case.source[:50])
def test_a_value_arrives_with_its_meaning(namespace, case):
    parts, note = rendered = render(eval(case.source, namespace))

    text = "".join(parts)
    assert [words for words in case.sent if words not in text] == [], text
    assert case.note in note and bool(note) == bool(case.note)
    assert render(eval(case.source, namespace)) == rendered


def test_an_output_arrives_with_its_meaning_and_is_the_same_question_once_saved(xai, open_notebook):
    notebook = open_notebook()
    notebook.run("%load_ext xaiws_jupyter", id="load")
    notebook.run(SETUP)
    for number, case in enumerate(OUTPUTS):
        notebook.run(case.source)
        result = notebook.run("%%grok --cells 1\nWell?", id=f"ask-{number}")

        sent = xai.requests[-1].user_messages[-1].partition("Output:")[2]
        assert [words for words in case.sent if words not in sent] == [], (case.source, sent)
        assert case.note in result.markdown and ("had an output" in result.markdown) == bool(
            case.note
        )

    notebook.save()
    notebook.restart()
    for id in "load", *(f"ask-{number}" for number in range(len(OUTPUTS))):
        notebook.run(id=id)
    assert len(xai.requests) == len(OUTPUTS)


def test_a_changed_unit_is_a_new_question(notebook, xai):
    notebook.run("import astropy.units as u\nfar = 3 * u.km", id="far")
    notebook.run("%%grok\nIs $`far` a walk?", id="ask")
    notebook.run("far = 3 * u.lyr", id="far")
    notebook.run(id="ask")

    assert [request.user_messages[-1] for request in xai.requests] == [
        "Is 3.0 km a walk?",
        "Is 3.0 lyr a walk?",
    ]


def test_a_sql_result_is_sent_with_more_than_the_rows_that_it_shows(notebook, xai):
    pytest.importorskip("sql.run.resultset", reason="jupysql is not installed")
    notebook.run("%load_ext sql\n%sql sqlite://")
    rows = "with recursive t(n) as (select 1 union all select n + 1 from t where n < 50)"
    notebook.run(f"result = %sql {rows} select n from t")
    notebook.run("%%grok\n$`result`")

    sent = xai.requests[0].user_messages[0]
    assert "50 rows" in sent and "\n49\n50\n" in sent
