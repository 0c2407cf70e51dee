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


def load_ipython_extension(shell: Any) -> None:
    start_own_family()
    import_module(".notebook.magics", __name__).load(shell)


def unload_ipython_extension(shell: Any) -> None:
    import_module(".notebook.magics", __name__).unload(shell)


# A notebook may start workers before it makes any call of its own, and they need its `%config`.
if _shell := "IPython" in sys.modules and sys.modules["IPython"].get_ipython():
    import_module(".notebook.kernel.config", __name__).settings_of(_shell)
