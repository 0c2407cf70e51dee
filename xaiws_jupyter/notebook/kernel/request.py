"""What the front end sent along with the cell that is running."""

import contextlib
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct

Host = Literal["jupyter", "vscode", "colab"]
VSCODE_CELL = "vscode-notebook-cell:"
VSCODE_PATH = "__vsc_ipynb_file__"
"""The variable in which VS Code names the notebook, before it runs any cell."""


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
    host: Host = "jupyter"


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
    (host, cell_id), deleted = _read_host(metadata, shell.user_ns), metadata.get("deletedCells")
    return Request(
        header.get("msg_id", ""),
        content.get("code", ""),
        bool(content.get("silent")),
        bool(content.get("allow_stdin")),
        header.get("session", ""),
        cell_id,
        tuple(map(str, deleted)) if isinstance(deleted, list) else (),
        lab,
        host,
    )


def _read_host(metadata: dict[str, Any], namespace: dict[str, Any]) -> tuple[Host, str | None]:
    """Return the kind of front end, and its name for the cell."""
    match metadata:
        case {"cellId": str(uri)} if uri.startswith(VSCODE_CELL):
            # In the Interactive Window each run is a new cell, as in a console.
            return "vscode", None if uri.partition("#")[0].endswith(".interactive") else uri
        case {"cellId": str(id)}:
            return "jupyter", id
        case {"colab": {"cell_id": str(id)}}:
            return "colab", id
    return "vscode" if VSCODE_PATH in namespace else "jupyter", None
