"""The settings of a shell, as `%config` and `ipython_config.py` give them."""

import functools
from pathlib import Path
from typing import Any

from traitlets.config import Application, Config
from traitlets.config.loader import JSONFileConfigLoader, PyFileConfigLoader

from ...settings import Grok


def make_settings(shell: Any | None) -> Grok:
    """A shell's one set of settings. Outside IPython, and in a worker, `shell` is None."""
    from .path import nbval_notebook

    settings = settings_of(shell) if shell else Grok()
    if nbval_notebook():
        settings.defaults["mode"] = "replay"
    return settings


@functools.cache
def settings_of(shell: Any) -> Grok:
    """Follow the shell's `%config` from now on, and hand it down to sessions and workers."""
    settings = Grok(config=Config(Grok=Config(shell.config.get("Grok", {}))))
    shell.configurables.append(settings)
    if settings.given and Application.initialized():
        # IPython merges an earlier `%config` into the same object as the files' values.
        startup = _startup_values(Application.instance()).items()
        settings.preset = {name for name, value in startup if settings.given.get(name) == value}
    publisher = settings.hand_down()
    shell.events.register("post_run_cell", lambda result: publisher.publish())  # After `%env`.
    return settings


def _startup_values(application: Application) -> dict[str, object]:
    values: dict[str, object] = {}
    for file in map(Path, application.loaded_config_files):
        loader = JSONFileConfigLoader if file.suffix == ".json" else PyFileConfigLoader
        values |= loader(file.name, path=str(file.parent)).load_config().get("Grok", {})
    return values | dict(application.cli_config.get("Grok", {}))
