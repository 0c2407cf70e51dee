"""`%%grok` from the first load to the lasting output."""

import json
import re
import subprocess
import sys
import threading

import pytest

from xaiws_jupyter.testing import Fault, Reply

WIDGET = "application/vnd.jupyter.widget-view+json"


def test_loading_is_silent_needs_no_key_and_leaves_no_file(xai, open_notebook, home):
    notebook = open_notebook(XAI_API_KEY=None)

    assert notebook.run("%load_ext xaiws_jupyter").outputs == []
    assert notebook.run("x = 1").outputs == []
    assert xai.http_calls == []
    assert not (home / "data" / "xaiws").exists()
    heavy = "{'httpx', 'ipywidgets', 'pandas', 'websockets'}"
    assert notebook.kernel.value(f"{heavy} & set(__import__('sys').modules)") == "set()"


def test_an_answer_streams_into_a_widget_and_leaves_one_static_output(notebook, xai):
    gate = threading.Event()
    xai.will_answer(Reply("Paris, of course.", thinking="Easy.", gate=gate, gate_after=-4))

    result = notebook.send("%%grok -o city\nCapital of France?")
    notebook.kernel.until(lambda: any(change["text"] for change in result.changes))
    assert WIDGET in result.outputs[0].data
    assert "".join(change["thinking"] for change in result.changes) == "Easy."
    gate.set()
    notebook.kernel.wait(result)

    slot, answer = result.outputs
    assert slot.data == {"text/plain": ""}
    assert answer.data["text/plain"] == "Paris, of course."
    assert re.fullmatch(
        r"<details><summary>Thinking</summary>\n\nEasy.\n\n</details>\n\nParis, of course.\n\n"
        r"<sub>xaiws-simulator · \d+ tokens? in, \d+ out · .*0.0001 · [-\d]+ [:\d]+ UTC</sub>",
        result.markdown,
    )
    assert "comm_close" in [message["msg_type"] for message in result.messages]
    assert notebook.kernel.value("city") == "'Paris, of course.'"


def test_headless_runs_and_replays_make_no_widget(notebook, xai):
    headless = notebook.kernel.run("%%grok\nHello", interactive=False, cellId="a")
    replayed = notebook.run("%%grok\nHello", "a")

    assert len(xai.requests) == 1
    assert headless.outputs == replayed.outputs
    assert not [m for m in headless.messages + replayed.messages if "comm" in m["msg_type"]]


def test_a_setting_streams_markdown_where_widgets_do_not_load(notebook, xai):
    gate = threading.Event()
    xai.will_answer(Reply("<b>Bold</b> claim", chunk=50, gate=gate, gate_after=-4))
    notebook.run("%config Grok.live_view = 'markdown'")

    result = notebook.send("%%grok\nHello")
    notebook.kernel.until(lambda: "claim" in (result.markdown or ""))
    assert "<b>" not in result.markdown
    gate.set()
    notebook.kernel.wait(result)

    assert result.outputs[0].data == {"text/plain": ""}
    assert (result.text, result.changes) == ("<b>Bold</b> claim", [])


def test_prompts_arrive_unchanged(notebook, xai):
    notebook.run("token = 'secret'; a = n = 3")
    for prompt in [
        '{"a": {"b": 1}}',
        r"\frac{n}{2} and \d{3}",
        'f"Bearer {token}" costs $token or ${token}',
        ">>> 1 + 1\n2\n... what?",
        "In [1]: x\n   ...: y",
        "    indented\n    twice",
        "!ls\n%pwd\nwhy?",
        "Accents é, 日本語, 🙂 and \u2028 too",
        "```\n$`token`\n```\nand $`a`$",
    ]:
        notebook.run(f"%%grok --no-history\n{prompt}")
        assert xai.requests[-1].user_messages == [prompt]


