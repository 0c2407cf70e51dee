"""Notebooks as VS Code and Colab hold them, with the messages that those send."""

import copy
import os
import sys
from pathlib import Path
from urllib.parse import quote

import nbformat
from nbformat.v4 import new_notebook

from .notebook import KERNELSPEC, Notebook


class VSCodeNotebook(Notebook):
    """Sends what code-server 4.114 with the Jupyter extension 2026.6 was seen to send."""

    def __init__(self, path, start_kernel, **env):
        super().__init__(path, start_kernel, JPY_SESSION_NAME=None, **env)
        self._number_cells()

    def _number_cells(self):
        self._handles = [cell.id for cell in self.cells]

    def restart(self, **env):
        super().restart(**env)
        self.run_hidden(f"__vsc_ipynb_file__ = {str(self.path)!r}")

    def reopen(self, *, restart=True):
        self.cells = nbformat.read(self.path, 4).cells
        self._number_cells()
        if restart:
            self.restart()

    def reload(self):
        """Another program has written the file, so its cells are new to the editor."""
        self.cells = nbformat.read(self.path, 4).cells
        self._handles = [None] * len(self._handles) + [cell.id for cell in self.cells]

    def run_hidden(self, code):
        """The extension's own code is not silent, and has no cell id."""
        content = {"code": code, "silent": False, "store_history": False, "allow_stdin": True}
        return self.kernel.wait(self.kernel._send("execute_request", content, {}))

    def write(self, source, id=None, **where):
        id = super().write(source, id, **where)
        if self.cell(id).cell_type == "code":
            self.cell(id).execution_count = None
        if id not in self._handles:
            self._handles.append(id)
        return id

    def metadata_for(self, id):
        handle, digits = self._handles.index(id), ""
        while handle or not digits:
            handle, digit = divmod(handle, 7)
            digits = f"{digit}{digits}"
        fragment = f"{'WXYZ'[len(digits) - 1]}{digits}sdnNjb2RlLXJlbW90ZQ%3D%3D"
        return {"cellId": f"vscode-notebook-cell:{quote(str(self.path))}#{fragment}"}

    def run(self, source=None, id=None, *, before=None, fails=False):
        id = id if source is None else self.write(source, id, before=before)
        result = super().run(id=id, fails=fails)
        self.cell(id).execution_count = result.reply["execution_count"]
        return result

    def save(self):
        metadata = {"kernelspec": KERNELSPEC}
        nbformat.write(new_notebook(cells=self.cells, metadata=metadata), self.path)
        return self.path


class ColabNotebook(Notebook):
    """Plays Colab's page, as its public source describes that. The kernel is told of no file.

    The variable COLAB_PYTHON names an interpreter with Colab's pinned versions.
    """

    def __init__(self, path, start_kernel, **env):
        self.secrets, self.has_access = {}, True
        self.keeps_metadata, self.answers = True, True
        self.asked = []
        runtime = Path(__file__).with_name("colab_runtime")
        paths = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(runtime)]))
        python = os.environ.get("COLAB_PYTHON", sys.executable)
        env |= {"JPY_SESSION_NAME": None, "PYTHONPATH": paths, "python": python}
        super().__init__(path, start_kernel, **env)

    def restart(self, **env):
        super().restart(**env)
        client = self.kernel.client
        client.execute("import google.colab._kernel", silent=True)
        receive = client.get_iopub_msg

        def receive_and_reply(**options):
            message = receive(**options)
            if message["msg_type"] == "colab_request":
                about = message["metadata"]
                reply = self._reply(about["colab_request_type"], message["content"]["request"])
                client.input({"type": "colab_reply", "colab_msg_id": about["colab_msg_id"]} | reply)
            return message

        client.get_iopub_msg = receive_and_reply

    def metadata_for(self, id):
        return {"colab": {"cell_id": id}}

    def _reply(self, kind, request):
        self.asked.append(kind)
        if not self.answers:
            return {"data": None}  # What a request that timed out returns.
        if kind == "GetSecret":
            secret = self.secrets.get(request["key"])
            given = {"payload": secret} if self.has_access else {}
            return {"data": {"exists": secret is not None, "access": self.has_access, **given}}
        cells = copy.deepcopy(self.cells)
        for cell in cells:
            cell.metadata.id, cell.source = cell.pop("id"), cell.source.splitlines(keepends=True)
            for output in cell.get("outputs", ()) if not self.keeps_metadata else ():
                output.pop("metadata", None)
        return {"data": {"ipynb": {"nbformat": 4, "nbformat_minor": 0, "cells": cells}}}
