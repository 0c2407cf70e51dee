"""How a notebook's settings reach the sessions and worker processes that it starts.

A variable names a file that the kernel rewrites whenever a setting changes. The settings are not in
the variable itself, because joblib and Dask keep their workers from one cell to the next.
"""

import functools
import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..errors import SettingsError
from . import places

VARIABLE = "XAIWS_STARTED_BY"
GUARDED = "XAI_API_KEY", "XAIWS_URL", "PI_XAI_WS_URL"
"""The variables whose origin decides where a key may go."""
KEPT_S = 30 * 86_400


class Inherited(NamedTuple):
    """What a notebook has set."""

    given: dict[str, object]
    """By `%config`."""
    preset: dict[str, object]
    """By IPython's own files."""
    variables: dict[str, str | None]
    """By `%env` or `os.environ`. It is None where this process was started with that change."""
    problem: str
    """A misspelt name, which stops requests."""


NOTHING = Inherited({}, {}, {}, "")


class _Link(NamedTuple):
    """What the variable holds."""

    file: str
    """Empty if the kernel could not write it."""
    edition: int
    """How often the file had been written when the variable was inherited."""
    at_start: dict[str, str]
    """A digest of each guarded variable, as the first kernel was given it."""


@functools.cache
def starting_environment() -> dict[str, str]:
    """The variables that the process was given, before a notebook could change any."""
    if sys.platform == "win32":  # There psutil sees every change, but `os.environ` is a copy.
        import nt

        return {name.upper(): value for name, value in nt.environ.items()}
    import psutil

    return psutil.Process().environ()


def is_set_by_code(variable: str) -> bool:
    """Whether a guarded variable was changed by code, here or in the notebook that started us."""
    return _digest(os.environ.get(variable, "")) != _guarded_at_start()[variable]


def _guarded_at_start() -> dict[str, str]:
    if link := _link():
        return link.at_start
    return {name: _digest(starting_environment().get(name, "")) for name in GUARDED}


def _digest(value: str) -> str:
    from hashlib import sha256

    return value and sha256(os.fsencode(value)).hexdigest()[:16]


def _link() -> _Link | None:
    try:
        return _Link(*json.loads(text)) if (text := os.environ.get(VARIABLE)) else None
    except (ValueError, TypeError):
        raise SettingsError(f"{VARIABLE} is damaged. It is not a setting: remove it.") from None


def _read(link: _Link | None) -> Inherited:
    try:
        if not link:
            return NOTHING
        fields, changed_in = json.loads(Path(link.file).read_bytes())
        found = Inherited(*fields)
        known = [name for name in found.variables if changed_in[name] <= link.edition]
        return found._replace(variables=found.variables | dict.fromkeys(known))
    except (FileNotFoundError, NotADirectoryError):
        return NOTHING  # A notebook that sets nothing writes no file.
    except (OSError, LookupError, TypeError, ValueError):
        problem = (
            "The settings of the notebook that started this process did not reach it, since "
            f"{places.data_dir()} cannot be used. Make that folder writable, or unset {VARIABLE}."
        )
        return NOTHING._replace(problem=problem)


class Publisher:
    """Hands a kernel's settings down. `current` says what they are."""

    active: "Publisher | None" = None

    def __init__(self, current: Callable[[], Inherited]) -> None:
        self.current, self._written, self._pid = current, NOTHING, os.getpid()
        self.above = _link()
        """The notebook that started this kernel, if one did."""
        self._file = places.data_dir() / "workers" / f"{os.urandom(8).hex()}.json"
        self._at_start, self._edition = _guarded_at_start(), 0
        self._changed_in: dict[str, int] = {}
        """The edition in which each variable last changed."""
        self._announce(str(self._file))
        Publisher.active = self

    @property
    def is_here(self) -> bool:
        """False in a forked worker, which has only a stale copy of the kernel."""
        return self._pid == os.getpid()

    def publish(self) -> None:
        """Bring the workers' file up to date."""
        if not self.is_here:
            return
        now = self.current()
        if now == self._written and (now == NOTHING or self._file.exists()):
            return
        self._edition += 1
        for name, _ in now.variables.items() - self._written.variables.items():
            self._changed_in[name] = self._edition
        try:
            self._write(now)
        except OSError:
            self._announce("")
        else:
            self._written = now
            self._announce(str(self._file))

    def _write(self, settings: Inherited) -> None:
        """A file outlives its kernel by a month, for the sake of queued and background jobs."""
        places.data_dir().mkdir(0o700, parents=True, exist_ok=True)
        self._file.parent.mkdir(0o700, exist_ok=True)
        for old in () if self._file.exists() else self._file.parent.iterdir():
            with suppress(OSError):
                if old.stat().st_mtime < time.time() - KEPT_S:
                    old.unlink()
        content = json.dumps([settings, self._changed_in], default=str)
        places.write_whole(self._file, content.encode(), 0o600)

    def _announce(self, file: str) -> None:
        os.environ[VARIABLE] = json.dumps(_Link(file, self._edition, self._at_start))


def inherited(*, by_kernel: bool) -> Inherited:
    """The settings of the notebook above. For a kernel's own, that is the one that started it."""
    publisher = Publisher.active
    if publisher and publisher.is_here:
        return _read(publisher.above) if by_kernel else publisher.current()
    return _read(_link())
