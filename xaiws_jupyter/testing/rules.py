"""What xAI refuses. Each check raises `Refusal`."""

import base64
import binascii
import hashlib
import os
import re
import struct
from collections.abc import Container
from typing import Any

from .models import Model
from .request import images_of, of_type, parts_of
from .wordings import ERRORS, Json, Refusal, Wording, unsupported

MAX_IMAGE_BYTES = 20 * 2**20
MAX_TOOLS = 1_000

_ROLES = {"user", "assistant", "system", "developer"}
_PARTS = {"input_text", "output_text", "input_image", "input_file", "refusal"}
_OTHER_ITEMS = {
    "function_call",
    "function_call_output",
    "web_search_call",
    "x_search_call",
    "custom_tool_call",
    "code_interpreter_call",
    "mcp_call",
}
_REFUSED_OPTIONS = {
    "function": (),
    "web_search": ("search_context_size", "external_web_access", "user_location"),
    "x_search": (),
    "code_interpreter": ("container",),
    "mcp": ("require_approval",),
}
_NOT_WITH_REASONING = {
    "presence_penalty": "presencePenalty",
    "frequency_penalty": "frequencyPenalty",
    "stop": "stop",
}
# Escapes are matched first, so that `\\b` and `\(?=` are read as the literals that they are.
_PATTERN_TOKENS = re.compile(r"(\\[1-9bBpP]|\(\?(?:<?[=!]|[a-z]+[:)]))|\\.")


def new_ciphertext() -> str:
    """Random text that ends in its own checksum, so that any simulator knows it again."""
    body = base64.b64encode(os.urandom(96)).decode()
    return body + _checksum(body)


def _checksum(body: str) -> str:
    return hashlib.blake2b(body.encode(), digest_size=8).hexdigest()


def check_options(body: Json, model: Model) -> None:
    name = body["model"]
    effort = (body.get("reasoning") or {}).get("effort")
    if effort is not None and not model.efforts:
        raise Refusal(unsupported(name, "reasoningEffort"))
    if effort is not None and effort not in model.efforts:
        raise Refusal(unsupported(name, f"reasoningEffort with value {effort}"))
    for key, spelling in _NOT_WITH_REASONING.items():
        if model.reasons and body.get(key) is not None:
            raise Refusal(unsupported(name, spelling))
    if body.get("search_parameters") is not None:
        raise Refusal(Wording("Argument not supported: search_parameters", 410))
    if not 0 <= (body.get("temperature") or 0) <= 2:
        raise Refusal("Temperature must be between 0 and 2.")
    if (limit := body.get("max_output_tokens")) is not None and limit < 1:
        raise Refusal("max_output_tokens must be positive.")

    tools = body.get("tools") or []
    if body.get("tool_choice") is not None and not tools:
        raise Refusal(ERRORS["parameter"][1])
    if len(tools) > MAX_TOOLS:
        raise Refusal(f"At most {MAX_TOOLS} tools are allowed.")
    if not model.takes_functions and any(of_type(tools, "function")):
        raise Refusal(unsupported(name, "tools of type function"))
    for tool in tools:
        _check_tool(tool)
    text_format = (body.get("text") or {}).get("format") or {}
    if text_format.get("type") == "json_schema":
        _check_schema(text_format["schema"])
        if text_format["schema"].get("type") != "object":
            raise Refusal("Schema validation failed: the root must be an object.")


def _check_tool(tool: Json) -> None:
    if tool["type"] not in _REFUSED_OPTIONS:
        raise Refusal(f"Argument not supported: tool type {tool['type']}")
    for option in _REFUSED_OPTIONS[tool["type"]]:
        if option in tool:
            raise Refusal(f"Argument not supported: {option}")
    for noun, limit in (("domains", 5), ("x_handles", 20)):
        lists = [names for side in ("allowed", "excluded") if (names := tool.get(f"{side}_{noun}"))]
        if len(lists) > 1 or any(len(names) > limit for names in lists):
            raise Refusal(f"Give allowed_{noun} or excluded_{noun}, with {limit} at most.")
    if tool["type"] == "function":
        if not tool["name"] or tool["parameters"].get("type") != "object":
            raise Refusal("A function needs a name, and an object schema as its parameters.")
        if tool["name"] in ("web_search", "tool_search"):
            raise Refusal(f"The function name {tool['name']} is reserved.")
        _check_schema(tool["parameters"], of_tool=True)


