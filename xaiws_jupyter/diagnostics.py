"""Warnings and debug lines. Both go to stderr, without the file paths that `warnings` adds."""

import sys
import time

PREFIX = "xaiws: "
_said: set[str] = set()


def warn(message: str) -> None:
    """Print a line on stderr. It may quote a record or a model, so it holds no control codes."""
    text = "".join(char for char in message if char.isprintable() or char == "\n")
    sys.stderr.write(f"{PREFIX}{text}\n")


def warn_once(message: str) -> None:
    """Warn, unless this process has given the same warning before."""
    if message not in _said:
        _said.add(message)
        warn(message)


def debug(enabled: bool, event: str, **facts: object) -> None:
    """Print an event on stderr if debugging is on.

    Facts are counts, sizes and kinds: never a prompt, answer, argument or credential.
    """
    if enabled:
        details = "".join(f" {name}={value}" for name, value in facts.items())
        warn(f"{time.strftime('%H:%M:%S')} {event}{details}")
