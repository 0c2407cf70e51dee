"""A Python type as a JSON Schema for the model, and as a parser of what the model writes."""

import copy
import datetime
import sys
import types
import typing
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import Annotated, Any

from ...errors import InputError
from .enums import VALUES, goes_by_name, name_defaults, names_of, offer_names, with_values
from .json_schema import JsonSchema, prepare, resolve, subschemas
from .stand_ins import StandIn, rewritten

# Libraries word these differently from one version to the next, and the model needs none of them.
_DROPPED = {"title", "$defs", "discriminator", VALUES}


class Mismatch(Exception):
    """JSON does not fit a type. The message names the place as a path from `$`."""


class JsonType:
    """Uses pydantic for a type that involves it, so that its validators run, and else msgspec."""

    def __init__(self, hint: Any) -> None:
        try:
            parts = list(_parts_of(hint, set()))
            build = _with_pydantic if any(map(_is_pydantic, parts)) else _with_msgspec
            schema, self._parse = build(hint)
        except Exception as error:  # Each library has its own errors for a type it cannot take.
            cause = str(error).strip().partition("\n")[0].rstrip(".")
            raise InputError(
                f"The type {getattr(hint, '__name__', hint) if isinstance(hint, type) else hint} "
                f"cannot be written as JSON ({cause}). Use str, numbers, bool, dates, enums, "
                "lists, dicts, dataclasses, TypedDicts or pydantic models."
            ) from None
        prepare(schema)
        enums = dict.fromkeys(filter(goes_by_name, parts))
        offer_names(schema, enums)
        self.schema = _inlined(schema, schema)
        name_defaults(self.schema)
        _enrich(hint, self.schema)
        self._with_names = copy.deepcopy(self.schema) if enums else None
        _tidy(self.schema)

    def parse(self, text: str) -> object:
        try:
            return self._parse(with_values(text, self._with_names) if self._with_names else text)
        except Mismatch:
            raise
        except Exception as error:  # A validator or __post_init__ can raise anything.
            raise Mismatch(f"{type(error).__name__}: {error}") from None


def _with_msgspec(hint: Any) -> tuple[JsonSchema, Callable[[str], object]]:
    import msgspec

    def schema_hook(kind: type) -> JsonSchema:
        if isinstance(kind, StandIn):
            options = [_inlined(each, each) for each in map(schema_of, kind.options)]
            return {"anyOf": options} if len(options) > 1 else options[0]
        if kind is object:
            return {"title": "Any"}
        if issubclass(kind, PurePath):
            return {"type": "string"}
        raise LookupError(f"{kind.__name__} has no JSON form")

    def dec_hook(kind: type, value: Any) -> object:
        if isinstance(kind, StandIn):
            return kind.read(value)
        return value if kind is object else kind(value)

    def schema_of(kind: Any) -> JsonSchema:
        return msgspec.json.schema(kind, schema_hook=schema_hook)

    def convert(value: Any, kind: Any) -> Any:
        return msgspec.json.decode(msgspec.json.encode(value), type=kind, dec_hook=dec_hook)

    def parse(text: str) -> object:
        try:
            return decoder.decode(text)
        except msgspec.DecodeError as error:
            raise Mismatch(str(error)) from None

    try:
        decoder = msgspec.json.Decoder(hint, dec_hook=dec_hook)
    except TypeError:
        hint = rewritten(hint, convert)
        decoder = msgspec.json.Decoder(hint, dec_hook=dec_hook)
    return schema_of(hint), parse


def _with_pydantic(hint: Any) -> tuple[JsonSchema, Callable[[str], object]]:
    import pydantic

    def parse(text: str) -> object:
        try:
            return adapter.validate_json(text)
        except pydantic.ValidationError as error:
            faults = (
                f"{fault['msg']} - at `{path_text(fault['loc'])}`" for fault in error.errors()[:5]
            )
            raise Mismatch("; ".join(faults)) from None

    adapter = pydantic.TypeAdapter(hint)
    return adapter.json_schema(), parse


def path_text(steps: typing.Iterable[str | int]) -> str:
    return "$" + "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)


def _is_pydantic(thing: object) -> bool:
    kinds = thing.__mro__ if isinstance(thing, type) else type(thing).__mro__
    return "pydantic" in sys.modules and (
        hasattr(thing, "__get_pydantic_core_schema__")
        or hasattr(thing, "__pydantic_fields__")
        or any(kind.__module__.startswith(("pydantic", "annotated_types")) for kind in kinds)
    )


