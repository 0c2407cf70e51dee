"""A chat's conversation, with no widget: the turns that it inherits, and its own."""

from binascii import a2b_base64
from collections.abc import Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from ...digests import stamp_of
from ...document.history import Turn
from ...document.record import Record, make_record
from ...document.snapshot import tidy_prompt
from ...errors import InputError, ReplayMiss
from ...prompt.flags import Flags, read_flags
from ...prompt.options import resolve_options
from ...prompt.question import Question, Value, resolver_for
from ...prompt.values.images import render_image_bytes
from ...recording import chats
from ...recording.cell_recorder import CellRecorder
from ..calls import Call, with_advice
from ..kernel.workspace import Workspace
from ..runner import Runner
from ..saved_output import saved_markdown
from .as_cell import cell_source
from .tools import execute_in_kernel
from .transcript import ChatTurn, transcript_markdown, transcript_output

NEVER_ASKS = "Replay mode never asks. Run `%config Grok.mode = 'auto'`, then retry."


class ChatThread:
    """`turns` is replaced rather than edited, so any thread may read it."""

    def __init__(self, workspace: Workspace, name: str, flags: Flags) -> None:
        workspace.refresh()
        resolve_options(flags, workspace.settings)  # A bad tool fails the cell, not each message.
        self.workspace, self.name, self.flags = workspace, name, flags
        self._run = workspace.run.recorder
        saved = chats.read_chat(self._run, name)
        workspace.recorder.report_problems(workspace.document)
        self.turns = (
            list(map(ChatTurn, saved.prompts, saved.images, saved.answers)) if saved else []
        )
        self.inherited = self._run.history(flags.session or "")
        self._inherits = True
        self._run.records.shown.append(self._record())

    def transcript(self) -> dict[str, Any]:
        """Return the data and metadata of the output that shows the chat."""
        record = self._record()
        markdown = saved_markdown(self._run, record.ids) or transcript_markdown(
            self.name, self.turns
        )
        return transcript_output(record, markdown)

    def prepare(
        self, prompt: str, images: Sequence[bytes], model: str, effort: str | None
    ) -> tuple[Call, Question]:
        """Turn a message into a call. It evaluates references, so the kernel's thread runs it."""
        workspace, provider = self.workspace, self._run.provider
        workspace.refresh()
        if workspace.recorder.replaying:
            raise ReplayMiss(NEVER_ASKS)
        is_default = model == workspace.settings.model and self.flags.model is None
        picked = read_flags({"model": None if is_default else model, "effort": effort})
        flags = replace(self.flags, model=picked.model, effort=picked.effort, fresh=True)
        recorder = CellRecorder(workspace.recorder, provider, self._run.cell)
        call = Call(workspace, flags, f"chat:{self.name}", recorder)
        call.context = [
            Value.of(f"image {n}", render_image_bytes(data)) for n, data in enumerate(images, 1)
        ]
        question = call.question(tidy_prompt(prompt), resolver_for(workspace.namespace))
        provider.follow(workspace.recorder.file)
        if self._inherits and provider.document.get(self._run.cell.id):
            session = flags.session or ""
            self.inherited = recorder.history(session) + self._run.own_turns.get(session, [])
        return call, with_advice(question, flags, workspace.namespace)

    def images_of(self, turn: ChatTurn) -> list[bytes]:
        """Return what was attached to a turn, which comes first among its message's images."""
        if not turn.images:
            return []
        segments = self.workspace.recorder.journal.segments(turn.recording.link)
        parts = segments[0][0].content["content"] if segments else ()
        urls = [part["image_url"] for part in parts if "image_url" in part][: turn.images]
        if len(urls) < turn.images:
            raise InputError("This turn's images are not on this machine. Attach them again.")
        return [a2b_base64(url.partition(",")[2]) for url in urls]

    def ask(self, call: Call, question: Question, index: int, runner: Runner) -> list[ChatTurn]:
        """Answer as turn `index`, and return the turns as they would then be."""
        kept = self.turns[:index]
        own = [Turn(each.recording.link, each.recording, each.prompt) for each in kept]
        execute = partial(execute_in_kernel, self.workspace.shell)
        _, answered = call.answer(question, runner, self.inherited + own, execute)
        return [*kept, ChatTurn(question.prompt, len(call.context), answered.recording)]

    def keep(self, turns: list[ChatTurn]) -> None:
        """Make these the chat's turns."""
        self.turns = turns
        chats.write_chat(self._run, self._record())

    def clear(self) -> None:
        self.inherited, self._inherits = [], False
        self.keep([])

    def as_cell(self, turn: ChatTurn, cell: str) -> str:
        """Return the source for a new cell, which will replay this very answer."""
        self.workspace.refresh()
        source = cell_source(self.workspace, self.flags, turn)
        chats.give_to_cell(self._run, cell, make_record(stamp_of(source), [turn.recording]))
        return source

    def _record(self) -> Record:
        return make_record(
            self._run.cell.stamp,
            [turn.recording for turn in self.turns],
            chat=self.name,
            prompts=tuple(turn.prompt for turn in self.turns),
            images=tuple(turn.images for turn in self.turns),
        )
