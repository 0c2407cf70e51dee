"""Rewrites a type that msgspec refuses, such as `date | Literal["unknown"]`, so that it takes it.

msgspec allows a union only one kind of string, of array and of object, and an enum only strings or
integers. Each such part becomes a class of our own, for which msgspec calls back.
"""

import dataclasses
import enum
import types
import typing
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, NotRequired, Required, TypedDict

import msgspec

from .enums import goes_by_name


class StandIn(type):
    """A class that offers the schemas of `options`, and reads JSON's values with `read`."""

    options: list[Any]
    read: Callable[[Any], object]

    def __instancecheck__(cls, value: object) -> bool:
        """Whatever `read` returns is right."""
        return True


def rewritten(hint: Any, convert: Callable[[Any, Any], Any]) -> Any:
    """Return a type with stand-ins for `hint`. `convert(value, type)` reads a value as a type."""

    def rewrite(hint: Any) -> Any:
        origin, arguments = typing.get_origin(hint), typing.get_args(hint)
        if goes_by_name(hint):
            return _by_name(list(hint), convert)
        if origin is Literal and all(isinstance(each, enum.Enum) for each in arguments):
            return _by_name(arguments, convert)
        if origin in (typing.Union, types.UnionType):
            return _union([*map(rewrite, arguments)], convert)
        if origin is Annotated:
            return Annotated[(rewrite(arguments[0]), *arguments[1:])]
        if origin in (Required, NotRequired):
            return rewrite(arguments[0])
        if origin and origin is not Literal:
            if len(arguments) == 2 and issubclass(origin, Mapping):  # Its keys stay as they are.
                return origin[arguments[0], rewrite(arguments[1])]
            return origin[tuple(map(rewrite, arguments))]
        if required := _fields_of(hint):
            hints = typing.get_type_hints(hint, include_extras=True)
            fields = {
                name: (Required if needed else NotRequired)[rewrite(hints[name])]
                for name, needed in required.items()
            }
            plain = typing.cast(Any, TypedDict)(hint.__name__, fields)
            is_generated = (hint.__doc__ or "").startswith(f"{hint.__name__}(")
            plain.__doc__ = None if is_generated else hint.__doc__
            return _stand_in([plain], lambda value: hint(**convert(value, plain)))
        return rewrite(hint.__value__) if isinstance(hint, typing.TypeAliasType) else hint

    return rewrite(hint)


def _stand_in(options: list[Any], read: Callable[[Any], object]) -> StandIn:
    return StandIn("StandIn", (), {"options": options, "read": staticmethod(read)})


def _by_name(members: typing.Sequence[enum.Enum], convert: Callable[[Any, Any], Any]) -> StandIn:
    named = {member.name: member for member in members}
    names = typing.cast(Any, Literal)[tuple(named)]
    return _stand_in([names], lambda value: named[convert(value, names)])


def _union(options: list[Any], convert: Callable[[Any, Any], Any]) -> StandIn:
    def read(value: Any) -> object:
        def looseness(option: Any) -> int:
            """`str` takes any text and `float` any number, and a record ignores further fields."""
            record = option.options[0] if isinstance(option, StandIn) else None
            if isinstance(value, dict) and typing.is_typeddict(record):
                return len(value.keys() - record.__annotations__.keys())
            return option in (str, float, Any)

        faults = []
        for option in sorted(options, key=looseness):
            try:
                return convert(value, option)
            except msgspec.ValidationError as fault:
                faults.append(str(fault))
        raise ValueError(f"No choice fits ({'; '.join(faults)})")

    return _stand_in(options, read)


def _fields_of(hint: Any) -> dict[str, bool]:
    """Return whether each field of a record is required. Any other type has no fields."""
    if typing.is_typeddict(hint):
        return {name: name in hint.__required_keys__ for name in hint.__annotations__}
    if isinstance(hint, type) and issubclass(hint, msgspec.Struct):
        return {field.name: field.required for field in msgspec.structs.fields(hint)}
    if isinstance(hint, type) and issubclass(hint, tuple) and hasattr(hint, "_fields"):
        return {name: name not in vars(hint)["_field_defaults"] for name in hint._fields}
    fields = dataclasses.fields(hint) if dataclasses.is_dataclass(hint) else ()
    missing = dataclasses.MISSING
    return {f.name: f.default is missing and f.default_factory is missing for f in fields if f.init}
