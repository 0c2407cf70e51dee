"""Finds the $`expression` references in a prompt, and evaluates typed ones."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from ..errors import InputError
from .values import Rendered, render

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
# What may stand before a line's content: indentation, quote marks and list markers.
_MARGIN = re.compile(r"(?:[ \t>]|(?:[-+*]|[0-9]{1,9}[.)])[ \t])*+")
_FENCE = re.compile(r"`{3,}+(?![^`]*`)|~{3,}")
_HEADING = re.compile(r"#{1,6}\s")
_BACKTICKS = re.compile(r"`+")
_ESCAPE_OR_OPENER = re.compile(r"\\.|(\$?)(`+)")
_ONLY_SHOWS = r"(?:print|display|.*\.(?:info|show))\(.*\)"
_JSON_TYPES = "bool", "int", "float", "str"  # As in `--schema bool`.


class Reference(NamedTuple):
    """An expression that a prompt names between $` and `."""

    expression: str


def split_references(prompt: str) -> list[str | Reference]:
    """The prompt as references and the unchanged text between them. No piece is empty."""
    pieces: list[str | Reference] = []
    done = 0
    for start, end in reference_spans(prompt):
        pieces += prompt[done:start], Reference(prompt[start + 2 : end - 1])
        done = end
    return [piece for piece in (*pieces, prompt[done:]) if piece]


def reference_spans(prompt: str) -> Iterator[tuple[int, int]]:
    """Yield where each reference starts and ends. Code and maths hold none."""
    for paragraph in _paragraphs(prompt):
        yield from _references(prompt, *paragraph)


class _Fence(NamedTuple):
    marks: str
    column: int
    quotes: int

    def is_closed_by(self, margin: str, content: str) -> bool:
        return (
            content.startswith(self.marks)
            and not content.strip(self.marks[0])
            and "".join(margin.split()) == ">" * self.quotes
            and len(margin.expandtabs(4)) < self.column + 4
        )


def _paragraphs(prompt: str) -> Iterator[tuple[int, int]]:
    """The stretches outside code fences. A code span never reaches from one into the next.

    Unlike a Markdown parser, this takes a fence at any indentation and never treats indented
    text as code, because prompts are often indented Python strings.
    """
    fence: _Fence | None = None
    start = 0
    for line in _LINE.finditer(prompt):
        content = _MARGIN.sub("", line[0], count=1)
        margin, content = line[0][: len(line[0]) - len(content)], content.rstrip()
        if fence and margin.count(">") >= fence.quotes:
            if fence.is_closed_by(margin, content):
                fence = None
            start = line.end()
        elif opening := _FENCE.match(content):
            yield start, line.start()
            fence = _Fence(opening[0], len(margin.expandtabs(4)), margin.count(">"))
            start = line.end()
        else:
            fence = None  # A fence inside a quote ends with the quote.
            if not content or margin.strip(" \t>") or _HEADING.match(content):
                yield start, line.start()
                start = line.start()
    yield start, len(prompt)


def _references(prompt: str, position: int, end: int) -> Iterator[tuple[int, int]]:
    """Pairs backticks as Markdown does, and yields the spans that are references."""
    runs: defaultdict[int, deque[int]] = defaultdict(deque)
    for run in _BACKTICKS.finditer(prompt, position, end):
        runs[len(run[0])].append(run.start())
    while opener := _ESCAPE_OR_OPENER.search(prompt, position, end):
        position = opener.end()
        dollar, backticks = opener.groups("")
        closers = runs[len(backticks)]
        while closers and closers[0] < position:
            closers.popleft()
        if not closers:
            continue
        position = closers[0] + len(backticks)
        if not dollar or _selects_a_column(prompt, opener.start()):
            continue
        if prompt.startswith("$", position):
            position += 1  # GitHub maths.
        elif len(backticks) == 1 and prompt[opener.end() : closers[0]].strip():
            yield opener.start(), position


def _selects_a_column(prompt: str, dollar: int) -> bool:
    """Whether a $ directly follows a name or a closing bracket, as in R's df$`a b` or .$`a b`.

    Only letters with case count, because Chinese, Japanese and Thai put no space before a word.
    """
    before = prompt[max(dollar - 2, 0) : dollar].rjust(2)
    earlier, last = before[0], before[1]
    if last == ".":
        return earlier in " \t\n(,="
    return last in ")]}`_0123456789" or last.lower() != last.upper()


def render_reference(reference: Reference, value_of: Callable[[str], object]) -> Rendered:
    """Renders what `value_of` gives for a reference's expression. Any failure names it."""
    source = re.sub(r"[\r\n]+", " ", reference.expression.strip())
    try:
        value = value_of(source)
        if value is None and re.fullmatch(_ONLY_SHOWS, source):
            raise InputError(
                "It only shows something, and gives None. Send the object itself, or run this in "
                "a cell above and add `--cells 1`."
            )
        return render(value)
    except InputError as error:
        raise InputError(f"$`{source}` cannot be sent. {error}") from None


def evaluate(source: str, namespace: Mapping[str, object]) -> object:
    """The value of an expression that a person typed. Text from anywhere else never comes here."""
    import keyword
    import unicodedata

    try:
        code = compile(source, "<reference>", "eval", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(
            f"It is not a Python expression ({getattr(error, 'msg', error)}). "
            "Correct it, or put a backslash before the $ to keep it as text."
        ) from None
    # A bare `input` or `id` means a variable that was never assigned, not the built-in.
    is_name = source.isidentifier() and not keyword.iskeyword(source) and source not in _JSON_TYPES
    if is_name and unicodedata.normalize("NFKC", source) not in namespace:
        raise _unknown(source, namespace)
    try:
        # Comprehensions see only globals. The copy keeps `:=` out of the user's namespace.
        return eval(code, dict(namespace))
    except (Exception, SystemExit) as error:
        if isinstance(error, NameError) and error.name and error.name in re.split(r"\W", source):
            raise _unknown(error.name, namespace) from None
        raise InputError(
            f"It raised {type(error).__name__}: {error}. Try the expression in a cell of its own."
        ) from None


def _unknown(name: str, namespace: Mapping[str, object]) -> InputError:
    import difflib

    known = {key.lower(): key for key in namespace if not key.startswith("_")}
    close = difflib.get_close_matches(name.lower(), known, n=1)
    advice = f"Did you mean `{known[close[0]]}`?" if close else "Run the cell that defines it."
    return InputError(f"The name `{name}` is not defined. {advice}")
