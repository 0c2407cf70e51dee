"""`--cells N`."""

import pytest

CELLS = [
    "import sys\nprint('out', flush=True)\nprint('err', file=sys.stderr)\n"
    "print('10%\\r100%')\n6 * 7",
    "# NBVAL_IGNORE_OUTPUT\nimport matplotlib.pyplot as plt\n"
    "plt.figure(figsize=(2, 2)).gca().plot([1, 2]);",
    "import PIL.Image\nPIL.Image.new('RGB', (40, 40))",
    "# NBVAL_IGNORE_OUTPUT\nfrom IPython.display import Markdown, clear_output\n"
    "print('go' + 'ne')\nclear_output()\ndisplay(Markdown('**bo' + 'ld**'))\n"
    "display('a', display_id=True).update('upd' + 'ated')",
]


@pytest.mark.parametrize("lab", [False, True])
def test_every_kind_of_output_is_sent_and_run_all_and_nbval_agree(xai, open_notebook, replay, lab):
    notebook = open_notebook(lab=lab)
    notebook.run("%load_ext xaiws_jupyter\nfrom xaiws_jupyter import ask")
    notebook.write("# Rainfall", markdown=True)
    if not lab:
        notebook.save()
    for source in CELLS:
        notebook.run(source)
    notebook.run("1 / 0", fails=True)
    notebook.run("%%grok --cells 6\nWhat happened?")
    notebook.run("ask('And then?', cells=1)")

    first, second = xai.requests
    text = first.user_messages[0]
    shown = ["# Rainfall", "out\n100%\n42\nerr", "plt.figure", "**bold**", "'updated'", "by zero"]
    places = [text.index(each) for each in shown]
    assert places == sorted(places) and text.endswith("What happened?")
    assert "load_ext" not in text and "gone" not in text
    assert len(first.images) == 2
    assert "What happened?" in second.user_messages[0] and "simulated" in second.user_messages[0]
    replay(notebook)

    for cell in notebook.cells:  # Run All clears the outputs, and a save then writes none.
        cell.get("outputs", []).clear()
    notebook.save()
    notebook.restart()
    for cell in notebook.cells:
        if cell.cell_type == "code":
            notebook.run(id=cell.id, fails=cell.source == "1 / 0")
    assert len(xai.requests) == 2


def test_cells_from_before_loading_come_from_the_saved_file(xai, open_notebook, replay):
    notebook = open_notebook()
    notebook.run(CELLS[2])
    notebook.run("print(6 * 7)")
    notebook.run("%load_ext xaiws_jupyter")

    unsaved = notebook.run("%%grok --cells 3\nWell?", id="ask")
    notebook.save()
    saved = notebook.run(id="ask")

    assert "Save the notebook" in unsaved.stderr
    assert "42" in xai.requests[1].user_messages[0] and len(xai.requests[1].images) == 1
    assert "cell 2 above was sent as it was last saved" in saved.markdown and not saved.stderr
    replay(notebook)


def test_a_long_output_is_shortened_and_both_sides_are_told(notebook, xai):
    notebook.run("print('line\\n' * 50_000)")
    result = notebook.run("%%grok --cells 1\nWell?")
    assert "characters left out" in xai.requests[0].user_messages[0]
    assert "The cell 1 above was shortened" in result.markdown


def test_a_cell_sees_the_latest_run_above_it_and_nothing_below(notebook, xai):
    notebook.run("print('old')", id="above")
    notebook.write("%%grok --cells 1\nWell?", id="ask")
    notebook.run("print('below')")
    notebook.save()
    notebook.run("print('new')", id="above")
    notebook.run(id="ask")
    text = xai.requests[0].user_messages[0]
    assert "new" in text and "old" not in text and "below" not in text


def test_with_no_cell_above_nothing_is_sent(xai, open_notebook):
    result = open_notebook().run(
        "import xaiws_jupyter\nxaiws_jupyter.ask('?', cells=2)", fails=True
    )
    assert "No cell above" in result.error and xai.requests == []
