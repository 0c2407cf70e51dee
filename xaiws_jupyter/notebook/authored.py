"""Which references in a Python string its author wrote.

A prompt is often built from data. A reference that came with the data would run as code, so one is
evaluated only where it stands among the same words as in a string of the user's own source.
"""

import functools
import re
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator
from types import FrameType
from typing import NamedTuple

from ..prompt.question import Resolver, Value, values_in
from .kernel.workspace import Workspace
from .literals import Literal, in_cells, in_code, in_file_of

NOT_WRITTEN = (
    "A $`...` in a prompt was sent as text, since it may have come from data. A reference is "
    "evaluated only if it is written in your code, with the words around it."
)
CONTEXT_CHARS = 24
_WINDOW_CHARS = 400
_CANDIDATE = re.compile(r"\$`(?=([^`]++)`)")
_TEMPLATE_FIELD = re.compile(r"[%$][\w().]*|[{}]")


class _Mention(NamedTuple):
    """What looks like a reference. The text around it has no spaces, as `dedent` changes them."""

    expression: str
    before: str
    after: str
    is_reference: bool
    """It is not in a fence, in maths or escaped."""
    whole: str = ""
    """What the whole prompt must be, for a string that may be a row of pasted data."""

    def is_repeated_by(self, other: "_Mention", prompt: str) -> bool:
        return (
            other.expression == self.expression
            and self.whole in ("", prompt)
            and other.before.endswith(self.before)
            and other.after.startswith(self.after)
            # A stray backtick in the data must not hide the author's reference.
            and (self.is_reference or other.is_reference)
        )


def resolver_at(workspace: Workspace, caller: FrameType) -> Resolver:
    run = workspace.run
    of_caller = values_in(ChainMap(caller.f_locals, caller.f_globals))
    # Under `series.map(ask)` the caller is a library, whose names are not the user's.
    in_notebook = caller.f_globals.get("__name__") == "__main__"
    of_cells = of_caller if in_notebook else values_in(workspace.namespace)

    @functools.cache
    def written() -> dict[_Mention, Callable[[str], Value]]:
        own_file, cells = in_file_of(caller.f_code), list(in_cells())
        known = {*own_file, *cells}
        listed = {text for text, _ in known if Literal(text, False) not in known}
        compiled = [Literal(text, text in listed) for text in in_code(caller.f_code)]
        near, far = _authored([*compiled, *own_file]), _authored(cells)
        # With no words around it, a reference from another cell would match any data.
        found = {each: of_cells for each in far if each.before or each.after}
        return found | dict.fromkeys(near, of_caller)

    def resolve(prompt: str) -> Iterator[str | Value]:
        done, unspaced = 0, "".join(prompt.split())
        for start, mention in _mentions(prompt, str):
            value_of = next(
                (of for it, of in written().items() if it.is_repeated_by(mention, unspaced)), None
            )
            if value_of:
                yield from (prompt[done:start], value_of(mention.expression))
                done = start + len(mention.expression) + 3
            elif mention.is_reference:
                run.tell(NOT_WRITTEN)
        yield prompt[done:]

    return resolve


def _mentions(text: str, mark_fields: Callable[[str], str]) -> Iterator[tuple[int, _Mention]]:
    from ..prompt.references import reference_spans

    starts = {start for start, _ in reference_spans(text)}
    for found in _CANDIDATE.finditer(text):
        start, end = found.start(), found.end(1) + 1
        sides = text[max(start - _WINDOW_CHARS, 0) : start], text[end : end + _WINDOW_CHARS]
        before, after = ("".join(mark_fields(side).split()) for side in sides)
        yield start, _Mention(found[1], before, after, start in starts)


def _authored(strings: Iterable[Literal]) -> Iterator[_Mention]:
    """The words around a reference count only as far as a field that a template would fill."""
    for text, listed in strings:
        for _, mention in _mentions(text, functools.partial(_TEMPLATE_FIELD.sub, "\0")):
            yield mention._replace(
                before=mention.before.rpartition("\0")[2][-CONTEXT_CHARS:],
                after=mention.after.partition("\0")[0][:CONTEXT_CHARS],
                whole="".join(text.split()) * listed,
            )
