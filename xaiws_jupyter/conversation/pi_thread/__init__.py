"""Reads a Pi session file as turns of Responses input items."""

from pathlib import Path

from .entries import Json, messages_in, reading
from .turns import TurnBuilder


def read_pi_thread(path: Path) -> list[list[Json]]:
    """What Pi would send next from this file, as one list of items for each user turn."""
    builder = TurnBuilder()
    for line, message in messages_in(path):
        with reading(path, line):
            builder.add(message)
    return builder.turns
