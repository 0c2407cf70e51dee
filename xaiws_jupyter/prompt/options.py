"""Flags and settings, resolved into the fields of a request."""

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from ..digests import digest
from ..errors import InputError
from ..settings import ANSWER_OPTIONS, Grok
from .flags import Flags
from .normalise import without_key

if TYPE_CHECKING:
    from .tools.functions import Tool
    from .tools.schemas import Schema

MIN_OUTPUT_TOKENS = 16
MAX_TOOLS = 350


class Options(Struct, frozen=True):
    model: str
    system: str | None = None
    fields: dict[str, Any] = {}
    """Everything in the request's body that the user chose, apart from the model."""
    tools: dict[str, "Tool"] = {}
    schema: "Schema | None" = None
    code: bool = False
    written: dict[str, str] = {}
    """A digest of each option that the notebook itself states. Only these key a call."""


def resolve_options(flags: Flags, settings: Grok, in_notebook: Collection[str] = ()) -> Options:
    """`in_notebook` names the settings that a `%config` in the notebook gave."""
    values: dict[str, Any] = {}
    written: dict[str, object] = {}
    for name in ANSWER_OPTIONS:
        flag = getattr(flags, name)
        values[name] = getattr(settings, name) if flag is None else flag
        if flag is not None or name in in_notebook:
            written[name] = values[name]

    fields: dict[str, Any] = {}
    if values["effort"]:
        fields["reasoning"] = {"effort": values["effort"]}
    if values["temperature"] is not None:
        fields["temperature"] = values["temperature"]
    if values["max_tokens"]:
        fields["max_output_tokens"] = max(values["max_tokens"], MIN_OUTPUT_TOKENS)

    tools = _tools(flags)
    definitions = [tool.definition for tool in tools.values()]
    if tools:
        written["tools"] = definitions
    searches = [{"type": f"{name}_search"} for name in ("web", "x") if getattr(flags, name)]
    if definitions or searches:
        fields["tools"] = definitions + searches
    written |= {name: True for name in ("web", "x", "code") if getattr(flags, name)}

    schema = None
    if flags.schema is not None:
        from .tools.schemas import Schema

        if flags.code:
            raise InputError("An answer is either code or data. Use `--code` or `--schema`.")
        schema = Schema(flags.schema)
        fields["text"] = {"format": schema.format}
        written["schema"] = schema.format

    digests = {name: digest(value) for name, value in written.items()}
    system = values["system"] and without_key(values["system"])
    return Options(values["model"], system, fields, tools, schema, flags.code, digests)


def _tools(flags: Flags) -> dict[str, "Tool"]:
    if not flags.tools:
        return {}
    from .tools.functions import Tool

    if len(flags.tools) > MAX_TOOLS:
        raise InputError(f"xAI takes at most {MAX_TOOLS} tools. Offer fewer.")
    tools = {tool.name: tool for tool in map(Tool, flags.tools)}
    if len(tools) < len(flags.tools):
        raise InputError("Two tools have the same name. Rename one, or leave it out.")
    return tools
