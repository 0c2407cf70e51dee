"""Asks for text that the user may take into a cell. It is paid for, but never recorded.

What the user accepts stands in the notebook as source, so there is nothing to replay.
"""

import re
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import msgspec
from msgspec import Struct

from ...agent.variables import outline, own_variables
from ...conversation.state import Run
from ...conversation.turn import Past, Script, run_turn
from ...document.snapshot import CODE
from ...errors import ReplayMiss
from ...prompt.question import Question
from ...prompt.values.rendered import fenced, well_formed
from ..chat.messages import explain
from ..chat.thread import NEVER_ASKS
from ..display.transcript import Change
from ..display.views import View
from ..kernel.aside import in_background, when_readable
from ..kernel.workspace import Workspace
from ..runner import Runner

MAX_ABOVE_CHARS = 12_000
MAX_OUTLINE_CHARS = 6_000
Send = Callable[[dict[str, Any]], None]
_OPENING = re.compile(r"^(`{3,})[^`\n]*\n", re.MULTILINE)


class Draft(Struct, kw_only=True):
    """A page's request about one cell, whose text it gives in parts."""

    label: ClassVar[str]
    """Stands for these requests in `%grok cost`."""
    kind: str = CODE
    before: str = ""
    after: str = ""
    above: list[str] = []
    """The code of the cells above."""
    variables: bool = False
    """Whether to send the outline of variables."""
    instruction: str = ""

    def question(self, workspace: Workspace) -> Question:
        """Return what to ask."""
        raise NotImplementedError

    def so_far(self, text: str) -> str | None:
        """Return what the page shows of an answer that is still growing."""
        return None

    def result(self, text: str, *, is_cut_short: bool) -> str:
        """Return the text to offer, from the whole answer."""
        raise NotImplementedError

    def surroundings(self, workspace: Workspace) -> str:
        """Describe the nearest cells above, and the variables."""
        above = well_formed("\n\n".join(self.above))
        if len(above) > MAX_ABOVE_CHARS:
            above = above[-MAX_ABOVE_CHARS:].partition("\n")[2]
        told = f"The code of the cells above:{fenced(above, 'python')}\n" * bool(above.strip())
        shell = workspace.shell
        if self.variables and (own := own_variables(shell.user_ns, shell.user_ns_hidden)):
            named = set(re.findall(r"\w+", self.before + self.after + self.instruction))
            lines = outline(own, first=named)[:MAX_OUTLINE_CHARS]
            told += f"The variables:{fenced(well_formed(lines))}\n"
        return told


class Block(NamedTuple):
    """The content of a fenced block."""

    text: str
    is_closed: bool


def first_block(answer: str, *, may_nest: bool = False) -> Block | None:
    """Return an answer's first fenced block. With `may_nest`, it runs to the last fence."""
    answer = answer.replace("\r\n", "\n")
    if not (opening := _OPENING.search(answer)):
        return None
    body = answer[opening.end() - 1 :]
    closings = list(re.finditer(rf"\n{opening[1]}`*[ \t]*$", body, re.MULTILINE))
    if not closings:
        return Block(re.sub(r"\n`*\Z", "", body)[1:], is_closed=False)
    return Block(body[1 : closings[-1 if may_nest else 0].start()], is_closed=True)


class _Request(View):
    def __init__(self, workspace: Workspace, id: str, draft: Draft, send: Send) -> None:
        self._workspace, self._id, self._draft, self._send = workspace, id, draft, send
        self.runner = Runner(self)
        self._shown: str | None = None

    def push(self, change: Change) -> None:
        text = self._draft.so_far(self.runner.transcript.text)
        if text is not None and text != self._shown:
            self._shown = text
            self._send({"type": "draft", "text": text})

    def prepare(self) -> None:
        if self._id not in _running:
            return
        try:
            self._workspace.refresh()
            if self._workspace.recorder.replaying:
                raise ReplayMiss(NEVER_ASKS)
            in_background(self._ask, self._draft.question(self._workspace))
        except (Exception, KeyboardInterrupt) as error:  # The page waits, whatever went wrong.
            self._end({"type": "failed", "error": explain(error)})

    def _ask(self, question: Question) -> None:
        workspace, runner, label = self._workspace, self.runner, self._draft.label
        workspace.callers[label] = label
        conversation = workspace.recorder.conversations.get(None)
        run = Run(conversation, question.options, runner.emit, label)

        async def work() -> Any:
            async with conversation.turn():
                script = Script("", question.sent("", ""))
                return await run_turn(run, question, script, Past(), runner.execute)

        try:
            answer = runner.wait(work()).recording.as_answer()
            is_cut_short = any(note.startswith("Cut short") for note in answer.notes)
            text = self._draft.result(answer.text, is_cut_short=is_cut_short)
            self._end({"type": "done", "text": text, "cost_usd": answer.usage.cost_usd})
        except (Exception, KeyboardInterrupt) as error:
            self._end({"type": "failed", "error": explain(error)})
        workspace.send_status()

    def _end(self, message: dict[str, Any]) -> None:
        if _running.pop(self._id, None):
            self._send(message)


_running: dict[str, _Request] = {}


def start(
    workspace: Workspace, id: str, kind: type[Draft], message: dict[str, Any], send: Send
) -> None:
    """Begin a request. `send` gets its `draft`s, and then `done` or `failed`."""
    draft = msgspec.convert(message, kind)
    _running[id] = request = _Request(workspace, id, draft, send)
    when_readable(workspace.shell, draft.instruction, request.prepare)


def cancel(id: str) -> None:
    """End a request, of which the page then hears no more."""
    if request := _running.pop(id, None):
        request.runner.stop()
