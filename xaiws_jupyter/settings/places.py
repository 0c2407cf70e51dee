"""The folders that we read and write. None is the notebook's own."""

import os
from pathlib import Path

from jupyter_core.paths import jupyter_config_dir, jupyter_data_dir


def global_file() -> Path:
    return Path(jupyter_config_dir(), "xaiws.json")


def data_dir() -> Path:
    return Path(jupyter_data_dir(), "xaiws")


def keys_file() -> Path:
    return data_dir() / "keys.json"


def pi_dir() -> Path:
    return Path(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent").expanduser()


def write_whole(path: Path, content: bytes, mode: int = 0o666) -> None:
    """Replace a file in one step, so that a crash leaves the old content or the new."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
