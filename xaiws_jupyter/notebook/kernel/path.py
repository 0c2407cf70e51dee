"""Which notebook the kernel is running, and under which runner."""

import os
from collections.abc import Mapping
from pathlib import Path

from .request import Lab


def nbval_notebook() -> str | None:
    """pytest names the running test, which under nbval is a notebook's cell."""
    path, found, _ = os.environ.get("PYTEST_CURRENT_TEST", "").partition(".ipynb::")
    return Path(f"{path}.ipynb").name if found else None


class Locator:
    """A relative path is resolved once, so that a later `os.chdir` does not move the notebook."""

    def __init__(self) -> None:
        self._resolved: dict[str, Path] = {}

    def find(
        self, setting: str | None, lab: Lab | None, namespace: Mapping[str, object]
    ) -> Path | None:
        session = os.environ.get("JPY_SESSION_NAME", "")
        named = (
            setting
            or (lab and lab.root and str(Path(lab.root, lab.path)))
            or nbval_notebook()
            or namespace.get("__vsc_ipynb_file__")
            or (session.endswith(".ipynb") and _in_working_folder(session))
        )
        if not isinstance(named, str) or not named:
            return None
        if named not in self._resolved:
            self._resolved[named] = Path(os.path.realpath(os.path.expanduser(named)))  # noqa: PTH111
        return self._resolved[named]


def _in_working_folder(name: str) -> str:
    """A relative session name starts at the server's root, while the kernel starts beside it."""
    return name if Path(name).is_absolute() else Path(name).name
