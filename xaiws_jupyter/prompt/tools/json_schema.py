"""What xAI accepts in a JSON Schema."""

import re
from collections.abc import Iterator
from typing import Any

from ...errors import InputError

JsonSchema = dict[str, Any]

_ONE = (
    *("items", "additionalItems", "unevaluatedItems", "contains", "not", "if", "then", "else"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames", "contentSchema"),
)
_LISTED = ("anyOf", "oneOf", "allOf", "prefixItems")
_NAMED = (
    *("properties", "patternProperties", "dependentSchemas", "dependencies"),
    *("$defs", "definitions"),
)
# The last two branches step over escapes and character classes, where these mean other things.
_PATTERN_TOKEN = r"(\\[1-9bBpPk]|\(\?(?:<?[=!]|P=|[a-zA-OQ-Z-]))|\\.|\[(?:\\[^pP]|[^\]\\])*\]"


def subschemas(schema: JsonSchema) -> Iterator[tuple[str, JsonSchema]]:
    """The schemas directly inside one, each with its path. Defaults and examples are only data."""
    for keyword, value in schema.items():
        children: dict[str, Any] = {}
        if keyword in _ONE:
            children = {keyword: value}
        elif keyword in _LISTED and isinstance(value, list):
            children = {f"{keyword}/{i}": child for i, child in enumerate(value)}
        elif keyword in _NAMED and isinstance(value, dict):
            children = {f"{keyword}/{name}": child for name, child in value.items()}
        yield from ((path, child) for path, child in children.items() if isinstance(child, dict))


def all_schemas(schema: JsonSchema) -> Iterator[JsonSchema]:
    """A schema and every one inside it."""
    yield schema
    for _, child in subschemas(schema):
        yield from all_schemas(child)


def resolve(root: JsonSchema, reference: object) -> Any:
    from urllib.parse import unquote

    if not isinstance(reference, str) or not (reference == "#" or reference.startswith("#/")):
        raise InputError(
            f"The schema's $ref {reference!r} is not a path within it, and nothing is fetched. "
            "Put that schema under $defs and refer to it as #/$defs/NAME."
        )
    target: Any = root
    try:
        for step in unquote(reference).split("/")[1:]:
            key = step.replace("~1", "/").replace("~0", "~")
            target = target[int(key) if isinstance(target, list) else key]
    except (LookupError, TypeError, ValueError):
        target = None
    if not isinstance(target, dict):
        raise InputError(f"The schema's $ref {reference!r} leads to no schema. Correct the path.")
    return target


def prepare(root: JsonSchema) -> None:
    """Refuses what xAI would, and keeps free-form objects open. Changes `root` in place."""
    finished: dict[int, bool] = {}

    def visit(schema: JsonSchema, path: str) -> None:
        if id(schema) in finished:
            if finished[id(schema)]:
                return
            raise InputError(
                f"The schema contains itself at {path}, and xAI takes no circular $ref. "
                "Use a flat list whose items refer to each other by an id."
            )
        finished[id(schema)] = False
        if problem := _problem(schema, schema is root):
            raise InputError(f"The schema cannot be used at {path}: {problem}.")
        if _is_free_form(schema):
            schema.setdefault("additionalProperties", True)
        if "$ref" in schema:
            visit(resolve(root, schema["$ref"]), schema["$ref"])
        for step, child in subschemas(schema):
            visit(child, f"{path}/{step}")
        finished[id(schema)] = True

    visit(root, "#")


def _is_free_form(schema: JsonSchema) -> bool:
    """xAI defaults additionalProperties to false, which would leave such an object empty."""
    kind = schema.get("type")
    shaped = schema.keys() & {"properties", "patternProperties", "$ref", *_LISTED}
    return "object" in (kind if isinstance(kind, list) else [kind]) and not shaped


def _problem(schema: JsonSchema, is_root: bool) -> str | None:
    for keyword in ("enum", "anyOf", "oneOf"):
        if schema.get(keyword) == []:
            return f"xAI refuses an empty {keyword}. Give it at least one choice"
    for keyword in ("minContains", "maxContains", "$dynamicRef", "$recursiveRef"):
        if keyword in schema:
            return f"xAI does not support {keyword}. Remove it"
    if "$id" in schema and not is_root:
        return "an inner $id changes what $ref means. Remove it"
    if isinstance(schema.get("items"), list):
        return "xAI refuses items as a list. Use prefixItems"
    properties, pattern = schema.get("properties"), schema.get("pattern")
    for name, child in properties.items() if isinstance(properties, dict) else ():
        if isinstance(child, bool):
            return f"xAI refuses true or false as the schema of {name!r}. Give it a type"
    for found in re.findall(_PATTERN_TOKEN, pattern) if isinstance(pattern, str) else ():
        if found:
            return f"xAI's patterns do not support {found}. Write the pattern without it"
    return None
