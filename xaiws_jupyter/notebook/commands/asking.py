"""`undo` and `chat`, which load their code only when they are used."""

from ..kernel.workspace import Workspace
from ..magic_line import Line


def undo(workspace: Workspace, line: Line) -> None:
    from ..agent.undo import undo_nearest

    undo_nearest(workspace)


def chat(workspace: Workspace, line: Line) -> None:
    from IPython.display import display

    from ..chat.widget import Chat

    display(Chat(" ".join(line.words) or "chat", **line.arguments(workspace.namespace)))
