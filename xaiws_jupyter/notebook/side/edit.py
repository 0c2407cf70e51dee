"""Edit with Grok: new text for a cell, or for some of its lines."""

import ast
import textwrap
from typing import ClassVar

from ...document.snapshot import CODE, tidy_prompt
from ...errors import XaiwsError
from ...prompt.flags import Flags
from ...prompt.options import resolve_options
from ...prompt.question import Question, Value, make_question, resolver_for
from ...prompt.secrets import MASK, Secrets
from ...prompt.values.rendered import Rendered, fenced, well_formed
from ..display.wording import preview
from ..kernel.workspace import Workspace
from .drafts import Draft, first_block

SYSTEM = (
    "You edit a cell of a Jupyter notebook. Change only what the instruction calls for, and keep "
    "the rest exactly as it is. Reply with the new text in one fenced block, and nothing else."
)


class Edit(Draft, kw_only=True):
    """`selected` is the text to rewrite: whole lines, between `before` and `after`."""

    label: ClassVar[str] = "(edits)"
    selected: str
    earlier: tuple[str, ...] = ()
    """The instructions that have made `selected` what it is, when an edit is refined."""

    def question(self, workspace: Workspace) -> Question:
        language = "python" if self.kind == CODE else self.kind
        whole = fenced(self.before + self.selected + self.after, language)
        told = [self.surroundings(workspace), f"The cell:{whole}"]
        if self.before or self.after:
            told.append(f"Rewrite only these lines of it:{fenced(self.selected, language)}")
        told += [f"Already done: {each}\n" for each in self.earlier]
        context = Value.of("the cell", Rendered((well_formed("".join(told)) + "\nInstruction:",)))
        options = resolve_options(Flags(system=SYSTEM), workspace.settings)
        prompt = tidy_prompt(well_formed(self.instruction))
        return make_question(prompt, options, resolver_for(workspace.namespace), [context])

    def so_far(self, text: str) -> str | None:
        block = first_block(text, may_nest="```" in self.selected)
        return self._fitted(block.text) if block else None

    def result(self, text: str, *, is_cut_short: bool) -> str:
        may_nest = "```" in self.selected
        block = first_block(text, may_nest=may_nest)
        # The cut may have fallen in remarks after the code, which is then whole.
        if (block and not block.is_closed) or (is_cut_short and (may_nest or not block)):
            raise XaiwsError("The answer was cut short, so it is not offered. Select fewer lines.")
        if not (block or (self.kind == CODE and _is_python(text))):
            said = f" It said: {preview(text, 400)}" * bool(text.strip())
            raise XaiwsError(f"The model offered no change.{said}")
        return self._with_secrets(self._fitted(block.text if block else text.strip("\n")))

    def _with_secrets(self, text: str) -> str:
        """Put back the lines whose secrets the model saw masked."""
        if MASK not in text or MASK in self.selected:
            return text
        lines, mask = self.selected.split("\n"), Secrets().mask
        for line in filter(None, map(str.strip, lines)):
            if MASK in (masked := mask(line)):
                text = text.replace(masked, line, 1)
        if MASK in text:
            raise XaiwsError("The edit would overwrite a secret. Select only the other lines.")
        return text

    def _fitted(self, text: str) -> str:
        """Return the new lines without any of the cell around them, and indented as the old."""
        if self.before.strip():
            text = text.removeprefix(self.before)
        if self.after.strip():
            text = text.removesuffix(self.after.rstrip())
        margins = [_margin(line) for line in self.selected.split("\n") if line.strip()]
        is_flush = not _margin(text.lstrip("\n"))
        return textwrap.indent(text, min(margins, key=len)) if margins and is_flush else text


def _margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _is_python(text: str) -> bool:
    """Say whether an answer with no fence is code. One word, such as "Sorry", is not."""
    try:
        ast.parse(textwrap.dedent(text))
    except (SyntaxError, ValueError, RecursionError):
        return False
    return "=" in text or "(" in text
