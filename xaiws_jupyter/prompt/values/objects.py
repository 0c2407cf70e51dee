"""A repr that is the same in every process, and stops working when it has said enough."""

import dataclasses
import datetime
import enum
import heapq
import re
import sys
import types
from collections import deque
from collections.abc import Collection, Iterable, Mapping, MappingView, Set
from pathlib import PurePath
from typing import Any

from . import limits
from .figures import figure_of
from .registry import customised, is_a, is_array, is_fitted, is_table, library_kind
from .rendered import clip, without_addresses

_BRACKETS: dict[type, str] = {list: "[]", tuple: "()", set: "{}", dict: "{}"}
# How NumPy, PyTorch and the libraries that print through them mark values that they leave out.
_ELISION = re.compile(r"[,\s]\s*\.\.\.[,\s]")
_LEAST_ROOM = 60  # A string that starts near the limit may run this far past it.


def describe(value: object, limit: int) -> tuple[str, bool]:
    """About `limit` characters at most, and whether anything was left out."""
    writer = _Writer(limit)
    writer.write(value)
    return "".join(writer.pieces), writer.cut


def scalar_text(value: Any) -> str:
    """A number or a time as people write it."""
    if isinstance(value, int) and value.bit_length() > 14_000:  # Python refuses to print these.
        return f"<integer of {value.bit_length():,} bits>"
    if isinstance(value, float):
        return float.__repr__(value)
    return repr(value) if isinstance(value, enum.Enum) else str(value)


def without_unit(array: Any) -> tuple[Any, str]:
    """Return the bare numbers of an array, and the unit that astropy, pint or unyt gave it."""
    unit = getattr(array, "unit", None) or getattr(array, "units", None)
    if is_a(array, "pint", "Quantity"):
        return array.magnitude, f"{unit:D}"
    if not unit or array.dtype.names:
        return array, ""
    numpy = sys.modules["numpy"]
    if hasattr(array, "mask"):
        bare = numpy.asarray(getattr(array, "unmasked", array))
        return numpy.ma.array(bare, mask=array.mask), str(unit)
    return numpy.asarray(array), str(unit)


def _lacks_repr(kind: Any) -> bool:
    return kind.__repr__ is object.__repr__


def _fields(value: Any) -> list[tuple[str, object]] | None:
    """The fields of a record. A library object's attributes stay private: they may hold keys."""
    kind = type(value)
    if dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind) if field.repr]
        # A __repr__ written by hand may hide something on purpose.
        if not _lacks_repr(kind) and not hasattr(kind.__repr__, "__wrapped__"):
            return None
    elif is_a(value, "pydantic.main", "BaseModel"):
        return list(value.__repr_args__())
    elif is_a(value, "msgspec", "Struct"):
        names = value.__struct_fields__
    elif isinstance(value, tuple) and hasattr(value, "_fields"):
        names = list(value._fields)
    elif kind is types.SimpleNamespace or (kind.__module__ == "__main__" and _lacks_repr(kind)):
        names = getattr(value, "__dict__", None) or getattr(kind, "__slots__", [])
        names = [name for name in names if not name.startswith("_")]
    else:
        return None
    return [(name, getattr(value, name)) for name in names if hasattr(value, name)]


