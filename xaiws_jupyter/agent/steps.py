"""The agent's five tools, and the rules that end a task early."""

import contextlib
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePath
from types import ModuleType

from ..digests import stamp_of
from ..document.snapshot import CODE, Cell
from ..errors import InputError
from ..events import ToolCall
from ..prompt.flags import suggest
from ..prompt.normalise import describe_error
from ..prompt.secrets import MASK, Secrets
from ..prompt.tools.calls import Execute, Result
from ..prompt.tools.functions import BadCall, Tool
from ..prompt.values import Rendered, render, well_formed
from .approval import Approve, Proposal, visible
from .briefing import GO_ON, Listed, brief
from .effects import Effects
from .names import Names, names_in, words_in
from .order import RunOrder
from .variables import outline
from .work import Work, Written
from .workbench import Ran, Workbench

MAX_CODE_CHARS = 50_000
SAME_ERRORS = 3
MAX_PROBLEMS = 6
_NOT_RUN = "Not run, because the call before it failed or was skipped. Call again if it is needed."
_NEXT = "\nIf this answers the task, reply in words now. If not, compute what is missing."
_MEND = (
    "Mend that before you finish: use edit_cell so that each cell makes what it needs, or to run "
    "cells again in order."
)


class Halt(BaseException):
    """Ends a task from inside a tool, where an ordinary error would only go to the model."""

    def __init__(self, reason: str, *, by_user: bool) -> None:
        super().__init__(reason)
        self.by_user = by_user


