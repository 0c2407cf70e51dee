"""The subcommands of `%grok`, declared once for running, help and completion."""

from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple

from ...errors import InputError
from ...prompt.flags import CHAT_FLAGS, suggest
from ..display.wording import preview, table
from ..kernel.workspace import Workspace
from ..magic_line import BATCH_OPTIONS, CELL_OPTIONS, OPTIONS, Line, parse_line
from ..saved_output import repeat_saved_streams, under_nbval
from . import account, asking, fix, forget, reports, upkeep


class Command(NamedTuple):
    """A subcommand: what runs it, its line of help, its flags and its argument."""

    run: Callable[[Workspace, Line], None]
    help: str
    options: tuple[str, ...] = ()
    takes: str = ""
    varies: bool = False
    """What it prints depends on the machine, the moment or the release."""
    parse: Callable[[str, Collection[str]], Line] | None = None
    """Reads its line, if that is not made of flags and words."""


def _help(workspace: Workspace, line: Line) -> None:
    flags = [
        (f"  {', '.join(option.spellings)} {option.takes}", option.help)
        for option in map(OPTIONS.__getitem__, CELL_OPTIONS)
    ]
    commands = [(f"  {name} {each.takes}", each.help) for name, each in COMMANDS.items()]
    print(
        "%%grok [flags]\nWrite the prompt below. $`expression` inserts a value from the notebook.",
        table(flags),
        "%grok COMMAND",
        table(commands),
        "From Python, `from xaiws_jupyter import ask, ask_each` takes the same flags as keywords:\n"
        '  df["mood"] = ask_each("Good or bad? $`review`", df, schema=Literal["good", "bad"])',
        "`%config Grok` lists the settings.",
        sep="\n\n",
    )


_SESSION = ("session",)
_FIX_OPTIONS = tuple(
    name
    for name in CELL_OPTIONS
    if name not in ("schema", "code", "raw", "do", "yes", *BATCH_OPTIONS)
)
COMMANDS = {
    "help": Command(_help, "Show this.", varies=True),
    "status": Command(
        reports.status, "Show the connection, the journal and every setting.", varies=True
    ),
    "history": Command(reports.history, "List the turns above this cell (-s NAME).", _SESSION),
    "reset": Command(upkeep.reset, "Let the cells below start empty (-s NAME for one).", _SESSION),
    "compact": Command(upkeep.compact, "Send older turns as a summary (-s NAME).", _SESSION),
    "cost": Command(reports.cost, "Show what this kernel has spent, and saved.", varies=True),
    "fix": Command(
        fix.fix,
        "Correct the last failed cell. A hint may send $`values`.",
        _FIX_OPTIONS,
        "[HINT]",
        parse=fix.parse_hint,
    ),
    "undo": Command(asking.undo, "Undo the work of the `--do` cell above.", varies=True),
    "chat": Command(
        asking.chat, "Open a chat that starts from the cells above.", CHAT_FLAGS, "[NAME]"
    ),
    "models": Command(account.models, "List the models that your key can use.", varies=True),
    "login": Command(account.login, "Save an API key, typed in a hidden field.", varies=True),
    "export": Command(
        upkeep.export, "Add the answers to <notebook>.grok.jsonl (--prune).", ("prune",)
    ),
    "import": Command(upkeep.import_, "Read an export, or continue a Pi thread.", _SESSION, "PATH"),
    "forget": Command(
        forget.forget,
        "Delete unsaved answers, the journal and what xAI stored (--orphans, --yes).",
        ("orphans", "yes"),
        varies=True,
    ),
}


def run_command(workspace: Workspace, line: str) -> None:
    """Run the subcommand that a `%grok` line names."""
    name, *rest = line.split(maxsplit=1) or ["help"]
    if name in ("help", "-h", "--help", "?"):
        name, rest = "help", []
    if name not in COMMANDS:
        raise InputError(
            f"`{preview(name, 50)}` is not a subcommand. {suggest(name[:50], COMMANDS)}\n"
            "To ask a question, start the cell with %%grok and write it on the next line."
        )
    command = COMMANDS[name]
    parse = command.parse or partial(parse_line, takes_text=bool(command.takes))
    parsed = parse("".join(rest), command.options)
    if parsed.words and not command.takes:
        # The word is not quoted, since after `login` it is likely to be a key.
        raise InputError(f"`%grok {name}` takes no argument. Remove what follows it.")
    is_compared = command.varies and under_nbval(workspace.run.recorder)
    if not (is_compared and repeat_saved_streams(workspace)):
        command.run(workspace, parsed)
