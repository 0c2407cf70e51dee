"""What the user of a cell sees when the server misbehaves."""

import threading

from xaiws_jupyter.testing import Fault, Reply

from support.talk import midway


def test_a_failure_is_a_few_lines_and_the_conversation_goes_on(xai, notebook):
    def failure(flags=""):
        error = notebook.run(f"%%grok {flags}\nDoomed", fails=True).error
        assert len(error.splitlines()) <= 3 and "Traceback" not in error
        return error

    notebook.run("%%grok\nOne")
    assert "Model not found: grok-9" in failure("-m grok-9")

    xai.will_answer(midway(Fault.frame("{")))
    assert "malformed frame" in failure()

    key, xai.api_key = xai.api_key, "another"
    assert "Incorrect API key" in failure()
    xai.api_key = key

    xai.stop()
    assert "Could not connect" in failure()
    xai.start()

    notebook.run("%%grok\nTwo")
    assert xai.requests[-1].user_messages == ["One", "Two"]


def test_recoveries_show_in_the_live_view_and_not_in_the_answer(xai, notebook):
    gate = threading.Event()
    xai.will_answer(Fault.drop(), midway(Fault.error("capacity")), Reply("Fine", gate=gate))

    result = notebook.send("%%grok\nHi")
    notebook.kernel.until(lambda: "Retry 1 of 3" in str(result.changes))
    gate.set()
    notebook.kernel.wait(result)

    assert "Reconnecting" in str(result.changes)
    assert result.text == "Fine" and "Abandoned" not in result.markdown
    assert "Retry" not in result.markdown
