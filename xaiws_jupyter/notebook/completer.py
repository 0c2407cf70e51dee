"""Gives our completions to IPython, in the form that its version takes."""

from typing import Any

from IPython.core import completer

from .kernel.workspace import current_workspace


def _complete_cell(context: Any) -> Any:
    if "%grok" not in context.full_text:
        return {"completions": []}
    from .tab_completion import complete_cell

    lines = [*context.full_text.split("\n")[: context.cursor_line], context.text_until_cursor]
    fragment, matches = complete_cell(
        "\n".join(lines), context.token, current_workspace().namespace
    )
    completions = [completer.SimpleCompletion(match.text, type=match.type) for match in matches]
    return {"completions": completions, "matched_fragment": fragment, "suppress": bool(matches)}


def _complete_line(word: str) -> list[str]:
    """Before IPython 8.6 a matcher sees one line, so only a magic's own line is completed."""
    workspace = current_workspace()
    if "%grok" not in (line := workspace.shell.Completer.text_until_cursor):
        return []
    from .tab_completion import complete_cell

    fragment, matches = complete_cell(line, word, workspace.namespace)
    return [word.removesuffix(fragment) + match.text for match in matches]


MATCHER: object = (
    completer.context_matcher()(_complete_cell)
    if hasattr(completer, "context_matcher")
    else _complete_line
)
