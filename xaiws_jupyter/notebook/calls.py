"""One call, the same whether a magic, `ask`, a batch or the chat made it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from ..agent.approval import visible
from ..conversation import reentry
from ..conversation.record import Recording
from ..conversation.spending import BUDGET
from ..document.history import Turn
from ..errors import InputError, ReplayMiss
from ..events import Answer
from ..prompt.code_answer import final_code
from ..prompt.flags import Flags
from ..prompt.options import resolve_options
from ..prompt.question import Question, Resolver, Value, make_question
from ..prompt.tools.calls import Execute
from ..recording.cell_recorder import CellRecorder, Plan
from .display.views import View, live_view
from .kernel.workspace import Workspace
from .runner import Runner

NO_RECORDING = (
    "Replay mode never asks, and outside a notebook there is nothing to replay.\nPut the calls "
    "inside `with xaiws_jupyter.recording(path):`, with a notebook's export or a file recorded "
    "in `auto` mode."
)


class Answered(NamedTuple):
    """A finished call: as the user gets it, and as it is recorded."""

    answer: Answer
    recording: Recording


def with_advice(question: Question, flags: Flags, namespace: Mapping[str, object]) -> Question:
    """Add notes on what looks like a mistyped reference, to a prompt that a person typed."""
    if flags.raw or not ("$" in question.prompt or "{" in question.prompt):
        return question
    from .near_misses import near_misses

    return replace(question, advice=near_misses(question.prompt, namespace))


class Call:
    """Creating it checks the flags, and `question` checks the prompt. Neither sends anything."""

    def __init__(
        self,
        workspace: Workspace,
        flags: Flags,
        session: str | None,
        recorder: CellRecorder | None = None,
    ) -> None:
        """The call belongs to the running cell, unless it has a `recorder` of its own."""
        workspace.refresh()
        self.workspace, self.run, self.session = workspace, workspace.run, session
        self.recorder = recorder or self.run.recorder
        workspace.callers[self.recorder.cell.id] = self.recorder.cell.source
        lab = self.run.request.lab
        self.flags = replace(flags, fresh=True) if lab and lab.fresh else flags
        settings = workspace.settings
        self.options = resolve_options(flags, settings, settings.in_notebook)
        self.context: Sequence[Value] = ()
        self._unresolved: InputError | None = None
        if flags.cells:
            from .cells_above import cells_above

            self.context = cells_above(workspace, self.run, flags.cells)
        if flags.vars:
            from .outlines import all_variables

            self.context = [*self.context, all_variables(workspace, self.run)]

    def question(self, prompt: str, resolve: Resolver | None) -> Question:
        """Fill in the prompt's references. A pinned answer can do without them."""
        try:
            return make_question(
                prompt, self.options, None if self.flags.raw else resolve, self.context
            )
        except InputError as error:
            if not self.flags.pin or self.flags.dry_run:
                raise
            question, self._unresolved = make_question(prompt, self.options), error
            return question

    def look_up(
        self, question: Question, history: Sequence[Turn] | None = None, repeat: int | None = None
    ) -> Plan:
        """Find the call's history, unless that is given, and any answer that fits."""
        unresolved, self._unresolved = self._unresolved, None
        turns = self.recorder.history(self.session) if history is None else history
        try:
            plan = self.recorder.look_up(
                question,
                self.session,
                turns,
                fresh=self.flags.fresh,
                pin=self.flags.pin,
                repeat=repeat,
            )
        except ReplayMiss as miss:
            is_script = not (self.workspace.shell or self.recorder.recorder.export)
            raise unresolved or (ReplayMiss(NO_RECORDING) if is_script else miss) from None
        if unresolved and not (plan.script.recordings and plan.script.pinned):
            raise unresolved
        return plan

    def answer(
        self,
        question: Question,
        runner: Runner,
        history: Sequence[Turn] | None = None,
        execute: Execute | None = None,
    ) -> tuple[Plan, Answered]:
        """Replay or ask, and wait for the answer."""
        reentry.refuse(self.session)
        plan = self.look_up(question, history)
        return plan, self.carry_out(plan, runner, execute)

    def carry_out(self, plan: Plan, runner: Runner, execute: Execute | None = None) -> Answered:
        """Wait for a call that was looked up. By default, tools run on this thread."""
        recorder = self.recorder
        if not plan.script.recordings:
            BUDGET.open()
            runner.warnings = recorder.warnings_before_asking(plan)
        with reentry.waiting(self.session):
            outcome = runner.wait(recorder.answer(plan, runner.emit, execute or runner.execute)())
            return Answered(recorder.accept(plan, outcome), outcome.recording)

    def view(self) -> View:
        """Return the live view, which shows nothing for a call inside a tool or under capture."""
        in_tool = reentry.is_nested() and not self.run.is_inner
        unseen = in_tool or (self.run.blank and self.run.blank.is_diverted)
        return View() if unseen else live_view(self.workspace, self.run)

    def value_of(self, answer: Answer) -> Any:
        """Return what the caller gets: the text, the schema's object, or the code."""
        if not self.flags.code:
            return answer.value
        if (code := final_code(answer.text)) is not None:
            return code
        from .display.markdown import code_of

        return code_of(answer.text)

    def code_to_offer(self, answer: Answer) -> str:
        """Return the code that may go into a cell: not prose, nor several blocks joined."""
        if not (self.flags.code and self.run.on_stage):
            return ""
        code, fences = str(self.value_of(answer)).strip("\n"), answer.text.count("```")
        if final_code(answer.text) is not None or fences == 2:
            return code
        return "" if fences or self.workspace.shell.check_complete(code)[0] == "invalid" else code

    def offer_code(self, answer: Answer) -> None:
        """Put the code in a new cell, which is not run. A replay inserts nothing."""
        if not answer.replayed and (code := self.code_to_offer(answer)):
            self.workspace.add_cell(visible(code))

    def hold(self, plan: Plan, answered: Answered) -> None:
        """Keep an answer that no output shows. Its notes have no other place than stderr."""
        self.recorder.hold(plan, answered.recording)
        for note in answered.answer.notes:
            self.run.tell(note)
