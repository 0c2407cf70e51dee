"""`%grok forget`: deletes a journal, and what the server stored for it."""

from ...conversation.book import journals
from ...conversation.book.journal import Journal
from ...errors import RequestFailed
from ..display.views import View
from ..display.wording import count
from ..kernel.workspace import Workspace
from ..magic_line import Line
from ..runner import Runner


def forget(workspace: Workspace, line: Line) -> None:
    workspace.refresh()
    book = workspace.book
    if line.given.get("orphans"):
        for file in () if book.files.replaying else journals.orphans():
            if file != book.files.disk.database.path:
                orphan = Journal(file)
                left, why = _delete_stored(workspace, orphan.stored())
                orphan.database.close()
                _raise_if_any(left, why)
                journals.delete(file)
        print("The journals of notebooks that no longer exist are deleted.")
        return
    if not book.files.replaying:
        Runner(View()).wait(book.conversations.close())
        left, why = _delete_stored(workspace, book.files.disk.stored())
        book.forget()
        if left:
            book.files.disk.put_stored(left)
        _raise_if_any(left, why)
    print("This notebook's journal is deleted, and anything that xAI stored. Saved outputs stay.")


def _delete_stored(
    workspace: Workspace, stored: list[tuple[str, str]]
) -> tuple[list[tuple[str, str]], str]:
    if not stored:
        return [], ""
    from ...conversation.account import delete_stored

    return Runner(View()).wait(delete_stored(workspace.settings, stored))


def _raise_if_any(left: list[tuple[str, str]], why: str) -> None:
    if left:
        raise RequestFailed(
            f"{count(len(left), 'stored response')} could not be deleted. {why}\n"
            "Their ids are kept, so run this again later."
        )
