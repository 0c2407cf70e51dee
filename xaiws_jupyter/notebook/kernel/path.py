"""Which notebook the kernel is running, and under which runner."""

import contextlib
import functools
import os
from collections.abc import Mapping
from pathlib import Path

from ...digests import stamp_of
from ...document.ipynb import READ_ERRORS, read_cells
from ...document.text_notebooks import TEXT_READERS
from .request import VSCODE_PATH, Host
from .runners import runners_files

IN_COLAB = "colab.ipynb"
"""Colab's notebook is no file, but its journal and its export need a name."""


def nbval_notebook() -> str | None:
    """Return the notebook that nbval is checking. pytest names its cell as the running test."""
    path, found, _ = os.environ.get("PYTEST_CURRENT_TEST", "").partition(".ipynb::")
    return Path(f"{path}.ipynb").name if found else None


class Locator:
    """Finds the notebook's path. Each is resolved once, so that `os.chdir` does not move it."""

    def __init__(self) -> None:
        self._resolved: dict[str, Path] = {}
        self._from_runner: Path | None = None

    def find(self, named: str | None, namespace: Mapping[str, object]) -> Path | None:
        """Return the path that a setting or the page `named`, or else the host's."""
        session = os.environ.get("JPY_SESSION_NAME", "")
        name = (
            named
            or nbval_notebook()
            or namespace.get(VSCODE_PATH)
            or (session.endswith((".ipynb", *TEXT_READERS)) and _in_working_folder(session))
        )
        if not isinstance(name, str) or not name:
            return self._from_runner
        if name not in self._resolved:
            self._resolved[name] = Path(os.path.realpath(os.path.expanduser(name)))  # noqa: PTH111
        return self._resolved[name]

    def follow_host(self, host: Host) -> None:
        """Give a name to a notebook whose host has none for it."""
        if host == "colab" and self._from_runner is None:
            self._from_runner = Path(IN_COLAB).resolve()

    def follow_runner(self, source: str) -> None:
        """Of the notebooks that a headless runner may be running, take the one with this cell."""
        if self._resolved:
            return
        stamp, notebooks = stamp_of(source), self._runners_notebooks
        if stamp not in notebooks.get(self._from_runner, ()):
            holders = (path for path, stamps in notebooks.items() if stamp in stamps)
            self._from_runner = next(holders, self._from_runner)

    @functools.cached_property
    def _runners_notebooks(self) -> dict[Path | None, set[int]]:
        stamps: dict[Path | None, set[int]] = {}
        for path in dict.fromkeys(runners_files()):
            with contextlib.suppress(*READ_ERRORS):
                stamps[path] = {cell.stamp for cell in read_cells(path)}
        return stamps


def _in_working_folder(name: str) -> str:
    """A relative session name starts at the server's root, while the kernel starts beside it."""
    return name if Path(name).is_absolute() else Path(name).name
