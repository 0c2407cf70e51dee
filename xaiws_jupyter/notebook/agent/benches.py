"""The two places where the agent's cells go: the live page, or one cell offered at the end."""

import ast
import contextlib
import re
import textwrap
from collections.abc import Sequence
from typing import Any

from ...agent.variables import own_variables
from ...agent.workbench import Ran
from ...digests import nonce
from ...document.snapshot import CODE, Cell, make_cell
from ...prompt.values import Rendered
from ..cell_contents import read_cell, render_outputs
from ..kernel.capture import CapturedCell, Output
from ..kernel.page import Page
from ..kernel.workspace import Workspace
from .inner_cell import OutputLimit, run_inner_cell, terminal_outputs


class _KernelBench:
    """What both workbenches share: the kernel."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._shell, self._task = workspace, workspace.shell, workspace.run

    def variables(self) -> dict[str, Any]:
        return own_variables(self._shell.user_ns, self._shell.user_ns_hidden)

    def parse(self, source: str) -> ast.Module:
        try:
            return ast.parse(str(self._shell.transform_cell(source)))
        except (ValueError, RecursionError, MemoryError) as error:
            raise SyntaxError(str(error)) from None

    def refusal(self, source: str) -> str:
        if re.search(r"^\s*%%?grok\b", source, re.MULTILINE):
            return "A cell of yours cannot hold %%grok or %grok. Write Python."
        return ""

    def read(self, cell: Cell) -> Rendered:
        return read_cell(self._workspace, cell)

    @staticmethod
    def _outcome(captured: CapturedCell, error: BaseException | None, line: int) -> Ran:
        shown = [each for each in captured.outputs or () if "ename" not in each]
        return Ran(render_outputs(shown, truncated=captured.truncated), error, line)


class PageBench(_KernelBench):
    """Each step is a cell of the page, with its own outputs, count and records."""

    def __init__(self, workspace: Workspace, page: Page) -> None:
        super().__init__(workspace)
        self._page = page

    @property
    def cells(self) -> Sequence[Cell]:
        return self._page.provider.document.cells

    def refresh(self) -> None:
        self._page.ask()

    def insert(self, after: str, source: str, kind: str) -> str:
        cell = {"id": nonce(), "cell_type": kind, "source": source}
        self._edit("insert", after=after, cell=cell)
        return cell["id"]

    def replace(self, id: str, old: str, new: str) -> bool:
        return self._edit("replace", id=id, old=old, new=new)

    def remove(self, id: str, source: str) -> None:
        self._edit("remove", id=id, source=source)

    def run(self, id: str, source: str) -> Ran:
        workspace, limit = self._workspace, OutputLimit()

        def to_page(kind: str, content: Output) -> tuple[str, Output] | None:
            if admitted := limit.admit(kind, content):
                self._page.send_step(id, *admitted)
            return admitted

        count = None
        self._page.send_step(id, "begin", {})
        try:
            with workspace.hooks.inner_cell(id), workspace.capture.routed(to_page, sends=False):
                error, line, count = run_inner_cell(self._shell, source)
        finally:
            self._page.send_step(id, "end", {"count": count})
        return self._outcome(workspace.capture.cells[id], error, line)

    def report(self, id: str, changes: Sequence[str]) -> None:
        self._page.send_step(id, "changes", {"changes": changes})

    def _edit(self, type: str, **fields: object) -> bool:
        return self._page.ask(edit={"type": type, "task": self._task.id, **fields}).applied


class OneCellBench(_KernelBench):
    """Steps show in the task's own cell, and `offer` hands over those that succeeded.

    `drafts` has the cells that were added or edited. They outlast a run that is stopped.
    """

    def __init__(self, workspace: Workspace, drafts: dict[str, Cell]) -> None:
        super().__init__(workspace)
        self._drafts, document = drafts, workspace.document
        above = document.above(self._task.id)
        known = {cell.source.strip() for cell in document.cells}
        unsaved = [each for each in workspace.capture.earlier_sources if each.strip() not in known]
        self._above = {f"earlier-{n}": make_cell(f"earlier-{n}", s) for n, s in enumerate(unsaved)}
        self._above |= {cell.id: cell for cell in above}

    @property
    def cells(self) -> Sequence[Cell]:
        task = self._task.recorder.cell
        return list((self._above | {task.id: task} | self._drafts).values())

    def refresh(self) -> None:
        """Without the extension, the kernel cannot know of edits."""

    def refusal(self, source: str) -> str:
        if source.lstrip().startswith("%%") and not super().refusal(source):
            return "Your cells will be joined into one, so none can begin with %%. Write Python."
        return super().refusal(source)

    def insert(self, after: str, source: str, kind: str) -> str:
        cell = make_cell(nonce(), source, kind)
        self._drafts[cell.id] = cell
        return cell.id

    def replace(self, id: str, old: str, new: str) -> bool:
        self._drafts[id] = make_cell(id, new)
        return True

    def remove(self, id: str, source: str) -> None:
        del self._drafts[id]

    def run(self, id: str, source: str) -> Ran:
        workspace, capture = self._workspace, self._workspace.capture
        with contextlib.ExitStack() as stack:
            if workspace.has_kernel:
                stack.enter_context(capture.routed(OutputLimit().admit, sends=True))
                # A cell of the user's still shows its own outputs, whatever its edit prints.
                draft = nonce() if id in self._above else id
                captured = capture.begin(draft, source, self._task.request.id)
            else:
                captured = capture.cells[id] = stack.enter_context(terminal_outputs(source))
            error, line, _ = run_inner_cell(self._shell, source)
        return self._outcome(captured, error, line)

    def report(self, id: str, changes: Sequence[str]) -> None:
        if changes:
            print(f"[{'; '.join(changes)}]")

    def offer(self, failed: set[str]) -> None:
        """Offer the steps as one cell, apart from any that failed or that the notebook has."""
        present = [cell.source for cell in self._workspace.document.cells if not cell.grok]
        steps = [c for c in self.cells if c.id in self._drafts and c.id not in failed]
        pieces = [self._as_code(cell) for cell in steps]
        taken = next((n for n in range(len(pieces), 0, -1) if _joined(pieces[:n]) in present), 0)
        if pieces[taken:]:
            self._shell.set_next_input(_joined(pieces[taken:]))

    def _as_code(self, cell: Cell) -> str:
        if cell.kind != CODE:
            lines = cell.source.splitlines()  # Python also ends a comment at a carriage return.
            return textwrap.indent("\n".join(lines), "# ", lambda line: True)
        if edited := self._above.get(cell.id):
            first = edited.source.strip().splitlines()[0][:60]
            return f"# In the place of the cell above that begins: {first}\n{cell.source}"
        return cell.source


def _joined(pieces: Sequence[str]) -> str:
    return "\n\n".join(pieces)
