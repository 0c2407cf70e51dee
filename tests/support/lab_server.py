"""A real Jupyter server on loopback, with this checkout's extension, and Chromium to drive it."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from ipykernel.kernelspec import get_kernel_dict

PREBUILT = Path(__file__).parents[2] / "labextension" / "prebuilt"
BROWSERS = "chromium", "chromium-browser", "google-chrome"
TOKEN = "for-tests"
# Nothing listens here, so a kernel that is given no simulator cannot reach xAI.
NOWHERE = "ws://127.0.0.1:9/v1/responses"
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "docmanager-extension/plugin": {"autosave": False},
    "extensionmanager-extension/plugin": {"enabled": False},
}
OPTIONS = (
    "--ServerApp.ip=127.0.0.1",
    "--ServerApp.port=0",
    "--ServerApp.allow_root=True",
    "--ServerApp.open_browser=False",
    "--ServerApp.terminals_enabled=False",
    "--ServerApp.jpserver_extensions=jupyter_lsp=False",
    f"--IdentityProvider.token={TOKEN}",
    "--LabApp.expose_app_in_browser=True",
    "--JupyterNotebookApp.expose_app_in_browser=True",
    "--LabApp.news_url=",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
)


def find_browser():
    return next(filter(None, map(shutil.which, BROWSERS)), None)


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    offline = [
        "--disable-background-networking",
        "--disable-component-update",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_browser(), args=offline)


class LabServer:
    """It has a home of its own, and the server's default rate limits."""

    def __init__(self, folder):
        self.root, self.home, self.log = folder / "work", folder / "home", folder / "server.log"
        self.root.mkdir()
        extensions = self.home / "path" / "labextensions"
        shutil.copytree(PREBUILT, extensions / "xaiws-jupyter")
        for name, values in SETTINGS.items():
            self._write(f"config/lab/user-settings/@jupyterlab/{name}.jupyterlab-settings", values)

    def __enter__(self):
        ours = ("XAI", "PI_", "JPY_", "JUPYTER", "IPYTHON", "PYTEST_")
        env = {
            name: value
            for name, value in os.environ.items()
            if not (name.startswith(ours) or name.lower().endswith("_proxy"))
        }
        env |= {
            f"JUPYTER_{name}": str(self.home / name.lower().removesuffix("_dir"))
            for name in ("CONFIG_DIR", "DATA_DIR", "RUNTIME_DIR", "PATH")
        }
        env |= {
            "IPYTHONDIR": str(self.home / "ipython"),
            "PI_CODING_AGENT_DIR": str(self.home / "pi"),
            "XAIWS_URL": NOWHERE,
        }
        with self.log.open("w") as log:
            command = [sys.executable, "-m", "jupyterlab", *OPTIONS]
            self._process = subprocess.Popen(command, cwd=self.root, env=env, stderr=log)
        while "is running at" not in self.log.read_text():
            assert self._process.poll() is None, self.log.read_text()
            time.sleep(0.1)
        info = json.loads(next((self.home / "runtime").glob("jpserver-*.json")).read_text())
        self.url = f"http://127.0.0.1:{info['port']}"
        return self

    def __exit__(self, *error):
        self._process.terminate()
        self._process.wait(60)

    def set_kernel_env(self, env):
        """For the kernels that start from now on."""
        self._write("path/kernels/python3/kernel.json", get_kernel_dict() | {"env": env})

    def disable_extensions(self, names):
        """These and no others, for the pages that load from now on."""
        disabled = {"disabledExtensions": dict.fromkeys(names, True)}
        self._write("config/labconfig/page_config.json", disabled)

    def _write(self, name, value):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(json.dumps(value))
