import os
import sys

import pytest
from hypothesis import HealthCheck, settings

from xaiws_jupyter import diagnostics
from xaiws_jupyter.testing import Simulator

from support.kernel import Kernel
from support.lab_server import NOWHERE
from support.notebook import Notebook

OUR_PREFIXES = ("XAIWS_", "PI_", "XAI_", "JPY_", "JUPYTER_", "IPYTHON")

settings.register_profile(
    "seeded and untimed",
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded and untimed")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty home, with none of the developer's keys, settings or proxies."""
    for name in list(os.environ):
        ours = name.startswith(OUR_PREFIXES) and name != "XAIWS_REQUIRE_BROWSER"
        if ours or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    home = tmp_path / "home"
    home.mkdir()
    for name, folder in {
        "JUPYTER_CONFIG_DIR": "config",
        "JUPYTER_DATA_DIR": "data",
        "IPYTHONDIR": "ipython",
        "PI_CODING_AGENT_DIR": "pi",
    }.items():
        monkeypatch.setenv(name, str(home / folder))
    monkeypatch.setenv("XAIWS_URL", NOWHERE)
    monkeypatch.setenv("XAIWS_RETRY_BASE_DELAY_MS", "1")
    diagnostics._said.clear()
    return home


@pytest.fixture
def xai(home, monkeypatch):
    with Simulator() as simulator:
        for name, value in simulator.env.items():
            monkeypatch.setenv(name, value)
        yield simulator


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "my études"
    folder.mkdir()
    return folder


@pytest.fixture
def start_kernel(folder):
    """Starts kernels, with extra environment variables as keyword arguments."""
    kernels = []

    def start(cwd=folder, python=sys.executable, **env):
        kernels.append(Kernel(cwd, env, python, ipc=os.name == "posix"))
        return kernels[-1]

    yield start
    for kernel in kernels:
        kernel.kill()


@pytest.fixture
def open_notebook(folder, start_kernel):
    return lambda name="study.ipynb", **options: Notebook(folder / name, start_kernel, **options)


@pytest.fixture
def notebook(xai, open_notebook):
    """A notebook in a front end that sends cell ids, with the extension loaded."""
    notebook = open_notebook()
    notebook.run("%load_ext xaiws_jupyter", id="load")
    return notebook
