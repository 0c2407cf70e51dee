"""`%grok forget`: deletes a journal, and what the server stored for it."""

from ...errors import InputError, RequestFailed
from ...recording import journal_folder
from ...recording.journal import Journal
from ...recording.journal_folder import Summary
from ..display.views import View
from ..display.wording import count
from ..kernel.workspace import Workspace
from ..magic_line import Line
from ..runner import Runner

Stored = list[tuple[str, str]]
MOVED = "A notebook that was only moved or renamed would find its journal again when it is run."
OUTPUTS_STAY = "Answers that no saved output or export holds would have to be paid for again."


def forget(workspace: Workspace, line: Line) -> None:
    """List what would be deleted, ask, and delete it. Replay mode deletes nothing."""
    workspace.refresh()
    recorder, of_orphans = workspace.recorder, bool(line.given.get("orphans"))
    own = recorder.disk.database.path
    recorder.disk.database.flush()
    if recorder.replaying:
        doomed = []
    elif of_orphans:
        doomed = [each for each in recorder.index.orphans() if each.file != own]
    else:
        doomed = [found] if own and (found := journal_folder.summarise(own)) else []
    must_ask = doomed and not line.given.get("yes")
    if must_ask and not _confirm(workspace, doomed, MOVED if of_orphans else OUTPUTS_STAY):
        return print("Nothing was deleted.")
    if of_orphans:
        for each in doomed:
            _forget_orphan(workspace, each)
        return print("The journals of notebooks that no longer exist are deleted.")
    if not recorder.replaying:
        Runner(View()).wait(recorder.conversations.close())
        left, why = _delete_stored(workspace, recorder.disk.stored())
        recorder.forget()
        recorder.disk.add_stored(*left)
        _raise_if_any(left, why)
    return print(
        "This notebook's journal is deleted, and anything that xAI stored. Saved outputs stay."
    )


def _confirm(workspace: Workspace, doomed: list[Summary], caution: str) -> bool:
    lines = ["This would delete:", *map(_describe, doomed), caution]
    if not workspace.run.request.interactive:
        raise InputError("\n".join([*lines, "Nobody can confirm here. To go ahead, add --yes."]))
    print(*lines, sep="\n", flush=True)
    return input("Delete? [y/N] ").strip().lower() in ("y", "yes")


def _describe(journal: Summary) -> str:
    stored = f", and {count(journal.stored, 'response')} stored by xAI" * bool(journal.stored)
    return f"  The journal of {journal.notebook}, with {count(journal.answers, 'answer')}{stored}"


def _forget_orphan(workspace: Workspace, orphan: Summary) -> None:
    if orphan.stored:
        journal = Journal(orphan.file)
        stored = journal.stored()
        journal.database.close()
        _raise_if_any(*_delete_stored(workspace, stored))
    workspace.recorder.index.delete(orphan.file)


def _delete_stored(workspace: Workspace, stored: Stored) -> tuple[Stored, str]:
    if not stored:
        return [], ""
    from ...conversation.account import delete_stored

    return Runner(View()).wait(delete_stored(workspace.settings, stored))


def _raise_if_any(left: Stored, why: str) -> None:
    if left:
        raise RequestFailed(
            f"{count(len(left), 'stored response')} could not be deleted. {why}\n"
            "Their ids are kept, so run this again later."
        )