class Agent:
    """One run of a task. Its tools run on the thread that owns the kernel.

    The docstrings of the five tools are what the model reads.
    """

    def __init__(
        self,
        bench: Workbench,
        approve: Approve | None,
        work: Work,
        task: str,
        *,
        clean_markdown: Callable[[str], str],
        save: Callable[[], None],
    ) -> None:
        """`task` is the id of the cell to work below. With no `approve`, every step runs."""
        self._bench, self._approve, self._work, self._task = bench, approve, work, task
        self._clean_markdown, self._save = clean_markdown, save
        cells, trail = bench.cells, work.trail
        place = next((n for n, cell in enumerate(cells) if cell.id == task), len(cells))
        self._own = [cell for cell in cells[place:] if cell.id in trail.cells]
        self._above = [c for c in cells[:place] if c.source.strip() and not c.grok]
        self._ids = [cell.id for cell in (*self._above, *self._own)]
        self._last = self._own[-1].id if self._own else task
        self._seen: dict[str, str] = {}
        """The source of each cell as the model last read or wrote it."""
        self._goes_on = trail.unfinished
        self._inherited = {cell.id for cell in self._own}
        order = work.order if self._goes_on else None
        self._order = work.order = order or RunOrder([*cells[:place], *self._own], self._names)
        self._is_sound = not self._own
        """Whether the cells above the last are known to survive Restart and Run All."""
        self._errors: Counter[str] = Counter()
        self._just_ran = ""
        self._skipped = False
        self._steps = 0

    @property
    def tools(self) -> list[Callable[..., object]]:
        return [self.run_cell, self.edit_cell, self.inspect, self.read_cell, self.add_markdown]

    def briefing(self) -> Rendered:
        """Return what goes before the prompt: the sources, the outline and any earlier work."""
        listed = [Listed(self._number(cell.id), cell) for cell in self._above]
        listed += [Listed(self._number(cell.id), cell, self._state_of(cell)) for cell in self._own]
        text, shown = brief(listed, self._bench.variables())
        self._seen = {cell.id: cell.source for cell in shown}
        return Rendered((f"{text}\n{GO_ON}" if self._own else text,))

    def run_cell(self, code: str) -> Rendered:
        """Add a Python cell to the notebook, run it, and get its output."""
        code = self._checked(code)
        cells = {cell.id: cell for cell in self._bench.cells}
        if self._just_ran in cells and cells[self._just_ran].source == code:
            raise BadCall("That code has just run. Do not call it again. Reply in words now.")
        twins = (c for c in self._own if c.id in self._inherited and c.source == code)
        if (twin := next(twins, None)) and twin.id in cells:
            self._inherited.remove(twin.id)
            if self._goes_on and self._order.has_run(cells[twin.id]):
                said = f"Cell {self._number(twin.id)} has run this already. It was not run again.\n"
                return Rendered((said, *self._bench.read(cells[twin.id]).parts))
            return self._change(twin.id, twin.source, code)
        failed = self._failed_attempt(cells)
        title = "Replace the failed cell, and run it?" if failed else "Run this new cell?"
        return self._when_approved(
            Proposal(title, failed.id, code, failed.source)
            if failed
            else Proposal(title, self._last, code),
            lambda code: (
                failed.id
                if failed and self._bench.replace(failed.id, failed.source, code)
                else self._add(code, CODE)
            ),
        )

    def edit_cell(self, cell: int, code: str) -> Rendered:
        """Replace the whole code of an existing cell, given by its number, and run it."""
        self._bench.refresh()
        found = self._find(cell)
        if found.kind != CODE or found.grok:
            raise BadCall(f"Cell {cell} is not Python, so it cannot be edited.")
        if found.id not in self._seen:
            raise BadCall(f"You have not seen cell {cell}. Call read_cell first.")
        if found.source != self._seen[found.id]:
            raise self._changed(found.id)
        if Secrets().mask(found.source) != found.source:
            raise BadCall(f"Cell {cell} holds a secret, so it cannot be edited. Use run_cell.")
        return self._change(found.id, found.source, self._checked(code))

    def inspect(self, name: str) -> Rendered:
        """Describe one variable: a table's statistics and some rows, or any other value."""
        variables = self._bench.variables()
        if not name.isidentifier():
            raise BadCall("inspect takes the name of a variable. For an expression, use run_cell.")
        if name not in variables:
            advice = suggest(name[:80], list(variables)[:200]) if variables else ""
            raise BadCall(f"There is no variable `{name[:80]}`. {advice}")
        value = variables[name]
        try:  # The user did not name the file, so a path is not read.
            return render(value.as_posix() if isinstance(value, PurePath) else value)
        except InputError as error:
            raise BadCall(f"{outline({name: value})}\nIts value cannot be shown. {error}") from None

    def read_cell(self, cell: int) -> Rendered:
        """Get the source and the outputs of a cell, given by its number."""
        self._bench.refresh()
        found = self._find(cell)
        self._seen[found.id] = found.source
        shown = self._bench.read(found)
        return shown._replace(parts=(*shown.parts, "\nTo compute something, call run_cell."))

    def add_markdown(self, text: str) -> str:
        """Add a Markdown cell, such as a heading or an explanation."""
        if not text.strip() or len(text) > MAX_CODE_CHARS:
            raise BadCall(f"The text must have between 1 and {MAX_CODE_CHARS:,} characters.")
        text = self._clean_markdown(well_formed(text)).strip()
        twin = next((cell.id for cell in self._own if cell.source == text), None)
        return f"It is cell {self._number(twin or self._add(text, 'markdown'))}."

    def guard(self, execute: Execute, max_steps: int) -> Execute:
        """Return a way to run the model's calls one by one, which halts a task that is stuck."""

        async def guarded(tools: Mapping[str, Tool], calls: Sequence[ToolCall]) -> list[Result]:
            results: list[Result] = []
            self._skipped = False
            for call in calls:
                if self._skipped or any(each.failed for each in results):
                    results.append(Result([_NOT_RUN], failed=True))
                    continue
                if self._steps >= max_steps:
                    reason = f"Grok reached the limit of {max_steps} steps, Grok.max_steps."
                    raise Halt(reason, by_user=False)
                self._steps += 1
                results += await execute(tools, [call])
                if results[-1].failed:
                    self._count_error(str(results[-1].parts[0]))
            return results

        return guarded

    def finish(self) -> list[str]:
        """Remove an attempt that was never repaired, and return what the user should know."""
        bench, trail = self._bench, self._work.trail
        bench.refresh()
        if failed := self._failed_attempt({cell.id: cell for cell in bench.cells}):
            bench.remove(failed.id, failed.source)
            del trail.cells[failed.id]
        trail.unfinished = False
        self._save()
        notes = ["Grok's last cell failed, and was removed."] * bool(failed)
        if not failed and all(each.kind != CODE for each in trail.cells.values()):
            notes.append("Grok ran no code for this answer.")
        if problems := self._review(self._quoted):
            notes.append(f"Restart and Run All may give other results: {'; '.join(problems)}.")
        return notes

    def _checked(self, code: str) -> str:
        """Return the code as it will be shown and run, or tell the model what is wrong with it."""
        code = visible(code).strip("\n").rstrip()
        if not code or len(code) > MAX_CODE_CHARS:
            raise BadCall(f"The code must have between 1 and {MAX_CODE_CHARS:,} characters.")
        if MASK in code:
            raise BadCall(f"{MASK} stands for a secret. Use the variable that holds it.")
        if refusal := self._bench.refusal(code):
            raise BadCall(refusal)
        try:
            self._bench.parse(code)
        except SyntaxError as error:
            line = f"line {error.lineno}: {(error.text or '').strip()}"
            raise BadCall(f"SyntaxError: {error.msg}, in {line}\nNothing was run.") from None
        return code

    def _change(self, id: str, old: str, code: str) -> Rendered:
        def put(code: str) -> str:
            if not self._bench.replace(id, old, code):
                raise self._changed(id)
            self._work.trail.cells.setdefault(id, Written(0, was=old))
            return id

        title = "Run this cell again?" if code == old else "Change this cell, and run it?"
        return self._when_approved(Proposal(title, id, code, old), put)

    def _when_approved(self, proposal: Proposal, put: Callable[[str], str]) -> Rendered:
        """Ask, then have `put` write the code into a cell, and run that."""
        code = proposal.code
        if self._approve:
            verdict = self._approve(proposal)
            if verdict.choice == "stop":
                raise Halt("You stopped Grok.", by_user=True)
            if (
                verdict.choice == "skip"
                or not (code if verdict.code is None else verdict.code).strip()
            ):
                self._skipped = True
                words = verdict.words and f" They say: {well_formed(verdict.words)}"
                return Rendered((f"The user skipped this step, so nothing was run.{words}",))
            if verdict.choice == "all":
                self._approve = None
            code = visible(verdict.code).strip("\n").rstrip() if verdict.code else code
        edited = f"The user changed your code to:\n{code}\n\n" * (code != proposal.code)
        return self._run(put(code), code, edited)

    def _add(self, source: str, kind: str) -> str:
        self._last = id = self._bench.insert(self._last, source, kind)
        self._ids.append(id)
        self._seen[id] = source
        self._work.trail.cells[id] = Written(stamp_of(source), kind)
        self._work.trail.unfinished = True
        self._save()
        return id

    def _run(self, id: str, code: str, preface: str) -> Rendered:
        written, number = self._work.trail.cells[id], self._number(id)
        self._seen[id], written.stamp, written.failed = code, stamp_of(code), False
        self._just_ran, self._work.trail.unfinished = "", True
        self._save()
        effects, names = Effects(code, self._bench.variables()), self._names(code)
        ran = self._bench.run(id, code)
        effects.settle(self._bench.variables(), self._names(code, ran.line) if ran.error else names)
        written.failed, changes = ran.error is not None, effects.describe()
        self._work.note(effects)
        self._order.add(id, code, effects, failed=written.failed)
        if written.failed:
            self._save()
        self._is_sound &= id == self._last
        self._bench.report(id, changes)
        if isinstance(ran.error, KeyboardInterrupt):
            raise Halt("You interrupted a cell.", by_user=True)
        changed = f"\nVariables: {'; '.join(changes)}" * bool(changes)
        if ran.error:
            raise BadCall(self._describe_failure(number, code, ran, f"{changed}\n{preface}"))
        self._just_ran = id
        problems = self._review(self._numbered, only=id if self._is_sound else None)
        self._is_sound = not problems
        warning = f"\nThis may not survive Restart and Run All: {'; '.join(problems)}. {_MEND}"
        output = ran.output.parts or ("It showed nothing.",)
        after = changed + (warning if problems else _NEXT * bool(ran.output.parts))
        return Rendered((f"{preface}Cell {number} ran.\n", *output, after), ran.output.note)

    def _describe_failure(self, number: int, code: str, ran: Ran, rest: str) -> str:
        """Begin with the error itself, by which `guard` knows it again."""
        assert ran.error
        line = "".join(code.split("\n")[ran.line - 1 : ran.line]).strip()
        variables = self._bench.variables()
        named = {name: variables[name] for name in words_in(code) & variables.keys()}
        named = {name: each for name, each in named.items() if type(each) is not ModuleType}
        printed = "".join(part for part in ran.output.parts if isinstance(part, str))
        return (
            f"{describe_error(ran.error)}\nCell {number} failed{line and f' at: {line}'}\n{printed}"
            f"{rest.strip()}\n{outline(named or variables)}\n"
            "The same code would fail again. Change it, and call run_cell with all of it."
        )

    def _count_error(self, text: str) -> None:
        error = text.removeprefix("Error: ").partition("\nCell ")[0].partition("\nNothing was")[0]
        self._errors[error] += 1
        if self._errors[error] >= SAME_ERRORS:
            reason = f"Grok met the same error three times: {' '.join(error.split())[:300]}"
            raise Halt(reason, by_user=False)

    def _review(self, called: Callable[[str], str], only: str | None = None) -> list[str]:
        """Return why the cells that the agent wrote may not run from the top as they ran here."""
        cells, written, problems = self._bench.cells, self._work.trail.cells, list[str]()
        for place, cell in enumerate(cells):
            if cell.id == only or (only is None and cell.id in written):
                if written[cell.id].fails(cell):
                    problems.append(f"{called(cell.id)} failed when it last ran")
                problems += self._order.problems(cells[:place], cell, called)
        return problems[:MAX_PROBLEMS]

    def _failed_attempt(self, cells: Mapping[str, Cell]) -> Cell | None:
        """Return the last code cell that the agent added, if it failed and is still unedited."""
        for id, written in reversed(self._work.trail.cells.items()):
            if written.was is None and written.kind == CODE and id in cells:
                return cells[id] if written.fails(cells[id]) else None
        return None

    def _state_of(self, cell: Cell) -> str:
        if cell.kind != CODE:
            return "yours"
        if self._work.trail.cells[cell.id].fails(cell):
            return "yours, did not finish"
        return "yours, has run" if self._order.has_run(cell) else "yours, may need to run again"

    def _names(self, source: str, before_line: int | None = None) -> Names:
        with contextlib.suppress(SyntaxError, RecursionError):
            return names_in(self._bench.parse(source), before_line)
        return Names()

    def _find(self, number: int) -> Cell:
        if not 1 <= number <= len(self._ids):
            known = f"The cells are 1 to {len(self._ids)}. " * bool(self._ids)
            raise BadCall(f"There is no cell {number}. {known}To add one, use run_cell.")
        found = next((c for c in self._bench.cells if c.id == self._ids[number - 1]), None)
        if found is None:
            raise BadCall(f"The user has deleted cell {number}.")
        return found

    def _changed(self, id: str) -> BadCall:
        return BadCall(
            f"The user has changed {self._numbered(id)} since you read it, so your edit was "
            "refused. Call read_cell to see it."
        )

    def _number(self, id: str) -> int:
        if id not in self._ids:
            self._ids.append(id)
        return self._ids.index(id) + 1

    def _numbered(self, id: str) -> str:
        return f"cell {self._number(id)}"

    def _quoted(self, id: str) -> str:
        """Name a cell for the user, who sees no numbers."""
        source = next((cell.source for cell in self._bench.cells if cell.id == id), None)
        if source is None:
            return "a deleted cell"
        first = Secrets().mask(source).strip().partition("\n")[0]
        return f"the cell “{first[:40]}{'…' * (len(first) > 40)}”"
