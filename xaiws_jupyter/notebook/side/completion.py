"""Inline completion: the text that may come next at the cursor."""

from typing import Any, ClassVar

from ...document.snapshot import CODE
from ...policy.models import MODELS
from ...prompt.options import Options
from ...prompt.question import Question, make_question
from ...prompt.values.rendered import fenced, well_formed
from ..kernel.workspace import Workspace
from .drafts import MAX_ABOVE_CHARS, Draft, first_block

MAX_TOKENS = 160
CURSOR = "<|cursor|>"
SYSTEM = (
    f"You complete a cell of a Jupyter notebook at {CURSOR}. Reply with one fenced block, and "
    "nothing else. In it, repeat the cursor's line up to the cursor, then go on to the end of the "
    "statement or short block. Do not repeat what follows the cursor."
)


class Completion(Draft, kw_only=True):
    """The cursor stands between `before` and `after`."""

    label: ClassVar[str] = "(completions)"

    def question(self, workspace: Workspace) -> Question:
        model = workspace.settings.completion_model
        fields: dict[str, Any] = {"max_output_tokens": MAX_TOKENS, "temperature": 0}
        if model in MODELS and "none" in MODELS[model].efforts:
            fields["reasoning"] = {"effort": "none"}
        cell = self.before[-MAX_ABOVE_CHARS:] + CURSOR + self.after[: MAX_ABOVE_CHARS // 4]
        block = fenced(well_formed(cell), "python" if self.kind == CODE else self.kind)
        prompt = f"{self.surroundings(workspace)}The cell:{block}"
        return make_question(prompt, Options(model, SYSTEM, fields))

    def result(self, text: str, *, is_cut_short: bool) -> str:
        block = first_block(text)
        text = (block.text if block else text).replace(CURSOR, "")
        if is_cut_short and not (block and block.is_closed):
            text = text.rpartition("\n")[0]  # Its last line is unfinished.
        return _without_ending(_without_beginning(text, self.before).rstrip(), self.after)


def _without_beginning(text: str, before: str) -> str:
    """Drop what the answer repeats of the lines that end at the cursor."""
    lines = before.split("\n")
    for start in range(max(len(lines) - 200, 0), len(lines)):
        typed = "\n".join(lines[start:]).lstrip()
        if text.lstrip().startswith(typed):
            return text.lstrip().removeprefix(typed)
    return text


def _without_ending(text: str, after: str) -> str:
    """Drop what the answer repeats of the text after the cursor."""
    lines = after.split("\n")
    for end in range(min(len(lines), 200), 0, -1):
        there = "\n".join(lines[:end]).rstrip()
        rest = text.removesuffix(there)
        # In `f(|)`, the answer `g(x)` ends with a bracket of its own.
        if there and rest != text and sum(map(rest.count, "([{")) <= sum(map(rest.count, ")]}")):
            return rest
    return text
