"""Live views for front ends that have no widgets."""

import sys
import time

from .blank_output import BLANK, BlankOutput
from .markdown import escape, safe_markdown, strip_controls
from .transcript import Change, Transcript
from .views import View
from .wording import describe_progress

MARKDOWN_CHARS_PER_S = 50_000


class MarkdownView(View):
    """Streams an answer by updating a Markdown output.

    Each update resends the whole text, so a long one is updated less often.
    """

    def __init__(self, blank: BlankOutput) -> None:
        self._blank = blank
        self._opened = False
        self._text: list[str] = []
        self._status = "Thinking"
        self._notices: list[str] = []
        self._next_at = 0.0

    def open(self) -> None:
        self._opened = True
        self.push({})

    def push(self, change: Change) -> None:
        self._text = [] if change.get("reset") else self._text
        self._text.append(change.get("text", ""))
        self._notices = change.get("notices", self._notices)
        if "progress" in change:
            self._status = describe_progress(**change["progress"])
        elif change.get("tools"):
            self._status = "{name}: {status}".format_map(change["tools"][-1])
        elif change.get("text"):
            self._status = "Answering"
        if self._opened and (change.get("notices") or time.monotonic() >= self._next_at):
            text = "".join(self._text)
            status = "<br>".join(map(escape, [*self._notices, self._status]))
            markdown = f"{safe_markdown(text)}\n\n<sub>{status}</sub>"
            self._blank.show(BLANK | {"text/markdown": markdown})
            self._next_at = time.monotonic() + len(text) / MARKDOWN_CHARS_PER_S

    def finish(self, transcript: Transcript) -> None:
        if self._opened:
            self._blank.show(BLANK)


class TerminalView(View):
    """What is printed cannot be taken back, so a new attempt starts on a new line."""

    def __init__(self) -> None:
        self._in_line = False
        self._notices = 0

    def push(self, change: Change) -> None:
        notices = change.get("notices", [])
        if change.get("reset") or notices[self._notices :]:
            self._end_line()
        for notice in notices[self._notices :]:
            sys.stderr.write(f"[{strip_controls(notice)}]\n")
            self._notices += 1
        if text := strip_controls(change.get("text", "")):
            print(text, end="", flush=True)
            self._in_line = not text.endswith("\n")

    def finish(self, transcript: Transcript) -> None:
        self.push(transcript.take() or {})
        self._end_line()

    def _end_line(self) -> None:
        if self._in_line:
            print()
        self._in_line = False
