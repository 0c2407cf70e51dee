"""The object that is put around a schema whose root is not one, and taken off its answer.

Only an object is known to work at the root. Users, records and replay keys never see this one.
"""

import copy
import re

import msgspec

from ...events import Emit, Event, Retracted, TextDelta
from .json_schema import JsonSchema, all_schemas

FIELD = "answer"
_OF_THE_DOCUMENT = "$schema", "$id", "$defs", "definitions"
_OPENING = f'{{"{FIELD}":'
_OPENED = re.compile(rf'\s*\{{\s*"{FIELD}"\s*:\s*(?=\S)')


def wrapped(schema: JsonSchema) -> JsonSchema:
    """An object with `schema` as its one field. Its `$ref`s lead where they did."""
    inner = copy.deepcopy(schema)
    for each in all_schemas(inner):
        if "$ref" in each and each["$ref"].split("/")[1] not in _OF_THE_DOCUMENT:
            each["$ref"] = f"#/properties/{FIELD}{each['$ref'][1:]}"
    hoisted = {keyword: inner.pop(keyword) for keyword in _OF_THE_DOCUMENT if keyword in inner}
    return hoisted | {
        "type": "object",
        "properties": {FIELD: inner},
        "required": [FIELD],
        "additionalProperties": False,
    }


def unwrapped(text: str) -> str:
    """The field's JSON, as the model wrote it. Any other text is left for the schema to judge."""
    try:
        fields = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
    except (msgspec.DecodeError, ValueError, RecursionError):
        return text
    return bytes(fields[FIELD]).decode() if fields.keys() == {FIELD} else text


class UnwrappedStream:
    """Passes a model call's events on, without the wrapper in their text."""

    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._written: list[str] = []
        self._shown: list[str] = []
        self._held, self._opened = "", False

    def emit(self, event: Event) -> None:
        """Take an event that counts the text as the model wrote it."""
        if type(event) is TextDelta:
            self._add(event.text)
        elif type(event) is Retracted and event.text_chars:
            kept = "".join(self._written)[: -event.text_chars]
            self._emit(Retracted(sum(map(len, self._shown)), event.thinking_chars))
            self._written, self._shown, self._held, self._opened = [], [], "", False
            self._add(kept)
        else:
            self._emit(event)

    def finish(self, text: str) -> str:
        """Return the answer in the model's whole text, and leave exactly that on view."""
        answer, shown = unwrapped(text), "".join(self._shown)
        if not answer.startswith(shown):
            self._emit(Retracted(len(shown), 0))
            shown = ""
        self._show(answer[len(shown) :])
        return answer

    def _add(self, text: str) -> None:
        """Text is held back while it may still be the wrapper's opening or its closing brace."""
        self._written.append(text)
        text = self._held + text
        if not self._opened:
            if _OPENING.startswith("".join(text.split())):
                self._held = text
                return
            self._opened = True
            if opening := _OPENED.match(text):
                text = text[opening.end() :]
        sure = text.rstrip().removesuffix("}").rstrip()
        self._held = text[len(sure) :]
        self._show(sure)

    def _show(self, text: str) -> None:
        if text:
            self._shown.append(text)
            self._emit(TextDelta(text))
