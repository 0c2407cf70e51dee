"""The kernel's side of the chat. tests/browser drives the page."""

import io
import shutil
import threading

import PIL.Image
import pytest

from xaiws_jupyter import Chat, InputError
from xaiws_jupyter.testing import Reply

from support.chat import ChatPage
from support.notebook import LOAD

TOOLS = """
import threading
def where():
    'Name the thread.'
    print('noise')
    display('more noise')
    return threading.current_thread().name
def leave():
    'Give up.'
    raise KeyboardInterrupt
"""


def png():
    file = io.BytesIO()
    PIL.Image.new("RGB", (32, 32), "red").save(file, "png")
    return file.getvalue()


def reopened(notebook, **env):
    notebook.restart(**env)
    notebook.run(id="load")
    return ChatPage(notebook)


def test_turns_outlast_a_killed_kernel_with_their_values_and_reasoning(notebook, xai):
    xai.will_answer(Reply("Even", thinking="It ends in 2."))
    ChatPage(notebook).ask("Is $`6 * 7` even?")

    chat = reopened(notebook)
    chat.ask("Sure?")

    assert chat.prompts == ["Is $`6 * 7` even?"]
    assert xai.requests[-1].user_messages == ["Is 42 even?", "Sure?"]
    assert any("encrypted_content" in item for item in xai.requests[-1].context)
    assert ChatPage(notebook, "%grok chat other", "other").prompts == []


def test_a_new_notebook_with_an_old_name_inherits_no_chat(notebook, open_notebook):
    ChatPage(notebook).ask("Private")
    notebook.save().unlink()

    new = open_notebook()
    new.run(LOAD, id="new-load")

    assert ChatPage(new, id="new-chat").prompts == []


def test_a_newer_file_wins_unless_it_only_lacks_the_last_turns(notebook):
    chat = ChatPage(notebook)
    chat.ask("Theirs")
    theirs = dict(chat.transcript)
    chat.ask("Mine", **{"from": 0})
    before_the_last = dict(chat.transcript)
    chat.ask("Last")

    chat.transcript.update(before_the_last)
    notebook.save()
    chat = reopened(notebook)
    assert chat.prompts == ["Mine", "Last"]

    chat.transcript.update(theirs)
    notebook.save()
    assert reopened(notebook).prompts == ["Theirs"]


def test_a_colleague_continues_from_the_transcript_and_evaluates_nothing(notebook, xai, home):
    xai.will_answer("Red")
    chat = ChatPage(notebook)
    chat.ask("Is $`'secret'.upper()` this?", [png()])
    assert "SECRET" not in notebook.save().read_text()
    notebook.kernel.kill()
    shutil.rmtree(home / "data")

    chat = reopened(notebook)

    assert "Attach them again" in chat.ask("Again", **{"from": 0})["error"]
    notices = chat.ask("Go on")["turn"]["answer"]["notices"]
    assert "placeholders" in notices[0]
    assert xai.requests[-1].assistant_messages == ["Red"]
    assert "SECRET" not in xai.requests[-1].user_messages[0]


def test_replay_mode_shows_the_saved_turns_alone_and_never_asks(notebook, xai):
    chat = ChatPage(notebook)
    chat.ask("Saved")
    notebook.save()
    chat.ask("Unsaved")

    chat = reopened(notebook, XAIWS_MODE="replay")

    assert chat.prompts == ["Saved"]
    assert "never asks" in chat.ask("More")["error"]
    assert len(xai.requests) == 2


def test_clear_lasts_and_ends_an_answer_on_its_way(notebook, xai):
    notebook.lab = True
    chat = ChatPage(notebook)
    chat.ask("Saved")
    notebook.save()
    xai.will_answer(Reply("Never seen", gate=threading.Event()))
    chat.start("Running")
    xai.wait_for_requests(2)

    chat.send("clear")

    assert chat.hear("state")["attempt"] is None
    chat.transcript.update(chat.hear("saved")["output"])
    assert reopened(notebook).prompts == []


