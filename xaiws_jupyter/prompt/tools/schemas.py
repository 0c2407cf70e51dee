"""Structured output: what is asked of the model, and the check of its answer."""

import typing
from collections.abc import Callable, Mapping
from typing import Any

from ...errors import InputError, SchemaMismatch
from ..values import clip
from .hints import JsonType, Mismatch, path_text
from .json_schema import JsonSchema, prepare
from .wrapping import wrapped

_MESSAGE_CHARS = 600
_CONSTRAINING = {"type", "properties", "enum", "const", "anyOf", "oneOf", "allOf", "$ref"}


class Schema:
    """Wraps a dataclass, TypedDict, pydantic model, Struct, list of those, or JSON Schema dict."""

    def __init__(self, spec: object) -> None:
        if isinstance(spec, Mapping):
            schema, self._parse = _from_json_schema(spec)
        elif isinstance(spec, type) or typing.get_origin(spec) or hasattr(spec, "__value__"):
            json_type = JsonType(spec)
            schema, self._parse = json_type.schema, json_type.parse
        else:
            raise InputError(
                f"A value of type {type(spec).__name__} is not a schema. Give the class itself: a "
                "dataclass, TypedDict, pydantic model or list[...] of one, or a JSON Schema dict."
            )
        # xAI ignores the name, so a fixed one lets a class be renamed without asking again.
        self.format: dict[str, Any] = {"type": "json_schema", "name": "answer", "schema": schema}
        """As the user wrote it, which is what keys a call."""
        self.is_wrapped = schema.get("type") != "object"
        self.sent = self.format | {"schema": wrapped(schema)} if self.is_wrapped else self.format

    def parse(self, text: str) -> object:
        """The object in an answer's text, from which any wrapper has been taken off."""
        try:
            return self._parse(text)
        except Mismatch as mismatch:
            raise SchemaMismatch(
                f"The answer does not fit the schema: {clip(str(mismatch), _MESSAGE_CHARS)[0]}. "
                "Run the cell to ask again, or loosen the schema."
            ) from None


def _from_json_schema(spec: Mapping[str, Any]) -> tuple[JsonSchema, Callable[[str], object]]:
    import json

    import jsonschema
    import msgspec
    from referencing import Registry

    try:
        schema = json.loads(json.dumps(dict(spec), allow_nan=False))
        prepare(schema)
        default = jsonschema.Draft202012Validator
        dialect = jsonschema.validators.validator_for(schema, default=default)
        dialect.check_schema(schema)
    except (TypeError, ValueError, AttributeError, RecursionError) as error:
        raise InputError(f"The schema is not JSON ({error}). Use only JSON values in it.") from None
    except jsonschema.SchemaError as error:
        place, problem = path_text(error.absolute_path), clip(error.message, _MESSAGE_CHARS)[0]
        raise InputError(f"The schema is invalid at `{place}`: {problem}. Correct it.") from None
    if _CONSTRAINING.isdisjoint(schema):
        raise InputError(
            'The dict is not a JSON Schema: it has no "type", so any answer would fit. '
            'Write it as {"type": "object", "properties": {...}}.'
        )
    # An empty registry has no way to fetch anything.
    validator = dialect(schema, registry=Registry(), format_checker=dialect.FORMAT_CHECKER)

    def parse(text: str) -> object:
        try:
            answer = msgspec.json.decode(text)
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise Mismatch(str(error)) from None
        if fault := jsonschema.exceptions.best_match(validator.iter_errors(answer)):
            raise Mismatch(f"{fault.message} - at `{path_text(fault.absolute_path)}`")
        return answer

    return schema, parse