class _Writer:
    def __init__(self, limit: int) -> None:
        self.pieces: list[str] = []
        self.cut = False
        self._room = limit
        self._open: list[int] = []

    def write(self, value: Any) -> None:
        identity, value = id(value), customised(value)
        if is_a(value, "numpy", "generic"):
            # NumPy 1 and 2 print scalars differently, and item() widens a float32.
            kind = value.dtype.kind
            value = (
                float(str(value)) if kind == "f" else str(value) if kind in "mM" else value.item()
            )
        if isinstance(value, str | bytes | bytearray):
            self._write_text(value)
        elif value is None or isinstance(value, int | float):
            self._emit(scalar_text(value))
        elif identity in self._open:
            self._emit("<itself>")
        elif len(self._open) >= limits.NESTING_DEPTH:
            self._leave_out("<deeper levels left out>")
        else:
            self._open.append(identity)
            self._write_object(value)
            self._open.pop()

    def _emit(self, text: str) -> None:
        self.pieces.append(text)
        self._room -= len(text)

    def _leave_out(self, marker: str) -> None:
        self._emit(marker)
        self.cut = True

    def _write_text(self, text: str | bytes | bytearray) -> None:
        room = max(self._room, _LEAST_ROOM)
        shown = repr(text[:room])
        if len(shown) > 2 * room:  # An escape takes up to ten characters.
            room = room * room // len(shown)
            shown = repr(text[:room])
        self._emit(shown)
        if len(text) > room:
            unit = "characters" if isinstance(text, str) else "bytes"
            self._leave_out(f"[… {len(text) - room:,} more {unit} left out]")

    def _write_object(self, value: Any) -> None:
        name = type(value).__name__
        if is_array(value) and value.size <= limits.WHOLE_CELLS:
            value, unit = without_unit(value)
            exact = value.dtype.kind not in "mM"
            self.write((value if exact else value.astype(str)).tolist())
            self._emit(f" {unit}" if unit else "")
        elif is_table(value) or is_array(value):
            shape = f" of shape {value.shape}" if hasattr(type(value), "shape") else ""
            self._leave_out(f"<{name}{shape}, contents left out>")
        elif library_kind(value):  # Even its shape or its repr may run a query.
            self._leave_out(f"<{name}, contents left out>")
        elif figure_of(value) or is_a(value, "PIL.Image", "Image"):
            self._leave_out("<image left out>")
        elif (fields := _fields(value)) is not None:
            self._write_items(f"{name}(", fields, len(fields), ")", "=")
        elif isinstance(value, Mapping | Set | MappingView | list | tuple | deque):
            self._write_container(value)
        else:
            text, cut = clip(_atom(value), max(self._room, _LEAST_ROOM))
            self._emit(text)
            self.cut |= cut or bool(_ELISION.search(text))

    def _write_container(self, value: Any) -> None:
        kind, name = type(value), type(value).__name__
        items, joiner = (value.items(), ": ") if isinstance(value, Mapping) else (value, "")
        if isinstance(value, Set) and not isinstance(value, MappingView):
            items = _smallest(value, max(self._room, 0) // 3 + 1)
        if kind in _BRACKETS and (value or kind is not set):
            opening, closing = _BRACKETS[kind][0], _BRACKETS[kind][1]
        else:
            opening, closing = (f"{name}({{", "})") if joiner else (f"{name}([", "])")
        if kind is tuple and len(value) == 1:
            closing = ",)"
        self._write_items(opening, items, len(value), closing, joiner)

    def _write_items(
        self, opening: str, items: Iterable[Any], count: int, closing: str, joiner: str
    ) -> None:
        self._emit(opening)
        written = 0
        for item in items:
            if self._room <= 0:
                break
            self._emit(", " if written else "")
            if joiner:
                key, item = item
                (self._emit if joiner == "=" else self.write)(key)
                self._emit(joiner)
            self.write(item)
            written += 1
        if written < count:
            self._leave_out(f"{', ' if written else ''}… {count - written:,} more left out")
        self._emit(closing)


def _smallest(members: Collection[Any], count: int) -> list[Any]:
    """A set's order follows hashes, which differ from one process to the next."""
    kinds = set(map(type, members))
    if kinds in ({str}, {bytes}) or (kinds <= {int, float} and all(m == m for m in members)):
        return heapq.nsmallest(count, members)
    return heapq.nsmallest(count, members, key=lambda m: describe(m, limits.DATA_CHARS)[0])


def _atom(value: Any) -> str:
    if isinstance(value, PurePath):
        return f"Path({value.name if value.is_absolute() else value.as_posix()!r})"
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return f"{type(value).__name__}({str(value)!r})"
    if is_a(value, "pandas", "Interval", "Period") or is_a(value, "numpy", "dtype"):
        return str(value)
    if is_a(value, "pandas.api.extensions", "ExtensionDtype"):
        return str(value.name)
    if is_fitted(value):  # Its repr reads as that of a new one.
        return f"<fitted {without_addresses(repr(value))}, ... learned values left out>"
    if is_a(value, "shapely", "Geometry"):  # Its repr has three decimals and 80 characters.
        return str(value.wkt)
    if isinstance(value, types.ModuleType):
        return f"<module {value.__name__}>"
    if isinstance(value, types.FunctionType | types.MethodType):
        return f"<function {value.__qualname__}>"
    return without_addresses(repr(value))