def test_a_variable_written_as_for_another_tool_stays_text_and_gets_a_note(notebook, xai):
    notebook.run("df = n = x = 'private'")
    note = "was sent. To send its value, write <code><span>&#36;</span>&#96;df&#96;<"
    for prompt in ["See $df", "See {df}.", "(${df})", "See $`df now", "$df.head() or $other"]:
        assert note in notebook.run(f"%%grok --no-history\n{prompt}").markdown
        assert xai.requests[-1].user_messages == [prompt]
    for prompt in [
        "$x$, $n + 1$, \\frac{n}{2}",
        "`{df}` ```\n$df\n```",
        "$5 {other}",
        "$`df`, $df",
    ]:
        assert "Only the name" not in notebook.run(f"%%grok --no-history\n{prompt}").markdown
    assert "Only the name" not in notebook.run("%%grok --raw\nRaw $df").markdown


def test_model_flags_apply_to_one_cell_and_keep_the_history(notebook, xai):
    notebook.run("token = 'secret'")
    notebook.run("%%grok\nOne")
    flags = "-m grok-4.3 --effort=low --temperature 0 --max-tokens 5"
    notebook.run(f'%%grok {flags} --system "Be {{token}} $token \\n #1"\nTwo')
    notebook.run("%%grok\nThree")

    _, flagged, plain = xai.requests
    assert {name: flagged.body[name] for name in flagged.body.keys() - plain.body.keys()} == {
        "reasoning": {"effort": "low"},
        "temperature": 0,
        "max_output_tokens": 16,
    }
    system = {"role": "system", "content": r"Be {token} $token \n #1"}
    assert (flagged.body["model"], flagged.body["input"][0]) == ("grok-4.3", system)
    assert flagged.user_messages == ["One", "Two"]
    assert (plain.body["model"], plain.user_messages) == ("grok-4.7", ["One", "Two", "Three"])
    assert system not in plain.body["input"]
    assert xai.connections == 1


def test_a_dry_run_shows_the_request_without_ciphertext_and_sends_nothing(notebook, xai):
    xai.will_answer(Reply("First answer", thinking="Hm."))
    notebook.run("%%grok\nOne")
    notebook.run("x = [1, 2]")

    shown = notebook.run("%%grok --dry-run --effort low\nTwo $`x`", "b").stdout
    assert len(xai.requests) == 1
    notebook.run("%%grok --effort low\nTwo $`x`", "b")

    body, sent = json.loads(shown.removesuffix("Nothing was sent.\n")), xai.requests[-1].body
    assert body.keys() == sent.keys() - {"type"}
    assert body["input"][-1] == sent["input"][-1] == {"role": "user", "content": "Two [1, 2]"}
    assert len(body["input"]) == len(sent["input"])
    assert sent["input"][1]["encrypted_content"] not in shown
    assert sent["input"][1]["id"] not in shown


def test_an_interrupt_keeps_the_partial_answer_and_leaves_no_turn(notebook, xai):
    gate = threading.Event()
    xai.will_answer(Reply("Early late", chunk=5, gate=gate, gate_after=5), "Next", "Again")
    result = notebook.send("%%grok -o answer\nTell a story", "story")
    notebook.kernel.until(lambda: any(change["text"] for change in result.changes))

    notebook.kernel.interrupt()
    notebook.kernel.wait(result)
    gate.set()

    assert result.reply["status"] == "error"
    assert result.error == "Stopped: The request was stopped. Run the cell to ask again."
    assert result.markdown.startswith("Early\n\n> **This answer is unfinished")
    assert result.records == []
    assert notebook.kernel.value("'answer' in globals()") == "False"
    assert notebook.run("%%grok\nSomething else").text == "Next"
    assert xai.requests[-1].user_messages == ["Something else"]
    assert notebook.run(id="story").text == "Again"


def test_an_answer_cut_short_or_missing_says_so(notebook, xai):
    xai.will_answer("word " * 100, Reply("", thinking="Only thoughts."))

    assert "Cut short by the token limit." in notebook.run("%%grok --max-tokens 16\nGo").markdown
    assert "The model gave no answer." in notebook.run("%%grok\nGo on").markdown


