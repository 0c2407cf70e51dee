"""Checks for values from any source. Each raises ValueError with what it expected."""

import math
import os
from collections.abc import Callable
from pathlib import PurePath
from urllib.parse import urlsplit


def text(value: object) -> str:
    if not isinstance(value, str | PurePath) or not str(value).strip():
        raise ValueError("some text")
    return str(value)


def folder(value: object) -> str:
    path = os.path.expanduser(os.path.expandvars(text(value)))  # noqa: PTH111
    if not PurePath(path).is_absolute() or "\0" in path:
        raise ValueError("a folder's full path")
    return path


def word(value: object) -> str:
    if not isinstance(value, str) or len(value.split()) != 1:
        raise ValueError("one word")
    return value.strip()


def one_of(*choices: str) -> Callable[[object], str]:
    def check(value: object) -> str:
        if not isinstance(value, str) or value.strip().lower() not in choices:
            raise ValueError(f"one of {', '.join(choices)}")
        return value.strip().lower()

    return check


def switch(value: object) -> bool:
    return one_of("1", "true", "0", "false")(str(value)) in ("1", "true")


def url(value: object) -> str:
    try:
        parts = urlsplit(word(value))
        if parts.scheme in ("ws", "wss", "http", "https") and parts.hostname and parts.port != 0:
            parts.hostname.encode("idna")
            if "@" not in parts.netloc:
                return parts.geturl()
    except ValueError:
        pass
    raise ValueError("a ws, wss, http or https URL without a user name")


def _number(expected: str, fits: Callable[[float], bool]) -> Callable[[object], float]:
    def check(value: object) -> float:
        try:
            number = float(str(value))
        except ValueError:
            raise ValueError(expected) from None
        if not math.isfinite(number) or not fits(number):
            raise ValueError(expected)
        return number

    return check


def _whole(expected: str, low: int, high: int = 2**53) -> Callable[[object], int]:
    check = _number(expected, lambda number: number.is_integer() and low <= number <= high)
    return lambda value: int(check(value))


count = _whole("a whole number, 0 or more", 0)
positive = _whole("a whole number above 0", 1)
pool = _whole("a whole number from 1 to 4096", 1, 4096)
amount = _number("a number, 0 or more", lambda number: number >= 0)
ratio = _number("a number above 0 and at most 1", lambda number: 0 < number <= 1)
temperature = _number("a number from 0 to 2", lambda number: 0 <= number <= 2)
