"""Which references in a Python string its author wrote.

A prompt is often built from data. A reference that came with the data would run as code, so only
one that stands in the user's own source is evaluated.
"""

from collections import ChainMap
from collections.abc import Iterator
from types import CodeType, FrameType

from ..conversation.book.cells import read_grok_cell
from ..conversation.question import Resolver, Value, resolver_for
from .workspace import Workspace

NOT_WRITTEN = (
    "A $`...` reference in a prompt is not written in your code, so it was sent as text. "
    "References that come from data are never evaluated."
)


def resolver_at(workspace: Workspace, caller: FrameType) -> Resolver:
    resolve, run = resolver_for(ChainMap(caller.f_locals, caller.f_globals)), workspace.run
    sources: list[str] = []

    def resolve_if_written(expression: str) -> Value | None:
        if not sources:
            cells = [cell.source for cell in list(workspace.capture.cells.values())]
            written = [*_strings(caller.f_code), *(s for s in cells if not read_grok_cell(s))]
            sources.append("\0".join(text for text in written if "$`" in text))
        if f"$`{expression}`" in sources[0]:
            return resolve(expression)
        run.tell(NOT_WRITTEN)
        return None

    return resolve_if_written


def _strings(constant: object) -> Iterator[str]:
    if isinstance(constant, str):
        yield constant
    elif isinstance(constant, CodeType | tuple):
        for each in constant.co_consts if isinstance(constant, CodeType) else constant:
            yield from _strings(each)
