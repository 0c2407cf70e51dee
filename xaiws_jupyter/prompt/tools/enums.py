"""Has the model choose an enum's member by name, where its value is no text and so says nothing."""

import enum
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import msgspec

from .json_schema import JsonSchema, all_schemas

VALUES = "x-values"
"""Marks a schema whose choices are names, and holds the JSON value that each stands for."""

_decode = msgspec.json.Decoder(float_hook=Decimal).decode
_encode = msgspec.json.Encoder(decimal_format="number").encode


def goes_by_name(hint: object) -> bool:
    """Say whether a type is an enum with a value that is not text."""
    members: list[enum.Enum] = list(hint) if isinstance(hint, enum.EnumType) else []
    return not all(isinstance(member.value, str) for member in members)


def names_of(kind: type[enum.Enum]) -> JsonSchema:
    """Return the schema that offers an enum's names."""
    values = {member.name: msgspec.to_builtins(member.value, enc_hook=str) for member in kind}
    return {"enum": list(values), "type": "string", VALUES: values}


def offer_names(schema: JsonSchema, enums: Iterable[type[enum.Enum]]) -> None:
    """Put names in place of values in the schemas of these enums. Changes `schema` in place."""
    for kind in enums:
        names = names_of(kind)
        written = sorted(map(msgspec.json.encode, names[VALUES].values()))
        for each in all_schemas(schema):
            choices = sorted(map(msgspec.json.encode, each.get("enum", ())))
            if each.get("title") == kind.__name__ and choices == written:
                each.pop("const", None)
                each.update(names)


def name_defaults(schema: JsonSchema) -> None:
    """Give defaults by name too, in a schema that has no $ref. Changes it in place."""
    for each in all_schemas(schema):
        for option in (each, *each.get("anyOf", ())) if "default" in each else ():
            names = [name for name, v in option.get(VALUES, {}).items() if v == each["default"]]
            each["default"] = next(iter(names), each["default"])


def with_values(text: str, schema: JsonSchema) -> str:
    """Return the model's JSON with each name replaced by the value that a parser expects."""
    return _encode(_translated(_decode(text), schema, "$")).decode()


def _translated(node: Any, schema: Any, path: str) -> Any:
    if not isinstance(schema, dict):
        return node
    if VALUES in schema:
        if not (isinstance(node, str) and node in schema[VALUES]):
            raise ValueError(f"{node!r} is not one of {schema['enum']} - at `{path}`")
        return schema[VALUES][node]
    options = [*schema.get("anyOf", ()), *schema.get("oneOf", ()), *schema.get("allOf", ())]
    for option in options:
        try:
            if _fits_constants(node, option) and (found := _translated(node, option, path)) != node:
                return found
        except ValueError:
            continue
    if isinstance(node, list):
        items = [*schema.get("prefixItems", ()), *[schema.get("items")] * len(node)]
        return [_translated(each, items[i], f"{path}[{i}]") for i, each in enumerate(node)]
    if isinstance(node, dict):
        fields, other = schema.get("properties", {}), schema.get("additionalProperties")
        return {
            str(_translated(key, schema.get("propertyNames"), path)): _translated(
                value, fields.get(key, other), f"{path}.{key}"
            )
            for key, value in node.items()
        }
    return node


def _fits_constants(node: Any, option: JsonSchema) -> bool:
    """Say whether an object has the tag by which this option of a union is told from the others."""
    fields = option.get("properties", {}).items() if isinstance(node, dict) else ()
    tags = {
        name: f.get("enum") or [f["const"]] for name, f in fields if f.keys() & {"enum", "const"}
    }
    return all(node[name] in choices for name, choices in tags.items() if name in node)
