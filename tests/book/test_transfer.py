"""`export`, `import` and `forget`."""

import codecs
import json

from xaiws_jupyter.testing import Reply

from support.notebook import nbval


def strip_outputs(notebook):
    for cell in notebook.cells:
        cell.outputs = []
    notebook.save()


def journals(home):
    return list((home / "data" / "xaiws" / "journals").glob("*.sqlite"))


def test_an_export_replays_a_notebook_whose_outputs_are_stripped(notebook, xai, tmp_path):
    xai.will_answer("Café", "Two", "Three")
    notebook.run("%%grok\nOne")
    notebook.run("%%grok\nTwo")
    notebook.run("import xaiws_jupyter\nprint(xaiws_jupyter.ask('Three'))")
    assert list(notebook.path.parent.iterdir()) == []
    notebook.run("%grok export", "export")
    strip_outputs(notebook)
    export = notebook.path.with_suffix(".grok.jsonl")
    export.write_bytes(codecs.BOM_UTF8 + export.read_bytes().replace(b"\n", b"\r\n"))

    notebook.restart(JUPYTER_DATA_DIR=tmp_path / "elsewhere", XAIWS_MODE="replay")
    _, one, two, three, _ = notebook.run_all()
    assert (one.text, two.text, three.stdout) == ("Café", "Two", "Three\n")
    assert nbval(notebook.save(), export, folder=tmp_path / "ci").returncode == 0

    strip_outputs(notebook)
    notebook.restart(XAIWS_MODE="auto")
    notebook.run(id="load")
    notebook.run("%%grok\nFour")
    assert xai.requests[-1].assistant_messages == ["Café", "Two"]
    before = export.read_text("utf-8-sig").splitlines()
    notebook.run(id="export")
    assert set(before) < set(export.read_text().splitlines())


def test_import_brings_another_notebooks_recordings(notebook, xai, open_notebook):
    answer = notebook.run("%%grok\nOne").text
    notebook.run("%grok export")
    other = open_notebook("other.ipynb")
    other.run("%load_ext xaiws_jupyter")

    told = other.run(f'%grok import "{notebook.path.with_suffix(".grok.jsonl")}"').stdout

    assert told == "Imported 1 recording from study.grok.jsonl.\n"
    assert other.run("%%grok\nOne").text == answer
    assert len(xai.requests) == 1


def test_a_pi_thread_continues_with_its_encrypted_reasoning(notebook, xai, tmp_path):
    xai.will_answer(Reply("Seed", thinking="Hm."), "Seed")
    notebook.run("%%grok -s seed\nOne")
    notebook.run("%%grok -s seed\nTwo")
    reasoning = xai.requests[-1].context[1]
    said = [
        {"type": "thinking", "thinking": "Old", "thinkingSignature": "reasoning_content"},
        {"type": "thinking", "thinking": "Hm.", "thinkingSignature": json.dumps(reasoning)},
        {"type": "text", "text": "From Pi"},
    ]
    answer = {"role": "assistant", "content": said, "provider": "xai", "stopReason": "stop"}
    entries = [
        {"type": "session", "version": 3, "id": "s", "format": "anything"},
        {
            "type": "message",
            "id": "1",
            "parentId": None,
            "message": {"role": "user", "content": "In Pi"},
        },
        {
            "type": "message",
            "id": "2",
            "parentId": "1",
            "message": answer | {"api": "openai-responses"},
        },
    ]
    thread = notebook.path.with_name("my thread.jsonl")
    thread.write_text("".join(json.dumps(entry) + "\n" for entry in entries))

    assert "1 turn" in notebook.run("%grok import my thread.jsonl").stdout
    notebook.run("%%grok\nGo on")

    request = xai.requests[-1]
    assert (request.user_messages, request.assistant_messages) == (["In Pi", "Go on"], ["From Pi"])
    assert [item for item in request.context if item.get("type") == "reasoning"] == [reasoning]
    assert nbval(notebook.save(), thread, folder=tmp_path / "ci").returncode == 0


def test_forget_deletes_the_journal_and_what_the_server_stored(xai, open_notebook, home):
    notebook = open_notebook(XAIWS_STORE="1")
    notebook.run("%load_ext xaiws_jupyter", "load")
    notebook.run("%%grok\nOne", "a")
    stored = list(xai.stored)
    assert stored and journals(home)

    key, xai.api_key = xai.api_key, "another"
    assert "could not be deleted" in notebook.run("%grok forget --yes", "forget", fails=True).error
    xai.api_key = key
    notebook.run(id="forget")
    notebook.run("x = 1")

    assert (xai.deleted, journals(home)) == (stored, [])
    notebook.run("%%grok\nTwo")
    assert xai.requests[-1].user_messages == ["One", "Two"]
    notebook.cell("a").outputs = []
    notebook.save()
    notebook.restart()
    notebook.run(id="load")
    notebook.run(id="a")
    assert len(xai.requests) == 3


def test_journals_of_deleted_notebooks_are_shown_and_can_be_cleared(
    notebook, xai, open_notebook, home
):
    gone = open_notebook("gone.ipynb", XAIWS_STORE="1")
    gone.run("%load_ext xaiws_jupyter")
    gone.run("%%grok\nOne")
    gone.save().unlink()
    gone.kernel.kill()
    notebook.run("%%grok\nTwo")

    assert "1 journal with no notebook (0." in notebook.run("%grok status").stdout
    notebook.run("%grok forget --orphans --yes")

    assert (len(journals(home)), len(xai.deleted)) == (1, 1)
    assert "Orphans" not in notebook.run("%grok status").stdout
