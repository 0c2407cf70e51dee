"""References in Python strings, which are looked up in `values=` and never evaluated."""

import re
from collections.abc import Callable, Container, Iterator, Mapping
from typing import NoReturn

from ..errors import InputError
from .question import Resolver, Value

SENT_AS_TEXT = "A $`...` in a prompt has no entry in `values`, so it was sent as text."
MAX_SHOWN = 5
MAX_SHOWN_CHARS = 200
# The first branch steps over an escape. A final $ makes the mark GitHub's maths.
_MARK = re.compile(r"\\[\\$]|\$(?=`([^`]++)`(?!\$))")
_STRING_OR_NAME = re.compile(r""""[^"]*+"|'[^']*+'|(?<![\w.])([^\W\d]\w*+)""")


class PassedValues:
    """The `values=` of one call. Each is rendered once, when a prompt first names it.

    A reference with no entry stays text. If it uses one of `variables()`, the author probably
    forgot the entry, so the prompt is refused, unless the call is `raw`.
    """

    def __init__(
        self,
        values: Mapping[str, object] | None,
        *,
        raw: bool = False,
        variables: Callable[[], Container[str]] = frozenset,
        tell: Callable[[str], None] = lambda note: None,
        in_batch: bool = False,
    ) -> None:
        values = {} if values is None else values
        if not isinstance(values, Mapping) or not all(isinstance(name, str) for name in values):
            raise InputError(
                "`values` must be a dict from each reference's text to its value, "
                'as in values={"sales": sales}.'
            )
        self.given, self._rendered = values, dict[str, Value]()
        self.raw, self._variables, self._tell, self._in_batch = raw, variables, tell, in_batch

    @property
    def resolver(self) -> Resolver:
        """Fills in the references of a prompt."""
        return lambda prompt: list(self._pieces(prompt))

    def _pieces(self, prompt: str) -> Iterator[str | Value]:
        """An entry is found by its exact text, so a stray backtick in data cannot hide it."""
        if not self.raw:
            self._check_the_rest(prompt)
        done = 0
        for mark in _MARK.finditer(prompt):
            if mark[1] in self.given and mark.start() >= done:
                yield from (prompt[done : mark.start()], self._value_of(mark[1]))
                done = mark.end(1) + 1
        yield prompt[done:]

    def _value_of(self, text: str) -> Value:
        from .references import Reference, render_reference

        if text not in self._rendered:
            rendered = render_reference(Reference(text), lambda _: self.given[text])
            self._rendered[text] = Value.of(f"`{text}`", rendered)
        return self._rendered[text]

    def _check_the_rest(self, prompt: str) -> None:
        from .references import reference_spans

        texts = dict.fromkeys(prompt[start + 2 : end - 1] for start, end in reference_spans(prompt))
        if missing := [text for text in texts if text not in self.given]:
            if forgotten := list(filter(self._uses_a_variable, missing)):
                self._refuse(forgotten)
            self._tell(SENT_AS_TEXT)

    def _uses_a_variable(self, text: str) -> bool:
        names = filter(None, _STRING_OR_NAME.findall(text))
        return any(name in self.given or name in self._variables() for name in names)

    def _refuse(self, forgotten: list[str]) -> NoReturn:
        import json

        shown = [text[:MAX_SHOWN_CHARS] for text in forgotten[:MAX_SHOWN]]
        keys = [json.dumps(text, ensure_ascii=False) for text in shown]
        entries = ", ".join(f"{key}: {text.strip()}" for key, text in zip(keys, shown, strict=True))
        lines = [f"$`{shown[0]}` has no value, because a Python string is never evaluated."]
        if self._in_batch:
            lines += [
                f"For one value that all rows share: ask_each(prompts, values={{{entries}}})",
                "For a value in each row, give one template and a column: "
                f'ask_each("... $`{shown[0]}` ...", {{{keys[0]}: [first, second, ...]}})',
            ]
        else:
            lines.append(f"Pass it: ask(prompt, values={{{entries}}})")
        lines.append("If it came with your data, add raw=True to send it as text.")
        raise InputError("\n".join(lines))
