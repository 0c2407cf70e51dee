"""`%grok` subcommands that are not about recordings, and tab completion."""

import json
import os
import re

from xaiws_jupyter import Grok


def test_help_lists_every_flag_and_subcommand_and_each_completes(notebook):
    shown = notebook.run("%grok help").stdout
    complete = notebook.kernel.complete

    assert set(complete("%%grok -")) == set(
        re.findall(r"(?<= )--?[a-z-]+", shown.split("%grok COMMAND")[0])
    )
    assert set(complete("%grok ")) == set(re.findall(r"^  ([a-z]+) ", shown, re.MULTILINE))
    assert len(complete("%grok ")) == 14
    assert complete("%%grok --web --ef") == ["--effort"]
    assert complete("%%grok --effort l") == ["low"]
    assert complete("%%grok -m grok-4.7") == ["grok-4.7"]
    assert complete("%grok forget --") == ["--orphans", "--yes"]
    notebook.run("def look_up(): pass")
    assert "look_up" in complete("%%grok --tool look")


def test_status_shows_each_setting_with_its_source_and_never_the_key(notebook, xai):
    notebook.run("%config Grok.effort = 'low'")
    notebook.run("%%grok\nHi")

    shown = notebook.run("%grok status").stdout

    for row in [
        "Credential +XAI_API_KEY",
        "Conversation default +socket open, not stored, no checkpoint",
        f"Notebook +{re.escape(str(notebook.path))}",
        r"Journal +.*\.sqlite \([\d.]+ MB\)",
        "effort +low +traitlets",
        f"url +{xai.url} +XAIWS_URL",
        "model +grok-4.7 +default",
        *(f"{name} .*" for name in Grok.declared()),
    ]:
        assert re.search(f"^{row}$", shown, re.MULTILINE), row
    assert xai.api_key not in shown


def test_history_lists_the_turns_above_as_they_were_written(notebook, xai):
    xai.will_answer("Paris", "Aside", "Below")
    notebook.run("country = 'France'")
    notebook.run("%%grok\nCapital of $`country`?")
    notebook.run("%%grok -s other\nElsewhere")
    notebook.run("%%grok\nLater", "later")
    notebook.write("%grok history", "list", before="later")
    notebook.save()

    assert notebook.run(id="list").stdout == (
        "1 turn above this cell.\n\n1. Capital of $`country`?\n   Paris\n"
    )
    assert "Aside" in notebook.run("%grok history -s other").stdout


def test_login_saves_a_hidden_key_for_its_owner_only(xai, open_notebook, home):
    notebook = open_notebook(XAI_API_KEY=None)
    notebook.run("%load_ext xaiws_jupyter")
    assert "headless" in notebook.kernel.run("%grok login", interactive=False, fails=True).error

    result = notebook.send("%grok login")
    assert notebook.kernel.client.get_stdin_msg(timeout=60)["content"]["password"] is True
    notebook.kernel.client.input(f" {xai.api_key}\n")
    notebook.kernel.wait(result)

    assert xai.api_key not in json.dumps(result.outputs)
    if os.name == "posix":
        assert (home / "data" / "xaiws" / "keys.json").stat().st_mode & 0o077 == 0
    notebook.restart()
    notebook.run("%load_ext xaiws_jupyter")
    assert "simulated" in notebook.run("%%grok\nHi").text