def _parts_of(hint: Any, seen: set[int]) -> Iterator[Any]:
    """Yield a type, and every type and annotation inside it."""
    if id(hint) in seen:
        return
    yield hint
    fields = getattr(hint, "__pydantic_fields__", None)
    hints = [f.annotation for f in fields.values()] if fields else _field_hints(hint).values()
    inner = [*typing.get_args(hint), *hints]
    is_alias = isinstance(hint, typing.TypeAliasType)
    if is_alias or isinstance(hint, type):
        seen.add(id(hint))
    for part in [*inner, hint.__value__] if is_alias else inner:
        yield from _parts_of(part, seen)


def _field_hints(hint: Any) -> dict[str, Any]:
    try:
        return typing.get_type_hints(hint, include_extras=True) if isinstance(hint, type) else {}
    except NameError:  # The schema's builder reports this if it cannot resolve the name either.
        return {}


def _inlined(node: Any, root: JsonSchema) -> JsonSchema:
    """A copy with no $ref, so that the schemas of several parameters can stand side by side."""

    def expand(schema: JsonSchema) -> None:
        schema.pop("$defs", None)
        while "$ref" in schema:
            target = copy.deepcopy(resolve(root, schema.pop("$ref")))
            schema.update(target | schema)
        for _, child in subschemas(schema):
            expand(child)

    result: JsonSchema = copy.deepcopy(node)
    expand(result)
    return result


def _enrich(hint: Any, schema: JsonSchema) -> None:
    """Adds what the libraries leave out: descriptions in `Annotated`, and the format of times."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (Annotated, typing.Required, typing.NotRequired):
        _enrich(arguments[0], schema)
        if notes := [note for note in arguments[1:] if isinstance(note, str)]:
            schema["description"] = " ".join(notes)
    elif origin in (typing.Union, types.UnionType):
        for argument in arguments:
            for option in schema.get("anyOf", ()):
                if _could_describe(option, argument):
                    _enrich(argument, option)
    elif hint in (datetime.datetime, datetime.time):
        schema.setdefault("format", "time" if hint is datetime.time else "date-time")
    elif "prefixItems" in schema:
        for argument, item in zip(arguments, schema["prefixItems"], strict=False):
            _enrich(argument, item)
    elif "properties" in schema:
        fields, properties = _field_hints(origin or hint), schema["properties"]
        for name, field in fields.items():
            _enrich(field, properties.get(name, {}))
        # The model writes fields in the schema's order, and msgspec sorts those of a TypedDict.
        if properties.keys() <= fields.keys():
            schema["properties"] = {name: properties[name] for name in fields if name in properties}
    elif arguments and isinstance(schema.get("items"), dict):
        _enrich(arguments[0], schema["items"])
    elif arguments and isinstance(schema.get("additionalProperties"), dict):
        if goes_by_name(arguments[0]):  # msgspec describes only keys that are strings.
            schema["propertyNames"] = names_of(arguments[0])
        _enrich(arguments[-1], schema["additionalProperties"])


def _could_describe(option: JsonSchema, hint: Any) -> bool:
    if hint in (datetime.datetime, datetime.time):
        return option.get("type") == "string"
    if "properties" in option:
        return option.get("title") == getattr(hint, "__name__", None)
    return option.get("type") != "null" and bool(typing.get_args(hint))


def _tidy(schema: JsonSchema) -> None:
    """Settles what differs between versions of Python and libraries. Fields keep their order."""
    import inspect

    if "description" in schema:
        schema["description"] = inspect.cleandoc(schema["description"]).strip()
    if schema.get("items") is False:  # maxItems says the same.
        del schema["items"]
    if "properties" in schema:
        required = schema.get("required", ())
        schema["required"] = [name for name in schema["properties"] if name in required]
        schema.setdefault("additionalProperties", False)
    if isinstance(schema.get("default"), list) and schema.get("uniqueItems"):
        schema["default"].sort(key=repr)
    kept = {keyword: schema[keyword] for keyword in sorted(schema.keys() - _DROPPED)}
    schema.clear()
    schema.update(kept)
    for _, child in subschemas(schema):
        _tidy(child)
