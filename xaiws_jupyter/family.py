"""Names a process together with the workers that it starts, which share one total and one pace."""

import contextlib
import os
from collections.abc import Iterator
from contextvars import ContextVar

VARIABLE = "XAIWS_FAMILY"
_joined: ContextVar[str] = ContextVar("family", default="")


def family() -> str:
    """Return this family's name, and start a family if this process inherited none."""
    return _joined.get() or os.environ.get(VARIABLE) or _start()


@contextlib.contextmanager
def joining(name: str) -> Iterator[None]:
    """Count the calls inside towards another family, as a cluster's worker does for its client."""
    outer = _joined.set(name)
    try:
        yield
    finally:
        _joined.reset(outer)


def heads_family(name: str) -> bool:
    """Say whether this process, and not one that started it, made up that name."""
    return name.partition("-")[0] == str(os.getpid())


def start_own_family() -> None:
    """Leave any inherited family. A kernel's total is its own, whatever program started it."""
    if not heads_family(family()):
        _start()


def _start() -> str:
    name = os.environ[VARIABLE] = f"{os.getpid()}-{os.urandom(8).hex()}"
    return name
