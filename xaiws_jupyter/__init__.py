"""Grok in Jupyter: the notebook is the conversation, and its own recording."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import (
    CredentialError,
    InputError,
    LimitError,
    LoopDetected,
    ProtocolError,
    ReplayMiss,
    RequestFailed,
    RowsFailed,
    SchemaMismatch,
    SettingsError,
    Stopped,
    XaiwsError,
)
from .family import family, start_own_family

if TYPE_CHECKING:
    from contextlib import AbstractContextManager
    from os import PathLike

    from .conversation.session import Session
    from .notebook.api import ask, ask_each
    from .notebook.chat.widget import Chat
    from .prompt.values import register_renderer
    from .settings import Grok

__all__ = [
    "Chat",
    "CredentialError",
    "Grok",
    "InputError",
    "LimitError",
    "LoopDetected",
    "ProtocolError",
    "ReplayMiss",
    "RequestFailed",
    "RowsFailed",
    "SchemaMismatch",
    "Session",
    "SettingsError",
    "Stopped",
    "XaiwsError",
    "ask",
    "ask_each",
    "recording",
    "register_renderer",
]

family()  # Workers inherit its name, so it must be there before the first of them starts.

# Each is imported on first use, so that `Session` needs no IPython and loading stays quick.
_HOMES = {
    "Chat": ".notebook.chat.widget",
    "Grok": ".settings",
    "Session": ".conversation.session",
    "ask": ".notebook.api",
    "ask_each": ".notebook.api",
    "register_renderer": ".prompt.values",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__


import_module(".recording", __name__)  # Its first import binds its name here, so that comes first.


def recording(path: "str | PathLike[str]") -> "AbstractContextManager[None]":
    """Have `ask` and `ask_each` record to this export file, and replay from it.

    ```python
    with xaiws_jupyter.recording("study.grok.jsonl"):
        labels = xaiws_jupyter.ask_each("Is $`text` kind?", reviews, schema=bool)
    ```

    It is for scripts, pipelines and Dask, and needs no IPython. Each answer is added as it
    arrives, so a second run pays only for what is missing. `%grok export` writes the same format.
    """
    from .recording.blocks import recording

    return recording(path)


def load_ipython_extension(shell: Any) -> None:
    """Add the magics. `%load_ext` calls this."""
    start_own_family()
    import_module(".notebook.magics", __name__).load(shell)


def unload_ipython_extension(shell: Any) -> None:
    """Remove the magics and the hooks. `%unload_ext` calls this."""
    import_module(".notebook.magics", __name__).unload(shell)


# Before its first call, a notebook may start workers that need its `%config`, or fail in a cell
# whose earlier answers must be kept.
if "IPython" in sys.modules and sys.modules["IPython"].get_ipython():
    import_module(".notebook.kernel.workspace", __name__).current_workspace()
