"""`xaiws demo`: JupyterLab on a copy of the tour."""

import contextlib
import json
import os
import tempfile
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from ..credentials.routes import choose_route
from ..digests import nonce
from ..errors import SettingsError
from ..settings import Grok
from ..testing import Simulator
from .schema_answers import fitting_schemas
from .tour_script import respond

_INSTALL = "For the demo, run `pip install jupyterlab matplotlib pandas vega-datasets`."
_NO_NEWS = {"@jupyterlab/apputils-extension:notification": {"fetchNews": "false"}}


def run_demo(folder: Path, simulate: bool, for_lab: list[str]) -> None:
    """Open the tour in JupyterLab, on the simulator if asked to or if there is no key."""
    try:
        from jupyterlab.labapp import LabApp
    except ImportError:
        raise SettingsError(_INSTALL) from None
    if not all(map(find_spec, ["matplotlib", "pandas", "vega_datasets"])):
        raise SettingsError(_INSTALL)
    settings = Grok()
    settings.reread()
    simulate = simulate or not choose_route(settings).source
    # Apart, so that a simulated answer is never replayed where Grok's is expected.
    tour = folder.resolve() / ("simulated" if simulate else "grok") / "tour.ipynb"
    if not tour.exists():
        tour.parent.mkdir(parents=True, exist_ok=True)
        tour.write_text(_blank_tour(), encoding="utf-8")

    with contextlib.ExitStack() as stack:
        if simulate:
            simulator = stack.enter_context(Simulator(keep_requests=False))
            simulator.responder = fitting_schemas(respond)
            os.environ.update(simulator.env)
            print(
                "The answers in this demo are simulated. For Grok's, set XAI_API_KEY.", flush=True
            )
        overrides = stack.enter_context(tempfile.TemporaryDirectory())
        Path(overrides, "overrides.json").write_text(json.dumps(_NO_NEWS))
        as_root = hasattr(os, "geteuid") and os.geteuid() == 0
        LabApp.launch_instance(
            [
                str(tour),
                f"--ServerApp.root_dir={tour.parent}",
                f"--LabApp.app_settings_dir={overrides}",
                "--LabApp.news_url=None",
                "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
                *["--allow-root"] * as_root,
                *for_lab,
            ]
        )


def _blank_tour() -> str:
    """No outputs, cells of Grok's or old ids, so that it has no recording and finds no journal."""
    (shipped,) = [
        each for each in metadata.files("xaiws-jupyter") or () if each.name == "tour.ipynb"
    ]
    notebook = json.loads(shipped.read_text(encoding="utf-8"))
    notebook["cells"] = [cell for cell in notebook["cells"] if "grok_task" not in cell["metadata"]]
    for cell in notebook["cells"]:
        cell["id"] = nonce()
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    return json.dumps(notebook, indent=1)
