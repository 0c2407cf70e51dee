"""Packages that change JupyterLab. `make test` installs each in a folder of its own."""

import os
import shutil
from pathlib import Path

import pytest

from .lab_server import LabServer


def use_addon(name, monkeypatch):
    """Let the processes that start from now on import it, and return its folder."""
    folder = Path(__file__).parents[2] / ".venv-addons" / name
    if not folder.exists():
        give_up = pytest.fail if os.environ.get("XAIWS_REQUIRE_BROWSER") else pytest.skip
        give_up(f"This needs `make .venv-addons/{name}/installed`.")
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    return folder


def lab_with(name, folder, monkeypatch):
    """A server that has this add-on's server and lab extensions."""
    addon, server = use_addon(name, monkeypatch), LabServer(folder)
    shutil.copytree(addon / "share" / "jupyter", server.home / "path", dirs_exist_ok=True)
    shutil.copytree(addon / "etc" / "jupyter", server.home / "config", dirs_exist_ok=True)
    return server
