"""A notebook as a front end holds it: cells that are edited, run in a real kernel, and saved."""

import os
import subprocess
import sys
from datetime import UTC, datetime

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from xaiws_jupyter.digests import stamp_of

from .kernel import checked, new_id

LOAD = "%load_ext xaiws_jupyter"
KERNELSPEC = {"name": "python3", "display_name": "Python 3", "language": "python"}


class Notebook:
    """`ids` and `lab` say whether the front end sends cell ids, and the extension's live order."""

    def __init__(self, path, start_kernel, *, ids=True, lab=False, **env):
        self.path, self.ids, self.lab, self.env = path, ids, lab, env
        self._start_kernel = start_kernel
        self.cells = nbformat.read(path, 4).cells if path.exists() else []
        self._deleted = []
        self.kernel = None
        self.restart()

    def restart(self, **env):
        """The old kernel is killed, with no chance to clean up."""
        if self.kernel:
            self.kernel.kill()
        self.env |= env
        named = {"JPY_SESSION_NAME": str(self.path)}
        self.kernel = self._start_kernel(self.path.parent, **(named | self.env))
        self._client = new_id()

    def cell(self, id):
        return next(cell for cell in self.cells if cell["id"] == id)

    def write(self, source, id=None, *, before=None, markdown=False):
        """Edit the cell with this id, or add a cell, without running it."""
        if not any(cell["id"] == id for cell in self.cells):
            cell = (new_markdown_cell if markdown else new_code_cell)(id=(id := id or new_id()))
            self.cells.insert(
                self.cells.index(self.cell(before)) if before else len(self.cells), cell
            )
        self.cell(id).source = source
        return id

    def delete(self, id):
        self.cells.remove(self.cell(id))
        self._deleted.append(id)

    def send(self, source=None, id=None, *, before=None, date=None):
        """Start a cell. With no source, it is the cell `id` as it stands."""
        id = id if source is None else self.write(source, id, before=before)
        metadata = {"cellId": id, "deletedCells": self._deleted} if self.ids else {}
        self._deleted = []
        if self.lab:
            metadata["xaiws"] = self._outline()
        cell = self.cell(id)
        result = self.kernel.send(cell.source, date=date, **metadata)
        cell.outputs = []
        result.outputs = cell.outputs
        return result

    def run(self, source=None, id=None, *, before=None, fails=False):
        return checked(self.kernel.wait(self.send(source, id, before=before)), fails)

    def run_all(self):
        return [self.run(id=cell.id) for cell in self.cells if cell.cell_type == "code"]

    def run_all_at_once(self):
        """As JupyterLab does it: every request is sent before the first reply."""
        now = datetime.now(UTC)
        sent = [self.send(id=cell.id, date=now) for cell in self.cells if cell.cell_type == "code"]
        return [checked(self.kernel.wait(result), fails=False) for result in sent]

    def save(self):
        for count, cell in enumerate(self.cells, 1):
            if cell.cell_type == "code":
                cell.execution_count = count
        nbformat.write(
            new_notebook(cells=self.cells, metadata={"kernelspec": KERNELSPEC}), self.path
        )
        return self.path

    def _outline(self):
        def describe(cell):
            grok = cell.cell_type == "code" and cell.source.startswith("%%grok")
            return [cell.id, "grok" if grok else cell.cell_type, stamp_of(cell.source) * grok]

        return {
            "root": str(self.path.parent),
            "path": self.path.name,
            "client": self._client,
            "cells": [describe(cell) for cell in self.cells],
            "markdown": {c.id: c.source for c in self.cells if c.cell_type == "markdown"},
        }


def nbval(*paths, folder):
    """Strict nbval on copies of these files, in `folder`, with an empty home and no key."""
    (folder / "home").mkdir(parents=True)
    for path in paths:
        (folder / path.name).write_bytes(path.read_bytes())
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("XAI_", "JUPYTER_", "PYTEST_"))
    }
    command = [
        sys.executable,
        "-m",
        "pytest",
        "--nbval",
        "--nbval-current-env",
        "-q",
        "-p",
        "no:cacheprovider",
    ]
    return subprocess.run(
        [*command, paths[0].name],
        cwd=folder,
        env=kept | {"HOME": str(folder / "home")},
        capture_output=True,
        text=True,
    )
