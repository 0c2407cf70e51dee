"""Records the example notebooks again: from Grok with `--grok`, otherwise from a script."""

import argparse
import contextlib
import os
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from script import respond

from xaiws_jupyter.testing import Simulator


def record(path: Path, env: dict[str, str]) -> None:
    notebook = nbformat.read(path, 4)
    env = {**os.environ, **env, "XAIWS_MODE": "live", "XAIWS_NOTEBOOK": str(path)}
    NotebookClient(notebook, record_timing=False).execute(cwd=path.parent, env=env)
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        for output in cell.get("outputs", ()):
            if output.output_type == "error":  # Its other lines name this machine's folders.
                output.traceback = output.traceback[-1:]
    nbformat.write(notebook, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--grok", action="store_true", help="ask xAI, which costs money")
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
