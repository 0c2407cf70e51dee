"""The flags of one call, from the magic line or from keyword arguments."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from msgspec import Struct

from ..errors import InputError
from ..settings import ANSWER_OPTIONS, Grok, kinds


class Flags(Struct, frozen=True):
    model: str | None = None
    effort: str | None = None
    system: str | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    tools: Sequence[Callable[..., object]] = ()
    web: bool = False
    x: bool = False
    schema: object = None
    code: bool = False
    raw: bool = False

    session: str | None = None
    no_history: bool = False
    fresh: bool = False
    pin: bool = False
    cells: int = 0
    dry_run: bool = False


ALL_FLAGS = Flags.__struct_fields__
MODEL_FLAGS = ALL_FLAGS[: ALL_FLAGS.index("session")]
CHAT_FLAGS = (*(name for name in MODEL_FLAGS if name not in ("schema", "code")), "session")
_SWITCHES = "web", "x", "code", "raw", "no_history", "fresh", "pin", "dry_run"


def read_flags(given: Mapping[str, Any], allowed: Collection[str] = ALL_FLAGS) -> Flags:
    flags = {name: value for name, value in given.items() if value is not None}
    if "tool" in flags and "tools" not in flags:
        flags["tools"] = flags.pop("tool")
    if callable(flags.get("tools")):
        flags["tools"] = [flags["tools"]]
    checks = {name: Grok.declared()[name].check for name in ANSWER_OPTIONS}
    checks |= {"cells": kinds.count, "session": _name, "tools": _functions}
    checks |= dict.fromkeys(_SWITCHES, kinds.switch)
    for name, value in flags.items():
        if name not in allowed:
            setting = name in Grok.declared() and f"It is a setting: `%config Grok.{name} = ...`."
            raise InputError(f"`{name}` is not a flag here. {setting or suggest(name, allowed)}")
        try:
            flags[name] = checks[name](value) if name in checks else value
        except ValueError as expected:
            raise InputError(f"`{name}` must be {expected}, not {value!r}.") from None
    if flags.get("no_history") and flags.get("session"):
        raise InputError("A one-off has no session. Use `--no-history` or `--session`, not both.")
    return Flags(**flags)


def suggest(word: str, choices: Collection[str]) -> str:
    from difflib import get_close_matches

    close = get_close_matches(word, choices, 1)
    return f"Did you mean `{close[0]}`?" if close else f"The choices are {', '.join(choices)}."


def _name(value: object) -> str:
    """The cells' own conversation is "", and can be named as "default"."""
    if not isinstance(value, str):
        raise ValueError("the name of a conversation")
    return "" if value == "default" else value


def _functions(value: object) -> tuple[object, ...]:
    if not isinstance(value, list | tuple):
        raise ValueError("a list of functions")
    return tuple(value)
