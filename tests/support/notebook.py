"""A notebook as a front end holds it: cells that are edited, run in a real kernel, and saved."""

import json
import os
import subprocess
import sys

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from .kernel import checked, new_id

LOAD = "%load_ext xaiws_jupyter"
LISTEN = "import xaiws_jupyter.notebook.kernel.workspace as _; _.current_workspace()"
KERNELSPEC = {"name": "python3", "display_name": "Python 3", "language": "python"}


class Notebook:
    """`ids` and `lab` say whether the front end sends cell ids, and has the extension."""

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
        self._page, self._running = None, {}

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

    def metadata_for(self, id):
        return {"cellId": id, "deletedCells": self._deleted} if self.ids else {}

    def send(self, source=None, id=None, *, before=None):
        """Start a cell. With no source, it is the cell `id` as it stands."""
        id = id if source is None else self.write(source, id, before=before)
        metadata, self._deleted = self.metadata_for(id), []
        if self.lab:
            self.tell_page()
            metadata["xaiws"] = {"page": self._page}
        cell = self.cell(id)
        result = self.kernel.send(cell.source, **metadata)
        cell.outputs = []
        result.outputs = cell.outputs
        if self.lab:
            self._running[id], self._told[id] = result, None
        return result

    def run(self, source=None, id=None, *, before=None, fails=False):
        return checked(self.kernel.wait(self.send(source, id, before=before)), fails)

    def run_all(self):
        return [self.run(id=cell.id) for cell in self.cells if cell.cell_type == "code"]

    def run_all_at_once(self):
        """As JupyterLab does it: every request is sent before the first reply."""
        sent = [self.send(id=cell.id) for cell in self.cells if cell.cell_type == "code"]
        return [checked(self.kernel.wait(result), fails=False) for result in sent]

    def reopen(self):
        """Close the page without saving, and open the file again. The kernel lives on."""
        self.cells = nbformat.read(self.path, 4).cells
        self.kernel.client.session.session = new_id()
        self._page, self._running, self._deleted = None, {}, []

    def save(self):
        for count, cell in enumerate(self.cells, 1):
            if cell.cell_type == "code":
                cell.execution_count = count
        nbformat.write(
            new_notebook(cells=self.cells, metadata={"kernelspec": KERNELSPEC}), self.path
        )
        return self.path

    def tell_page(self, **more):
        """Send the cells as the extension does. It says nothing of one that has not finished."""
        send = self.kernel.send_comm
        if self._page is None:
            self._page, self._told = new_id(), {}
            self.kernel.client.execute(LISTEN, silent=True)
            send("comm_open", self._page, {"protocol": 1}, target_name="xaiws")
        self._running = {id: each for id, each in self._running.items() if not each.reply}
        known = self._running.keys() & self._told.keys()
        now = {cell.id: _described(cell) for cell in self.cells if cell.id not in known}
        cells = [json.loads(text) for id, text in now.items() if self._told.get(id) != text]
        self._told |= now
        place = {"root": str(self.path.parent), "path": self.path.name}
        order = [cell.id for cell in self.cells]
        self._told = {id: self._told[id] for id in order}
        return send("comm_msg", self._page, place | {"cells": cells, "order": order} | more)

    def stale(self):
        """The marks that the kernel gives the page, by cell."""
        result = self.tell_page(review=1)
        self.kernel.until(lambda: result.told("marks"))
        return result.told("marks")[0]["stale"]


def _described(cell):
    outputs = cell.get("outputs", [])
    return json.dumps(
        {name: cell.get(name) for name in ("id", "cell_type", "source", "execution_count")}
        | {
            "outputs": [each for each in outputs if "xaiws" in each.get("metadata", ())],
            "blank": all(each.get("data", {}).get("text/plain") == "" for each in outputs),
        }
    )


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
