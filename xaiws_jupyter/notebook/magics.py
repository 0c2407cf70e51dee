"""Registers `%%grok` and `%grok`, and their tab completion."""

from typing import Any

from IPython.core.magic import no_var_expand

from ..document.snapshot import tidy_prompt
from ..errors import InputError
from ..prompt.question import resolver_for
from .answers import show_answer
from .calls import Call, with_advice
from .completer import MATCHER
from .display.live_widget import probe_page
from .display.wording import preview
from .kernel.workspace import Workspace, current_workspace
from .magic_line import BATCH_OPTIONS, CELL_OPTIONS, parse_line


def load(shell: Any) -> None:
    """Add the magics to the shell."""
    workspace = current_workspace()
    if workspace.settings.live_view == "widget":
        probe_page(workspace.run.request)
    shell.register_magic_function(grok, "line_cell")
    if MATCHER not in shell.Completer.custom_matchers:
        shell.Completer.custom_matchers.append(MATCHER)
        shell.input_transformers_cleanup.append(_pass_one_liner)


def unload(shell: Any) -> None:
    """Remove the magics and the hooks, and close the sockets."""
    for magics in shell.magics_manager.magics.values():
        magics.pop("grok", None)
    shell.Completer.custom_matchers.remove(MATCHER)
    shell.input_transformers_cleanup.remove(_pass_one_liner)
    current_workspace().detach()


def _pass_one_liner(lines: list[str]) -> list[str]:
    """IPython would take a final `?` as a call for help, and refuse a cell with no body itself."""
    first = lines[0].rstrip() if lines and not "".join(lines[1:]).strip() else ""
    if first.startswith("%grok ") and first.endswith("?"):
        return [f"get_ipython().run_line_magic('grok', {first.removeprefix('%grok ')!r})\n"]
    return [*lines, "\n"] if first.startswith("%%grok ") else lines


# Otherwise a terminal would run `%%grok --web` as soon as Enter is pressed.
_pass_one_liner.has_side_effects = True  # type: ignore[attr-defined]


@no_var_expand  # type: ignore[untyped-decorator, unused-ignore]
def grok(line: str, cell: str | None = None) -> None:
    """Ask Grok, with the %%grok cells above as the conversation. `%grok help` lists the flags."""
    if cell is not None:
        return _ask(current_workspace(), line, cell)
    from .commands import run_command

    return run_command(current_workspace(), line)


def _ask(workspace: Workspace, line: str, cell: str) -> None:
    parsed = parse_line(line, CELL_OPTIONS)
    if parsed.words:
        from .commands import COMMANDS

        word = preview(parsed.words[0], 50)
        raise InputError(
            f"`{word}` is not a flag. Write the prompt on the lines below %%grok, and put quotes "
            "around a value that has spaces."
            + f"\nThe subcommand is `%grok {word}`, with one %."
            * (word in COMMANDS)
        )
    # IPython strips indentation and `>>>` prompts from a cell, so its own text is read instead.
    typed = workspace.run.recorder.cell.grok
    prompt = typed.prompt if typed and typed.line == line.strip() else tidy_prompt(cell)
    if "do" in parsed.given:
        from .agent.do import do_task

        return do_task(workspace, parsed, prompt)
    if "yes" in parsed.given:
        raise InputError("`--yes` approves the steps of `--do`. Add `--do`, or remove it.")
    if "each" in parsed.given:
        from .study.each_cell import ask_each_row

        return ask_each_row(workspace, parsed, prompt)
    if parsed.given.keys() & BATCH_OPTIONS:
        raise InputError("`--details` and `--on-error` are for many rows. Add `--each FRAME`.")
    flags = parsed.flags(workspace.namespace)
    call = Call(workspace, flags, None if flags.no_history else flags.session or "")
    question = call.question(prompt, resolver_for(workspace.namespace))
    return show_answer(
        call, with_advice(question, flags, workspace.namespace), parsed.given.get("output")
    )
