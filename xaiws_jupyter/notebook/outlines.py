"""The outline of variables as it goes with a prompt."""

from ..agent.names import words_in
from ..agent.variables import outline, own_variables
from ..digests import digest
from ..prompt.question import Value
from ..prompt.values import Rendered
from .kernel.cell_run import CellRun
from .kernel.workspace import Workspace


def all_variables(workspace: Workspace, run: CellRun) -> Value:
    """Return the value for `--vars`.

    Only the variables that the cells above name key the call. Those of the cells below exist on a
    second Run All, and are no new question.
    """
    variables = _variables(workspace)
    above = [cell.source for cell in workspace.document.above(run.id)]
    named = variables.keys() & set[str]().union(
        *map(words_in, [*workspace.capture.earlier_sources, *above])
    )
    text = f"<variables>\n{outline(variables, named)}\n</variables>"
    key = digest(outline({name: variables[name] for name in named}))
    return Value.of("the variables", Rendered((text,)))._replace(digest=key)


def variables_named_in(workspace: Workspace, source: str) -> str:
    """Return the outline of the variables that a cell names, or nothing if there are none."""
    variables = _variables(workspace)
    named = {name: variables[name] for name in words_in(source) & variables.keys()}
    return f"The variables that it names:\n{outline(named)}\n" if named else ""


def _variables(workspace: Workspace) -> dict[str, object]:
    hidden = workspace.shell.user_ns_hidden if workspace.shell else {}
    return own_variables(workspace.namespace, hidden)
