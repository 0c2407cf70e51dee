"""Warnings and debug lines. Both go to stderr, without the file paths that `warnings` adds."""

import sys
import time

PREFIX = "xaiws: "
_said: set[str] = set()


def warn(message: str) -> None:
    sys.stderr.write(f"{PREFIX}{message}\n")


def warn_once(message: str) -> None:
    if message not in _said:
        _said.add(message)
        warn(message)


def debug(enabled: bool, event: str, **facts: object) -> None:
    """Facts are counts, sizes and kinds: never a prompt, answer, argument or credential."""
    if enabled:
        details = "".join(f" {name}={value}" for name, value in facts.items())
        warn(f"{time.strftime('%H:%M:%S')} {event}{details}")
