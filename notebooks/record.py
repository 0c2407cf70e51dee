"""Records the example notebooks again: from Grok with `--grok`, otherwise from a script."""

import argparse
import asyncio
import contextlib
import os
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from script import respond

from xaiws_jupyter.testing import Simulator


class ApprovingClient(NotebookClient):
    """Approves every step of a `--do` cell, and adds the cell that it offers."""

    async def async_execute_cell(self, cell, index, *more, **named):
        self.kc.allow_stdin = cell.source.startswith("%%grok --do")
        self.on_cell_executed = self._add_offered_cell if self.kc.allow_stdin else None
        approving = asyncio.create_task(self._approve())
        try:
            return await super().async_execute_cell(cell, index, *more, **named)
        finally:
            approving.cancel()

    async def _approve(self):
        await self.kc.get_stdin_msg()
        self.kc.input("a")

    def _add_offered_cell(self, cell, cell_index, execute_reply):
        for offer in execute_reply["content"]["payload"]:
            added = nbformat.v4.new_code_cell(offer["text"], metadata={"grok_task": cell.id})
            self.nb.cells.insert(cell_index + 1, added)


def record(path: Path, env: dict[str, str]) -> None:
    notebook = nbformat.read(path, 4)
    env = {**os.environ, **env, "XAIWS_MODE": "live", "XAIWS_NOTEBOOK": str(path)}
    notebook.cells = [cell for cell in notebook.cells if "grok_task" not in cell.metadata]
    ApprovingClient(notebook, record_timing=False).execute(cwd=path.parent, env=env)
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        for output in cell.get("outputs", ()):
            if output.output_type == "error":  # Its other lines name this machine's folders.
                output.traceback = output.traceback[-1:]
    nbformat.write(notebook, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--grok", action="store_true", help="ask xAI, which costs money, and run its code unasked"
    )
    parser.add_argument("notebooks", nargs="*", type=Path)
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        env = {}
        if not options.grok:
            simulator = stack.enter_context(Simulator())
            simulator.responder = respond
            journals = stack.enter_context(tempfile.TemporaryDirectory())
            env = {**simulator.env, "JUPYTER_DATA_DIR": journals}
        for path in options.notebooks or Path(__file__).parent.glob("*.ipynb"):
            record(path.resolve(), env)


if __name__ == "__main__":
    main()
