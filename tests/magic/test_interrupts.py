"""An interrupt may land anywhere, not only in the wait for an answer."""

import threading

from xaiws_jupyter.testing import Reply

ARM = """
import signal, sys

def arm(left):
    '''Interrupt at the nth time that this thread enters or leaves a function of the runner.'''
    def count(frame, event, _):
        nonlocal left
        files = "runner.py", "loop.py", "views.py", "slot.py"
        if event in ("call", "return") and frame.f_code.co_filename.endswith(files):
            left -= 1
            if not left:
                sys.setprofile(None)
                signal.raise_signal(signal.SIGINT)
    sys.setprofile(count)
"""


def test_an_interrupt_at_any_step_ends_the_request_and_frees_the_conversation(notebook, xai):
    never = threading.Event()
    held = Reply("Early, then never", gate=never, gate_after=5)
    xai.responder = lambda request: held if request.user_messages[-1] == "Held" else "Fine"
    notebook.run(ARM)
    notebook.run("%%grok\nFirst")
    for step in range(1, 60):
        notebook.run(
            f"arm({step}); get_ipython().run_cell_magic('grok', '', 'Held')", "held", fails=True
        )

        assert notebook.run(f"%%grok\nNext {step}", "next").text == "Fine"
        assert ["First", f"Next {step}"] in [each.user_messages for each in xai.requests]
