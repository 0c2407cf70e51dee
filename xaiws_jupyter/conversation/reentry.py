"""Keeps a tool from asking in the conversation that waits for it, which would never end."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar

from ..errors import InputError

_waiting: ContextVar[tuple[object, ...]] = ContextVar("waiting", default=())


@contextlib.contextmanager
def waiting(conversation: object) -> Iterator[None]:
    """Mark the code inside as run on behalf of this conversation. None stands for a one-off."""
    outer = _waiting.set((*_waiting.get(), conversation))
    try:
        yield
    finally:
        _waiting.reset(outer)


def refuse(conversation: object) -> None:
    """Raise if this conversation is waiting for the caller."""
    if conversation is not None and conversation in _waiting.get():
        raise InputError("A tool cannot ask in the conversation that called it. Use another one.")


def is_nested() -> bool:
    """Say whether any call is waiting for the caller."""
    return bool(_waiting.get())
