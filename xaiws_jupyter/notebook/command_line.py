"""papermill and `jupyter execute` tell the kernel nothing, but their command lines name files."""

import contextlib
from collections.abc import Container
from pathlib import Path

import msgspec
import psutil

from ..conversation.book.saved import SavedNotebook, read_notebook
from ..conversation.digests import stamp_of


class CommandLine:
    def __init__(self) -> None:
        self.notebook: Path | None = None
        self._stamps: dict[Path | None, Container[int]] = {}
        for path in _named_notebooks():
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
    paths = [Path(folder, word).resolve() for word in words if word.endswith(".ipynb")]
    # papermill's second notebook is its output.
    return paths[:1] if any(Path(word).stem == "papermill" for word in words[:3]) else paths