def _check_schema(schema: Any, of_tool: bool = False) -> None:
    if not isinstance(schema, dict):
        return
    properties = list(schema.get("properties", {}).values())
    flaws = {
        "an empty enum": schema.get("enum") == [],
        "an empty anyOf": schema.get("anyOf") == [],
        "a property whose schema is true or false": any(type(p) is bool for p in properties),
        "minContains or maxContains": "minContains" in schema or "maxContains" in schema,
        "items as a list": isinstance(schema.get("items"), list),
        "this pattern": any(_PATTERN_TOKENS.findall(schema.get("pattern", ""))),
    }
    for flaw, found in flaws.items():
        if found:
            raise Refusal(f"Schema validation failed: {flaw} is not supported.")
    if of_tool and any(isinstance(each, str) and "/" in each for each in schema.get("enum", ())):
        raise Refusal(ERRORS["parameter"][2])
    children = [*properties, schema.get("items"), schema.get("additionalProperties")]
    for key in ("anyOf", "oneOf", "allOf", "prefixItems"):
        children += schema.get(key, [])
    for key in ("$defs", "definitions"):
        children += schema.get(key, {}).values()
    for child in children:
        _check_schema(child, of_tool)


def check_item(item: Json, recorded_ciphertext: Container[str]) -> None:
    kind = item.get("type", "message")
    if kind == "reasoning":
        if not isinstance(item.get("summary"), list):
            raise Refusal(ERRORS["ciphertext"][1])
        sealed = item.get("encrypted_content")
        if sealed and sealed[-16:] != _checksum(sealed[:-16]) and sealed not in recorded_ciphertext:
            raise Refusal(ERRORS["ciphertext"][0])
        return
    if kind == "compaction":
        raise Refusal(ERRORS["ciphertext"][1])
    if kind == "message":
        if item["role"] not in _ROLES:
            raise Refusal(f"Request validation error: unknown role {item['role']}")
        if not any(part.get("text") != "" for part in parts_of(item)):
            raise Refusal(ERRORS["empty_message"][0])
    elif kind not in _OTHER_ITEMS:
        raise Refusal(f"Request validation error: unknown item type {kind}")
    for part in parts_of(item):
        _check_part(part)
    try:
        for image in images_of(item):
            _check_image(image)
    except (binascii.Error, struct.error):
        raise Refusal(ERRORS["image"][2]) from None


def _check_part(part: Json) -> None:
    if part["type"] not in _PARTS:
        raise Refusal(f"Request validation error: unknown content type {part['type']}")
    if part["type"] == "input_file":
        if sum(key in part for key in ("file_id", "file_url", "file_data")) != 1:
            raise Refusal("A file needs exactly one of file_id, file_url and file_data.")
        if "file_data" in part and not part.get("filename"):
            raise Refusal("file_data needs a filename.")


def _check_image(image: bytes) -> None:
    if len(image) > MAX_IMAGE_BYTES:
        raise Refusal(Wording("The image is larger than 20 MiB.", code="invalid_image"))
    if image.startswith(b"\x89PNG\r\n\x1a\n"):
        sides = struct.unpack_from(">II", image, 16)
    elif image.startswith(b"\xff\xd8"):
        sides = _jpeg_sides(image)
    elif image[8:12] == b"WEBP" or image.startswith(b"\0\0\1\0"):
        return
    else:
        raise Refusal(ERRORS["image"][2])
    if min(sides) < 8:
        raise Refusal(ERRORS["image"][0])
    if sides[0] * sides[1] < 512:
        raise Refusal(ERRORS["image"][1])


def _jpeg_sides(image: bytes) -> tuple[int, ...]:
    at = 2
    while True:
        marker, length = struct.unpack_from(">HH", image, at)
        if 0xFFC0 <= marker <= 0xFFC3:
            return struct.unpack_from(">HH", image, at + 5)
        at += 2 + length


def check_pairs(context: list[Json]) -> None:
    """Every function call has one output, which comes after it."""
    waiting: set[str] = set()
    for item in context:
        if item.get("type") == "function_call":
            waiting.add(item["call_id"])
        elif item.get("type") == "function_call_output":
            if item["call_id"] not in waiting:
                raise Refusal(f"No function call found for the output with id {item['call_id']}.")
            waiting.remove(item["call_id"])
    if waiting:
        raise Refusal(f"No output found for the function call with id {min(waiting)}.")
