"""A prompt whose references name columns. It is expanded once, and then filled in for each row."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from ..errors import InputError
from .passed import PassedValues
from .question import Resolver, Value, check_prompt, resolver_for
from .references import Reference, reference_spans, render_reference, split_references
from .secrets import Secrets
from .table import Column

LISTED_COLUMNS = 12


class Template(NamedTuple):
    """`pieces` holds the text, the values that all rows share, and a reference for each column."""

    text: str
    pieces: Sequence[str | Value | Reference]

    @property
    def columns(self) -> list[str]:
        """The columns that it names."""
        named = (piece.expression for piece in self.pieces if isinstance(piece, Reference))
        return list(dict.fromkeys(named))

    def resolver(
        self, columns: Mapping[str, Column], row: int, secrets: Secrets | None
    ) -> Resolver:
        """Return what fills in one row. A cell is only ever a value, whatever marks it holds."""

        def value_of(name: str) -> Value:
            rendered = render_reference(Reference(name), lambda _: columns[name](row))
            return Value.of(f"`{name}`", rendered, secrets)

        def resolve(text: str) -> list[str | Value]:
            cells = {name: value_of(name) for name in columns}
            return [cells[p.expression] if isinstance(p, Reference) else p for p in self.pieces]

        return resolve


def passed_template(text: str, columns: Sequence[str], passed: PassedValues) -> Template:
    """Expand a Python string. A reference is a column, an entry of `values`, or if raw, text."""
    check_prompt(text)
    values, raw = passed.given, passed.raw
    for start, end in reference_spans(text):
        name = text[start + 2 : end - 1]
        if name in values and name in columns:
            raise InputError(f"`{name}` is both a column and an entry of `values`. Rename one.")
        if not (raw or name in values or name in columns):
            advice = "A value that all rows share goes in `values`."
            raise InputError(f"{_no_such_column(name, [*columns, *values])}\n{advice}")
    by_label = {f"`{name}`": Reference(name) for name in columns if name not in values}
    pieces = PassedValues(dict.fromkeys(columns, "") | dict(values), raw=True).resolver(text)
    filled = [by_label.get(p.label, p) if isinstance(p, Value) else p for p in pieces]
    return _checked(Template(text, filled), columns)


def typed_template(text: str, columns: Sequence[str], namespace: Mapping[str, object]) -> Template:
    """Expand a cell that a person typed. A reference that is no column is evaluated, once."""
    check_prompt(text)
    evaluate = resolver_for(namespace)

    def expand(piece: str | Reference) -> Iterable[str | Value | Reference]:
        if isinstance(piece, str) or piece.expression in columns:
            return [piece]
        try:
            return evaluate(f"$`{piece.expression}`")
        except InputError as error:
            raise InputError(f"{_no_such_column(piece.expression, columns)}\n{error}") from None

    pieces = [each for piece in split_references(text) for each in expand(piece)]
    return _checked(Template(text, pieces), columns)


def _checked(template: Template, columns: Sequence[str]) -> Template:
    if not template.columns:
        example = next(iter(columns), "name")
        raise InputError(
            "The template names no column, so every row would ask the same. Write one as "
            f"$`{example}`. {_list(columns)}"
        )
    for name in template.columns:
        if (number := columns.count(name)) > 1:
            raise InputError(f"{number} columns are named `{name}`. Rename or drop all but one.")
    return template


def _no_such_column(name: str, known: Sequence[str]) -> str:
    by_letters = {each.strip().lower(): each for each in known}
    close = [f"`{by_letters[each]}`" for each in get_close_matches(name.lower(), by_letters)]
    advice = f"Did you mean {' or '.join(close)}?" if close else _list(known)
    return f"There is no column `{name[:200]}`. {advice}"


def _list(names: Sequence[str]) -> str:
    listed = ", ".join(f"`{name[:50]}`" for name in names[:LISTED_COLUMNS])
    more = f" and {len(names) - LISTED_COLUMNS:,} more" * (len(names) > LISTED_COLUMNS)
    return f"There are {listed}{more}." if names else "The rows have no columns."
