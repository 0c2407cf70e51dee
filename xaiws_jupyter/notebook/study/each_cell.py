"""`%%grok --each FRAME`: the cell is a template, and each row of the frame fills it in."""

import unicodedata

from ...errors import InputError
from ...prompt.template import typed_template
from ..calls import Call
from ..kernel.workspace import Workspace
from ..magic_line import Line
from ..rows import Wishes, ask_table


def ask_each_row(workspace: Workspace, line: Line, text: str) -> None:
    """Ask for every row, and assign the answers. Like `ask_each`, this adds no turn."""
    namespace, variable = workspace.namespace, line.given.get("output")
    flags, given = line.flags(namespace), line.look_up("each", namespace)
    if not (variable or flags.dry_run):
        raise InputError("`--each` needs a variable for its answers. Add `-o NAME`.")
    if flags.raw:
        raise InputError("With `--raw` the cell could name no column. Remove `--raw` or `--each`.")
    wishes = Wishes.of(line.given.get("on_error", "raise"), line.given.get("details", False))
    call = Call(workspace, flags, flags.session)
    results = ask_table(call, given, lambda names: typed_template(text, names, namespace), wishes)
    if variable and not flags.dry_run:
        namespace[unicodedata.normalize("NFKC", variable)] = results
        is_lazy = hasattr(results, "compute")
        told = "asks when it is computed" if is_lazy else f"holds {len(results):,} rows"
        print(f"`{variable}` {told}.")