def test_tools_run_on_the_main_thread_and_cannot_end_the_kernel(notebook, xai):
    notebook.run(TOOLS)
    chat = ChatPage(notebook, "%grok chat --tool where --tool leave")
    gate = threading.Event()
    xai.will_answer(Reply(calls=[("where", {})], gate=gate), "Done", Reply(calls=[("leave", {})]))

    chat.start("Where?")
    xai.wait_for_requests(1)
    notebook.run("pass")
    gate.set()
    chat.hear("finished")

    assert "MainThread" in xai.requests[-1].tool_results[0]
    assert "interrupted" in chat.ask("Leave")["error"]
    assert notebook.run("print('mine')").stdout == "mine\n"
    printed = [each for each in chat.heard if each["msg_type"] in ("stream", "display_data")]
    assert {each["parent_header"]["msg_type"] for each in printed} <= {"comm_msg"}


def test_an_inserted_cell_carries_the_flags_and_images_of_its_turn(notebook, xai):
    notebook.run(TOOLS)
    flags = """--system "It's "'"brief"' --temperature 0.5 --max-tokens 99 --tool where --web"""
    xai.will_answer("Red")
    ChatPage(notebook, f"%grok chat {flags} -s side").ask("\n  Colour?\n", [png()], effort="high")
    chat = ChatPage(notebook, None)

    made = chat.request("insert", index=0)

    assert notebook.run(made["source"], id=made["cell"]).text == "Red"
    assert len(xai.requests) == 1
    notebook.run("%%grok -s side\nSure?")
    assert xai.requests[-1].images == [png()]
    assert "options have changed" in ChatPage(notebook).request("insert", index=0)["error"]


def test_a_second_page_and_bad_messages_get_errors_and_spoil_nothing(notebook, xai):
    gate = threading.Event()
    xai.will_answer(Reply("Slow", gate=gate))
    chat = ChatPage(notebook)
    assert "blank" in chat.ask(" ")["error"]
    assert "image" in chat.ask("What?", [b"not an image"])["error"]
    assert "no longer" in chat.ask("What?", **{"from": 3})["error"]
    assert "no longer" in chat.request("insert", index=3)["error"]
    assert xai.requests == []
    chat.start("First")

    assert "Another page" in chat.ask("Second")["error"]

    gate.set()
    assert chat.hear("finished")["turn"]["prompt"] == "First"


def test_a_headless_run_makes_no_widget_and_shows_no_address(notebook):
    result = notebook.kernel.run("import xaiws_jupyter\nxaiws_jupyter.Chat()", interactive=False)

    assert [each for each in result.messages if each["msg_type"].startswith("comm")] == []
    assert [each.data["text/plain"] for each in result.outputs] == ["Grok chat · 0 turns", ""]
    assert notebook.kernel.value("repr(_)") == '''"Chat('chat')"'''


def test_a_front_end_that_cannot_write_outputs_gets_a_display_update(notebook):
    chat = ChatPage(notebook)
    chat.ask("Hello")

    chat.send("display")
    chat.sync()

    (update,) = [m["content"] for m in chat.heard if m["msg_type"] == "update_display_data"]
    assert chat.result.displays[update["transient"]["display_id"]] is chat.transcript
    assert "Hello" in update["data"]["text/markdown"]


def test_bad_arguments_fail_the_cell_and_leave_the_open_chat_working(notebook):
    chat = ChatPage(notebook, "from xaiws_jupyter import Chat\nChat()")
    for call, said in {
        "Chat(modle='x')": "Did you mean `model`",
        "Chat(schema=int)": "not a flag here",
        "Chat(3)": "one line of text",
        "Chat('a'), Chat('a')": "Use another name",
    }.items():
        error = notebook.run(call, fails=True)
        assert said in error.error
        assert not error.stderr
    assert chat.ask("Still there?")["type"] == "finished"


def test_outside_a_notebook_it_says_what_to_use():
    with pytest.raises(InputError, match="needs a notebook"):
        Chat()
