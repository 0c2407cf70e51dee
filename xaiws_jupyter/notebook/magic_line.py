"""The magic line: its flags, declared once for parsing, help and completion."""

import keyword
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from ..errors import InputError
from ..prompt.flags import ALL_FLAGS, Flags, read_flags, suggest
from ..prompt.magic_words import split_words
from ..prompt.tools.server_tools import FILTERS, SERVER_TOOLS
from .display.wording import preview


class Option(NamedTuple):
    """A flag: how it is spelt, what it takes, and its line of help."""

    spellings: tuple[str, ...]
    takes: str
    help: str


OPTIONS = {
    "model": Option(("-m", "--model"), "ID", "The model, for this cell only."),
    "effort": Option(("--effort",), "LEVEL", "Reasoning effort: low, medium, high or xhigh."),
    "system": Option(("--system",), "TEXT", "A system prompt, in quotes."),
    "temperature": Option(("--temperature",), "T", "Sampling temperature, 0 to 2."),
    "max_tokens": Option(("--max-tokens",), "N", "A limit on the answer's visible tokens."),
    "session": Option(("-s", "--session"), "NAME", "Use a separate, named conversation."),
    "no_history": Option(("--no-history",), "", "Neither read nor join the history."),
    "fresh": Option(("--fresh",), "", "Ask on each run. Remove it, and the new answer stays."),
    "pin": Option(("--pin",), "", "Keep the recording while the cell's text is unchanged."),
    "output": Option(("-o",), "VAR", "Assign the answer to a variable."),
    "schema": Option(("--schema",), "NAME", "Answer with data of this type or JSON Schema."),
    "code": Option(("--code",), "", "Put the answer's code in a new cell, without running it."),
    "tools": Option(
        ("--tool",), "NAME", "Offer a function, or several: a,b. A replay runs them too."
    ),
    **{name: Option((f"--{name}",), "", each.help) for name, each in SERVER_TOOLS.items()},
    **{
        name: Option((f"--{name.replace('_', '-')}",), each.takes, each.help)
        for name, each in FILTERS.items()
    },
    "each": Option(("--each",), "FRAME", "Ask once for each row. References name its columns."),
    "details": Option(("--details",), "", "With --each: a frame with each row's model and cost."),
    "on_error": Option(("--on-error",), "skip", "With --each: None for a row that fails."),
    "cells": Option(("--cells",), "N", "Send the N cells above, with their outputs."),
    "vars": Option(("--vars",), "", "Send the variables' names, types, shapes and columns."),
    "do": Option(("--do",), "", "Let Grok write and run cells, each with your approval."),
    "raw": Option(("--raw",), "", "Expand no references."),
    "dry_run": Option(("--dry-run",), "", "Show the request, and send nothing."),
    "orphans": Option(("--orphans",), "", "Forget the notebooks that no longer exist instead."),
    "yes": Option(("--yes",), "", "Do not ask first. For `--do`, approve every step."),
    "prune": Option(("--prune",), "", "Drop the answers that no cell uses from the export."),
}
BATCH_OPTIONS = "each", "details", "on_error"
_REPEATABLE = "tools", *(name for name, each in FILTERS.items() if each.is_list)
CELL_OPTIONS = tuple(name for name in OPTIONS if name not in ("orphans", "prune"))


class Line(NamedTuple):
    """A magic line, split into its flags and its other words."""

    given: dict[str, Any]
    words: list[str]
    """Whatever is not a flag."""

    def flags(self, namespace: Mapping[str, object]) -> Flags:
        return read_flags(self.arguments(namespace))

    def look_up(self, name: str, namespace: Mapping[str, object]) -> object:
        """Return the value of the expression that follows a flag."""
        return _look_up(OPTIONS[name].spellings[-1], self.given[name], namespace)

    def arguments(self, namespace: Mapping[str, object]) -> dict[str, Any]:
        """The flags as keyword arguments, with names looked up."""
        given = {name: each for name, each in self.given.items() if name in ALL_FLAGS}
        if "schema" in given:
            given["schema"] = self.look_up("schema", namespace)
        if "tools" in given:
            named = [_look_up("--tool", name, namespace) for name in given["tools"]]
            groups = [each if isinstance(each, list | tuple) else [each] for each in named]
            given["tools"] = [tool for group in groups for tool in group]
        return given


def spellings_of(allowed: Collection[str]) -> dict[str, str]:
    """Return the flag that each spelling stands for."""
    return {spelling: name for name in allowed for spelling in OPTIONS[name].spellings}


def parse_line(line: str, allowed: Collection[str], *, takes_text: bool = False) -> Line:
    """Split a magic line, and refuse any flag that is not allowed.

    A `#` begins a comment, unless the line takes text.
    """
    words, spellings, parsed = _words(line), spellings_of(allowed), Line({}, [])
    for word in words:
        if word.startswith("#") and not takes_text:
            break
        if not re.match(r"--?[a-zA-Z]", word):
            parsed.words.append(word)
            continue
        flag, equals, attached = word.partition("=")
        if flag not in spellings:
            advice = suggest(flag[:50], spellings) if spellings else "It takes none."
            raise InputError(f"`{preview(flag, 50)}` is not a flag here. {advice}")
        name = spellings[flag]
        takes = OPTIONS[name].takes
        if equals and not takes:
            raise InputError(f"`{flag}` takes no value. Remove the `=`.")
        value = attached if equals else next(words, "") if takes else True
        if not value or (not equals and value in spellings):
            raise InputError(f"`{flag}` needs a value: {flag} {takes}.")
        parsed.given[name] = [*parsed.given.get(name, ()), value] if name in _REPEATABLE else value
    output = parsed.given.get("output", "_")
    if not output.isidentifier() or keyword.iskeyword(output):
        raise InputError(f"`-o` needs the name of a variable, and `{preview(output, 50)}` is none.")
    return parsed


def _words(line: str) -> Iterator[str]:
    try:
        yield from split_words(line)
    except ValueError:
        raise InputError("A quote on the magic line is not closed. Close it.") from None


def _look_up(flag: str, expression: str, namespace: Mapping[str, object]) -> object:
    from ..prompt.references import evaluate

    try:
        value = evaluate(expression, namespace)
    except InputError as error:
        raise InputError(f"`{flag} {expression}` cannot be used. {error}") from None
    if value is None:
        raise InputError(f"`{flag} {expression}` cannot be used. Its value is None.")
    return value
