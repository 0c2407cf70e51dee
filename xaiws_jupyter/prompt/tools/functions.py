"""A Python function as a tool: its definition for the model, and the check of each call."""

import copy
import functools
import inspect
import json
import re
import sys
import types
import typing
from collections.abc import Callable
from typing import Annotated, Any

from ...errors import InputError
from ..values.registry import is_a
from .docstrings import split_docstring
from .hints import JsonType, Mismatch
from .json_schema import all_schemas

# xAI refuses, or never calls, a function that is named like a tool of its own.
_SENT_NAMES = {"web_search": "local-web-search", "tool_search": "local-tool-search"}


class BadCall(Exception):
    """The model's arguments do not fit the tool. The message is written for the model."""


class Tool:
    """Wraps a plain or async function, a bound method, a callable object or a partial of those.

    The model never sees default values, nor the arguments that a partial fixes.
    """

    def __init__(self, function: Callable[..., object]) -> None:
        if not callable(function):
            raise InputError(
                f"A value of type {type(function).__name__} cannot be a tool. Name a function."
            )
        self._function = function
        target, fixed = _without_partials(function)
        self.name: str = _name_of(function, target)
        body = target if inspect.isroutine(target) or inspect.isclass(target) else target.__call__
        if inspect.isgeneratorfunction(body) or inspect.isasyncgenfunction(body):
            raise InputError(f"The tool {self.name} is a generator. Make it return a list.")
        self._parameters = {
            name: parameter
            for name, parameter in _signature(function, self.name).parameters.items()
            if name not in fixed
            and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        }
        self._required = [name for name, p in self._parameters.items() if _is_required(p)]
        self._types = {name: self._type_of(p, body) for name, p in self._parameters.items()}
        documented = getattr(function, "__dict__", {}).get("__doc__") or target.__doc__
        self.definition: dict[str, Any] = self._define(documented or body.__doc__ or "")
        """As the user wrote it, which is what keys a call."""
        self.sent_name = _SENT_NAMES.get(self.name, self.name)

    @property
    def sent(self) -> dict[str, Any]:
        """The definition in a form that xAI takes.

        It refuses an enum with a `/` in a value, so those choices are only described. `bind` still
        enforces them.
        """
        parameters = copy.deepcopy(self.definition["parameters"])
        for schema in all_schemas(parameters):
            choices = schema.get("enum") or [schema.get("const")]
            if any(isinstance(choice, str) and "/" in choice for choice in choices):
                schema.pop("enum" if "enum" in schema else "const")
                if all(isinstance(choice, str) for choice in choices):
                    schema["type"] = "string"
                listed = f"One of {json.dumps(choices, ensure_ascii=False)}."
                schema["description"] = f"{schema.get('description', '')}\n{listed}".lstrip()
        return self.definition | {"name": self.sent_name, "parameters": parameters}

    def _type_of(self, parameter: inspect.Parameter, body: Any) -> JsonType:
        hint = Any if parameter.annotation is parameter.empty else parameter.annotation
        body = inspect.unwrap(body)
        scope = getattr(body, "__globals__", None) or getattr(
            inspect.getmodule(body), "__dict__", {}
        )
        # One hint at a time, so that the return type and fixed arguments need not resolve.
        holder = types.SimpleNamespace(__annotations__={"hint": hint})
        place = f"The parameter `{parameter.name}` of the tool {self.name}"
        try:
            hint = typing.get_type_hints(holder, scope, include_extras=True)["hint"]
        except Exception as error:  # A hint in a string is any expression.
            raise InputError(
                f"{place} has a type hint that cannot be resolved ({error}). "
                "Define or import that type first."
            ) from None
        if field := _field_of(parameter):
            notes = [*field.metadata, *filter(None, [field.description])]
            hint = Annotated[(hint, *notes)] if notes else hint
        try:
            return JsonType(hint)
        except InputError as error:
            raise InputError(
                f"{place} cannot come from the model. {error} Or fix it with functools.partial."
            ) from None

    def _define(self, docstring: str) -> dict[str, Any]:
        description, notes = split_docstring(docstring, self._parameters)
        properties = {}
        for name, json_type in self._types.items():
            properties[name] = schema = dict(json_type.schema)
            if name in notes and notes[name] != schema.get("description"):
                schema["description"] = f"{notes[name]}\n{schema.get('description', '')}".strip()
        return {
            "type": "function",
            "name": self.name,
            "description": description or self.name,
            "parameters": {
                "type": "object",
                "properties": properties,
                "required": list(self._required),
                "additionalProperties": False,
            },
        }

    def bind(self, arguments: str) -> Callable[[], object]:
        """The call, ready to run. For an async tool, running it gives the awaitable."""
        values, faults = {}, []
        given = self._split(arguments)
        for name, text in given.items():
            if name not in self._parameters:
                known = ", ".join(self._parameters) or "none"
                faults.append(f"`{name}` is not a parameter (the parameters are: {known})")
            elif text != "null" or not _defaults_to_none(self._parameters[name]):
                try:
                    values[name] = self._types[name].parse(text)
                except Mismatch as mismatch:
                    faults.append(f"`{name}`: " + str(mismatch).replace("at `$", f"at `{name}"))
        faults += [f"`{name}` is required" for name in self._required if name not in given]
        if faults:
            raise self._bad_call("; ".join(faults))
        for name, parameter in self._parameters.items():
            if name not in values and (field := _field_of(parameter)):
                values[name] = field.get_default(call_default_factory=True)
        positional = [
            values.pop(name, parameter.default)
            for name, parameter in self._parameters.items()
            if parameter.kind is parameter.POSITIONAL_ONLY
        ]
        return functools.partial(self._function, *positional, **values)

    def _split(self, arguments: str) -> dict[str, str]:
        """Each argument's JSON, left as text for the parser of its own type."""
        import msgspec

        try:
            raw = msgspec.json.decode(arguments.strip() or "{}", type=dict[str, msgspec.Raw])
            return {name: bytes(value).decode() for name, value in raw.items()}
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise self._bad_call(f"the arguments must be one JSON object ({error})") from None

    def _bad_call(self, faults: str) -> BadCall:
        return BadCall(f"{self.name} was not run: {faults}. Correct the arguments and call again.")


