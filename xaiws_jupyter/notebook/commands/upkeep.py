"""`reset`, `compact`, `export` and `import`. Each prints the same when a notebook is replayed."""

from pathlib import Path

from ...errors import InputError
from ...recording import transfer
from ..calls import Call
from ..kernel.workspace import Workspace
from ..magic_line import Line
from ..runner import Runner


def reset(workspace: Workspace, line: Line) -> None:
    """Let the cells below start with no history."""
    workspace.refresh()
    session = line.flags({}).session
    workspace.run.recorder.reset(session)
    named = "" if session is None else f" in the conversation {session or 'default'!r}"
    print(f"The cells below start with no history{named}.")


def compact(workspace: Workspace, line: Line) -> None:
    """Have the older turns sent as a summary from here on."""
    flags = line.flags({})
    call = Call(workspace, flags, flags.session or "")
    runner = Runner(call.view())
    if not workspace.recorder.replaying:
        runner.wait(call.recorder.compact(flags.session or "", call.options, runner.emit))
    print("From here on, any turns before the most recent are sent as a summary.")


def export(workspace: Workspace, line: Line) -> None:
    """Add the notebook's answers to its export."""
    workspace.refresh()
    prune = bool(line.given.get("prune"))
    path = transfer.export(workspace.recorder, workspace.document, prune=prune)
    print(f"The records are in {path.name}.")


def import_(workspace: Workspace, line: Line) -> None:
    """Read an export, or continue a Pi thread."""
    if not line.words:
        raise InputError("Name the file: %grok import PATH.")
    workspace.refresh()
    path, session = Path(" ".join(line.words)).expanduser(), line.flags({}).session or ""
    number, noun = transfer.import_file(workspace.run.recorder, path, session)
    # Not `count`, as nbval compares this with saved outputs that have no thousands separator.
    print(f"Imported {number} {noun}{'s' * (number != 1)} from {path.name}.")
