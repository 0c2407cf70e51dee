"""A batch's answers as a column, or with their provenance as a flat frame."""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec

from ...errors import InputError
from ...events import Usage
from ...prompt.values.registry import is_a

ANSWER = "answer"
PROVENANCE = {
    "error": "string",
    "model": "string",
    "input_tokens": "Int64",
    "output_tokens": "Int64",
    "cost_usd": "Float64",
    "answered_at": "datetime64[us, UTC]",
}
_DTYPES = {"string": "string", "integer": "Int64", "number": "Float64", "boolean": "boolean"}
_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}

Shape = Mapping[str, Any]
"""The JSON Schema of one answer."""
TEXT: Shape = {"type": "string"}


class Source(NamedTuple):
    """Where a row's answer came from."""

    model: str
    usage: Usage
    answered_at: int


def shaped_like(rows: Any, answers: list[object]) -> Any:
    """Return a Series for pandas or polars input, and otherwise the list."""
    kinds = set(map(type, answers)) - {type(None)}
    is_plain = kinds <= {str, int, float, bool}
    name = rows.name if not hasattr(type(rows), "columns") and hasattr(rows, "name") else ANSWER
    if is_a(rows, "pandas", "Series", "DataFrame"):
        dtype: object = None if is_plain and kinds else object
        if kinds == {int} and not _fits_int64(answers):
            dtype = object
        elif kinds in ({int}, {bool}) and None in answers:  # pandas would make floats or objects.
            dtype = _DTYPES[_JSON_TYPES[kinds.pop()]]
        return sys.modules["pandas"].Series(answers, rows.index, dtype, name)
    if is_a(rows, "polars", "Series", "DataFrame"):
        polars = sys.modules["polars"]
        is_native = is_plain and (len(kinds) < 2 or kinds == {int, float}) and _fits_int64(answers)
        return polars.Series(name, answers, None if is_native else polars.Object, strict=False)
    return answers


def scalar_dtype(shape: Shape) -> str | None:
    """Return the nullable pandas type for answers of this shape, if they are of one plain type."""
    kinds = set(_json_types(shape)) - {"null"}
    kinds = {"number"} if kinds == {"integer", "number"} else kinds
    return _DTYPES.get(kinds.pop()) if len(kinds) == 1 else None


def import_pandas() -> Any:
    """Return pandas, which `details=True` needs."""
    try:
        import pandas
    except ImportError:
        raise InputError("`details=True` gives a pandas frame. Run `pip install pandas`.") from None
    return pandas


def details_frame(
    shape: Shape,
    answers: Sequence[object],
    sources: Sequence[Source | None],
    errors: Mapping[int, str],
    index: Any = None,
) -> Any:
    """Return a frame whose columns and types follow from `shape` alone, so that any two match."""
    pandas = import_pandas()
    plain = [msgspec.to_builtins(each, enc_hook=_as_json, str_keys=True) for each in answers]
    columns = {}
    for path, field in _fields(shape, ()):
        name = ".".join(path) or ANSWER
        while name in PROVENANCE or name in columns:
            name = f"{ANSWER}.{name}"
        columns[name] = _array(pandas, [_pick(each, path) for each in plain], scalar_dtype(field))
    facts = [
        (
            errors.get(row),
            each and each.model,
            each and each.usage.input_tokens,
            each and each.usage.output_tokens,
            each and each.usage.cost_usd,
            each and pandas.Timestamp(each.answered_at, unit="s", tz="UTC"),
        )
        for row, each in enumerate(sources)
    ]
    for place, (name, dtype) in enumerate(PROVENANCE.items()):
        columns[name] = pandas.array([each[place] for each in facts], dtype)
    return pandas.DataFrame(columns, index=index)


def _fits_int64(answers: Sequence[object]) -> bool:
    return all(-(2**63) <= each < 2**63 for each in answers if type(each) is int)


def _options(shape: Shape) -> list[Shape]:
    """Return the alternatives that a shape allows."""
    options = shape.get("anyOf") or shape.get("oneOf")
    return [each for option in options for each in _options(option)] if options else [shape]


def _json_types(shape: Shape) -> Iterator[str]:
    for option in _options(shape):
        if listed := [option["const"]] if "const" in option else option.get("enum"):
            yield from (_JSON_TYPES.get(type(each), "any" if each else "null") for each in listed)
        else:
            named = option.get("type", "any")
            yield from [named] if isinstance(named, str) else named


def _fields(shape: Shape, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Shape]]:
    """Yield the path and shape of each column. Objects inside objects are spread out too."""
    options = [each for each in _options(shape) if each.get("type") != "null"]
    if len(options) == 1 and (properties := options[0].get("properties")):
        for name, field in properties.items():
            yield from _fields(field, (*path, name))
    else:
        yield path, shape


def _pick(value: Any, path: Sequence[str]) -> object:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _array(pandas: Any, values: list[Any], dtype: str | None) -> Any:
    """Return a typed column, or one of JSON text for lists, mixtures and outsize numbers."""
    allowed: dict[str, set[type]]
    allowed = {"string": {str}, "Int64": {int}, "Float64": {int, float}, "boolean": {bool}}
    kinds = set(map(type, values)) - {type(None)}
    if dtype and kinds <= allowed[dtype] and _fits_int64(values):
        return pandas.array(values, dtype)
    texts = [each if each is None else json.dumps(each, ensure_ascii=False) for each in values]
    return pandas.array(texts, "string")


def _as_json(value: Any) -> object:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True)
    return str(value)