def test_bad_input_raises_a_few_lines_and_leaves_the_conversation_usable(notebook, xai):
    notebook.run("%%grok\nOne")
    xai.will_answer(Fault.frame("[not json"), Fault.error("moderation", envelope="message"))
    for source, expected in [
        ("%%grok\nMalformed", "malformed frame"),
        ("%%grok\nModerated", "Reword the prompt"),
        ("%%grok -m grok-99\nHi", "`%grok models` lists"),
        ("%%grok --efort low\nHi", "Did you mean `--effort`?"),
        ("%%grok --effort\nHi", "needs a value"),
        ("%%grok -m --web\nHi", "needs a value"),
        ("%%grok --web=no\nHi", "takes no value"),
        ("%%grok --temperature hot\nHi", "a number from 0 to 2"),
        ("%%grok -o 1x\nHi", "name of a variable"),
        ("%%grok --system 'open\nHi", "not closed"),
        ("%%grok what is this\nHi", "on the lines below"),
        ("%%grok -s a --no-history\nHi", "not both"),
        ("%%grok --tool missing\nHi", "`missing` is not defined"),
        ("%%grok\n\u00a0 \n", "blank"),
        ("%%grok\n" + "x" * (4 * 2**20 + 1), "over 4 MiB"),
        ("%%grok what is a good mpg?", "on the lines below"),
        ("%grok what is a good mpg?", "on the next line"),
        ("%%grok fix\nthis", "`%grok fix`, with one %"),
        ("%grok staus", "Did you mean `status`?"),
        ("%grok login xai-typed-key", "takes no argument"),
    ]:
        error = notebook.run(source, "bad", fails=True).error
        assert expected in error
        assert len(error.splitlines()) <= 3
        assert "xai-typed-key" not in error

    notebook.run("%%grok\nTwo")
    assert xai.requests[-1].user_messages == ["One", "Two"]


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        ({"XAI_API_KEY": None}, "Run `%grok login` or set XAI_API_KEY"),
        ({"XAI_API_KEY": "xai-wrong-key"}, "The key came from XAI_API_KEY"),
        ({"XAIWS_URL": "ws://127.0.0.1:9"}, "Could not connect to http://127.0.0.1:9"),
        ({"XAIWS_MODE": "repaly"}, "must be one of auto, replay, live"),
    ],
)
def test_a_bad_setup_loads_and_then_names_its_cause(xai, open_notebook, env, expected):
    notebook = open_notebook(**env)
    assert notebook.run("%load_ext xaiws_jupyter").outputs == []

    error = notebook.run("%%grok\nHi", fails=True).error

    assert expected in error
    assert "xai-wrong-key" not in error
    assert "Credential" in notebook.run("%grok status").stdout


def test_the_magic_works_nested_in_capture_and_after_a_reload(notebook, xai):
    notebook.run("%reload_ext xaiws_jupyter")
    notebook.run("%%capture kept\nget_ipython().run_cell_magic('grok', '-o a', 'One')")
    notebook.run("%%grok\nTwo")

    assert xai.requests[-1].user_messages == ["One", "Two"]
    assert "simulated" in notebook.kernel.value("a")


def test_terminal_ipython_streams_plain_text_and_obeys_no_escape(xai, folder):
    xai.will_answer("Red \x1b[31malert\x1b]0;title\x07", "Second")
    typed = "%load_ext xaiws_jupyter\n%%grok --raw\nOne\n\n\n%%grok\nTwo\n\n\nexit\n"

    shown = subprocess.run(
        [sys.executable, "-m", "IPython", "--simple-prompt", "--colors=nocolor", "--no-banner"],
        input=typed,
        cwd=folder,
        capture_output=True,
        text=True,
        check=True,
    ).stdout

    assert "Red [31malert]0;title\n[xaiws-simulator · " in shown
    assert "Second\n" in shown
    assert xai.requests[-1].user_messages == ["One", "Two"]
