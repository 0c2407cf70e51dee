"""The programs that run a notebook without naming it to the kernel."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...document.text_notebooks import TEXT_READERS

QUARTOS_FILE = "QUARTO_DOCUMENT_FILE"


def on_each_render(shell: Any, start_over: Callable[[], None]) -> None:
    """Call `start_over` when Quarto begins another render, for which it keeps the kernel."""
    if QUARTOS_FILE in os.environ:
        shell.kernel.comm_manager.register_target("quarto_kernel_setup", lambda *_: start_over())


def runners_files() -> list[Path]:
    """Return the files that papermill, jupytext, Quarto or `jupyter execute` may be running."""
    import psutil

    try:
        kernel = psutil.Process()
        own = kernel.cmdline()[1:]
        # A launcher, such as a venv's python.exe on Windows, has the kernel's own arguments.
        runner = next(each for each in kernel.parents() if each.cmdline()[-len(own) :] != own)
        words, folder = runner.cmdline(), runner.cwd()
    except (psutil.Error, StopIteration):
        return []
    programs = {Path(word).stem for word in words[:3]}
    if "papermill" in programs:
        names = [word for word in words if word.endswith(".ipynb")][:1]  # The second is its output.
    elif "jupytext" in programs:
        names = [word for word in words if Path(word).suffix in (".ipynb", *TEXT_READERS)]
    else:
        names = [word.removesuffix(".ipynb") + ".ipynb" for word in words[1:]]
    names += filter(None, [os.environ.get(QUARTOS_FILE)])  # Its runner works in the file's folder.
    folders = folder, os.environ.get("PWD", folder)  # `papermill --cwd` has left the shell's.
    return [Path(os.path.realpath(Path(each, name))) for each in folders for name in names]
