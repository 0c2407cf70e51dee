"""papermill and `jupyter execute` tell the kernel nothing, but their command lines name files."""

import contextlib
import os
from collections.abc import Container
from pathlib import Path

import msgspec
import psutil

from ..conversation.book.saved import SavedNotebook, read_notebook
from ..digests import stamp_of


class CommandLine:
    def __init__(self) -> None:
        self.notebook: Path | None = None
        self._stamps: dict[Path | None, Container[int]] = {}
        for path in dict.fromkeys(_named_notebooks()):
            with contextlib.suppress(OSError, ValueError, msgspec.DecodeError, RecursionError):
                self._stamps[path] = read_notebook(path, SavedNotebook()).by_stamp

    def follow(self, source: str) -> None:
        """Of several notebooks, the one that is running holds the cell that is running."""
        stamp = stamp_of(source)
        if stamp not in self._stamps.get(self.notebook, ()):
            holders = (path for path, stamps in self._stamps.items() if stamp in stamps)
            self.notebook = next(holders, self.notebook)


def _named_notebooks() -> list[Path]:
    try:
        runner = psutil.Process(psutil.Process().ppid())
        words, folder = runner.cmdline(), runner.cwd()
    except psutil.Error:
        return []
    if any(Path(word).stem == "papermill" for word in words[:3]):
        names = [word for word in words if word.endswith(".ipynb")][:1]  # The second is its output.
    else:
        names = [word.removesuffix(".ipynb") + ".ipynb" for word in words[1:]]
    folders = folder, os.environ.get("PWD", folder)  # `papermill --cwd` has left the shell's.
    return [Path(os.path.realpath(Path(each, name))) for each in folders for name in names]
