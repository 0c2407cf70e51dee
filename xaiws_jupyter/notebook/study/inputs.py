"""What `ask_each` is given, as numbered rows: finished prompts, or a template over a table."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from typing import Any, NamedTuple

from ...conversation.record import Recording
from ...errors import InputError
from ...prompt.question import Question, Resolver
from ...prompt.table import Table, is_missing
from ...prompt.template import Template
from ...prompt.values.registry import is_a
from ..calls import Call


class Rows(NamedTuple):
    """The rows of a batch. A question is made when it is needed and not kept, to save memory."""

    given: Any
    """The user's object, whose shape the results take."""
    length: int
    question: Callable[[int], Question]
    gaps: Mapping[int, str]
    """What each row lacks that cannot be asked: a prompt, or a column."""
    template: str | None = None
    notices: Sequence[str] = ()
    """Shown only while the batch runs, when it can still be stopped."""
    numbers: Sequence[int] | None = None
    """Tells equal rows apart, where these are only a part of a batch."""
    example: Recording | None = None
    """An answer from the other parts, whose model these rows keep to."""

    @property
    def present(self) -> list[int]:
        """The rows that can be asked."""
        return [row for row in range(self.length) if row not in self.gaps]

    @property
    def index(self) -> Any:
        """The pandas index, if the input has one."""
        return self.given.index if is_a(self.given, "pandas", "Series", "DataFrame") else None


def rows_of_prompts(call: Call, given: Any, resolve: Resolver) -> Rows:
    """Read a list or Series of prompts. Their references are checked before any request."""
    is_other = hasattr(type(given), "columns") or isinstance(given, Mapping | Set | str | bytes)
    if is_other or not isinstance(given, Iterable):
        raise InputError(
            f"ask_each takes a list or Series of prompts, not a {type(given).__name__}. "
            'Or give it a template and its rows: ask_each("Is $`text` kind?", frame).'
        )
    prompts = [each.as_py() if is_a(each, "pyarrow", "Scalar") else each for each in given]
    texts = [prompt for prompt in prompts if isinstance(prompt, str)]
    for text in texts:
        if "$`" in text:
            deque(resolve(text), 0)
    notices = []
    # One prompt many times over is plainly meant as sampling.
    if call.session is None and (distinct := len(set(texts))) not in (1, len(texts)):
        notices.append(
            f"Only {distinct:,} of the {len(texts):,} prompts differ. Each repeat is asked anew."
        )
    gaps = {row: "a prompt" for row, prompt in enumerate(prompts) if is_missing(prompt)}
    return Rows(
        given, len(prompts), lambda row: call.question(prompts[row], resolve), gaps, None, notices
    )


def rows_of_table(call: Call, given: Any, table: Table, template: Template) -> Rows:
    """Pair a template with the columns that it names."""
    columns = {name: column for name, column in table.columns if name in template.columns}
    gaps = {
        row: f"`{name}`"
        for name, column in reversed(columns.items())
        for row in range(table.length)
        if is_missing(column(row))
    }

    def question(row: int) -> Question:
        return call.question(template.text, template.resolver(columns, row, call.options.secrets))

    return Rows(given, table.length, question, gaps, template.text)
