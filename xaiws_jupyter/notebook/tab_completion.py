"""What Tab offers: subcommands and flags on a magic line, and names inside a reference."""

import inspect
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ..document.snapshot import read_grok_source
from ..policy.models import MODELS
from .commands import COMMANDS
from .magic_line import CELL_OPTIONS, OPTIONS, spellings_of

_IPYTHONS = "In", "Out", "get_ipython", "exit", "quit", "open"
_OPEN_REFERENCE = re.compile(r"\$`(?:[^`\n]*?[^`\w.\n])??((?:[^\W\d]\w*\.)*)(\w*)\Z")


class Match(NamedTuple):
    """A completion. Front ends choose an icon by `type`, so it is one of Jedi's."""

    text: str
    type: str


class Offer(NamedTuple):
    """The matches, each of which replaces the `fragment` that ends at the cursor."""

    fragment: str = ""
    matches: tuple[Match, ...] = ()


def complete_cell(before_cursor: str, word: str, namespace: Mapping[str, object]) -> Offer:
    """Complete a cell's text. With no match, IPython offers its own, such as paths."""
    line = before_cursor.rpartition("\n")[2]
    if line.startswith(("%grok ", "%%grok ")):
        in_hint = complete_reference(line, namespace)
        return in_hint if in_hint.matches else _fitting(word, _on_line(line, word, namespace))
    return complete_reference(line, namespace) if read_grok_source(before_cursor) else Offer()


def complete_reference(before_cursor: str, namespace: Mapping[str, object]) -> Offer:
    """Complete the variable or attribute that is being typed in a reference. No property runs."""
    if not (typed := _OPEN_REFERENCE.search(before_cursor[-1000:])):
        return Offer()
    *path, _ = typed[1].split(".")
    if not path:
        return _fitting(typed[2], variables(namespace))
    try:
        owner = namespace[path[0]]
        for name in path[1:]:
            owner = inspect.getattr_static(owner, name)
        names = [] if inspect.isdatadescriptor(owner) else dir(owner)
    except Exception:  # `dir` runs the object's own code.
        return Offer()
    members = (
        Match(name, _type_of(inspect.getattr_static(owner, name, None), "property"))
        for name in names
        if name.startswith(typed[2]) and (typed[2] or not name.startswith("_"))
    )
    return Offer(typed[2], tuple(members))


def variables(namespace: Mapping[str, object]) -> list[Match]:
    """Return the user's own names."""
    return [
        Match(name, _type_of(value, "instance"))
        for name, value in list(namespace.items())
        if not name.startswith("_") and name not in _IPYTHONS
    ]


def _type_of(value: object, otherwise: str) -> str:
    kind = type(value)  # `isinstance` would ask a proxy for its class.
    if issubclass(kind, type):
        return "class"
    if issubclass(kind, type(inspect)):
        return "module"
    return "function" if callable(value) else otherwise


def _fitting(fragment: str, matches: Iterable[Match]) -> Offer:
    return Offer(fragment, tuple(each for each in matches if each.text.startswith(fragment)))


def _on_line(line: str, word: str, namespace: Mapping[str, object]) -> list[Match]:
    magic, *words = line.removesuffix(word).split()
    if magic == "%grok" and not words:
        return [Match(name, "magic") for name in COMMANDS]
    command = COMMANDS.get(words[0]) if words else None
    spellings = spellings_of(
        CELL_OPTIONS if magic == "%%grok" else command.options if command else ()
    )
    match spellings.get(words[-1]) if words else None:
        case "model":
            return [Match(id, "keyword") for id in MODELS]
        case "effort":
            efforts = dict.fromkeys(each for model in MODELS.values() for each in model.efforts)
            return [Match(each, "keyword") for each in efforts]
        case "tools" | "schema" | "each":
            return variables(namespace)
        case name if name and OPTIONS[name].takes:
            return []
    wanted = magic == "%%grok" or word.startswith("-")
    return [Match(spelling, "param") for spelling in spellings if wanted]
