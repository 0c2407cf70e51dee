"""A chat's conversation, with no widget: the turns that it inherits, and its own."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from ...conversation.model_call import NO_ANSWER
from ...digests import stamp_of
from ...document.history import Turn
from ...document.record import Record, make_record
from ...document.snapshot import tidy_prompt
from ...errors import ReplayMiss, XaiwsError
from ...prompt.flags import Flags, read_flags
from ...prompt.options import resolve_options
from ...prompt.question import Question, resolver_for
from ...recording import chats
from ...recording.cell_recorder import CellRecorder
from ..calls import Call, with_advice
from ..kernel.workspace import Workspace
from ..runner import Runner
from ..saved_output import saved_markdown
from . import attachments
from .attachments import Attachment
from .tools import execute_in_kernel
from .transcript import ChatTurn, transcript_markdown, transcript_output

NEVER_ASKS = "Replay mode never asks. Run `%config Grok.mode = 'auto'`, then retry."


class ChatThread:
    """The turns of the chat that `run`'s cell holds under `name`.

    `turns` is replaced rather than edited, so any thread may read it.
    """

    def __init__(self, workspace: Workspace, name: str, flags: Flags, run: CellRecorder) -> None:
        resolve_options(flags, workspace.settings)  # A bad tool fails the cell, not each message.
        self.workspace, self.name, self.flags, self.run = workspace, name, flags, run
        saved = chats.read_chat(run, name)
        workspace.recorder.report_problems(workspace.document)
        self.turns = ChatTurn.all_of(saved) if saved else []
        self.inherited = run.history(flags.session or "")
        self._inherits = True
        self.task_cells: set[str] = set()
        """The `--do` cells that its messages have become."""

    @property
    def is_placed(self) -> bool:
        """Whether the document says which cells lie above the chat."""
        return self.run.provider.document.get(self.run.cell.id) is not None

    def record(self) -> Record:
        """Return the record that holds the turns."""
        return make_record(
            self.run.cell.stamp,
            [turn.recording for turn in self.turns],
            chat=self.name,
            prompts=tuple(turn.prompt for turn in self.turns),
            images=tuple(turn.images for turn in self.turns),
            attached={turn.recording.id: turn.texts for turn in self.turns if turn.texts},
        )

    def saved(self) -> dict[str, Any]:
        """Return what the notebook keeps: the data and metadata of the chat's transcript."""
        record = self.record()
        markdown = saved_markdown(self.run, record.ids) or transcript_markdown(
            self.name, self.turns
        )
        return transcript_output(record, markdown)

    def catch_up(self) -> None:
        """Follow the settings, and the turns above as the page that is speaking shows them."""
        workspace, run = self.workspace, self.run
        workspace.refresh()
        if page := workspace.speaking_page():
            run.provider = page.provider
        run.provider.follow(workspace.recorder.file)
        if self._inherits and self.is_placed:
            session = self.flags.session or ""
            above = self._recorder().history(session) + run.own_turns.get(session, [])
            own = {turn.recording.link for turn in self.turns}  # A task is in both places.
            self.inherited = [turn for turn in above if turn.link not in own]

    def prepare(
        self, prompt: str, attached: Sequence[Attachment], model: str | None, effort: str | None
    ) -> tuple[Call, Question]:
        """Turn a message into a call. This evaluates its references."""
        workspace = self.workspace
        self.catch_up()
        if workspace.recorder.replaying:
            raise ReplayMiss(NEVER_ASKS)
        is_default = model == workspace.settings.model and self.flags.model is None
        picked = read_flags({"model": None if is_default else model, "effort": effort})
        flags = replace(self.flags, model=picked.model, effort=picked.effort, fresh=True)
        call = Call(workspace, flags, f"chat:{self.name}", self._recorder())
        call.context = attachments.as_context(attached)
        question = call.question(tidy_prompt(prompt), resolver_for(workspace.namespace))
        return call, with_advice(question, flags, workspace.namespace)

    def attached_to(self, turn: ChatTurn) -> list[Attachment]:
        """Return what went with a turn."""
        recorder = self.workspace.recorder
        return attachments.recover(recorder, turn.recording, turn.images, len(turn.texts))

    def ask(
        self,
        call: Call,
        question: Question,
        attached: Sequence[Attachment],
        kept: Sequence[ChatTurn],
        runner: Runner,
    ) -> list[ChatTurn]:
        """Answer after the turns `kept`, and return the turns as they would then be."""
        own = [Turn(each.recording.link, each.recording, each.prompt) for each in kept]
        execute = partial(execute_in_kernel, self.workspace.shell)
        _, (answer, recording) = call.answer(question, runner, self.inherited + own, execute)
        if NO_ANSWER in answer.notes:
            raise XaiwsError("The model gave no answer. Retry to ask again.")
        attachments.keep(self.workspace.recorder, recording, attached)
        texts = tuple(each.label for each in attached if each.label)
        return [*kept, ChatTurn(question.prompt, len(attached) - len(texts), recording, texts)]

    def keep(self, turns: list[ChatTurn]) -> None:
        """Make these the chat's turns."""
        self.turns = turns
        chats.write_chat(self.run, self.record())

    def clear(self) -> None:
        """Forget the chat's turns, and those from the cells above."""
        self.inherited, self._inherits = [], False
        self.keep([])

    def give_to_cell(self, turn: ChatTurn, cell: str, source: str) -> None:
        """Have a new cell with this id and text replay this very answer."""
        chats.give_to_cell(self.run, cell, make_record(stamp_of(source), [turn.recording]))

    def _recorder(self) -> CellRecorder:
        return CellRecorder(self.workspace.recorder, self.run.provider, self.run.cell)
