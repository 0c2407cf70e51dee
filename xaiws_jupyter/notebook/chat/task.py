"""A message sent with Do. It becomes a `%%grok --do` cell, whose finding is the chat's answer."""

import shlex
from collections.abc import Callable, Sequence
from typing import Any

from ...conversation.record import Recording
from ...digests import stamp_of
from ...document.snapshot import tidy_prompt
from ...errors import InputError, ReplayMiss, XaiwsError
from ...prompt.question import check_prompt
from ...prompt.references import reference_spans
from ...prompt.values.rendered import clip, fenced
from ..magic_line import OPTIONS
from .attachments import Attachment
from .thread import NEVER_ASKS, ChatThread
from .transcript import ChatTurn

MAX_QUOTED_CHARS = 4_000
NO_IMAGES = "Do takes no images. Remove them: Grok can look at the plots of cells by itself."


def task_source(
    thread: ChatThread,
    prompt: str,
    attached: Sequence[Attachment],
    last: ChatTurn | None,
    picked: dict[str, object],
) -> str:
    """Return the cell for a message. It quotes the turn before, which "do that" may mean."""
    check_prompt(prompt)
    thread.catch_up()
    flags, settings = thread.flags, thread.workspace.settings
    if thread.workspace.recorder.replaying:
        raise ReplayMiss(NEVER_ASKS)
    if not all(each.label for each in attached):
        raise InputError(NO_IMAGES)
    quoted = [(str(each.label), each.text) for each in attached]
    if last and "do" not in last.recording.sent.options:  # A task's cell is a turn already.
        answer = last.recording.calls[-1].text
        quoted[:0] = ("I asked in the chat", last.prompt), ("You answered", answer)
    quotes = "".join(f"{name}:{fenced(clip(text, MAX_QUOTED_CHARS)[0])}\n" for name, text in quoted)
    options = {name: getattr(flags, name) for name in ("system", "temperature", "max_tokens")}
    options |= picked | {"session": flags.session or None}
    words = ["--do", *["--raw"] * flags.raw]
    for name, value in options.items():
        if value is not None and not (name == "model" and value == settings.model):
            words += OPTIONS[name].spellings[-1], str(value)
    line = shlex.join(words)
    # Only what the user has just typed may be evaluated, and fences keep the rest as text.
    if "\n" in line or any(reference_spans(quotes)):
        raise InputError("This cannot be written as a cell. Write a `%%grok --do` cell yourself.")
    return f"%%grok {line}\n{quotes}{tidy_prompt(prompt)}"


class Watch:
    """Tells when a cell with this text begins to run, and then its finding or its error."""

    def __init__(
        self,
        thread: ChatThread,
        source: str,
        began: Callable[[], None],
        ended: Callable[[Recording | BaseException], None],
    ) -> None:
        self._thread, self._stamp = thread, stamp_of(source)
        self._began, self._ended = began, ended
        self._info: Any = None
        self._cell = ""
        self._events = {"pre_run_cell": self._before, "post_run_cell": self._after}
        for event, hook in self._events.items():
            thread.workspace.shell.events.register(event, hook)

    def cancel(self) -> None:
        """Tell no more."""
        events, self._events = self._events, {}
        for event, hook in events.items():
            self._thread.workspace.shell.events.unregister(event, hook)

    def _before(self, info: Any) -> None:
        if self._info is None and stamp_of(info.raw_cell) == self._stamp:
            self._info, self._cell = info, self._thread.workspace.run.id
            self._thread.task_cells.add(self._cell)
            self._began()

    def _after(self, result: Any) -> None:
        if not result or result.info is not self._info:  # The agent's steps are cells too.
            return
        self.cancel()
        cell = self._thread.workspace.document.get(self._cell)
        found = [each.answers[0] for each in (cell.records if cell else ()) if each.shown]
        error = result.error_before_exec or result.error_in_exec
        self._ended(error or (found[0] if found else XaiwsError("The cell gave no finding.")))
