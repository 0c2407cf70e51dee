"""What the extension asks of the kernel outside any cell: the panel, edits and completions.

All pages share one comm, and know their own messages by an id. The page's end is
labextension/src/side/line.ts.
"""

import functools
from typing import Any

from comm import create_comm, get_comm_manager

from ..kernel.aside import route_as_sent
from ..kernel.workspace import current_workspace
from . import drafts
from .completion import Completion
from .edit import Edit

COMM_ID = "xaiws-side"


@functools.cache
def listen() -> None:
    """Begin to hear the pages. Each page runs this before its first message."""
    current_workspace()
    comm = create_comm(target_name=COMM_ID, comm_id=COMM_ID, primary=False)
    route_as_sent(comm)
    comm.on_msg(functools.partial(_receive, comm))
    get_comm_manager().register_comm(comm)


def _receive(comm: Any, message: dict[str, Any]) -> None:
    data, workspace = message["content"]["data"], current_workspace()

    def send(content: dict[str, Any], buffers: Any = ()) -> None:
        comm.send({"to": data["from"], "content": content}, buffers=list(buffers))

    match data["content"].get("type"):
        case "edit":
            drafts.start(workspace, data["from"], Edit, data["content"], send)
        case "complete":
            drafts.start(workspace, data["from"], Completion, data["content"], send)
        case "cancel":
            drafts.cancel(data["from"])
        case _:
            from . import panel

            panel.receive(workspace, data["from"], data["content"], message["buffers"], send)
