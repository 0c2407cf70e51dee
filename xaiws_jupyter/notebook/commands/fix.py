"""`%grok fix`: sends a failed cell, and offers its correction."""

import re
from collections.abc import Collection
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from ...agent.approval import visible
from ...document.snapshot import CODE, Cell
from ...errors import InputError
from ...events import Answer
from ...prompt.question import Value, resolver_for
from ...prompt.secrets import Secrets
from ...prompt.values import Rendered
from ..answers import show_answer
from ..calls import Call
from ..cell_contents import saved_outputs
from ..kernel.failures import FIX_REQUEST, describe_saved_failure
from ..kernel.hooks import NOT_PYTHON
from ..kernel.workspace import Workspace
from ..magic_line import OPTIONS, Line, parse_line, spellings_of
from ..outlines import variables_named_in


class _Failure(NamedTuple):
    """A failure as it is sent, and its cell if the document has that."""

    text: str
    cell: Cell | None


def parse_hint(line: str, allowed: Collection[str]) -> Line:
    """Read the flags before and after a hint. The hint stays as typed, with dashes and quotes."""
    value = r"""(?:"[^"]*"|'[^']*'|\S)+"""
    known = "|".join(
        re.escape(spelling) + rf"(?:=|\s+){value}" * bool(OPTIONS[name].takes)
        for spelling, name in spellings_of(allowed).items()
    )
    flag = rf"(?:{known})(?!\S)"
    # A word with two dashes before the hint is a flag too, so that a mistyped one is refused.
    before = re.match(rf"(?:\s*(?:{flag}|--[a-zA-Z]\S*))*+\s*", line)
    assert before
    hint = line[before.end() :]
    after = re.search(rf"(?:\s+{flag})++\s*$", hint)
    parsed = parse_line(before[0] + (after[0] if after else ""), allowed, takes_text=True)
    hint = hint[: after.start()] if after else hint.rstrip()
    return Line(parsed.given, [*parsed.words, *[hint] * bool(hint)])


def fix(workspace: Workspace, line: Line) -> None:
    """Ask for a correction of the cell above if it failed, or else of the one that failed last."""
    flags = replace(line.flags(workspace.namespace), code=True)
    call = Call(workspace, flags, flags.session)
    failure = _find_failure(workspace)
    if failure is None:
        return print("No cell has failed in this kernel, so there is nothing to fix.")
    source = failure.cell.source if failure.cell else failure.text
    sent = Rendered((failure.text + variables_named_in(workspace, source),))
    # Only the failure keys the call, since the variables differ with what else has run.
    key = Value.of("the failed cell", Rendered((failure.text,))).digest
    call.context = [*call.context, Value.of("the failed cell", sent)._replace(digest=key)]
    prompt = " ".join([FIX_REQUEST, *line.words])
    question = call.question(prompt, resolver_for(workspace.namespace))
    offer = partial(_offer, call, failure.cell)
    return show_answer(call, question, line.given.get("output"), offer)


def _find_failure(workspace: Workspace) -> _Failure | None:
    failures, document = workspace.failures, workspace.document
    above = next(reversed(document.above(workspace.run.id)), None)
    if above and failures.get(above.id) == NOT_PYTHON:
        raise InputError("The cell above is a %%grok cell, not Python. Its error says what to do.")
    if above and above.id in failures:
        return _Failure(failures[above.id], above)
    earlier = workspace.capture.earlier_failure
    if above and earlier and f"\n{above.source.strip()}\n" in earlier:
        return _Failure(earlier, above)
    if above and (saved := _saved_failure(workspace, above)):
        return _Failure(saved, above)
    known = (_Failure(failures[id], document.get(id)) for id in reversed(failures))
    last = next((each for each in known if each.text and each.cell), None)
    return last or (_Failure(earlier, None) if earlier else None)


def _saved_failure(workspace: Workspace, cell: Cell) -> str | None:
    """Return the error that the file has for a cell which has not run in this kernel."""
    if cell.kind != CODE or cell.grok or cell.is_blank or cell.id in workspace.capture.cells:
        return None
    errors = [each for each in saved_outputs(workspace, cell) if "ename" in each]
    return describe_saved_failure(cell.source, errors[-1]) if errors else None


def _offer(call: Call, failed: Cell | None, answer: Answer) -> None:
    """Show the correction as a change to its cell, or else see that the next cell holds it."""
    run, code = call.run, call.code_to_offer(answer)
    if not (code and run.request.interactive):
        return
    if failed:  # The model saw the cell with its secrets masked.
        lines, secrets = failed.source.split("\n"), Secrets()
        unmasked = {secrets.mask(line): line for line in lines}
        code = "\n".join(unmasked.get(line, line) for line in code.split("\n"))
    code, below = visible(code), call.workspace.document.below(run.id)[:1]
    if run.page and failed:
        run.page.offer_fix(failed.id, run.id, failed.source, code)
    elif [cell.source.strip() for cell in below] != [code.strip()]:
        call.workspace.add_cell(code)
