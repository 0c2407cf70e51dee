"""The flags of one call, from the magic line or from keyword arguments."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from msgspec import Struct

from ..errors import InputError
from ..settings import ANSWER_OPTIONS, Grok, kinds
from .tools.server_tools import FILTERS, SERVER_TOOLS


class Flags(Struct, frozen=True):
    """The flags of one call. None means that the setting decides."""

    model: str | None = None
    effort: str | None = None
    system: str | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    tools: Sequence[Callable[..., object]] = ()
    search: Mapping[str, Any] = {}
    """The flags of xAI's own tools and of their filters, which `server_tools` declares."""
    schema: object = None
    code: bool = False
    raw: bool = False

    session: str | None = None
    no_history: bool = False
    fresh: bool = False
    pin: bool = False
    cells: int = 0
    vars: bool = False
    dry_run: bool = False


SEARCH_FLAGS = (*SERVER_TOOLS, *FILTERS)
ALL_FLAGS = tuple(
    name
    for field in Flags.__struct_fields__
    for name in (SEARCH_FLAGS if field == "search" else [field])
)
MODEL_FLAGS = ALL_FLAGS[: ALL_FLAGS.index("session")]
CHAT_FLAGS = (*(name for name in MODEL_FLAGS if name not in ("schema", "code")), "session")
_SWITCHES = *SERVER_TOOLS, "code", "raw", "no_history", "fresh", "pin", "vars", "dry_run"


def read_flags(given: Mapping[str, Any], allowed: Collection[str] = ALL_FLAGS) -> Flags:
    """Check keyword arguments, and return them as flags."""
    flags = {name: value for name, value in given.items() if value is not None}
    if "tool" in flags and "tools" not in flags:
        flags["tools"] = flags.pop("tool")
    if callable(flags.get("tools")):
        flags["tools"] = [flags["tools"]]
    checks = {name: Grok.declared()[name].check for name in ANSWER_OPTIONS}
    checks |= {"cells": kinds.count, "session": _name, "tools": _functions}
    checks |= dict.fromkeys(_SWITCHES, kinds.switch)
    checks |= {name: each.check for name, each in FILTERS.items()}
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
    search = {name: flags.pop(name) for name in SEARCH_FLAGS if name in flags}
    return Flags(search=search, **flags)


def suggest(word: str, choices: Collection[str]) -> str:
    """Return a sentence that names the nearest choice, or all of them."""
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
