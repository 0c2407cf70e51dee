"""One call, the same whether a magic or `ask` made it."""

import contextlib
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from ..conversation.book.planner import Plan
from ..conversation.turn import Outcome
from ..errors import InputError
from ..events import Answer
from ..prompt.flags import Flags
from ..prompt.options import resolve_options
from ..prompt.question import Question, Resolver, Value, make_question
from .display.views import View, live_view
from .display.wording import count
from .kernel.workspace import Workspace
from .runner import Runner

_waiting = threading.local()


class Answered(NamedTuple):
    plan: Plan
    outcome: Outcome


def with_advice(question: Question, flags: Flags, namespace: Mapping[str, object]) -> Question:
    """For a prompt that a person typed."""
    if flags.raw or not ("$" in question.prompt or "{" in question.prompt):
        return question
    from .near_misses import near_misses

    return replace(question, advice=near_misses(question.prompt, namespace))


class Call:
    """Creating it checks the flags, and `question` checks the prompt. Neither sends anything."""

    def __init__(self, workspace: Workspace, flags: Flags, session: str | None) -> None:
        workspace.refresh()
        workspace.book.files.report_problems()
        self.workspace, self.run, self.session = workspace, workspace.run, session
        lab = self.run.request.lab
        self.flags = replace(flags, fresh=True) if lab and lab.fresh else flags
        settings = workspace.settings
        self.options = resolve_options(flags, settings, settings.in_notebook)
        self.context: Sequence[Value] = ()
        if flags.cells:
            from .cells_above import cells_above

            self.context = cells_above(workspace, self.run, flags.cells)

    def question(self, prompt: str, resolve: Resolver | None) -> Question:
        return make_question(
            prompt, self.options, None if self.flags.raw else resolve, self.context
        )

    def plan(self, question: Question) -> Plan:
        return self.workspace.book.plan(self.run.take, question, self.session, self.flags)

    def answer(self, question: Question, runner: Runner) -> Answered:
        with self.waiting():
            plan, book = self.plan(question), self.workspace.book
            runner.cautions = [] if plan.script.recording else list(self._cautions(plan))
            return Answered(
                plan, runner.wait(book.answer(self.run.take, plan, runner.emit, runner.execute))
            )

    def _cautions(self, plan: Plan) -> Iterator[str]:
        """They are shown while the request can be stopped, and are not recorded."""
        if plan.why_asked:
            yield plan.why_asked
        book = self.workspace.book
        with book.lock:
            cells = plan.session is not None and book.files.timeline.unanswered_above(
                plan.place.cell
            )
        if cells:
            yield f"Not run since it was written or edited: {count(cells, '%%grok cell')} above."

    @contextlib.contextmanager
    def waiting(self) -> Iterator[None]:
        """A tool may make calls of its own, but not in the conversation that is waiting for it."""
        outer: tuple[str | None, ...] = getattr(_waiting, "sessions", ())
        if self.session is not None and self.session in outer:
            raise InputError(
                "A tool cannot ask in the conversation that called it. Omit `session`."
            )
        _waiting.sessions = (*outer, self.session)
        try:
            yield
        finally:
            _waiting.sessions = outer

    def view(self) -> View:
        unseen = getattr(_waiting, "sessions", ()) or (self.run.slot and self.run.slot.is_diverted)
        return View() if unseen else live_view(self.workspace, self.run)

    def value_of(self, answer: Answer) -> Any:
        if not self.flags.code:
            return answer.value
        from .display.markdown import code_of

        return code_of(answer.text)

    def offer_code(self, answer: Answer) -> None:
        """Put the code in a new cell, which is not run. A replay inserts nothing, nor prose."""
        wanted = self.flags.code and self.run.on_stage and not answer.replayed
        if wanted and (code := self.value_of(answer).strip("\n")):
            shell, unfenced = self.workspace.shell, code.strip() == answer.text.strip()
            if not (unfenced and shell.check_complete(code)[0] == "invalid"):
                shell.set_next_input(code)

    def hold(self, plan: Plan, outcome: Outcome) -> None:
        """Keep an answer that no output shows. Its notes have no other place than stderr."""
        self.run.take.hold(plan, outcome)
        for note in outcome.answer.notes:
            self.run.tell(note)
