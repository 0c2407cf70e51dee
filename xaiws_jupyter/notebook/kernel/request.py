"""What the front end sent along with the cell that is running."""

import contextlib
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct


class Lab(Struct):
    """What the lab extension adds: the id of its page's connection, and whether to ask again."""

    page: str
    fresh: bool = False


class Request(NamedTuple):
    """An execute request."""

    id: str = ""
    code: str = ""
    silent: bool = False
    interactive: bool = False
    """Someone is watching. Headless runners do not allow input."""
    client: str = ""
    """Names the front end's connection. A page that is reloaded or opened again has a new one."""
    cell_id: str | None = None
    deleted: tuple[str, ...] = ()
    lab: Lab | None = None


def read_request(shell: Any) -> Request:
    """Return the request that the shell is working on."""
    if not hasattr(shell, "kernel"):
        return Request(code=shell.history_manager.input_hist_raw[-1], interactive=True)
    message = shell.kernel.get_parent()
    content, metadata = message.get("content", {}), message.get("metadata") or {}
    header, lab = message.get("header", {}), None
    # JupyterLab copies a cell's own metadata into the request, so any value may be here.
    with contextlib.suppress(msgspec.ValidationError):
        lab = msgspec.convert(metadata.get("xaiws"), Lab | None)
    cell_id, deleted = metadata.get("cellId"), metadata.get("deletedCells")
    return Request(
        header.get("msg_id", ""),
        content.get("code", ""),
        bool(content.get("silent")),
        bool(content.get("allow_stdin")),
        header.get("session", ""),
        cell_id if isinstance(cell_id, str) else None,
        tuple(map(str, deleted)) if isinstance(deleted, list) else (),
        lab,
    )
