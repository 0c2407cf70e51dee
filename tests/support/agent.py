"""Scripts for the agent, and a user who answers its questions."""

from queue import Empty

from xaiws_jupyter.testing import Reply

from .kernel import TIMEOUT_S, checked


def call(tool, said="", **arguments):
    return Reply(said, calls=[(tool, arguments)])


def run_cell(code, said=""):
    return call("run_cell", said, code=code)


def next_question(kernel, result):
    """Return the next request for input, or None once the cell has ended."""
    client = kernel.client
    for _ in range(TIMEOUT_S * 50):
        try:
            return client.get_stdin_msg(timeout=0.02)["content"]["prompt"]
        except Empty:
            kernel.until(lambda: not client.iopub_channel.msg_ready())
            if any(each["content"] == {"execution_state": "idle"} for each in result.messages):
                return None
    raise TimeoutError


def do(notebook, source, *answers, id="task", fails=False):
    """Run a cell, and type these answers. It must ask for exactly as many."""
    result = notebook.send(source, id)
    for answer in answers:
        assert next_question(notebook.kernel, result), result.error
        notebook.kernel.client.input(answer)
    assert next_question(notebook.kernel, result) is None
    return checked(notebook.kernel.wait(result), fails)
