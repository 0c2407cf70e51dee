"""The main job, with nothing but the installed package: a conversation, a tool and a chat."""

import os
import sys
import tempfile
from pathlib import Path

import ipykernel
from jupyter_client.manager import run_kernel

from xaiws_jupyter.testing import Reply, Simulator

CELLS = [
    "%load_ext xaiws_jupyter",
    "%%grok -o city\nCapital of France?",
    "async def add(a: int, b: int): return a + b\nschema = {'type': 'object'}",
    "%%grok --tool add --schema schema -o total\nAdd up $`city`",
    "assert (city, total) == ('Paris', {'sum': 3})",
    "%grok models",
    "%grok chat",
]


def main() -> None:
    with Simulator() as xai, tempfile.TemporaryDirectory() as home:
        xai.will_answer("Paris", Reply("", calls=[("add", {"a": 1, "b": 2})]), '{"sum": 3}')
        folders = dict.fromkeys(("JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR", "IPYTHONDIR"), home)
        os.environ.update(xai.env, **folders, XAIWS_NOTEBOOK=str(Path(home, "main job.ipynb")))
        with run_kernel() as kernel:
            for cell in CELLS:
                reply = kernel.execute(cell, allow_stdin=True, reply=True, timeout=120)["content"]
                assert reply["status"] == "ok", reply
        assert xai.requests[-1].user_messages == ["Capital of France?", "Add up Paris"]
        assert xai.requests[-1].tool_results == ["3"]
    print(
        f"The main job ran on Python {sys.version.split()[0]}, ipykernel {ipykernel.__version__}."
    )


main()