def _field_of(parameter: inspect.Parameter) -> Any:
    """Return the pydantic `Field(...)` that stands in the place of a default, if one does."""
    return parameter.default if is_a(parameter.default, "pydantic.fields", "FieldInfo") else None


def _is_required(parameter: inspect.Parameter) -> bool:
    field = _field_of(parameter)
    return bool(field.is_required()) if field else parameter.default is parameter.empty


def _defaults_to_none(parameter: inspect.Parameter) -> bool:
    return (_field_of(parameter) or parameter).default is None


def _without_partials(function: Any) -> tuple[Any, set[str]]:
    fixed: set[str] = set()
    while isinstance(function, functools.partial):
        fixed.update(function.keywords)
        function = function.func
    return function, fixed


def _name_of(function: object, target: object) -> str:
    name = getattr(function, "__name__", None) or getattr(target, "__name__", type(target).__name__)
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", str(name)):
        raise InputError(
            f"{name!r} cannot name a tool. Define the function with `def`, and name it with "
            "at most 64 ASCII letters, digits and underscores."
        )
    return str(name)


def _signature(function: Callable[..., object], name: str) -> inspect.Signature:
    try:
        if sys.version_info >= (3, 14):
            from annotationlib import Format

            return inspect.signature(function, annotation_format=Format.FORWARDREF)
        return inspect.signature(function)
    except (TypeError, ValueError):
        raise InputError(
            f"The parameters of {name} cannot be read. Wrap it in a function of your own."
        ) from None
