"""Lets the demo's simulator answer a schema, with a placeholder that fits it."""

import json
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..prompt.tools.json_schema import JsonSchema, resolve
from ..testing import Reply, Request

_TEXT = "Simulated, not from Grok"
_FORMATS = {
    "date": "2000-01-01",
    "date-time": "2000-01-01T00:00:00Z",
    "time": "00:00:00Z",
    "duration": "P1D",
    "decimal": "1",
    "email": "simulated@example.org",
    "uri": "https://example.org/simulated",
    "uuid": "00000000-0000-4000-8000-000000000000",
}


def fitting_schemas(respond: Callable[[Request], Reply]) -> Callable[[Request], Reply]:
    """Wrap a responder, so that where a schema is asked for, a placeholder replaces its prose."""

    def fitted(request: Request) -> Reply:
        reply = respond(request)
        schema = request.body.get("text", {}).get("format", {}).get("schema")
        if not schema or reply.calls or reply.text.startswith("{"):
            return reply
        return replace(reply, text=json.dumps(placeholder(schema, schema)))

    return fitted


def placeholder(schema: Any, root: JsonSchema) -> object:
    """Return a simple value that fits a schema. A `pattern` is not followed."""
    if not isinstance(schema, dict):
        return _TEXT
    if "$ref" in schema:
        return placeholder(resolve(root, schema["$ref"]), root)
    if choices := schema.get("enum") or ([schema["const"]] if "const" in schema else None):
        return choices[0]
    if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
        return placeholder(min(options, key=lambda option: option == {"type": "null"}), root)
    kind = schema.get("type", "object" if "properties" in schema else "string")
    match kind[0] if isinstance(kind, list) else kind:
        case "object":
            fields = schema.get("properties", {}).items()
            return {name: placeholder(field, root) for name, field in fields}
        case "array":
            count = min(max(schema.get("minItems", 1), 1), schema.get("maxItems", math.inf))
            items = schema.get("prefixItems") or [schema.get("items")] * count
            return [placeholder(item, root) for item in items]
        case "integer" | "number":
            return _number(schema)
        case "boolean":
            return True
        case "null":
            return None
    text = _FORMATS.get(schema.get("format", ""), _TEXT)
    return text.ljust(schema.get("minLength", 0), ".")[: schema.get("maxLength")]


def _number(schema: JsonSchema) -> float:
    low = schema.get("minimum", schema.get("exclusiveMinimum"))
    high = schema.get("maximum", schema.get("exclusiveMaximum"))
    if low is None or high is None:
        middle = low + 1 if low is not None else 1 if high is None else high - 1
    else:
        middle = (low + high) / 2
    return math.floor(middle) if schema.get("type") == "integer" else float(middle)
